import { IncompleteError, RefusedError } from "../errors.ts";
import { getBit } from "../netlist/bits.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { gradedSession } from "../rules/grade.ts";
import { firstTickWith } from "../trace/audit.ts";
import { sliceTrace, tickAt, type Trace } from "../trace/trace.ts";
import { describeFault, verifyTrace } from "../trace/verify.ts";
import type { Contracts } from "./contracts.ts";
import { explained } from "./errors.ts";
import { registryAbi } from "./generated/abi.ts";
import type { Job } from "./jobs.ts";
import { fetchPublishedTablet, locateTablet } from "./registry.ts";
import { requireSupport } from "./releases.ts";
import { payOf } from "./terms.ts";

/** How a trace is checked before it is graded or submitted. */
export interface ReplayOptions {
  /** Skips the replay, to rehearse a dispute. */
  force?: boolean;
  /** The job's tablet, if it is at hand. */
  tablet?: Tablet;
}

/** A job's tablet: the one given if it is the same, otherwise from the registry, with its client's names. */
export async function jobTablet(contracts: Contracts, job: Job, given?: Tablet): Promise<Tablet> {
  return given?.hash === job.terms.tablet ? given : fetchPublishedTablet(contracts, job.terms.tablet, job.terms.client);
}

/** The part of a trace that a job admits: up to its ending tick. Refuses a wrong or unfinished one. */
export async function jobSession(
  contracts: Contracts,
  job: Job,
  given: Trace,
  options: ReplayOptions & { verdict?: Parameters<typeof gradedSession>[2] },
): Promise<Trace> {
  const [tablet, { verdict }] = [await jobTablet(contracts, job, options.tablet), options];
  const trace = verdict ? gradedSession(tablet, given, verdict) : given;
  const end = firstTickWith(trace, [job.terms.finishPin, job.terms.abortPin]);
  const session = end < 0 ? trace : sliceTrace(trace, 0, end + 1);
  const { fault } = verifyTrace(tablet, session);
  if (fault && !options.force) throw new RefusedError(describeFault(tablet, fault).join("\n"));
  if (end < 0) throw new IncompleteError("the session is incomplete: it never finishes or aborts");
  return session;
}

/** What a session earns under a grade: the lower of its pay pins and the grade, or 0 if it aborts. */
export function payFor({ terms }: Job, session: Trace, grade: number): number {
  const { outputs } = tickAt(session, session.ticks - 1);
  return getBit(outputs, terms.abortPin) ? 0 : Math.min(payOf(terms, outputs), grade);
}

/** Refuses a right and finished session that the escrow would still not admit under this grade. */
export async function checkAdmissible(contracts: Contracts, job: Job, session: Trace, grade: number): Promise<void> {
  const { client, registry } = contracts;
  const { outputs } = tickAt(session, session.ticks - 1);
  const pay = payOf(job.terms, outputs);
  if (getBit(outputs, job.terms.finishPin) && getBit(outputs, job.terms.abortPin)) {
    throw new RefusedError("the session both finishes and aborts, which the escrow does not admit");
  }
  if (pay === 3) throw new RefusedError("the session ends with pay 3, which no grade allows");
  if (pay > grade) requireSupport(contracts, "lowerGrade");
  const id = (await locateTablet(contracts, job.terms.tablet))?.id ?? 0n;
  const most = await explained(() =>
    client.readContract({ address: registry, abi: registryAbi, functionName: "maxTicks", args: [id] }),
  );
  if (session.ticks > most) {
    throw new RefusedError(`the session has ${session.ticks} ticks, and the escrow admits ${most} for this tablet`);
  }
}
