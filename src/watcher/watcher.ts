import { type Address, getAddress, type Hex } from "viem";
import { chainTime, DEV_CHAIN_ID } from "../chain/connect.ts";
import type { Contracts } from "../chain/contracts.ts";
import { auditClaim, challengeCall } from "../chain/dispute.ts";
import { explained } from "../chain/errors.ts";
import { escrowCall, type Job, listClaims } from "../chain/jobs.ts";
import type { ContractCall } from "../chain/send.ts";
import { messageOf, TabletError } from "../errors.ts";
import { formatDuration, formatTime, plural } from "../format.ts";
import { createClosings } from "./closings.ts";
import { createCourier } from "./courier.ts";
import { createLog, type Summary } from "./events.ts";
import type { WatchOptions } from "./options.ts";
import type { Errand } from "./outbox.ts";
import { inParallel } from "./parallel.ts";
import type { Refusal } from "./policy.ts";

/** Looks at every open claim, one pass at a time. It stores nothing: a new one finds all that an old one knew. */
export interface Watcher {
  /**
   * Lists the open claims, replays the new ones and sends what is due, without waiting for a block.
   * Throws if the node fails; the next pass carries on. Passes must not overlap.
   */
  pass(): Promise<Summary>;
}

/** An open claim, and what is known of it. */
interface Case {
  job: Job;
  claim: NonNullable<Job["claim"]>;
  /** The replay's result: the fraud proof, or that there is none. Absent until the trace has been fetched. */
  finding?: { tick: number; call: ContractCall } | "honest";
  failures: number;
  outcome: "done" | "pending" | "skipped" | "failed";
}

/** After this long a pass leaves others' claims to the next, so that a flood of them cannot keep a client waiting. */
const OTHERS_MS = 30_000;
/** A newest block that is older than this, in seconds, is from a node that has stopped following the chain. */
const STALE_AFTER = 600;
const REPORT_ONLY: Refusal = { reason: "report-only", why: "this watcher only reports" };

/**
 * A watcher whose passes the caller times. {@link watch} and {@link watchOnce} do that for you.
 * @example const { bad } = await createWatcher(contracts).pass();
 */
