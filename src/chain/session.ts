import { IncompleteError, RefusedError } from "../errors.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { gradedSession } from "../rules/grade.ts";
import { firstTickWith } from "../trace/audit.ts";
import { sliceTrace, type Trace } from "../trace/trace.ts";
import { describeFault, verifyTrace } from "../trace/verify.ts";
import type { Contracts } from "./contracts.ts";
import type { Job } from "./jobs.ts";
import { fetchPublishedTablet } from "./registry.ts";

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
