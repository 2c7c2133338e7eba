import { type Address, concat, type Hex, maxUint128, numberToHex, pad, zeroAddress, zeroHash } from "viem";
import { RefusedError, TabletError } from "../errors.ts";
import { toHex } from "../netlist/bits.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { checkBond } from "./bond.ts";
import { chainTime, type Client, contractBlockNumber } from "./connect.ts";
import type { Contracts } from "./contracts.ts";
import { ContractRefusedError, explained } from "./errors.ts";
import { escrowCall } from "./jobs.ts";
import { NO_PERMIT, type Permit, permitsFor } from "./permit.ts";
import { fetchPublishedTablet, locateTablet, storeTablet } from "./registry.ts";
import { requireSupport, supports } from "./releases.ts";
import { type ContractCall, type Purpose, send, sendOnce, type Sent, type Signer, simulate } from "./send.ts";
import { jobId, type JobPins, namedJobPins, type Terms } from "./terms.ts";
import { allowanceFor, approve, NATIVE } from "./tokens.ts";

/** Seconds to the deadline, unless the client says otherwise. */
export const DEFAULT_DURATION = 7 * 24 * 3600;

/** Each stored byte costs gas, and a salt has only to part jobs whose other terms, deadline included, are the same. */
const SALT_BYTES = 4;

export const SERVICE_ID_BYTES = 4;

/** The id of the judge's service that a job was opened for, if any. No other service takes its task, or cancels it. */
export function serviceIdOf({ salt }: Terms): Hex | undefined {
  const id = BigInt(salt) >> BigInt(8 * SALT_BYTES);
  return id > 0n && id < 256n ** BigInt(SERVICE_ID_BYTES) ? numberToHex(id, { size: SERVICE_ID_BYTES }) : undefined;
}

/** What a client chooses. Amounts are in the token's smallest unit, and times in seconds. */
export interface JobOffer {
  tablet: Tablet;
  worker: Address;
  judge: Address;
  amount: bigint;
  /** Half the amount, by default. */
  partialAmount?: bigint;
  /** For the judge, on top of the amount. */
  fee?: bigint;
  token?: Address;
  witness?: Address;
  /** From now to the deadline. */
  duration?: number;
  /** With a bond, allows claims. Without, the job is paid by proof only and nobody has to watch it. */
  window?: number;
  bond?: bigint;
  /** The hash of the task's description. */
  brief?: Hex;
  /** The id of the judge's service that is to hold the job. It goes before the random bytes of the salt. */
  service?: Hex;
  /** By default, the tablet's outputs named `finish`, `abort` and `pay`. */
  pins?: JobPins;
}

/** A job that has not been opened yet. Its id is final. */
export interface JobDraft {
  id: Hex;
  terms: Terms;
  fee: bigint;
}

/** What a call takes from the signer. `withPermits` gives the same call with a signature in place of an approval. */
interface Deposit {
  token: Address;
  amount: bigint;
  withPermits?: () => AsyncIterable<ContractCall>;
}

/** The reason for which the contract would refuse a call, if it would. */
function refusalOf(signer: Signer, call: ContractCall): Promise<ContractRefusedError | undefined> {
  return simulate(signer, call).then(
    () => undefined,
    (error: unknown) => {
      if (error instanceof ContractRefusedError) return error;
      throw error;
    },
  );
}

/** Sends a call that takes money from the signer. A token is approved first, unless a permit will do. */
export function sendFunded<Details extends object>(
  signer: Signer,
  call: ContractCall,
  { token, amount, withPermits }: Deposit,
  purpose: Purpose<Details> = { key: [call.functionName, call.address, call.args] },
): Promise<Sent & Details> {
  return sendOnce(signer, { ...purpose, token: token === NATIVE ? undefined : token }, async () => {
    if (token === NATIVE) return { ...call, value: amount };
    // The escrow takes the money last and refuses coin with a token, so this simulation passes every other check or
    // says which fails. Nothing is then signed or sent for a call that could never succeed.
    const refusal = await refusalOf(signer, { ...call, value: 1n });
    if (refusal && refusal.reason !== "WrongValue") throw refusal;
    if ((await allowanceFor(signer, token, call.address, amount)) >= amount) return call;
    for await (const permitted of withPermits?.() ?? []) {
      if (!(await refusalOf(signer, permitted))) return permitted;
    }
    await approve(signer, token, call.address, amount);
    return call;
  });
}

