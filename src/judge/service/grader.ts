import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import type { Address, Hex } from "viem";
import type { Contracts } from "../../chain/contracts.ts";
import { escrowCall, getJob, type Job } from "../../chain/jobs.ts";
import { rejectJob } from "../../chain/rejection.ts";
import { type Signer, simulate } from "../../chain/send.ts";
import { requireOpen } from "../../chain/signatures.ts";
import { draftVerdict } from "../../chain/verdict.ts";
import { verdictJson } from "../../chain/verdict-file.ts";
import { IncompleteError, messageOf, RefusedError, TabletError } from "../../errors.ts";
import { unpackArchive } from "../archive.ts";
import { NO_GRADE } from "../grading.ts";
import { type Grade, runJudge } from "../judge.ts";
import { readTaskCopy, type TaskCopy } from "../manifest.ts";
import { signRejectionOnce } from "../reject.ts";
import type { Sandbox } from "../sandbox.ts";
import { signVerdict } from "../sign.ts";
import { gradedTrace, type SubmittedWork, unpackWork } from "../submission.ts";
import type { GradingOutcome, SubmissionId } from "./protocol.ts";
import type { ServiceStore } from "./store.ts";

/** How long a request waits for a grade before it says to ask again. Proxies give up on longer ones. */
const PATIENCE_MS = 20_000;
/** The judge pays the gas of a rejection only up to this. A stranger's token could burn any amount. */
const MAX_REJECTION_GAS = 400_000n;
const MAX_FAILURES_KEPT = 10_000;

/** What the service grades and signs with. */
export interface GraderOptions {
  contracts: Contracts;
  judge: Signer;
  store: ServiceStore;
  sandbox: Sandbox;
  concurrency: number;
  log: (line: string) => void;
}

/** Grades submissions, several at once, and signs once for each job. */
export interface Grader {
  /** The submission that is being graded for a job, or waits for its turn. */
  underWay(id: Hex): SubmissionId | undefined;
  /** Starts on the work that the store holds for a job. */
  start(job: Job, submission: SubmissionId): void;
  /** Where a job stands, after a wait if it is being graded. It finishes a signing that was cut short. */
  outcome(job: Job): Promise<GradingOutcome>;
  close(): Promise<void>;
}

/** Unpacks the task that the store holds for a job into `folder`, and checks it against the chain. */
export async function unpackTask(archive: string, folder: string, job: Job): Promise<TaskCopy> {
  await unpackArchive(archive, join(folder, "task"));
  return readTaskCopy(join(folder, "task"), job.terms);
}

