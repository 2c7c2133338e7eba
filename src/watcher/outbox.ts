import type { Hex, TransactionReceipt } from "viem";
import { broadcast, type Broadcast, fateOf } from "../chain/broadcast.ts";
import { findReceipt } from "../chain/confirm.ts";
import { explain, explained } from "../chain/errors.ts";
import type { Signer } from "../chain/signer.ts";
import { type Bid, signLocally, type Transaction } from "../chain/transaction.ts";
import type { Log } from "./events.ts";
import { type Fees, type Market, outbid, readMarket } from "../chain/fees.ts";

/** What a transaction is for. */
export interface WatcherAction {
  kind: "challenge" | "settle";
  /** Names the claim among those of every escrow. */
  key: string;
  job: Hex;
  tick?: number;
  /** Whether the job is one of those that the watcher serves first. */
  named: boolean;
}

/** Where a transaction would go, and what there is to pay for it. */
export interface Position {
  nonce: number;
  fees: Fees;
  market: Market;
  /** The balance, less the most that the transactions at other nonces can cost. */
  available: bigint;
}

/** A nonce that is taken but not mined. */
interface Slot {
  /** Ours, oldest first, with no action for a cancellation. None if an earlier run or another program took it. */
  sent: { hash: Hex; action?: WatcherAction }[];
  /** Whether the last one is still wanted. */
  live: boolean;
  /** The highest bid that is known not to be enough. */
  fees?: Fees;
  cost: bigint;
  stuckAt: number;
}

/** The account's unmined transactions. Its calls must not overlap. */
export interface Outbox {
  /** Reads the nonces, balance and fees, and reports what was mined. */
  sync(): Promise<Pick<Position, "market" | "available">>;
  /** A position for an action; none while its transaction is on its way, or must wait for others. */
  position(action: WatcherAction): Promise<Position | undefined>;
  send(action: WatcherAction, position: Position, transaction: Transaction): Promise<void>;
  /** Gives up on these claims' transactions, so that their nonces can be used again once they are stuck. */
  release(unwanted: (key: string) => boolean): void;
  /** Cancels what holds up a wanted transaction. Only for a named client's sake does it spend the reserve. */
  unblock(reserve: bigint): Promise<void>;
}

/** Pools promise an account 16 places. Others' jobs stay within them, so a named client never queues behind many. */
const IN_FLIGHT = { named: 64, other: 16 };
const ALARM_AFTER_SENDS = 3;
const RECEIPT_TRIES = 5;

/** Hands a bid to the node, or to the wallet that holds the key. */
async function offer(signer: Signer, bid: Bid): Promise<Broadcast> {
  const signed = await signLocally(signer, bid);
  if (signed) return broadcast(signer.client, signed);
  try {
    return { hash: await (signer.wallet as NonNullable<Signer["wallet"]>).sendTransaction(bid), fate: "taken" };
  } catch (error) {
    const fate = fateOf(error);
    return {
      hash: "0x",
      fate: fate === "nonce-held" || fate === "underpriced" ? fate : "refused",
      error: explain(error),
    };
  }
}

