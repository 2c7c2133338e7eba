import { existsSync } from "node:fs";
import { join } from "node:path";
import { hashTypedData } from "viem";
import { DEV_CHAIN_ID } from "../chain/connect.ts";
import type { Contracts } from "../chain/contracts.ts";
import type { Job } from "../chain/jobs.ts";
import type { Signer } from "../chain/signer.ts";
import {
  checkWitnessed,
  cosignVerdict,
  draftVerdict,
  gradeJob,
  type Verdict,
  verdictTypedData,
} from "../chain/verdict.ts";
import { IncompleteError, RefusedError } from "../errors.ts";
import { tabletHome } from "../files/folder.ts";
import { readJsonWith, writeFileOnce } from "../files/io.ts";
import { keepFirstVerdict, keptVerdictPath } from "../files/verdicts.ts";
import type { FinalGrade } from "../govern/ticks.ts";
import type { Hex } from "../netlist/bits.ts";
import { checkFormat } from "../netlist/json.ts";
import { gradedSession, withGrade } from "../rules/grade.ts";
import type { Grading } from "./judge.ts";
import type { SessionFile } from "./session-file.ts";

const SIGNED_FORMAT = { format: "agent-tablet/signed", version: 1 };

/** The job that a signature is about. */
export type SignedFor = Pick<Verdict, "chainId" | "escrow" | "job">;

/**
 * Keeps the first thing that a party signs on a job, and refuses any other, from whichever folder on this machine it is
 * asked. A signature cannot be taken back, so whoever held two could submit the one that suits them. Only a
 * rejection may follow a grade of 0, since both pay the worker nothing.
 * @param says the verdict's grade, or that this is a rejection
 */
export async function signOnce(
  { chainId, escrow, job }: SignedFor,
  party: string,
  digest: Hex,
  says?: number | "rejection",
): Promise<void> {
  const path = join(
    tabletHome(),
    "signed",
    ...[party, `${chainId}-${escrow}-${job}.json`].map((it) => it.toLowerCase()),
  );
  await writeFileOnce(path, `${JSON.stringify({ ...SIGNED_FORMAT, digest, says })}\n`);
  const first = await readJsonWith(path, (json) => (checkFormat(json, SIGNED_FORMAT), json));
  if (first.digest === digest || (says === "rejection" && first.says === 0)) return;
  throw new RefusedError(`${party} has signed another verdict for this job, and signs only once: see ${path}`);
}

/** How a verdict is signed. */
export interface SigningOptions {
  /** Skips the replay to rehearse a dispute and, on a development chain, the record too. */
  force?: boolean;
  /** A data folder, whose own record of verdicts is kept to as well. */
  directory?: string;
}

/** Records a verdict before it, or the data to sign for it, leaves this process. */
async function record(verdict: Verdict, party: string, { force, directory }: SigningOptions): Promise<Verdict> {
  if (force && verdict.chainId === DEV_CHAIN_ID) return verdict;
  if (directory && existsSync(keptVerdictPath(directory, verdict))) await keepFirstVerdict(directory, verdict);
  await signOnce(verdict, party, hashTypedData(verdictTypedData(verdict)), verdict.grade);
  return verdict;
}

/**
 * The judge replays a session and signs its grade, once for a job. A paused session first gets its last tick, whose
 * input is the grade. `by` is a signer or a ready signature; without it the verdict is recorded, and left unsigned.
 */
export async function signVerdict(
  contracts: Contracts,
  by: Signer | Hex | undefined,
  job: Job,
  { tablet, trace, paused, evidence }: SessionFile,
  { grade, deliverable, ...options }: FinalGrade & SigningOptions,
): Promise<Verdict> {
  const whole = paused ? withGrade(tablet, trace, grade) : trace;
  const terms = { grade, deliverable, evidence, tablet, force: options.force };
  const verdict = await (by ? gradeJob(contracts, by, job, whole, terms) : draftVerdict(contracts, job, whole, terms));
  return record(verdict, job.terms.judge, options);
}

/** What a witness is asked to sign. */
export interface WitnessOptions extends SigningOptions {
  verdict: Verdict;
  /** The witness knows that the session once paused just before the verdict's last tick. */
  pausedThere?: boolean;
}

/** The witness adds its signature to the judge's verdict on this very session, once for a job. */
export async function witnessVerdict(
  contracts: Contracts,
  by: Signer | Hex | undefined,
  job: Job,
  file: SessionFile,
  { verdict, pausedThere, ...options }: WitnessOptions,
): Promise<Verdict> {
  const { tablet, heads } = file;
  // A trace shows only its last pause. A cut anywhere else could hide what followed, such as an abort.
  const last = file.paused ? file.trace.ticks + 1 : file.evidence && heads?.indexOf(file.evidence);
  const atPause = (pausedThere || verdict.ticks === last) && verdict.evidence === heads?.[verdict.ticks - 1];
  const trace = atPause ? gradedSession(tablet, file.trace, verdict) : file.trace;
  const seen = { tablet, force: options.force, evidence: atPause ? verdict.evidence : file.evidence };
  if (!by) await checkWitnessed(contracts, job, trace, verdict, seen);
  return record(
    by ? await cosignVerdict(contracts, by, job, trace, verdict, seen) : verdict,
    job.terms.witness,
    options,
  );
}

/**
 * {@link signVerdict} for what a judge's command gave. Ungraded work is not signed for.
 * @example await signGrading(contracts, judge, job, { file: await readSessionFile(path, job.id, tablet), grading })
 */
export async function signGrading(
  contracts: Contracts,
  judge: Signer,
  job: Job,
  { file, grading }: { file: SessionFile; grading: Grading },
  directory?: string,
): Promise<Verdict> {
  if (grading.grade === "ungraded") throw new IncompleteError(`the work is ungraded: ${grading.reason}`);
  return signVerdict(contracts, judge, job, file, { ...grading, directory });
}