/** A claim's trace is found by the block that the escrow recorded. Rollups such as Arbitrum give it their parent's. */
async function requireOwnBlockNumbers(client: Client): Promise<void> {
  const blockNumber = await explained(() => client.getBlockNumber());
  const seen = await contractBlockNumber(client, blockNumber);
  // Some nodes run a call as if in the next block.
  if (seen === blockNumber || seen === blockNumber + 1n) return;
  throw new TabletError(
    "contracts on this chain see another block number than its logs have, so a claim could not be watched; open the job without a window",
  );
}

/** Settles a job's terms, and so its id, and sends nothing. */
export async function draftJob(contracts: Contracts, client: Address, offer: JobOffer): Promise<JobDraft> {
  const { tablet, worker, judge, amount, partialAmount = amount / 2n, bond = 0n, token = NATIVE } = offer;
  const { duration = DEFAULT_DURATION, window = 0, witness = zeroAddress, brief = zeroHash, fee = 0n } = offer;
  const pins = offer.pins ?? namedJobPins(tablet);
  if (!pins) throw new TabletError(`${tablet.name} has no outputs named finish, abort and pay; say which pins to use`);
  if ([amount, partialAmount, bond, fee].some((value) => value < 0n || value > maxUint128)) {
    throw new TabletError("an amount must be from 0 to 2^128 - 1 of the token's smallest unit");
  }
  if (!(duration < 2 ** 32 && window < 2 ** 32)) throw new RefusedError("the deadline or the window is far too long");
  if (duration < 0 || window < 0) throw new RefusedError("the deadline and the window cannot be negative");
  if (fee > 0n) requireSupport(contracts, "fee");
  if (window > 0) await requireOwnBlockNumbers(contracts.client);
  const terms: Terms = {
    ...{ client, worker, judge, witness, token, amount, partialAmount, bond, brief, ...pins },
    tablet: tablet.hash,
    salt: pad(concat([offer.service ?? "0x", toHex(crypto.getRandomValues(new Uint8Array(SALT_BYTES)))])),
    deadline: (await chainTime(contracts.client)) + Math.ceil(duration),
    window: Math.ceil(window),
  };
  await checkBond(contracts.client, tablet, terms);
  return { id: jobId(terms, fee), terms, fee };
}

/**
 * Opens a drafted job, in one transaction unless its token needs an approval. The escrow refuses the same draft twice.
 * @param key what tells an earlier run of the same request, which is finished in place of this one
 */
export function fundJob(
  contracts: Contracts,
  signer: Signer,
  draft: JobDraft,
  key: unknown = draft.id,
): Promise<Sent & JobDraft> {
  const { id, terms, fee } = draft;
  const deposit = { token: terms.token, amount: terms.amount + fee };
  const openWith = (permit: Permit): ContractCall => escrowCall(contracts, "openWith", [terms, fee, permit]);
  async function* withPermits(): AsyncGenerator<ContractCall> {
    if (!supports(contracts, "permit")) return;
    const allowance = { ...deposit, spender: contracts.escrow, deadline: terms.deadline, job: id };
    for await (const permit of permitsFor(signer, allowance)) yield openWith(permit);
  }
  const call = fee > 0n ? openWith(NO_PERMIT) : escrowCall(contracts, "open", [terms]);
  const purpose = { key: ["open", contracts.escrow, key], details: { id, terms, fee }, text: `opens job ${id}` };
  return sendFunded(signer, call, { ...deposit, withPermits }, purpose);
}

/** Publishes a stored tablet's rules as the client's own, if those who read the job would not find them otherwise. */
async function publishHiddenRules(contracts: Contracts, client: Signer, tablet: Tablet): Promise<void> {
  if (!tablet.rules || !client.wallet || !supports(contracts, "description")) return;
  if (!(await locateTablet(contracts, tablet.hash))) return;
  if (!(await fetchPublishedTablet(contracts, tablet.hash, client.address)).rules)
    await storeTablet(contracts, client, tablet);
}

/**
 * Opens a job with the signer as its client, and funds it.
 * @example const { id } = await openJob(contracts, client, { tablet, worker, judge, amount: parseEther("1") });
 */
export async function openJob(contracts: Contracts, signer: Signer, offer: JobOffer): Promise<Sent & JobDraft> {
  const draft = await draftJob(contracts, signer.address, offer);
  await publishHiddenRules(contracts, signer, offer.tablet);
  const asked = { ...draft.terms, salt: offer.service, deadline: offer.duration ?? DEFAULT_DURATION, fee: draft.fee };
  return fundJob(contracts, signer, draft, asked);
}

/** Returns an open job's amount and fee to its client's credit: by the worker at any time, by anyone from the deadline. */
export function refundJob(contracts: Contracts, signer: Signer, id: Hex): Promise<Sent> {
  return send(signer, escrowCall(contracts, "refund", [id]));
}
