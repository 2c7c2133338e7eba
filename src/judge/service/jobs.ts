import { statSync } from "node:fs";
import { join } from "node:path";
import type { Hex } from "viem";
import { explained } from "../../chain/errors.ts";
import { isPaidFor } from "../../chain/history.ts";
import { getJob, type Job } from "../../chain/jobs.ts";
import { requireOpen } from "../../chain/signatures.ts";
import { amountFor } from "../../chain/terms.ts";
import { draftVerdict } from "../../chain/verdict.ts";
import { parseVerdict } from "../../chain/verdict-file.ts";
import { conflict, RequestError, TabletError } from "../../errors.ts";
import { sha256File } from "../../files/io.ts";
import { formatDuration } from "../../format.ts";
import { traceHash } from "../../trace/pages.ts";
import { packArchive } from "../archive.ts";
import { manifestIn, workersPart } from "../manifest.ts";
import { signRejectionOnce } from "../reject.ts";
import { gradedTrace, unpackWork } from "../submission.ts";
import { type Grader, type GraderOptions, unpackTask } from "./grader.ts";
import { type GradingOutcome, type SubmissionId, TOO_EARLY } from "./protocol.ts";
import type { Storage, Upload } from "./storage.ts";
import type { ArchiveName } from "./store.ts";

/** What a job's parties can ask of the service. Who is asking has been checked. A string is the path of an archive. */
export interface JobActions {
  putTask(job: Job, upload: Upload): Promise<object>;
  /** Lets the worker see what the task asks before it takes it. */
  manifest(job: Job): string;
  takeTask(job: Job): Promise<string>;
  cancel(job: Job): Promise<GradingOutcome>;
  submit(job: Job, upload: Upload, submission: SubmissionId & { sha256: string }): Promise<object>;
  /** Refuses the client until the job has paid for the work. Before that, even its hash could give a short answer away. */
  requirePaid(job: Job): Promise<void>;
  work(job: Job): string;
}

const ANOTHER = "the judge grades one submission for a job, and already has another";
const NO_TASK = "the client has not sent the job's task";
/** Each run that gives no grade tells the worker a little, which its code could use to spell out the hidden files. */
const MAX_UNGRADED = 5;
const CANCELLED = "the client has cancelled the job";

export function jobActions(options: GraderOptions, storage: Storage, grader: Grader): JobActions {
  const { contracts, judge, store, sandbox, log } = options;
  const uploading = new Set<Hex>();

  async function oneUpload(id: Hex, work: () => Promise<void>): Promise<object> {
    if (uploading.has(id)) throw new RequestError(TOO_EARLY, "another upload for this job is under way");
    uploading.add(id);
    await work().finally(() => uploading.delete(id));
    return {};
  }

  function archive({ id }: Job, name: ArchiveName, missing: string): string {
    if (!store.get(id).archives[name]) throw new RequestError(404, missing);
    return store.pathOf(id, name);
  }

  /** Nothing is awaited between the look and the mark, so a job is taken or cancelled and never both. */
  function take(job: Job): string {
    const { state } = store.get(job.id);
    if (state === "cancelled") throw conflict(CANCELLED);
    const path = archive(job, "worker", NO_TASK);
    if (!state) store.update(job, { state: "taken" });
    return path;
  }

  return {
    putTask: (job, upload) =>
      oneUpload(job.id, async () => {
        const { state, archives } = store.get(job.id);
        if (state === "cancelled") throw conflict(CANCELLED);
        if (archives.task) return;
        await requireOpen(contracts, job);
        await storage.receive(job, upload, "task", async ({ folder, path, size }) => {
          const copy = await unpackTask(path, folder, job);
          if (!copy.task.judge) throw new TabletError("the task lacks its judge");
          if ((copy.task.judge.timeoutMs ?? 0) > sandbox.limits.timeMs) {
            throw new TabletError(`the service gives a judge at most ${formatDuration(sandbox.limits.timeMs / 1000)}`);
          }
          const part = join(folder, "worker.tar");
          await packArchive(part, await workersPart(copy));
          await store.keep(
            job,
            [
              { name: "task", path, size },
              { name: "worker", path: part, size: statSync(part).size },
              { name: "manifest", path: manifestIn(copy), size: statSync(manifestIn(copy)).size },
            ],
            storage.reserve,
          );
          log(`job ${job.id}: has its task`);
        });
      }),

    manifest: (job) => archive(job, "manifest", NO_TASK),

    async takeTask(job) {
      if (store.get(job.id).state !== "taken") await requireOpen(contracts, job);
      return take(job);
    },

    async cancel(job) {
      const { state, signed, ungraded = 0 } = store.get(job.id);
      if (signed?.status === "rejected") return { status: "rejected", rejection: signed.rejection };
      if (state === "taken" && ungraded < MAX_UNGRADED)
        throw conflict("the worker has taken the task, so only the worker can give the job up");
      store.update(job, { state: "cancelled" });
      const outcome = { status: "rejected", rejection: await signRejectionOnce(contracts, judge, job) } as const;
      store.update(job, { signed: outcome });
      log(`job ${job.id}: cancelled`);
      return outcome;
    },

    submit: (job, upload, { sha256, ...submission }) =>
      oneUpload(job.id, async () => {
        const first = store.get(job.id).graded ?? grader.underWay(job.id);
        if (first?.deliverable === submission.deliverable && first.trace === submission.trace) return;
        if (first) throw conflict(ANOTHER);
        if ((store.get(job.id).ungraded ?? 0) >= MAX_UNGRADED) {
          throw conflict(
            `the tests have given no grade ${MAX_UNGRADED} times, and are not run again; the client can cancel the job`,
          );
        }
        await requireOpen(contracts, job);
        const task = take(job);
        await storage.receive(job, upload, "work", async ({ folder, path, size }) => {
          // The request's signature covers this hash, and so the body.
          if ((await sha256File(path)) !== sha256)
            throw new TabletError("the archive is not the one that was signed for");
          const { tablet } = await unpackTask(task, folder, job);
          const { session } = await unpackWork(path, join(folder, "work"), { job, tablet, ...submission });
          if (traceHash(session.trace) !== submission.trace) throw new TabletError("the session has another hash");
          await draftVerdict(contracts, job, gradedTrace(session, 2), { grade: 2, tablet });
          await store.keep(job, [{ name: "work", path, size }], 0);
        });
        grader.start(job, submission);
      }),

    async requirePaid(job) {
      const { signed } = store.get(job.id);
      const unpaid = (reason: string): RequestError => new RequestError(402, `the work is not paid for: ${reason}`);
      if (job.status !== "paid") throw unpaid(`the job's status is "${job.status}"`);
      if (amountFor(job.terms, job.pay) === 0n) throw unpaid("the job paid the worker nothing");
      if (signed?.status !== "graded" || !(await isPaidFor(contracts, job, parseVerdict(signed.verdict)))) {
        throw unpaid("the job was closed on a verdict that this service did not give");
      }
      const block = (await explained(() => contracts.client.getBlockNumber())) - BigInt(judge.confirmations - 1);
      const then = block >= 0n && (await getJob(contracts, job.id, block).catch(() => undefined));
      if (then && then.status === "paid" && then.verdictHash === job.verdictHash) return;
      throw new RequestError(TOO_EARLY, `the payment does not have ${judge.confirmations} confirmations yet`);
    },

    work: (job) => archive(job, "work", "the service does not hold the job's work"),
  };
}
