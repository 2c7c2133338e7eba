import { Json } from "ox";
import { type Abi, type Address, encodeFunctionData, type Hex, keccak256, stringToBytes } from "viem";
import { RefusedError, TabletError } from "../errors.ts";
import { ReplacedError, type Sent, UnconfirmedError, waitForTransaction } from "./confirm.ts";
import { ContractRefusedError, explained } from "./errors.ts";
import type { SendRecord, Signer } from "./signer.ts";
import { resume, sendLocally, type Transaction } from "./transaction.ts";

export { type Sent, waitForTransaction } from "./confirm.ts";
export { createSigner, externalSigner, keepingRecords, type Signer } from "./signer.ts";
export type { Transaction } from "./transaction.ts";

/** The most gas that one transaction may use (EIP-7825). */
export const GAS_CAP = 16_777_216n;

/** A call to a contract. */
export interface ContractCall {
  address: Address;
  abi: Abi;
  functionName: string;
  args: readonly unknown[];
  value?: bigint;
  /** The gas limit, in place of an estimate. */
  gas?: bigint;
}

/** What a send is for. A run that was cut short is finished by the next run with the same purpose. */
export interface Purpose<Details extends object = object> {
  /** What the user asked for, as plain data. It leaves out what differs from run to run: a salt, a time, a permit. */
  key: unknown;
  /** Plain data that comes back with the result: an earlier run's own, if the transaction is that run's. */
  details?: Details;
  /** Ends the notice "sending HASH, which ...". */
  text?: string;
  /** The token that it spends. Sends of one token take turns, since they share an allowance and a permit's nonce. */
  token?: Address;
}

/** Thrown in place of sending when the signer has no wallet. It carries what that account must send next. */
export class UnsignedTransaction extends TabletError {
  override name = "UnsignedTransaction";
  readonly transaction: Transaction;

  constructor(from: Address, transaction: Transaction) {
    super(`this transaction must be sent from ${from}`);
    this.transaction = transaction;
  }
}

/** How long a node behind a load balancer may take to see a block that another has given a receipt for. */
const LAG_MS = 10_000;
const lastConfirmed = new WeakMap<Signer, { block: bigint; time: number }>();
const nothing = (): Promise<void> => Promise.resolve();
const NO_RECORD: SendRecord = { save: nothing, discard: nothing, release: nothing };

/**
 * Adds room for storage that turns dearer before the transaction is mined, such as a credit that is withdrawn. Whether
 * an estimate above the cap can be sent is for the node to say: on some chains new storage is outside the cap.
 */
function gasLimit(estimate: bigint): bigint {
  const padded = estimate + estimate / 10n + 50_000n;
  return estimate <= GAS_CAP && padded > GAS_CAP ? GAS_CAP : padded;
}

/** Simulates a call, and gives the transaction that would make it. Throws what the contract would refuse it with. */
export async function simulate(signer: Signer, call: ContractCall): Promise<Transaction> {
  const { client, address: account } = signer;
  const gasAt = (blockNumber?: bigint): Promise<bigint> =>
    explained(async () => {
      if (call.gas === undefined) return gasLimit(await client.estimateContractGas({ ...call, account, blockNumber }));
      await client.simulateContract({ ...call, account, blockNumber });
      return call.gas;
    });
  const gas = await gasAt().catch(async (error: unknown) => {
    const last = lastConfirmed.get(signer);
    if (!(error instanceof ContractRefusedError) || !last || Date.now() - last.time > LAG_MS) throw error;
    // The node may not have seen the signer's last transaction, such as an approval. Asked for its block, it must.
    const head = await explained(() => client.getBlockNumber());
    return gasAt(head > last.block ? head : last.block).catch(() => Promise.reject(error));
  });
  return { to: call.address, data: encodeFunctionData(call), value: call.value, gas };
}

