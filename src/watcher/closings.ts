import pMap from "p-map";
import type { Hex } from "viem";
import type { Contracts } from "../chain/contracts.ts";
import { explained } from "../chain/errors.ts";
import { getJob, type JobStatus, UnknownJobError } from "../chain/jobs.ts";
import { messageOf } from "../errors.ts";
import { CONCURRENCY } from "./claims.ts";
import type { Log } from "./events.ts";

/** A block, by both of its names. */
export interface BlockId {
  number: bigint;
  hash: Hex;
}

/** Follows bad claims from the pass that finds them until they are closed in a finalized block. */
export interface Closings {
  /** Notes a bad claim that is open, and whether it is a named client's. */
  follow(job: Hex, named: boolean): void;
  /** Forgets the closing of any that is among the open claims again. */
  reopen(open: ReadonlySet<Hex>): void;
  /** Looks up what became of those that are no longer among the open claims of `head`. */
  update(open: ReadonlySet<Hex>, head: BlockId): Promise<void>;
  /** The closed ones that are not final, and whether each has `confirmations` blocks. */
  list(head: BlockId, confirmations: number): { named: boolean; confirmed: boolean }[];
  /** Those that someone settled. */
  lost(): { named: boolean }[];
}

export function createClosings(contracts: Contracts, log: Log): Closings {
  const { client } = contracts;
  /** With whether each is a named client's. */
  const awaited = new Map<Hex, boolean>();
  /** With a block in which each was seen closed. Checking its hash needs no old state, which most nodes prune. */
  const closed = new Map<Hex, { status: JobStatus; block: BlockId; named: boolean }>();
  const lost = new Map<Hex, { named: boolean }>();

  async function lookUp(job: Hex, block: BlockId): Promise<void> {
    const { status } = await getJob(contracts, job, block.number).catch((error: unknown) => {
      if (!(error instanceof UnknownJobError)) throw error;
      return { status: undefined };
    });
    const named = awaited.get(job);
    if (status === "claimed" || named === undefined) return;
    awaited.delete(job);
    if (status !== "fraud" && status !== "paid") {
      return log.say("closed", "a reorg removed the claim; it is replayed again if it returns", { job, status });
    }
    closed.set(job, { status, block, named });
    if (status === "fraud") return log.say("closed", "the fraud is proved", { job, status });
    lost.set(job, { named });
    log.say("alarm", "the bad claim was settled before a challenge was mined", { job, status, reason: "paid" });
  }

  async function finalize(): Promise<void> {
    const finalized = await explained(() => client.getBlock({ blockTag: "finalized" }));
    const hashes = new Map<bigint, Hex>([[finalized.number, finalized.hash]]);
    for (const [job, { status, block, named }] of closed) {
      const blockNumber = block.number;
      if (blockNumber > finalized.number) continue;
      const hash = hashes.get(blockNumber) ?? (await explained(() => client.getBlock({ blockNumber }))).hash;
      hashes.set(blockNumber, hash);
      closed.delete(job);
      if (hash === block.hash) log.say("final", `closed as "${status}" in a finalized block`, { job, status });
      else awaited.set(job, named);
    }
  }

  return {
    follow: (job, named) => void awaited.set(job, named),
    reopen(open) {
      for (const job of closed.keys()) {
        if (!open.has(job)) continue;
        closed.delete(job);
        lost.delete(job);
        log.say("reopened", "a reorg opened the claim again", { job });
      }
    },
    async update(open, head) {
      const gone = [...awaited.keys()].filter((job) => !open.has(job));
      await pMap(gone, (job) => lookUp(job, head), { concurrency: CONCURRENCY });
      if (closed.size === 0) return;
      // Finality only ends the following. Claims are guarded without it, since each pass lists them afresh.
      await finalize().then(
        () => log.recover("the node tells which block is finalized again", { reason: "finality" }),
        (error: unknown) => log.remind("alarm", `finality is unknown: ${messageOf(error)}`, { reason: "finality" }),
      );
    },
    list: (head, confirmations) =>
      [...closed.values()].map(({ block, named }) => ({
        named,
        confirmed: head.number - block.number + 1n >= confirmations,
      })),
    lost: () => [...lost.values()],
  };
}
