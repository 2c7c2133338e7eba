import { join } from "node:path";
import { getJob, type Job } from "../chain/jobs.ts";
import { rejectJob } from "../chain/rejection.ts";
import { jobSession, payFor } from "../chain/session.ts";
import { EarnsLessError } from "../chain/submit.ts";
import type { Verdict } from "../chain/verdict.ts";
import { parseVerdict } from "../chain/verdict-file.ts";
import { IncompleteError, RefusedError, UNPRINTABLE } from "../errors.ts";
import { sha256File, withScratch } from "../files/io.ts";
import { type PayableSession, type Payment, paySession } from "../judge/pay.ts";
import { type GradingOutcome, outcomeSchema } from "../judge/service/protocol.ts";
import type { SessionFile } from "../judge/session-file.ts";
import {
  gradedTrace,
  packWork,
  readWork,
  type SubmittedWork,
  unpackWork,
  type WorkPaths,
} from "../judge/submission.ts";
import type { Hex } from "../netlist/bits.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { traceHash } from "../trace/pages.ts";
import { type JobConnection, type JobService, serviceOf } from "./service.ts";

/** What came of a submission. A grade of 0 has no verdict and no payment: the client has its money back. */
export interface Submitted {
  grade: number;
  deliverable: Hex;
  /** As it stands now. */
  job: Job;
  verdict?: Verdict;
  payment?: Payment;
}

/** How work is submitted. */
export interface SubmitOptions extends Pick<PayableSession, "cosign" | "onSigned"> {
  /** The job's tablet, with its names. */
  tablet: Tablet;
  /** The worker's word that a session is to be submitted although its tablet would not pay a full grade in full. */
  acceptLess?: boolean;
}

/** The judge has graded other work for this job, and only that can be paid. */
export class GradedEarlierError extends RefusedError {
  override name = "GradedEarlierError";
}

type Final = Extract<GradingOutcome, { status: "graded" | "rejected" }>;

/** How often work is sent again to a service that has lost it by restarting. */
const MAX_UPLOADS = 3;

async function awaitOutcome(service: JobService): Promise<GradingOutcome> {
  for (;;) {
    const outcome = await service.ask("GET", "verdict", outcomeSchema);
    if (outcome.status !== "grading") return outcome;
  }
}

const isFinal = (outcome: GradingOutcome): outcome is Final =>
  outcome.status === "graded" || outcome.status === "rejected";

/** A job has one verdict, which must not be spent on a session that its tablet would never pay in full. */
async function checkEarnsInFull({ contracts, job }: JobConnection, file: SessionFile): Promise<void> {
  const session = await jobSession(contracts, job, gradedTrace(file, 2), file);
  if (payFor(job, session, 2) === 2) return;
  throw new EarnsLessError(
    "as the session stands, the job's tablet would not pay even a full grade in full, so nothing was submitted. " +
      "Go on working until its rules are met",
  );
}

async function haveGraded(service: JobService, work: SubmittedWork): Promise<Final> {
  return withScratch(async (scratch) => {
    const archive = join(scratch, "work.tar");
    await packWork(work, archive);
    const ids = {
      deliverable: work.deliverable.hash,
      trace: traceHash(work.session.trace),
      sha256: await sha256File(archive),
    };
    for (let uploads = 1; ; uploads++) {
      await service.upload(`work?${new URLSearchParams(ids).toString()}`, archive);
      const outcome = await awaitOutcome(service);
      if (isFinal(outcome)) return outcome;
      if (outcome.status !== "ungraded" && uploads < MAX_UPLOADS) continue;
      const reason = outcome.status === "ungraded" ? outcome.reason : "the judge's service keeps losing it";
      throw new IncompleteError(
        `the work is ungraded, and can be submitted again: ${reason.replace(UNPRINTABLE, " ").slice(0, 500)}`,
      );
    }
  });
}

/** Makes sure that the client has its money back. The judge sends the rejection itself if it can. */
async function settleRejection(connection: JobConnection, outcome: Final & { status: "rejected" }): Promise<Submitted> {
  const { contracts, signer, job } = connection;
  if (!outcome.submission) throw new RefusedError("the client has cancelled the job");
  const isOpen = async (): Promise<boolean> => (await getJob(contracts, job.id)).status === "open";
  if (await isOpen()) {
    await rejectJob(contracts, signer, job, outcome.rejection).catch(async (error: unknown) => {
      if (await isOpen()) throw error;
    });
  }
  return { job: await getJob(contracts, job.id), grade: 0, deliverable: outcome.submission.deliverable };
}

async function takePay(
  connection: JobConnection,
  file: SessionFile,
  verdict: Verdict,
  options: SubmitOptions,
): Promise<Submitted> {
  const { contracts, job, signer: worker } = connection;
  const session = { ...options, file, verdict: () => Promise.resolve(verdict), acceptLess: true };
  const payment = await paySession({ contracts, job, worker, tablet: options.tablet }, session);
  return {
    job: await getJob(contracts, job.id),
    grade: verdict.grade,
    deliverable: verdict.deliverable,
    verdict,
    payment,
  };
}

/**
 * Sends a deliverable and its session to the judge, waits for the grade, and has the job pay. It is safe to repeat.
 * @example await submitWork(connection, { deliverable: "out", trace: "session.jsonl" }, { tablet });
 */
export async function submitWork(
  connection: JobConnection,
  paths: WorkPaths,
  options: SubmitOptions,
): Promise<Submitted> {
  const service = serviceOf(connection, "worker");
  const work = await readWork(paths, connection.job, options.tablet);
  let outcome = await awaitOutcome(service);
  if (!isFinal(outcome)) {
    if (!options.acceptLess) await checkEarnsInFull(connection, work.session);
    outcome = await haveGraded(service, work);
  }
  if (outcome.status === "rejected") return settleRejection(connection, outcome);
  const verdict = parseVerdict(outcome.verdict);
  const trace = traceHash(gradedTrace(work.session, verdict.grade));
  if (verdict.deliverable !== work.deliverable.hash || verdict.traceHash !== trace) {
    throw new GradedEarlierError(
      `the judge has given grade ${verdict.grade} to an earlier submission, and grades no other`,
    );
  }
  return takePay(connection, work.session, verdict, options);
}

/** Has the job pay for the submission that the judge has graded, from the judge's own copy. Undefined if there is none. */
export async function payEarlier(connection: JobConnection, options: SubmitOptions): Promise<Submitted | undefined> {
  const service = serviceOf(connection, "worker");
  const outcome = await awaitOutcome(service);
  if (!isFinal(outcome)) return undefined;
  if (outcome.status === "rejected") return settleRejection(connection, outcome);
  const verdict = parseVerdict(outcome.verdict);
  const { session } = await withScratch(async (scratch) => {
    await service.download("work", join(scratch, "work.tar"));
    return unpackWork(join(scratch, "work.tar"), join(scratch, "work"), {
      ...verdict,
      job: connection.job,
      tablet: options.tablet,
    });
  });
  return takePay(connection, session, verdict, options);
}