export function createGrader({ contracts, judge, store, sandbox, concurrency, log }: GraderOptions): Grader {
  const closing = new AbortController();
  const active = new Map<Hex, { submission: SubmissionId; done: Promise<void> }>();
  const failures = new Map<Hex, string>();
  const anyClient = pLimit(concurrency);
  const byClient = new Map<Address, LimitFunction>();

  /** One client's jobs leave a place free, so tests that never end hold up nobody else. */
  async function inTurn(client: Address, work: () => Promise<void>): Promise<void> {
    const own = byClient.get(client) ?? pLimit(Math.max(concurrency - 1, 1));
    byClient.set(client, own);
    await own(() => anyClient(work)).finally(() => own.activeCount + own.pendingCount || byClient.delete(client));
  }

  async function runTests(job: Job, { task, files }: TaskCopy, work: SubmittedWork, scratch: string): Promise<Grade> {
    if (!task.judge) throw new TabletError("the task names no judge");
    const options = {
      confined: { sandbox, files: [...files.worker, ...files.judge] },
      signal: closing.signal,
      scratch,
    };
    const grading = await runJudge(task.judge, work.deliverable, options);
    if (grading.grade === "ungraded") {
      closing.signal.throwIfAborted();
      store.update(job, { ungraded: (store.get(job.id).ungraded ?? 0) + 1 });
      // The worker's code could spell the hidden files out in what is printed, or in the exit status.
      throw new IncompleteError(/^the judge (timed out|used more)/.test(grading.reason) ? grading.reason : NO_GRADE);
    }
    const { grade } = grading;
    // A grade that could not be signed must not use up the job.
    if (grade)
      await draftVerdict(contracts, job, gradedTrace(work.session, grade), { grade, tablet: work.session.tablet });
    return grade;
  }

  async function gradeAndSign(id: Hex, submission: SubmissionId): Promise<void> {
    closing.signal.throwIfAborted();
    const job = await getJob(contracts, id);
    await requireOpen(contracts, job);
    const folder = await store.scratch();
    try {
      const copy = await unpackTask(store.pathOf(id, "task"), folder, job);
      const work = await unpackWork(store.pathOf(id, "work"), join(folder, "work"), {
        job,
        ...copy,
        ...submission,
        checked: true,
      });
      const grade =
        store.get(id).graded?.grade ?? (await runTests(job, copy, work, await mkdtemp(join(folder, "tests-"))));
      // Tests can give another grade next time, so this one is fixed before it is signed.
      store.update(job, { graded: { ...submission, grade } });
      const { deliverable } = submission;
      const signed = grade
        ? ({
            status: "graded",
            verdict: verdictJson(await signVerdict(contracts, judge, job, work.session, { grade, deliverable })),
          } as const)
        : ({ status: "rejected", rejection: await signRejectionOnce(contracts, judge, job), submission } as const);
      store.update(job, { signed });
      log(`job ${id}: grade ${grade}`);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  /** Sends the client's money back. If the judge cannot, the worker's command or the client's does. */
  async function refund(job: Job): Promise<void> {
    const { signed } = store.get(job.id);
    if (signed?.status !== "rejected") return;
    const { gas } = await simulate(judge, escrowCall(contracts, "reject", [job.id, signed.rejection]));
    if (gas > MAX_REJECTION_GAS) throw new RefusedError(`it would take ${gas} gas`);
    await rejectJob(contracts, { ...judge, confirmations: 1 }, job, signed.rejection);
  }

  function fail(id: Hex, error: unknown): void {
    if (closing.signal.aborted) return;
    const told = error instanceof IncompleteError || error instanceof RefusedError;
    if (failures.size >= MAX_FAILURES_KEPT) failures.clear();
    failures.set(id, told ? error.message : "a fault in the service");
    log(`job ${id}: ungraded: ${messageOf(error)}`);
  }

  function start(job: Job, submission: SubmissionId): void {
    const { id, terms } = job;
    failures.delete(id);
    const done = inTurn(terms.client, () => gradeAndSign(id, submission))
      .catch((error: unknown) => fail(id, error))
      .then(() => refund(job))
      .catch((error: unknown) => log(`job ${id}: the rejection is left for a party to send: ${messageOf(error)}`))
      .finally(() => active.delete(id));
    active.set(id, { submission, done });
  }

  return {
    start,
    underWay: (id) => active.get(id)?.submission,
    async outcome(job) {
      const { graded, signed } = store.get(job.id);
      if (graded && !signed && !active.has(job.id))
        start(job, { deliverable: graded.deliverable, trace: graded.trace });
      const waiting = active.get(job.id)?.done;
      if (waiting) await Promise.race([waiting, sleep(PATIENCE_MS, undefined, { ref: false })]);
      const reason = failures.get(job.id);
      if (closing.signal.aborted) return { status: "grading" };
      return (
        store.get(job.id).signed ??
        (reason ? { status: "ungraded", reason } : { status: active.has(job.id) ? "grading" : "none" })
      );
    },
    async close() {
      closing.abort();
      const done = Promise.all([...active.values()].map((it) => it.done));
      await Promise.race([done, sleep(PATIENCE_MS, undefined, { ref: false })]);
    },
  };
}
