import type { Hex, TransactionReceipt } from "viem";
import { ContractRefusedError, NodeError } from "../chain/errors.ts";
import type { Job } from "../chain/jobs.ts";
import { type ContractCall, type Signer, simulate } from "../chain/send.ts";
import { formatAmount, NATIVE } from "../chain/tokens.ts";
import { RefusedError } from "../errors.ts";
import type { Log } from "./events.ts";
import { timesOf, type WatchOptions } from "./options.ts";
import { createOutbox, type Errand } from "./outbox.ts";
import { createPolicy, type Refusal } from "./policy.ts";

/** Takes errands to the chain, one at a time, as far as the policy allows. */
export interface Courier {
  /** Our transactions that succeeded. */
  readonly totals: { challenged: number; settled: number };
  /** Starts a pass in which these jobs have open claims. */
  begin(open: ReadonlySet<Hex>): Promise<void>;
  /** Moves an errand on without waiting for a block. Gives the reason if it is not to be sent. */
  deliver(errand: Errand, job: Job, call: ContractCall): Promise<Refusal | undefined>;
  end(): Promise<void>;
}

/** No call costs less, so dust is turned away without a request. */
const LEAST_GAS = 21_000n;

export function createCourier(signer: Signer, log: Log, options: WatchOptions): Courier {
  const coin = { address: NATIVE, ...signer.client.chain.nativeCurrency };
  const { stuckAfter } = timesOf(signer.client, options);
  const policy = createPolicy(coin, options);
  const outbox = createOutbox(signer, stuckAfter, log, onMined);
  const totals = { challenged: 0, settled: 0 };
  /** The gas of each open claim's last simulation, so that a skipped one costs no request in later passes. */
  const estimates = new Map<Hex, bigint>();
  /** A call that simulates well and reverts all the same is tried ever more rarely. */
  const reverts = new Map<Hex, { count: number; retryAt: number }>();
  let reserve = 0n;
  let queue: Promise<unknown> = Promise.resolve();

  function onMined({ action, job, tick }: Errand, receipt: TransactionReceipt): void {
    const details = { job, tick, hash: receipt.transactionHash, gas: Number(receipt.gasUsed) };
    if (receipt.status === "success") {
      const event = action === "challenge" ? "challenged" : "settled";
      totals[event]++;
      return log.say(event, `${details.hash} is in block ${receipt.blockNumber}`, details);
    }
    const count = reverts.get(job)?.count ?? 0;
    reverts.set(job, { count: count + 1, retryAt: performance.now() + stuckAfter * 2 ** count });
    log.say("reverted", `${details.hash} reverted: the chain changed after it was simulated`, details);
  }

  async function begin(open: ReadonlySet<Hex>): Promise<void> {
    const { market, available } = await outbox.sync();
    outbox.release((job) => !open.has(job));
    for (const memory of [estimates, reverts]) for (const job of memory.keys()) if (!open.has(job)) memory.delete(job);
    reserve = policy.reserve(market);
    if (available >= reserve) return log.recover("the account holds its reserve again", { reason: "funds" });
    const [has, wants] = [available, reserve].map((wei) => formatAmount(wei, coin));
    log.remind("alarm", `${signer.address} has ${has}, less than the reserve of ${wants}`, { reason: "funds" });
  }

  async function attempt(errand: Errand, { id, terms }: Job, call: ContractCall): Promise<Refusal | undefined> {
    if (performance.now() < (reverts.get(id)?.retryAt ?? 0)) throw new RefusedError("the last attempt reverted");
    const place = await outbox.place(errand);
    if (!place) return undefined;
    const proposal = { errand, terms, place, gas: estimates.get(id) ?? LEAST_GAS };
    const early = policy.refusal(proposal);
    if (early) return early;
    const transaction = await simulate(signer, call).catch((error: unknown) => {
      // Someone was faster. If that does not last, the next pass finds the claim still open.
      if (!(error instanceof ContractRefusedError) || error.reason !== "WrongStatus") throw error;
    });
    if (!transaction) return undefined;
    estimates.set(id, (proposal.gas = transaction.gas));
    const refusal = policy.refusal(proposal);
    if (refusal) return refusal;
    policy.charge(proposal);
    await outbox.send(errand, place, transaction);
    return undefined;
  }

  function deliver(errand: Errand, job: Job, call: ContractCall): Promise<Refusal | undefined> {
    const delivery = queue.then(async () => {
      const refusal = await attempt(errand, job, call).catch(async (error: unknown) => {
        if (!(error instanceof NodeError)) throw error;
        // Another program with this key may have used the nonce.
        await outbox.sync();
        return attempt(errand, job, call);
      });
      if (refusal) outbox.release((id) => id === job.id);
      return refusal;
    });
    queue = delivery.catch(() => {});
    return delivery;
  }

  return { totals, begin, deliver, end: () => outbox.unblock(reserve) };
}
