import {
  type Address,
  type Hex,
  isAddressEqual,
  type Transaction,
  TransactionNotFoundError,
  type TransactionReceipt,
  TransactionReceiptNotFoundError,
} from "viem";
import { RefusedError, TabletError } from "../errors.ts";
import { backOff, type Client, contractBlockNumber, RETRIES, sleep } from "./connect.ts";
import { explain, explained, NodeError } from "./errors.ts";

/** A transaction that succeeded. */
export interface Sent {
  hash: Hex;
  gas: number;
  receipt: TransactionReceipt;
}

/** The transaction will never be mined, because another has its nonce. */
export class ReplacedError extends TabletError {
  override name = "ReplacedError";
  /** Whether the other calls nothing, which is how a wallet cancels. */
  readonly cancelled: boolean;

  constructor(hash: Hex, other?: Transaction) {
    super(`transaction ${hash} had no effect: it was replaced by ${other?.hash ?? "another"} from the same account`);
    this.cancelled = other?.input === "0x" && other.to === other.from;
  }
}

/** The transaction may yet be mined. */
export class UnconfirmedError extends TabletError {
  override name = "UnconfirmedError";
}

/** What a transaction does, and the nonce of which only one can be mined. */
interface Identity {
  from: Address;
  nonce: number;
  to?: Address | null;
  input: Hex;
}

/** A transaction on its way. */
export interface Pending {
  /** One for each bid, oldest first. */
  hashes: Hex[];
  /** Asked of the node if absent. */
  identity?: Identity;
  /** Called now and then while it is not mined and its nonce is free. */
  onWaiting?: () => Promise<void>;
  onFailure?: (error: unknown) => void;
}

const TIMEOUT_MS = 600_000;
/** How long the node may fail without a break. */
const OUTAGE_MS = 60_000;
/** Polls between looks at the nonce. */
const POLLS = 10;
/** Blocks whose state every node keeps. No node that follows the chain lacks the receipt of an older one. */
const RECENT_BLOCKS = 64n;

const orAbsent =
  (type: abstract new (...args: never[]) => Error) =>
  (error: unknown): undefined => {
    if (!(error instanceof type)) throw explain(error);
  };

/** The receipt of whichever of these transactions was mined. */
export async function findReceipt(client: Client, hashes: readonly Hex[]): Promise<TransactionReceipt | undefined> {
  for (const hash of hashes.toReversed()) {
    const receipt = await client.getTransactionReceipt({ hash }).catch(orAbsent(TransactionReceiptNotFoundError));
    if (receipt) return receipt;
  }
  return undefined;
}

/**
 * The mined transaction with this nonce. A used nonce and no receipt prove nothing, since the two answers may come from
 * nodes at different heights; only the block does.
 */
async function userOfNonce(client: Client, { from, nonce }: Identity): Promise<Transaction | "nobody" | "forgotten"> {
  const isUsed = async (blockNumber: bigint): Promise<boolean> =>
    blockNumber >= 0n && (await explained(() => client.getTransactionCount({ address: from, blockNumber }))) > nonce;
  const head = await explained(() => client.getBlockNumber());
  if (!(await isUsed(head))) return "nobody";
  let [free, used] = [head - 1n, head];
  while (await isUsed(free)) {
    if (head - free >= RECENT_BLOCKS) return "forgotten";
    [free, used] = [head - 2n * (head - free), free];
  }
  while (used - free > 1n) {
    const middle = (free + used) / 2n;
    [free, used] = (await isUsed(middle)) ? [free, middle] : [middle, used];
  }
  const { transactions } = await explained(() => client.getBlock({ blockNumber: used, includeTransactions: true }));
  return transactions.find((it) => it.nonce === nonce && isAddressEqual(it.from, from)) ?? "forgotten";
}

/** Throws if another transaction took the nonce. The same call at another bid, as a wallet's "speed up" is, counts as ours. */
async function checkNonce(client: Client, pending: Pending): Promise<void> {
  const { hashes } = pending;
  const hash = hashes[hashes.length - 1];
  const identity = (pending.identity ??= await client
    .getTransaction({ hash })
    .catch(orAbsent(TransactionNotFoundError)));
  if (!identity) return;
  const user = await userOfNonce(client, identity);
  if (user === "nobody") return pending.onWaiting?.();
  if (user === "forgotten") {
    if (!(await findReceipt(client, hashes))) throw new ReplacedError(hash);
  } else if (user.input !== identity.input || user.to?.toLowerCase() !== identity.to?.toLowerCase()) {
    throw new ReplacedError(hash, user);
  } else if (!hashes.includes(user.hash)) hashes.push(user.hash);
}

/** Some nodes give a receipt before their calls see its block. What is read next must see it, so this waits a little. */
async function catchUp(client: Client, block: bigint): Promise<void> {
  for (let attempt = 0; attempt < RETRIES; attempt++) {
    const behind = block - (await contractBlockNumber(client).catch(() => block));
    // Far behind is a rollup whose contracts see their parent chain's numbers.
    if (behind <= 0n || behind > RECENT_BLOCKS) return;
    await backOff(attempt);
  }
}

async function confirmedReceipt(client: Client, confirmations: number, pending: Pending): Promise<TransactionReceipt> {
  const start = Date.now();
  let failingSince: number | undefined;
  for (let poll = 0; Date.now() - start < TIMEOUT_MS; poll++) {
    try {
      const receipt = await findReceipt(client, pending.hashes);
      if (!receipt && poll % POLLS === (pending.identity ? 1 : 0)) await checkNonce(client, pending);
      if (receipt && confirmations <= 1) return receipt;
      if (receipt && (await explained(() => client.getBlockNumber())) - receipt.blockNumber + 1n >= confirmations) {
        return receipt;
      }
      failingSince = undefined;
    } catch (error) {
      if (!(error instanceof NodeError)) throw error;
      if (failingSince === undefined) pending.onFailure?.(error);
      if (Date.now() - (failingSince ??= Date.now()) > OUTAGE_MS) throw unconfirmed(pending, error.message);
    }
    await sleep(client.pollingInterval);
  }
  throw unconfirmed(pending, `it has waited ${TIMEOUT_MS / 60_000} minutes`);
}

export function unconfirmed({ hashes }: Pending, why: string): UnconfirmedError {
  return new UnconfirmedError(`transaction ${hashes.at(-1)} may have been sent but is not confirmed (${why})`);
}

/**
 * Waits until a transaction has its confirmations. Throws if it reverted, was replaced, or is still unconfirmed after ten
 * minutes.
 * @example const { receipt } = await waitForTransaction(signer, hash);
 */
export async function waitForTransaction(
  { client, confirmations }: { client: Client; confirmations: number },
  transaction: Hex | Pending,
): Promise<Sent> {
  const pending = typeof transaction === "string" ? { hashes: [transaction] } : transaction;
  const receipt = await confirmedReceipt(client, confirmations, pending);
  const hash = receipt.transactionHash;
  if (receipt.status !== "success") {
    throw new RefusedError(`transaction ${hash} reverted: the chain changed after it was simulated`);
  }
  await catchUp(client, receipt.blockNumber);
  return { hash, gas: Number(receipt.gasUsed), receipt };
}
