import { join, resolve } from "node:path";
import { IncompleteError, RefusedError, type RequestError } from "../errors.ts";
import { createDataFolder } from "../files/folder.ts";
import { withFile } from "../files/io.ts";
import { writeVerdictFile } from "../files/verdicts.ts";
import { shareWithHooks } from "../gateway/launch.ts";
import { openSessionStore, type SessionStore } from "../gateway/store.ts";
import type { Job } from "../chain/jobs.ts";
import { endpointOf } from "../harness/endpoint.ts";
import type { TickReport } from "../harness/loop.ts";
import { finishRun, type RunOptions, type RunResult, runTask } from "../harness/run.ts";
import { payObstacle } from "../journal/session.ts";
import type { TaskCopy } from "../judge/manifest.ts";
import { checkEngagement } from "../judge/pay.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { taskSchema } from "../task/schema.ts";
import { type Confinement, confineTask, fetchTask, sandboxFor, type Taking } from "./fetched-task.ts";
import { type JobConnection, requireParty } from "./service.ts";
import { payEarlier, type Submitted, submitWork } from "./submit.ts";

/** How a worker runs a stranger's task. */
export interface JobRunOptions
  extends Confinement, Taking, Pick<RunOptions, "directory" | "model" | "env" | "signal" | "compare" | "resolutions"> {
  onStart?: (session: string, tablet: Tablet) => void;
  onTick?: (tick: TickReport, tablet: Tablet) => void;
}

/** What came of a job. There is no `run` if the judge had graded one from elsewhere, and nothing `submitted` if it stopped short. */
export interface JobRun {
  tablet: Tablet;
  run?: RunResult;
  submitted?: Submitted;
}

/** A job has one session, so a command that is run again finds it by its name. */
const sessionOf = ({ id }: Job): string => `job-${id.slice(2, 18)}`;

/** Where a job's task and workspace are kept. */
const folderOf = (directory: string, { id }: Job): string => resolve(directory, "jobs", id);

function hasSession({ sessions }: SessionStore, job: Job): Promise<boolean> {
  return sessions.summary(sessionOf(job)).then(Boolean, (error: RequestError) => {
    if (error.status !== 404) throw error;
    return false;
  });
}

/** Drives a model through a task's copy until its session pauses for the judge, or goes on with the job's session. */
export async function runTaskCopy(
  copy: TaskCopy,
  job: Job,
  store: SessionStore,
  options: JobRunOptions,
): Promise<RunResult> {
  const { directory, allow, onStart, onTick } = options;
  const sandbox = { ...options.sandbox, hidden: [directory, ...(options.sandbox?.hidden ?? [])] };
  const { task, confine } = await confineTask(copy, join(folderOf(directory, job), "workspace"), { allow, sandbox });
  const [session, { tablet }] = [sessionOf(job), copy];
  const given = { ...options, sessions: store.sessions, tablet, confine, session, job: job.id, judgeElsewhere: true };
  const go = (more: Partial<RunOptions>): Promise<RunResult> =>
    runTask(task, {
      ...given,
      onStart: (id) => onStart?.(id, tablet),
      onTick: (tick) => onTick?.(tick, tablet),
      ...more,
    });

  let result = await go({ resume: (await hasSession(store, job)) ? session : undefined });
  // A call that was cut short in the sandbox has changed only the workspace, which the agent can look at.
  const reachesOut = Object.values(task.servers).some(({ url }) => url);
  for (;;) {
    const unknown = result.calls.filter(({ blocks }) => blocks);
    if (reachesOut || unknown.length === 0 || result.summary.status !== "open" || options.signal?.aborted)
      return result;
    result = await go({
      resume: session,
      resolutions: new Map(unknown.map(({ id }) => [id, "stopped"])),
    });
  }
}

/**
 * What `tablet run LINK` does: takes the job's task, drives a model through it, submits the work and is paid. Run again,
 * it goes on from where it stopped.
 * @example await runJob(await connectJob(contracts, link, worker), { directory: ".tablet", model: { url, name } });
 */
export async function runJob(connection: JobConnection, options: JobRunOptions): Promise<JobRun> {
  const { contracts, job, signer } = connection;
  const { directory } = options;
  requireParty(connection, "worker");
  // Once the task is taken the client cannot cancel, so what the worker lacks is found first.
  endpointOf(taskSchema.shape.model.parse({}), options.model);
  await withFile(directory, () => createDataFolder(directory));
  await shareWithHooks(directory);
  const store = openSessionStore(directory);
  try {
    const begun = await hasSession(store, job);
    const copy = await fetchTask(connection, join(folderOf(directory, job), "task"), {
      ...options,
      async beforeTaking(task, tablet) {
        await options.beforeTaking?.(task, tablet);
        await sandboxFor(task, options);
      },
    });
    const { tablet } = copy;
    const earlier = begun ? undefined : await payEarlier(connection, { tablet });
    if (earlier) return { tablet, submitted: earlier };
    if (!begun || (job.status !== "paid" && !job.rejected))
      await checkEngagement({ contracts, job, tablet, worker: signer });

    const run = await runTaskCopy(copy, job, store, options);
    const { summary, folder } = run;
    if (!run.deliverable || !(summary.paused || summary.status === "finished")) return { tablet, run };
    const obstacle = payObstacle(summary);
    if (obstacle) throw new RefusedError(`the session cannot be paid: ${obstacle}`);
    if (options.signal?.aborted) throw new IncompleteError("the run was cancelled");
    const { gateway } = store;
    const submitted = await submitWork(connection, folder, {
      tablet,
      // The agent is done, so nothing could raise its pay.
      acceptLess: true,
      cosign: gateway && ((verdict) => gateway.cosign(summary.session, verdict)),
      onSigned: (verdict) => writeVerdictFile(folder.verdict, verdict),
    });
    return { tablet, submitted, run: summary.paused ? await finishRun(store.sessions, run, submitted) : run };
  } finally {
    store.close();
  }
}
