import { link, rm } from "node:fs/promises";
import { join } from "node:path";
import { hashTypedData } from "viem";
import type { Contracts } from "../chain/contracts.ts";
import type { Job } from "../chain/jobs.ts";
import type { Signer } from "../chain/send.ts";
import { gradeJob, type Verdict, verdictTypedData } from "../chain/verdict.ts";
import { IncompleteError, RefusedError } from "../errors.ts";
import { withFile } from "../files/io.ts";
import { evidenceOf, readVerdictFile, writeVerdictFile } from "../files/verdicts.ts";
import { createDataFolder } from "../gateway/folder.ts";
import type { TraceFile } from "../trace/file.ts";
import type { Grading } from "./judge.ts";

/** A session, and what the judge made of its deliverable. */
export interface GradedWork {
  file: TraceFile;
  grading: Grading;
}

/** Keeps the first verdict on a job and refuses any other: a worker could submit whichever pays more. */
async function keepFirst(directory: string, verdict: Verdict): Promise<void> {
  const path = join(directory, "verdicts", `${verdict.chainId}-${verdict.escrow}-${verdict.job}.json`);
  const draft = `${path}.${crypto.randomUUID()}`;
  await withFile(directory, () => createDataFolder(directory));
  await writeVerdictFile(draft, verdict);
  // A link fails if the name is taken, so two judges that race cannot both win.
  await withFile(path, () =>
    link(draft, path).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "EEXIST") throw error;
    }),
  ).finally(() => rm(draft));
  const first = await readVerdictFile(path);
  if (hashTypedData(verdictTypedData(first)) !== hashTypedData(verdictTypedData(verdict))) {
    throw new RefusedError(`the judge has signed another verdict for this job, and signs only once: see ${path}`);
  }
}

/**
 * Replays a session and signs the judge's grade, once for a job. What was signed is kept under `directory`.
 * @example await signGrading(contracts, judge, job, { file: await readTraceFile(path), grading }, ".tablet")
 */
export async function signGrading(
  contracts: Contracts,
  judge: Signer,
  job: Job,
  { file, grading }: GradedWork,
  directory: string,
): Promise<Verdict> {
  if (grading.grade === "ungraded") throw new IncompleteError(`the work is ungraded: ${grading.reason}`);
  const { grade, deliverable } = grading;
  if ((file.header?.job ?? job.id) !== job.id) throw new RefusedError("the session was opened for another job");
  const evidence = evidenceOf(file.header);
  const verdict = await gradeJob(contracts, judge, job, file.trace, {
    grade,
    deliverable,
    evidence,
    tablet: file.tablet,
  });
  await keepFirst(directory, verdict);
  return verdict;
}
