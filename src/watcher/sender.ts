import type { TransactionReceipt } from "viem";
import { ContractRefusedError, NodeError } from "../chain/errors.ts";
import type { Market } from "../chain/fees.ts";
import { type ContractCall, type Signer, simulate } from "../chain/send.ts";
import type { Terms } from "../chain/terms.ts";
import { formatAmount, NATIVE } from "../chain/tokens.ts";
import { RefusedError } from "../errors.ts";
import type { Log } from "./events.ts";
import { timesOf, type WatchOptions } from "./options.ts";
import { createOutbox, type WatcherAction } from "./outbox.ts";
import { createSpending, LEAST_GAS, type Skip } from "./spending.ts";

/** Sends the watcher's challenges and settlements, one at a time, if they are worth their gas. */
export interface Sender {
  /** Our transactions that succeeded. */
  readonly totals: { challenged: number; settled: number };
  /** Starts a pass in which the claims with these keys are open. */
  begin(open: ReadonlySet<string>): Promise<Market>;
  /** Sends or replaces the transaction for an action, without waiting for a block. Gives the reason if it is not to be sent. */
  send(action: WatcherAction, terms: Terms, call: ContractCall): Promise<Skip | undefined>;
  /** Ends a pass by cancelling what holds up a wanted transaction. */
  end(): Promise<void>;
}

export function createSender(signer: Signer, log: Log, options: WatchOptions): Sender {
  const coin = { address: NATIVE, ...signer.client.chain.nativeCurrency };
  const { stuckAfter } = timesOf(signer.client, options);
  const spending = createSpending(signer, options);
  const outbox = createOutbox(signer, stuckAfter, log, onMined);
  const totals = { challenged: 0, settled: 0 };
  /** The gas of each open claim's last simulation, so that a skipped one costs no request in later passes. */
  const estimates = new Map<string, bigint>();
  /** A call that simulates well and reverts all the same is tried ever more rarely. */
  const reverts = new Map<string, { count: number; retryAt: number }>();
  let reserve = 0n;
  let queue: Promise<unknown> = Promise.resolve();

  function onMined({ kind, key, job, tick }: WatcherAction, receipt: TransactionReceipt): void {
    const details = { job, tick, hash: receipt.transactionHash, gas: Number(receipt.gasUsed) };
    if (receipt.status === "success") {
      const event = kind === "challenge" ? "challenged" : "settled";
      totals[event]++;
      return log.say(event, `${details.hash} is in block ${receipt.blockNumber}`, details);
    }
    const count = reverts.get(key)?.count ?? 0;
    reverts.set(key, { count: count + 1, retryAt: performance.now() + stuckAfter * 2 ** count });
    log.say("reverted", `${details.hash} reverted: the chain changed after it was simulated`, details);
  }

  async function begin(open: ReadonlySet<string>): Promise<Market> {
    const { market, available } = await outbox.sync();
    outbox.release((key) => !open.has(key));
    for (const memory of [estimates, reverts]) for (const key of memory.keys()) if (!open.has(key)) memory.delete(key);
    reserve = spending.reserve(market);
    const [has, wants] = [available, reserve].map((wei) => formatAmount(wei, coin));
    if (available >= reserve) log.recover("the account holds its reserve again", { reason: "funds" });
    else log.remind("alarm", `${signer.address} has ${has}, less than the reserve of ${wants}`, { reason: "funds" });
    return market;
  }

  async function attempt(action: WatcherAction, terms: Terms, call: ContractCall): Promise<Skip | undefined> {
    if (performance.now() < (reverts.get(action.key)?.retryAt ?? 0))
      throw new RefusedError("the last attempt reverted");
    const position = await outbox.position(action);
    if (!position) return undefined;
    const proposal = { action, terms, position, gas: estimates.get(action.key) ?? LEAST_GAS };
    const early = await spending.refusal(proposal);
    if (early) return early;
    const transaction = await simulate(signer, call).catch((error: unknown) => {
      // Someone was faster. If that does not last, the next pass finds the claim still open.
      if (!(error instanceof ContractRefusedError) || error.reason !== "WrongStatus") throw error;
    });
    if (!transaction) return undefined;
    estimates.set(action.key, (proposal.gas = transaction.gas));
    const refusal = await spending.refusal(proposal);
    if (refusal) return refusal;
    await spending.charge(proposal);
    await outbox.send(action, position, transaction);
    return undefined;
  }

  function send(action: WatcherAction, terms: Terms, call: ContractCall): Promise<Skip | undefined> {
    const sending = queue.then(async () => {
      const refusal = await attempt(action, terms, call).catch(async (error: unknown) => {
        if (!(error instanceof NodeError)) throw error;
        // Another program with this key may have used the nonce.
        await outbox.sync();
        return attempt(action, terms, call);
      });
      if (refusal) outbox.release((key) => key === action.key);
      return refusal;
    });
    queue = sending.catch(() => {});
    return sending;
  }

  return { totals, begin, send, end: () => outbox.unblock(reserve) };
}
