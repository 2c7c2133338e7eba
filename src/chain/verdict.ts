import { hashTypedData, type Hex, isAddressEqual, type TypedDataDefinition, zeroAddress, zeroHash } from "viem";
import { RefusedError, TabletError } from "../errors.ts";
import { traceHash } from "../trace/pages.ts";
import type { Trace } from "../trace/trace.ts";
import type { Contracts } from "./contracts.ts";
import type { Job } from "./jobs.ts";
import type { Signer } from "./send.ts";
import { checkAdmissible, jobSession, type ReplayOptions } from "./session.ts";
import {
  escrowDomain,
  isSignatureOf,
  type JobLocation,
  jobLocation,
  requireOpen,
  type Role,
  signAs,
  typedData,
} from "./signatures.ts";

/** A grade for one session of one job. Once signed it cannot be taken back. */
export interface Verdict extends JobLocation {
  traceHash: Hex;
  ticks: number;
  /** 0 none, 1 partial, 2 full: the most that the session can be paid. */
  grade: number;
  /** The keccak-256 of the deliverable, or zero. */
  deliverable: Hex;
  /** The head of the gateway's hash chain, or zero without a gateway. */
  evidence: Hex;
  judgeSignature?: Hex;
  witnessSignature?: Hex;
}

/** What the judge decides. */
export interface GradeOptions extends ReplayOptions {
  grade: number;
  deliverable?: Hex;
  evidence?: Hex;
}

const MAX_TICKS = 0xffff;
const VERDICT_TYPE =
  "Verdict(bytes32 job,bytes32 traceHash,uint16 ticks,uint8 grade,bytes32 deliverable,bytes32 evidence)";

/** A verdict as EIP-712 typed data, for any wallet to sign. */
export function verdictTypedData(verdict: Verdict): TypedDataDefinition {
  const { job, traceHash, ticks, grade, deliverable, evidence } = verdict;
  return typedData(escrowDomain(verdict), VERDICT_TYPE, { job, traceHash, ticks, grade, deliverable, evidence });
}

/** Whether the job's judge or witness signed a verdict, decided as the escrow does: ECDSA, then ERC-1271. */
export async function isSignedBy({ client }: Contracts, job: Job, verdict: Verdict, role: Role): Promise<boolean> {
  const signature = verdict[`${role}Signature`];
  if (signature === undefined) return false;
  return isSignatureOf(client, job.terms[role], hashTypedData(verdictTypedData(verdict)), signature);
}

async function addSignature(
  contracts: Contracts,
  job: Job,
  verdict: Verdict,
  role: Role,
  by: Signer | Hex,
): Promise<Verdict> {
  return { ...verdict, [`${role}Signature`]: await signAs(contracts, job, role, by, verdictTypedData(verdict)) };
}

/** Replays a session and writes its verdict, unsigned. It refuses one that the escrow would not admit. */
export async function draftVerdict(
  contracts: Contracts,
  job: Job,
  trace: Trace,
  grading: GradeOptions,
): Promise<Verdict> {
  const { grade, deliverable = zeroHash, evidence = zeroHash } = grading;
  if (![0, 1, 2].includes(grade)) throw new TabletError(`the grade is ${grade}, but it must be 0, 1 or 2`);
  const session = await jobSession(contracts, job, trace, grading);
  if (session.ticks > MAX_TICKS) throw new RefusedError(`a session of ${session.ticks} ticks is too long for a job`);
  await requireOpen(contracts, job);
  if (!grading.force) await checkAdmissible(contracts, job, session, grade);
  return {
    ...jobLocation(contracts, job),
    traceHash: traceHash(session),
    ticks: session.ticks,
    grade,
    deliverable,
    evidence,
  };
}

/**
 * The judge replays a session and signs its grade. Sign once for a job, after the deliverable is frozen.
 * @example const verdict = await gradeJob(contracts, judge, job, trace, { grade: 2 });
 */
export async function gradeJob(
  contracts: Contracts,
  judge: Signer | Hex,
  job: Job,
  trace: Trace,
  grading: GradeOptions,
): Promise<Verdict> {
  return addSignature(contracts, job, await draftVerdict(contracts, job, trace, grading), "judge", judge);
}

/** Refuses a verdict that is for another chain, escrow, job or session. */
export function checkVerdict(contracts: Contracts, job: Job, session: Trace, verdict: Verdict): void {
  if (verdict.chainId !== contracts.client.chain.id || !isAddressEqual(verdict.escrow, contracts.escrow)) {
    throw new RefusedError(`the verdict is for the escrow at ${verdict.escrow} on chain ${verdict.chainId}`);
  }
  if (verdict.job !== job.id) throw new RefusedError(`the verdict is for another job, ${verdict.job}`);
  if (verdict.ticks !== session.ticks || verdict.traceHash !== traceHash(session)) {
    throw new RefusedError("the verdict is for another trace");
  }
}

/** What the witness saw. Without an evidence head of its own, it signs only a verdict that names none. */
export interface Witnessing extends ReplayOptions {
  evidence?: Hex;
}

/** Refuses a verdict unless the judge signed it for exactly the session that the witness saw. */
export async function checkWitnessed(
  contracts: Contracts,
  job: Job,
  trace: Trace,
  verdict: Verdict,
  seen: Witnessing,
): Promise<void> {
  if (job.terms.witness === zeroAddress) throw new RefusedError("the job names no witness");
  checkVerdict(contracts, job, await jobSession(contracts, job, trace, seen), verdict);
  if (verdict.evidence !== (seen.evidence ?? zeroHash)) {
    throw new RefusedError("the verdict names another evidence head than the session has");
  }
  if (!(await isSignedBy(contracts, job, verdict, "judge")))
    throw new RefusedError("the judge did not sign this verdict");
  await requireOpen(contracts, job);
}

/** The witness adds its signature, after {@link checkWitnessed}. */
export async function cosignVerdict(
  contracts: Contracts,
  witness: Signer | Hex,
  job: Job,
  trace: Trace,
  verdict: Verdict,
  seen: Witnessing = {},
): Promise<Verdict> {
  await checkWitnessed(contracts, job, trace, verdict, seen);
  return addSignature(contracts, job, verdict, "witness", witness);
}
