import { RefusedError } from "../errors.ts";
import { plural } from "../format.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { packPage, pageProof } from "../trace/pages.ts";
import type { Trace } from "../trace/trace.ts";
import { type Fault, verifyTrace } from "../trace/verify.ts";
import type { Contracts } from "./contracts.ts";
import { fetchJobTrace } from "./history.ts";
import { escrowCall, type Job } from "./jobs.ts";
import { fetchTablet } from "./registry.ts";
import { supports } from "./releases.ts";
import { type ContractCall, send, type Sent, type Signer } from "./send.ts";

/** A claimed trace, fetched from the chain and replayed. */
export interface ReplayedClaim {
  tablet: Tablet;
  trace: Trace;
  /** Absent if every tick is right. */
  fault?: Fault;
}

/**
 * Fetches a claim's trace from the logs of one block, checks it against the hash in the escrow, and replays it.
 * A trace that cannot be fetched is an error, never a pass.
 */
export async function auditClaim(contracts: Contracts, job: Job, named?: Tablet): Promise<ReplayedClaim> {
  if (!job.claim) throw new RefusedError(`the job was never claimed: its status is "${job.status}"`);
  const { tablet, trace } = await fetchJobTrace(contracts, job, named);
  return { tablet, trace, fault: verifyTrace(tablet, trace).fault };
}

/** The fraud proof for one tick of a claimed trace. Given the job's tablet, it leaves out what that can recompute. */
export function challengeCall(
  contracts: Contracts,
  job: Job,
  trace: Trace,
  tick: number,
  tablet?: Tablet,
): ContractCall {
  const { page, carry, path } = pageProof(trace, tick);
  const columns = tablet && supports(contracts, "shortTrace") ? packPage(tablet, trace, tick) : page;
  return escrowCall(contracts, "challenge", [job.id, BigInt(tick), columns, carry, path]);
}

/** It needs no names, so it reads no description: anyone can publish many, to slow a challenge down. */
async function auditOpenClaim(contracts: Contracts, job: Job, named?: Tablet): Promise<ReplayedClaim> {
  if (job.status !== "claimed") throw new RefusedError(`the job has no open claim: its status is "${job.status}"`);
  return auditClaim(contracts, job, named ?? (await fetchTablet(contracts, job.terms.tablet)));
}

/**
 * Finds a claim's first bad tick and submits the fraud proof. For an honest claim it sends nothing, and refuses.
 * @example const { fault } = await challengeJob(contracts, signer, await getJob(contracts, id));
 */
export async function challengeJob(
  contracts: Contracts,
  signer: Signer,
  job: Job,
  named?: Tablet,
): Promise<Sent & Required<ReplayedClaim>> {
  const { tablet, trace, fault } = await auditOpenClaim(contracts, job, named);
  if (!fault) throw new RefusedError(`the claim is honest (${plural(trace.ticks, "tick")} replayed); nothing was sent`);
  return { ...(await send(signer, challengeCall(contracts, job, trace, fault.tick, tablet))), tablet, trace, fault };
}

/** Pays a claim whose window is over. It replays the claim first, and never settles a bad one. */
export async function settleJob(contracts: Contracts, signer: Signer, job: Job): Promise<Sent> {
  const { fault } = await auditOpenClaim(contracts, job);
  if (fault) throw new RefusedError(`the claim breaks the tablet at tick ${fault.tick}; challenge it instead`);
  return send(signer, escrowCall(contracts, "settle", [job.id]));
}
