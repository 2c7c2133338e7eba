import pMap from "p-map";
import { type Address, getAddress, type Hex } from "viem";
import { chainTime, DEV_CHAIN_ID } from "../chain/connect.ts";
import type { Contracts } from "../chain/contracts.ts";
import { auditClaim, challengeCall } from "../chain/dispute.ts";
import { explained } from "../chain/errors.ts";
import { type Market, readMarket } from "../chain/fees.ts";
import { escrowCall, type Job, listClaims } from "../chain/jobs.ts";
import { fetchTablet } from "../chain/registry.ts";
import type { ContractCall } from "../chain/send.ts";
import { NATIVE } from "../chain/tokens.ts";
import { messageOf, TabletError } from "../errors.ts";
import { formatDuration, formatTime, plural } from "../format.ts";
import { type ClaimFilter, CONCURRENCY, listMatchingClaims, matchesFilter } from "./claims.ts";
import { type BlockId, type Closings, createClosings } from "./closings.ts";
import { createLog, type Outstanding, type Summary } from "./events.ts";
import { clientOf, type Watched, type WatchOptions } from "./options.ts";
import type { WatcherAction } from "./outbox.ts";
import { createSender } from "./sender.ts";
import { dustBonds, type Skip } from "./spending.ts";

/** Looks at every open claim, one pass at a time. A new one finds on the chain all the claims that an old one knew. */
export interface Watcher {
  /**
   * Lists the open claims, replays the new ones and sends what is due, without waiting for a block.
   * Throws if the node fails; the next pass carries on. Passes must not overlap.
   */
  pass(): Promise<Summary>;
}

/** One of the watched escrows. */
interface Deployment {
  contracts: Contracts;
  closings: Closings;
}

/** An open claim, and what is known of it. */
interface OpenClaim extends Deployment {
  /** The escrow and the job's id. The same terms have the same id in every escrow. */
  key: string;
  job: Job;
  claim: NonNullable<Job["claim"]>;
  named: boolean;
  /** The replay's result: the fraud proof, or that there is none. Absent until the trace has been fetched. */
  finding?: { tick: number; call: ContractCall } | "honest";
  failures: number;
  outcome: "done" | "pending" | "skipped" | "failed";
}

/** After this long a pass leaves others' claims to the next, so that a flood of them cannot keep a client waiting. */
const OTHERS_MS = 30_000;
/** The same for claims that will only be reported, because their bounty is dust. They cost a stranger almost nothing. */
const DUST_MS = 2_000;
/** A newest block that is older than this, in seconds, is from a node that has stopped following the chain. */
const STALE_AFTER = 600;
const REPORT_ONLY: Skip = { reason: "report-only", why: "this watcher only reports" };

/**
 * A watcher whose passes the caller times. {@link watch} and {@link watchOnce} do that for you.
 * @example const { bad } = await createWatcher(contracts).pass();
 */