export function createOutbox(
  signer: Signer,
  stuckAfter: number,
  log: Log,
  onMined: (action: WatcherAction, receipt: TransactionReceipt) => void,
): Outbox {
  const { client, address } = signer;
  const slots = new Map<number, Slot>();
  /** Used nonces, with the tries left to find their receipts. A node may show the nonce before it has the receipt. */
  const mined = new Map<Slot, number>();
  let account: { nonce: number; balance: bigint; market: Market };
  /** Transactions that are not of this run may be the very challenges that we would send, so they get time. */
  let holdUntil: number | undefined;
  let sentSinceSync = false;

  const actionOf = (slot: Slot): WatcherAction | undefined => slot.sent.at(-1)?.action;
  const isStuck = (slot: Slot): boolean => performance.now() >= slot.stuckAt;
  const isUsable = (slot?: Slot): boolean => !slot || (!slot.live && isStuck(slot));
  const emptySlot = (): Slot => ({ sent: [], live: false, cost: 0n, stuckAt: performance.now() + stuckAfter });

  function positionAt(nonce: number): Position {
    const { market, balance } = account;
    const slot = slots.get(nonce);
    const available = [...slots.values()].reduce((rest, other) => (other === slot ? rest : rest - other.cost), balance);
    return { nonce, market, available, fees: slot ? outbid(market, slot.fees ?? market.fees) : market.fees };
  }

  /** Reports whichever of a nonce's transactions was mined, and says whether one was found. */
  async function collect({ sent }: Slot): Promise<boolean> {
    const receipt = await findReceipt(
      client,
      sent.map(({ hash }) => hash),
    );
    const action = sent.find(({ hash }) => hash === receipt?.transactionHash)?.action;
    if (receipt && action) onMined(action, receipt);
    return !!receipt;
  }

  async function sync(): ReturnType<Outbox["sync"]> {
    // In this order, a block that arrives between the reads makes nothing look pending or unspent that is not.
    const pending = await explained(() => client.getTransactionCount({ address, blockTag: "pending" }));
    const nonce = await explained(() => client.getTransactionCount({ address }));
    const [balance, market] = await Promise.all([explained(() => client.getBalance({ address })), readMarket(client)]);
    account = { nonce, balance, market };
    sentSinceSync = false;
    for (const [used, slot] of slots) {
      if (used >= nonce) continue;
      slots.delete(used);
      mined.set(slot, RECEIPT_TRIES);
    }
    for (const [slot, tries] of mined) {
      if ((await collect(slot)) || tries === 1) mined.delete(slot);
      else mined.set(slot, tries - 1);
    }
    for (let taken = nonce; taken < pending; taken++) if (!slots.has(taken)) slots.set(taken, emptySlot());
    const foreign = [...slots.values()].filter(({ sent }) => sent.length === 0);
    holdUntil = foreign.length ? (holdUntil ?? foreign[0].stuckAt) : undefined;
    return { market, available: balance };
  }

  async function position(action: WatcherAction): Promise<Position | undefined> {
    for (const [nonce, slot] of slots) {
      if (actionOf(slot)?.key !== action.key) continue;
      slot.live = true;
      if (!isStuck(slot)) return undefined;
      if (slot.sent.length >= ALARM_AFTER_SENDS) {
        const message = `the transaction with nonce ${nonce} is still not mined`;
        log.remind("alarm", message, { job: action.job, reason: "stuck", nonce });
      }
      return positionAt(nonce);
    }
    const isFull = (): boolean =>
      [...slots.values()].filter(({ live }) => live).length >= IN_FLIGHT[action.named ? "named" : "other"];
    if (isFull() && sentSinceSync) await sync();
    if (isFull() || performance.now() < (holdUntil ?? 0)) return undefined;
    let { nonce } = account;
    while (!isUsable(slots.get(nonce))) nonce++;
    return positionAt(nonce);
  }

  async function send(
    action: WatcherAction | undefined,
    { nonce, fees }: Position,
    transaction: Transaction,
  ): Promise<void> {
    const earlier = slots.get(nonce);
    const slot = earlier ?? emptySlot();
    const { hash, fate, error } = await offer(signer, { ...transaction, nonce, ...fees });
    if (fate !== "taken" && fate !== "unknown") {
      if ((fate !== "nonce-held" && fate !== "underpriced") || fees === slot.fees) throw error;
      // No call tells what a pooled transaction bids, so the next attempt bids over this one.
      slots.set(nonce, { ...slot, fees, stuckAt: 0 });
      return;
    }
    sentSinceSync = true;
    const repeated = slot.sent.at(-1)?.hash === hash;
    const sent = repeated ? slot.sent : [...slot.sent, { hash, action }];
    slots.set(nonce, { ...emptySlot(), sent, fees, live: !!action, cost: transaction.gas * fees.maxFeePerGas });
    if (repeated) return;
    const details = { job: action?.job, tick: action?.tick, hash, nonce };
    if (!action) log.say("cancelled", `nonce ${nonce} held up the rest, so ${hash} uses it up`, details);
    else if (earlier) log.say("replaced", `nonce ${nonce} was stuck; ${action.kind} sent as ${hash}`, details);
    else log.say("sent", `${action.kind} sent as ${hash}`, details);
  }

  function release(unwanted: (key: string) => boolean): void {
    for (const slot of slots.values()) {
      const action = actionOf(slot);
      if (action && unwanted(action.key)) slot.live = false;
    }
  }

  async function unblock(reserve: bigint): Promise<void> {
    for (let { nonce } = account; ; nonce++) {
      const behind = [...slots].flatMap(([later, slot]) => (later > nonce && slot.live ? (actionOf(slot) ?? []) : []));
      if (behind.length === 0) return;
      if (!isUsable(slots.get(nonce))) continue;
      const spot = positionAt(nonce);
      const gas = await explained(() => client.estimateGas({ account: address, to: address }));
      const floor = behind.some(({ named }) => named) ? 0n : reserve;
      if (spot.available - gas * spot.fees.maxFeePerGas < floor) return;
      await send(undefined, spot, { to: address, data: "0x", gas });
    }
  }

  return { sync, position, send, release, unblock };
}