export function createWatcher(contracts: Contracts, options: WatchOptions = {}): Watcher {
  const log = createLog(options.onEvent);
  const { client } = contracts;
  const { signer, signal } = options;
  const clients = new Set<Address>([options.clients ?? [], signer?.address ?? []].flat().map((it) => getAddress(it)));
  if (signer && !signer.wallet) throw new TabletError(`the watcher needs the key of ${signer.address}`);
  if (options.settle && !signer) throw new TabletError("a watcher that only reports cannot settle");
  if (options.only && !clients.size) throw new TabletError("name the clients to whose jobs the watcher is limited");
  const courier = signer && createCourier(signer, log, options);
  const closings = createClosings(contracts, log);
  let cases = new Map<Hex, Case>();

  const isNamed = ({ terms }: Job): boolean => clients.has(terms.client);

  function caseOf(job: Job): Case {
    const claim = job.claim as Case["claim"];
    const earlier = cases.get(job.id);
    // After a reorg the same job can be claimed with another trace.
    const known = earlier?.claim.traceHash === claim.traceHash ? earlier : { failures: 0 };
    return { ...known, job, claim, outcome: "pending" };
  }

  async function replay({ job, claim }: Case): Promise<Case["finding"]> {
    const { trace, fault } = await auditClaim(contracts, job);
    log.recover("the trace is here", { job: job.id, reason: "trace" });
    if (!fault) {
      log.say("honest", `${plural(trace.ticks, "tick")} replayed`, { job: job.id });
      return "honest";
    }
    const { tick } = fault;
    const message = `tick ${tick} breaks the tablet's rules; the window ends ${formatTime(claim.settleAt)}`;
    log.say("bad", message, { job: job.id, tick });
    closings.follow(job.id);
    return { tick, call: challengeCall(contracts, job, trace, tick) };
  }

  async function deliver(job: Job, errand: Errand, call: ContractCall): Promise<Case["outcome"]> {
    const refusal = courier ? await courier.deliver(errand, job, call) : REPORT_ONLY;
    if (!refusal) return "pending";
    const message = `${errand.action === "settle" ? "not settled" : "bad claim not challenged"}: ${refusal.why}`;
    log.remind("skipped", message, { job: job.id, tick: errand.tick, reason: refusal.reason });
    return errand.action === "settle" ? "done" : "skipped";
  }

  async function guard(it: Case): Promise<Case["outcome"]> {
    const { job } = it;
    const finding = (it.finding ??= await replay(it));
    if (typeof finding !== "object") return "done";
    return deliver(job, { action: "challenge", job: job.id, tick: finding.tick, named: isNamed(job) }, finding.call);
  }

  function settle({ job }: Case): Promise<Case["outcome"]> {
    const named = isNamed(job) || job.terms.worker === signer?.address;
    return deliver(job, { action: "settle", job: job.id, named }, escrowCall(contracts, "settle", [job.id]));
  }

  /** Takes a step for each case, the most urgent first. Those that keep failing go last, so they starve no other. */
  function advance(some: Case[], step: (it: Case) => Promise<Case["outcome"]>, allowedMs: number): Promise<void> {
    const until = performance.now() + allowedMs;
    some.sort((a, b) => a.failures - b.failures || a.claim.settleAt - b.claim.settleAt);
    return inParallel(some, async (it) => {
      it.outcome = "pending";
      if (signal?.aborted || performance.now() > until) return;
      try {
        it.outcome = await step(it);
      } catch (error) {
        it.outcome = "failed";
        it.failures++;
        const [reason, what] = it.finding ? (["send", "nothing sent"] as const) : (["trace", "not replayed"] as const);
        const message = `${what}: ${messageOf(error)}; the window ends ${formatTime(it.claim.settleAt)}`;
        log.remind("alarm", message, { job: it.job.id, reason });
        // If it is the node that has failed, this ends the pass rather than let every claim wait out its retries.
        await explained(() => client.getBlockNumber());
      }
    });
  }

  function isStale(timestamp: bigint): boolean {
    const age = Date.now() / 1000 - Number(timestamp);
    // A development chain mines only on demand.
    const stale = client.chain.id !== DEV_CHAIN_ID && age > STALE_AFTER;
    if (stale) log.remind("alarm", `the node's newest block is ${formatDuration(age)} old`, { reason: "stale" });
    else log.recover("the node follows the chain again", { reason: "stale" });
    return stale;
  }

  async function pass(): Promise<Summary> {
    const head = await explained(() => client.getBlock());
    const stale = isStale(head.timestamp);
    const jobs = (await listClaims(contracts, head.number)).filter((job) => !options.only || isNamed(job));
    cases = new Map(jobs.map((job) => [job.id, caseOf(job)]));
    const [all, open] = [[...cases.values()], new Set(cases.keys())];
    const where = (test: (it: Case) => unknown): Case[] => all.filter(test);
    const [named, others] = [where((it) => isNamed(it.job)), where((it) => !isNamed(it.job))];

    closings.reopen(open);
    await courier?.begin(open);
    await advance(named, guard, Infinity);
    await advance(others, guard, OTHERS_MS);
    if (options.settle) {
      const now = await chainTime(client);
      const due = where(({ finding, claim }) => finding === "honest" && claim.settleAt <= now);
      await advance(due, settle, OTHERS_MS);
    }
    await courier?.end();
    await closings.update(open, { number: head.number, hash: head.hash });

    const { unconfirmed, ...closed } = closings.count(head, signer?.confirmations ?? 1);
    const ended = (outcome: Case["outcome"]): number => where((it) => it.outcome === outcome).length;
    return {
      block: Number(head.number),
      claims: all.length,
      honest: where(({ finding }) => finding === "honest").length,
      bad: where(({ finding }) => typeof finding === "object").length,
      unchecked: where(({ finding }) => !finding).length,
      skipped: ended("skipped"),
      failed: ended("failed"),
      pending: ended("pending") + unconfirmed,
      stale,
      ...(courier?.totals ?? { challenged: 0, settled: 0 }),
      ...closed,
    };
  }

  const role = signer ? `sending from ${signer.address}` : "reporting only";
  const served = clients.size ? `; ${options.only ? "only" : "first"} the jobs of ${[...clients].join(", ")}` : "";
  log.say("started", `watching the escrow at ${contracts.escrow} on chain ${client.chain.id}, ${role}${served}`);
  return { pass };
}