export function createWatcher(watched: Watched, options: WatchOptions = {}): Watcher {
  const log = createLog(options.onEvent);
  const client = clientOf(watched);
  const { signer, signal } = options;
  const clients = [
    ...new Set<Address>([options.clients ?? [], signer?.address ?? []].flat().map((it) => getAddress(it))),
  ];
  const servesClients = !!options.clients?.length;
  if (signer && !signer.wallet) throw new TabletError(`the watcher needs the key of ${signer.address}`);
  if (options.settle && !signer) throw new TabletError("a watcher that only reports cannot settle");
  if (options.only && !clients.length) throw new TabletError("name the clients to whose jobs the watcher is limited");
  const sender = signer && createSender(signer, log, options);
  const deployments = [watched].flat().map((contracts) => ({ contracts, closings: createClosings(contracts, log) }));
  let claims = new Map<string, OpenClaim>();

  function openClaim(deployment: Deployment, job: Job): OpenClaim {
    const [key, claim] = [`${deployment.contracts.escrow}/${job.id}`, job.claim as OpenClaim["claim"]];
    const earlier = claims.get(key);
    // After a reorg the same job can be claimed with another trace.
    const known = earlier?.claim.traceHash === claim.traceHash ? earlier : { failures: 0 };
    return { ...known, ...deployment, key, job, claim, named: clients.includes(job.terms.client), outcome: "pending" };
  }

  const worthGas = (market: Market): ClaimFilter => ({ clients, bonds: dustBonds(market, options.prices) });

  /** A watch for named clients does not even read the claims on which it would spend nothing. */
  async function claimFilter(): Promise<ClaimFilter | undefined> {
    if (options.only) return { clients, bonds: [] };
    if (!servesClients || !signer || options.settle || options.budget) return undefined;
    return worthGas(await readMarket(client));
  }

  async function list(block: bigint): Promise<OpenClaim[]> {
    const filter = await claimFilter();
    const listOne = async (deployment: Deployment): Promise<OpenClaim[]> => {
      const { contracts, closings } = deployment;
      const jobs = await (filter ? listMatchingClaims(contracts, filter, block) : listClaims(contracts, block));
      closings.reopen(new Set(jobs.map(({ id }) => id)));
      return jobs.map((job) => openClaim(deployment, job));
    };
    return (await pMap(deployments, listOne, { concurrency: 1 })).flat();
  }

  async function replay({ contracts, closings, job, claim, named }: OpenClaim): Promise<OpenClaim["finding"]> {
    // Without its names and rules, which a replay does not need.
    const tablet = await fetchTablet(contracts, job.terms.tablet);
    const { trace, fault } = await auditClaim(contracts, job, tablet);
    log.recover("the trace is here", { job: job.id, reason: "trace" });
    if (!fault) {
      log.say("honest", `${plural(trace.ticks, "tick")} replayed`, { job: job.id });
      return "honest";
    }
    const { tick } = fault;
    const message = `tick ${tick} breaks the tablet's rules; the window ends ${formatTime(claim.settleAt)}`;
    log.say("bad", message, { job: job.id, tick });
    closings.follow(job.id, named);
    return { tick, call: challengeCall(contracts, job, trace, tick, tablet) };
  }

  async function act({ terms }: Job, action: WatcherAction, call: ContractCall): Promise<OpenClaim["outcome"]> {
    const refusal = sender ? await sender.send(action, terms, call) : REPORT_ONLY;
    if (!refusal) return "pending";
    const message = `${action.kind === "settle" ? "not settled" : "bad claim not challenged"}: ${refusal.why}`;
    log.remind("skipped", message, { job: action.job, tick: action.tick, reason: refusal.reason });
    return action.kind === "settle" ? "done" : "skipped";
  }

  async function guard(it: OpenClaim): Promise<OpenClaim["outcome"]> {
    const { key, job, named } = it;
    const finding = (it.finding ??= await replay(it));
    if (typeof finding !== "object") return "done";
    return act(job, { kind: "challenge", key, job: job.id, tick: finding.tick, named }, finding.call);
  }

  function settle({ contracts, key, job, named }: OpenClaim): Promise<OpenClaim["outcome"]> {
    const action = { kind: "settle", key, job: job.id, named: named || job.terms.worker === signer?.address } as const;
    return act(job, action, escrowCall(contracts, "settle", [job.id]));
  }

  /** Takes a step for each claim, the most urgent first. Those that keep failing go last, so they starve no other. */
  async function advance(some: OpenClaim[], step: typeof guard, allowedMs: number): Promise<void> {
    const until = performance.now() + allowedMs;
    const nodeFailures: unknown[] = [];
    some.sort((a, b) => a.failures - b.failures || a.claim.settleAt - b.claim.settleAt);
    const advanceOne = async (it: OpenClaim): Promise<void> => {
      it.outcome = "pending";
      if (signal?.aborted || nodeFailures.length || performance.now() > until) return;
      try {
        it.outcome = await step(it);
      } catch (error) {
        it.outcome = "failed";
        it.failures++;
        const [reason, what] = it.finding ? (["send", "nothing sent"] as const) : (["trace", "not replayed"] as const);
        const message = `${what}: ${messageOf(error)}; the window ends ${formatTime(it.claim.settleAt)}`;
        log.remind("alarm", message, { job: it.job.id, reason });
        // If it is the node that has failed, this ends the pass rather than let every claim wait out its retries.
        await explained(() => client.getBlockNumber()).catch((failure: unknown) => nodeFailures.push(failure));
      }
    };
    await pMap(some, advanceOne, { concurrency: CONCURRENCY });
    if (nodeFailures.length) throw nodeFailures[0];
  }

  function isStale(timestamp: bigint): boolean {
    const age = Date.now() / 1000 - Number(timestamp);
    // A development chain mines only on demand.
    const stale = client.chain.id !== DEV_CHAIN_ID && age > STALE_AFTER;
    if (stale) log.remind("alarm", `the node's newest block is ${formatDuration(age)} old`, { reason: "stale" });
    else log.recover("the node follows the chain again", { reason: "stale" });
    return stale;
  }

  function summarize(head: BlockId, stale: boolean): Summary {
    const all = [...claims.values()];
    const count = (test: (it: OpenClaim) => unknown): number => all.filter(test).length;
    const closed = deployments.flatMap(({ closings }) => closings.list(head, signer?.confirmations ?? 1));
    const outstanding = (test: (it: { named: boolean }) => boolean): Outstanding => {
      const ended = (outcome: OpenClaim["outcome"]): number => count((it) => test(it) && it.outcome === outcome);
      const pending = ended("pending") + closed.filter((it) => test(it) && !it.confirmed).length;
      const lost = deployments.flatMap(({ closings }) => closings.lost()).filter(test).length;
      return { skipped: ended("skipped"), failed: ended("failed"), pending, lost };
    };
    return {
      block: Number(head.number),
      claims: all.length,
      honest: count(({ finding }) => finding === "honest"),
      bad: count(({ finding }) => typeof finding === "object"),
      unchecked: count(({ finding }) => !finding),
      ...outstanding(() => true),
      unfinalized: closed.length,
      stale,
      ...(sender?.totals ?? { challenged: 0, settled: 0 }),
      ...(servesClients && { named: outstanding(({ named }) => named) }),
    };
  }

  async function pass(): Promise<Summary> {
    const { number, hash, timestamp } = await explained(() => client.getBlock());
    const stale = isStale(timestamp);
    const all = await list(number);
    claims = new Map(all.map((it) => [it.key, it]));

    const market = await sender?.begin(new Set(claims.keys()));
    const worth = market && worthGas(market);
    const isDust = ({ job: { terms } }: OpenClaim): boolean =>
      !!worth && !matchesFilter(worth, terms) && !(options.budget && terms.token !== NATIVE);
    await advance(
      all.filter((it) => it.named),
      guard,
      Infinity,
    );
    await advance(
      all.filter((it) => !it.named && !isDust(it)),
      guard,
      OTHERS_MS,
    );
    await advance(all.filter(isDust), guard, DUST_MS);
    if (options.settle) {
      const now = await chainTime(client);
      await advance(
        all.filter(({ finding, claim }) => finding === "honest" && claim.settleAt <= now),
        settle,
        OTHERS_MS,
      );
    }
    await sender?.end();
    for (const { closings } of deployments) {
      const open = new Set<Hex>(all.flatMap((it) => (it.closings === closings ? it.job.id : [])));
      await closings.update(open, { number, hash });
    }
    return summarize({ number, hash }, stale);
  }

  const role = signer ? `sending from ${signer.address}` : "reporting only";
  const served = clients.length ? `; ${options.only ? "only" : "first"} the jobs of ${clients.join(", ")}` : "";
  const escrows = deployments.map(({ contracts }) => contracts.escrow).join(" and ");
  log.say("started", `watching the escrow at ${escrows} on chain ${client.chain.id}, ${role}${served}`);
  return { pass };
}
