import type { Contracts } from "../chain/contracts.ts";
import type { Job } from "../chain/jobs.ts";
import type { Signer } from "../chain/send.ts";
import { gradeJob, type Verdict } from "../chain/verdict.ts";
import { IncompleteError } from "../errors.ts";
import { keepFirstVerdict } from "../files/verdicts.ts";
import type { SessionFile } from "./session-file.ts";
import type { Grading } from "./judge.ts";

/** A session, and what the judge made of its deliverable. */
export interface GradedWork {
  file: SessionFile;
  grading: Grading;
}

/**
 * Replays a session and signs the judge's grade, once for a job. What was signed is kept under `directory`.
 * @example await signGrading(contracts, judge, job, { file: await readSessionFile(path, job.id, tablet), grading }, ".tablet")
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
  const { trace, tablet, evidence } = file;
  const verdict = await gradeJob(contracts, judge, job, trace, { grade, deliverable, evidence, tablet });
  await keepFirstVerdict(directory, verdict);
  return verdict;
}