async function sendByWallet(signer: Signer, transaction: Transaction): Promise<Sent> {
  const { wallet, address, onSend } = signer;
  if (!wallet) throw new UnsignedTransaction(address, transaction);
  const hash = await explained(() => wallet.sendTransaction(transaction));
  onSend?.({ hash, message: `sent ${hash}` });
  return waitForTransaction(signer, hash);
}

/** Whether a transaction is known to have had no effect. */
const cameToNothing = (error: unknown): boolean => error instanceof ReplacedError || error instanceof RefusedError;

/** @param isNeededAgain asked when an earlier run's transaction was mined before this run began */
async function transact<Details extends object>(
  signer: Signer,
  { key, details = {} as Details, text, token }: Purpose<Details>,
  prepare: () => Promise<Transaction>,
  isNeededAgain?: () => Promise<boolean>,
): Promise<Sent & Details> {
  if (signer.wallet?.account.type !== "local") return { ...details, ...(await sendByWallet(signer, await prepare())) };
  const { records } = signer;
  const record = (await records?.open(keccak256(stringToBytes(Json.stringify(key))))) ?? NO_RECORD;
  const sending = { signer, record, text };

  async function finishEarlier(): Promise<(Sent & Details) | undefined> {
    if (!record.earlier) return undefined;
    try {
      const { wasMined, ...sent } = await resume(sending, record.earlier);
      if (!wasMined || !(await isNeededAgain?.())) return { ...(record.earlier.details as Details), ...sent };
    } catch (error) {
      if (!cameToNothing(error)) throw error;
    }
    await record.discard();
    return undefined;
  }

  const sendAnew = async (): Promise<Sent & Details> => ({
    ...details,
    ...(await sendLocally(sending, await prepare(), details)),
  });

  let finished = false;
  try {
    const sent =
      (await finishEarlier()) ?? (await (token && records ? records.exclusively(token, sendAnew) : sendAnew()));
    lastConfirmed.set(signer, { block: sent.receipt.blockNumber, time: Date.now() });
    finished = true;
    return sent;
  } catch (error) {
    if (cameToNothing(error)) await record.discard();
    if (!(error instanceof UnconfirmedError)) throw error;
    const advice = records
      ? "do the same again to wait for it: that will not pay twice"
      : "look it up before you try again";
    throw new UnconfirmedError(`${error.message}; ${advice}`);
  } finally {
    await record.release(finished);
  }
}

/**
 * Simulates a call, sends it only if that succeeds, and waits for its confirmations. It is for a call that the contract
 * refuses a second time, or that does no harm twice; for any other there is {@link sendOnce}.
 */
export function send(signer: Signer, call: ContractCall): Promise<Sent> {
  const prepare = (): Promise<Transaction> => simulate(signer, call);
  const wouldSucceed = (): Promise<boolean> =>
    prepare().then(Boolean, (error: unknown) => {
      if (!(error instanceof ContractRefusedError)) throw error;
      return false;
    });
  return transact(signer, { key: [call.address, encodeFunctionData(call), call.value] }, prepare, wouldSucceed);
}

/**
 * Sends the call that `prepare` gives, unless a run with the same purpose was cut short: then it finishes that one.
 * @example await sendOnce(signer, { key: ["pay", to, amount] }, async () => call)
 */
export function sendOnce<Details extends object>(
  signer: Signer,
  purpose: Purpose<Details>,
  prepare: () => Promise<ContractCall>,
): Promise<Sent & Details> {
  return transact(signer, purpose, async () => simulate(signer, await prepare()));
}

/** {@link sendOnce} for creation code. With `to`, the data goes to that contract, which does the creating. */
export function sendCreation(signer: Signer, data: Hex, to?: Address): Promise<Sent> {
  return transact(signer, { key: [to, data] }, async () => {
    const estimate = await explained(() => signer.client.estimateGas({ account: signer.address, to, data }));
    return { to, data, gas: gasLimit(estimate) };
  });
}
