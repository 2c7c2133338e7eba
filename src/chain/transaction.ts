import { type Address, type Hex, keccak256, parseTransaction, recoverTransactionAddress } from "viem";
import type { TransactionSerializedEIP1559 } from "viem";
import { messageOf, TabletError } from "../errors.ts";
import { broadcast, type Broadcast } from "./broadcast.ts";
import { findReceipt, type Pending, ReplacedError, type Sent, unconfirmed, waitForTransaction } from "./confirm.ts";
import { explained } from "./errors.ts";
import { type Fees, outbid, readMarket } from "./fees.ts";
import type { SendRecord, Signer, Unfinished } from "./signer.ts";

/** A transaction that passed simulation. Without `to`, it deploys a contract. */
export interface Transaction {
  to?: Address;
  data: Hex;
  value?: bigint;
  gas: bigint;
}

/** A transaction with its nonce and its bid. */
export type Bid = Transaction & Fees & { nonce: number };

/** One send by a local key. */
interface Sending {
  signer: Signer;
  record: SendRecord;
  /** What the transaction does, for its notice. */
  text?: string;
}

/** Nonces that other programs may take from under one send. */
const MAX_NONCES = 64;
/** How long a transaction waits before its tip is raised to the market's. */
const STUCK_MS = 60_000;
/** For how many polls a transaction is looked for when the node has neither taken nor refused it. */
const DOUBT_POLLS = 30;

const bidOf = (signed: Hex): Bid =>
  ({ maxFeePerGas: 0n, maxPriorityFeePerGas: 0n, ...parseTransaction(signed) }) as Bid;

/** Signs with a local key, asking the node nothing. Undefined for a wallet that signs only as it sends. */
export function signLocally({ client, wallet }: Signer, bid: Bid): Promise<Hex> | undefined {
  const { to, data, value, gas, nonce, maxFeePerGas, maxPriorityFeePerGas } = bid;
  const fields = { to, data, value, gas, nonce, maxFeePerGas, maxPriorityFeePerGas };
  return wallet?.account.signTransaction?.({ ...fields, type: "eip1559", chainId: client.chain.id });
}

function tell({ signer }: Sending, hash: Hex, message: string): void {
  signer.onSend?.({ hash, message });
}

function handOver(sending: Sending, signed: Hex): Promise<Broadcast> {
  const hash = keccak256(signed);
  return broadcast(sending.signer.client, signed, (error) => tell(sending, hash, `${messageOf(error)}; trying again`));
}

/** The record comes first: whatever reaches the node can be found again. */
async function signAndSend(sending: Sending, unfinished: Unfinished, bid: Bid): Promise<Broadcast> {
  const signed = (await signLocally(sending.signer, bid)) as Hex;
  const hash = keccak256(signed);
  const again = unfinished.signed.push(signed) > 1;
  await sending.record.save(unfinished);
  tell(sending, hash, `sending ${hash}${again ? " with a higher bid" : sending.text ? `, which ${sending.text}` : ""}`);
  return handOver(sending, signed);
}

/** Waits for a transaction. It is sent again if the pool drops it, and bids more if the market leaves it behind. */
async function follow(sending: Sending, unfinished: Unfinished, first?: Broadcast): Promise<Sent> {
  const { signer } = sending;
  const { to, data = "0x", nonce } = bidOf(unfinished.signed[0]);
  const start = Date.now();
  let [fate, lastTaken] = [first?.fate, start];
  const pending: Pending = {
    hashes: unfinished.signed.map((signed) => keccak256(signed)),
    identity: { from: signer.address, nonce, to, input: data },
    onFailure: (error) => tell(sending, pending.hashes[0], `${messageOf(error)}; still waiting`),
    async onWaiting() {
      const signed = unfinished.signed[unfinished.signed.length - 1];
      const [bid, market] = [bidOf(signed), await readMarket(signer.client)];
      const lowTip = bid.maxPriorityFeePerGas < market.fees.maxPriorityFeePerGas && Date.now() - start > STUCK_MS;
      const fees = fate === "underpriced" || lowTip || bid.maxFeePerGas < market.baseFee ? outbid(market, bid) : bid;
      const answer = await (fees === bid
        ? handOver(sending, signed)
        : signAndSend(sending, unfinished, { ...bid, ...fees }));
      if (fees !== bid) pending.hashes.push(answer.hash);
      fate = answer.fate;
      if (["taken", "nonce-used", "nonce-held"].includes(fate)) lastTaken = Date.now();
      else if (Date.now() - lastTaken > DOUBT_POLLS * signer.client.pollingInterval)
        throw unconfirmed(pending, messageOf(answer.error));
    },
  };
  return waitForTransaction(signer, pending);
}

/** Sends a transaction at the first nonce that no pooled transaction holds. */
async function start(sending: Sending, transaction: Transaction, details: object): Promise<[Unfinished, Broadcast]> {
  const { client, address } = sending.signer;
  for (let [tries, nonce] = [1, 0]; ; tries++, nonce++) {
    const [next, { fees }] = await Promise.all([
      explained(() => client.getTransactionCount({ address, blockTag: "pending" })),
      readMarket(client),
    ]);
    nonce = Math.max(nonce, next);
    const unfinished = { signed: [], details };
    const answer = await signAndSend(sending, unfinished, { ...transaction, ...fees, nonce });
    // A proxy that retries can answer "nonce too low" for the very transaction that it delivered.
    if (["taken", "unknown", "nonce-used"].includes(answer.fate)) return [unfinished, answer];
    await sending.record.discard();
    if (answer.fate !== "nonce-held" || tries === MAX_NONCES) throw answer.error;
  }
}

/** Sends a transaction from a local key and waits for it. If another program takes its nonce, it takes the next. */
export async function sendLocally(sending: Sending, transaction: Transaction, details: object): Promise<Sent> {
  const { records } = sending.signer;
  for (let tries = 1; ; tries++) {
    const begin = (): ReturnType<typeof start> => start(sending, transaction, details);
    const started = await (records ? records.exclusively("nonce", begin) : begin());
    try {
      return await follow(sending, ...started);
    } catch (error) {
      if (!(error instanceof ReplacedError) || error.cancelled || tries === MAX_NONCES) throw error;
    }
  }
}

/** Waits for what an earlier run signed, sending it if that run did not. `wasMined` says that there was no wait. */
export async function resume(sending: Sending, earlier: Unfinished): Promise<Sent & { wasMined: boolean }> {
  const { client, address } = sending.signer;
  const hashes = earlier.signed.map((signed) => keccak256(signed));
  for (const signed of earlier.signed) {
    // A higher bid is signed from the record, so an edited record must not be believed.
    const serializedTransaction = signed as TransactionSerializedEIP1559;
    const from = await recoverTransactionAddress({ serializedTransaction }).catch(() => undefined);
    if (from !== address || parseTransaction(signed).chainId !== client.chain.id) {
      throw new TabletError(`the record of transaction ${keccak256(signed)} is not this account's`);
    }
  }
  const hash = hashes[hashes.length - 1];
  tell(sending, hash, `an earlier run was cut short after it signed ${hash}; finishing that, not starting anew`);
  const wasMined = !!(await findReceipt(client, hashes));
  return { ...(await follow(sending, earlier)), wasMined };
}
