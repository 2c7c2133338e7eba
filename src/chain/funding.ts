import { type Address, type Hex, maxUint128, zeroAddress, zeroHash } from "viem";
import { RefusedError, TabletError } from "../errors.ts";
import { toHex } from "../netlist/bits.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { checkBond } from "./bond.ts";
import { chainTime, type Client, contractBlockNumber } from "./connect.ts";
import type { Contracts } from "./contracts.ts";
import { ContractRefusedError, explained } from "./errors.ts";
import { creditOf, escrowCall } from "./jobs.ts";
import { type ContractCall, type Purpose, send, sendOnce, type Sent, type Signer, simulate } from "./send.ts";
import { jobId, type JobPins, namedJobPins, type Terms } from "./terms.ts";
import { approve, NATIVE } from "./tokens.ts";

/** Seconds to the deadline, unless the client says otherwise. */
export const DEFAULT_DURATION = 7 * 24 * 3600;

/** What a client chooses. Amounts are in the token's smallest unit, and times in seconds. */
export interface JobOffer {
  tablet: Tablet;
  worker: Address;
  judge: Address;
  amount: bigint;
  /** Half the amount, by default. */
  partialAmount?: bigint;
  token?: Address;
  witness?: Address;
  /** From now to the deadline. */
  duration?: number;
  /** With a bond, allows claims. Without, the job is paid by proof only and nobody has to watch it. */
  window?: number;
  bond?: bigint;
  /** The hash of the task's description. */
  brief?: Hex;
  /** By default, the tablet's outputs named `finish`, `abort` and `pay`. */
  pins?: JobPins;
}

/** Calls a function of the escrow that takes `amount` of `token` from the signer, approving it first if need be. */
export function sendFunded<Details extends object>(
  contracts: Contracts,
  signer: Signer,
  [functionName, ...args]: [string, ...unknown[]],
  { token, amount }: { token: Address; amount: bigint },
  purpose: Purpose<Details> = { key: [functionName, contracts.escrow, args] },
): Promise<Sent & Details> {
  return sendOnce(signer, { ...purpose, token: token === NATIVE ? undefined : token }, async () => {
    if (token === NATIVE) return escrowCall(contracts, functionName, args, amount);
    // The escrow takes the money last and refuses coin with a token, so this simulation passes every other check or
    // says which fails. No approval is then sent for a call that could never succeed.
    await simulate(signer, escrowCall(contracts, functionName, args, 1n)).catch((error: unknown) => {
      if (!(error instanceof ContractRefusedError) || error.reason !== "WrongValue") throw error;
    });
    await approve(signer, token, contracts.escrow, amount);
    return escrowCall(contracts, functionName, args);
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

/**
 * Opens a job with the signer as its client, and funds it.
 * @example const { id } = await openJob(contracts, client, { tablet, worker, judge, amount: parseEther("1") });
 */
export async function openJob(
  contracts: Contracts,
  signer: Signer,
  offer: JobOffer,
): Promise<Sent & { id: Hex; terms: Terms }> {
  const { tablet, worker, judge, amount, partialAmount = amount / 2n, bond = 0n, token = NATIVE } = offer;
  const { duration = DEFAULT_DURATION, window = 0, witness = zeroAddress, brief = zeroHash } = offer;
  const pins = offer.pins ?? namedJobPins(tablet);
  if (!pins) throw new TabletError(`${tablet.name} has no outputs named finish, abort and pay; say which pins to use`);
  if ([amount, partialAmount, bond].some((value) => value < 0n || value > maxUint128)) {
    throw new TabletError("an amount must be from 0 to 2^128 - 1 of the token's smallest unit");
  }
  if (!(duration < 2 ** 32 && window < 2 ** 32)) throw new RefusedError("the deadline or the window is far too long");
  if (window > 0) await requireOwnBlockNumbers(contracts.client);
  const terms: Terms = {
    ...{ client: signer.address, worker, judge, witness, token, amount, partialAmount, bond, brief, ...pins },
    tablet: tablet.hash,
    salt: toHex(crypto.getRandomValues(new Uint8Array(32))),
    deadline: (await chainTime(contracts.client)) + Math.ceil(duration),
    window: Math.ceil(window),
  };
  await checkBond(contracts.client, tablet, terms);
  const id = jobId(terms);
  const key = ["open", contracts.escrow, { ...terms, salt: undefined, deadline: duration }];
  return sendFunded(contracts, signer, ["open", terms], terms, {
    key,
    details: { id, terms },
    text: `opens job ${id}`,
  });
}

/** Returns an open job's amount to its client's credit: by the worker at any time, by anyone from the deadline. */
export function refundJob(contracts: Contracts, signer: Signer, id: Hex): Promise<Sent> {
  return send(signer, escrowCall(contracts, "refund", [id]));
}

/** Takes the signer's credit out of the escrow: by default all of the native coin, to the signer. */
export async function withdraw(
  contracts: Contracts,
  signer: Signer,
  options: { token?: Address; to?: Address; amount?: bigint } = {},
): Promise<Sent & { amount: bigint }> {
  const { token = NATIVE, to = signer.address, amount } = options;
  const call = (amount: bigint): ContractCall => escrowCall(contracts, "withdraw", [token, to, amount]);
  // The escrow would pay a part a second time, where it has nothing left after the whole.
  if (amount !== undefined) {
    const key = ["withdraw", contracts.escrow, token, to, amount];
    return sendOnce(signer, { key, details: { amount } }, () => Promise.resolve(call(amount)));
  }
  const credit = await creditOf(contracts, token, signer.address);
  if (credit === 0n) {
    throw new RefusedError(`${signer.address} has no credit in ${token === NATIVE ? "the native coin" : token}`);
  }
  return { ...(await send(signer, call(credit))), amount: credit };
}
