import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { rm } from "node:fs/promises";
import type { Verdict } from "../chain/verdict.ts";
import { IncompleteError, quote, type RequestError, TabletError } from "../errors.ts";
import { writeFileWhole } from "../files/io.ts";
import { plural } from "../format.ts";
import { identityOf } from "../govern/clients.ts";
import { checkPins } from "../govern/observe.ts";
import type { Sessions } from "../govern/sessions.ts";
import { digestOf } from "../journal/hash-chain.ts";
import type { SessionSummary } from "../journal/reader.ts";
import type { SessionEvent } from "../journal/records.ts";
import { freezeWork } from "../judge/deliverable.ts";
import { gradeWork, gradingEvent, NO_GRADE } from "../judge/grading.ts";
import type { Grade, Grading } from "../judge/judge.ts";
import { checkJudgeExists, judgeFingerprint } from "../judge/judge-files.ts";
import type { Hex } from "../netlist/bits.ts";
import type { Tablet } from "../netlist/tablet.ts";
import type { Task } from "../task/task.ts";
import { runAgents } from "./agents.ts";
import { NOTHING_SPENT, type Spending, startBudget } from "./budget.ts";
import { checkResolutions, describeCall, type OpenCall, pendingCalls, type Resolution } from "./calls.ts";
import { readCheckpoints } from "./checkpoint.ts";
import type { Shared } from "./context.ts";
import { endpointOf, type ModelChoice } from "./endpoint.ts";
import { openEnvironments } from "./environments.ts";
import { lockFolder, readRecord, runFolder, type RunFolder, type RunRecord, writeRecord } from "./folder.ts";
import type { SessionOptions } from "./loop.ts";
import { accountForCalls, checkCheckpoints } from "./recovery.ts";
import type { ToolEnvironment } from "./tools/tool.ts";
import { openToolbox } from "./tools/toolbox.ts";
import { openVault } from "./vault.ts";

/** How to run a task. */
export interface RunOptions extends Pick<SessionOptions, "compare" | "onTick"> {
  tablet: Tablet;
  sessions: Sessions;
  /** The run's files go in `runs/SESSION` under it. */
  directory: string;
  model?: ModelChoice;
  /** Where the vault reads its secrets. Defaults to `process.env`. */
  env?: Readonly<Record<string, string | undefined>>;
  job?: Hex;
  /** Pauses the session when the agent is done, and leaves the grade to a judge elsewhere. So does a task with no judge. */
  judgeElsewhere?: boolean;
  /** Puts each command of the task's tools and servers in a sandbox. */
  confine?: ToolEnvironment["confine"];
  /** The id of a new session. By default it is random. */
  session?: string;
  /** The id of a session to go on with. */
  resume?: string;
  /** With `resume`: what came of each call of unknown effect. */
  resolutions?: ReadonlyMap<string, Resolution>;
  /** Cancels the run. Running tools are killed, so their effect is unknown. */
  signal?: AbortSignal;
  onStart?: (session: string) => void;
  onJudgeStderr?: (text: string) => void;
}

/** What came of a run. Without `summary.ending` the session is incomplete, `error` says why, and it can be resumed. */
export interface RunResult {
  summary: SessionSummary;
  error?: TabletError;
  /** The hash of the frozen work, once the agent is done. */
  deliverable?: Hex;
  grading?: Grading;
  spent: Spending;
  /** The calls that were open when the run stopped. */
  calls: OpenCall[];
  folder: RunFolder;
}

/** The pins without which no task can end. */
const NEEDED = { inputs: ["model_done", "budget_low"], outputs: ["call_model", "finish", "abort"] };

/** The record of a new run, or of the one to resume. Only the model and the judge's time-out may change between the two. */
async function recordFor(
  task: Task,
  folder: RunFolder,
  { resume, job, directory, judgeElsewhere }: RunOptions,
): Promise<RunRecord> {
  const hash = digestOf({ ...task, model: task.model.contextTokens, judge: { ...task.judge, timeoutMs: undefined } });
  const record: RunRecord | undefined = resume ? await readRecord(folder) : { task: hash, job };
  if (!record) throw new TabletError(`there is no run ${quote(resume ?? "")} in ${directory}`);
  if (record.task !== hash) throw new TabletError(`the task is not the one that session ${resume} started with`);
  if (job && job !== record.job) throw new TabletError(`session ${resume} did not start with job ${job}`);
  if (task.judge && !judgeElsewhere && !record.judge) {
    await checkJudgeExists(task.judge);
    record.judge = await judgeFingerprint(task.judge);
  }
  return record;
}

const AWAITING_JUDGE = "the work is done, and waits for the judge's grade";

function mostSpent(all: readonly Spending[]): Spending {
  const most = (kind: keyof Spending): number => Math.max(...all.map((spent) => spent[kind]));
  return { tokens: most("tokens"), calls: most("calls"), time: most("time") };
}

/** Drives the session until it ends, or gives the reason why it stopped short. Faults of set-up are thrown. */
async function drive(
  task: Task,
  options: RunOptions,
  root: string,
  folder: RunFolder,
  record: RunRecord,
): Promise<TabletError | undefined> {
  const { tablet, sessions, resume, signal, compare, onTick } = options;
  const { job } = record;
  const note = (event: SessionEvent): Promise<void> => sessions.event(root, event);
  const endpoint = endpointOf(task.model, options.model);
  const vault = openVault(task.vault, options.env ?? process.env);
  const states = await readCheckpoints(folder.checkpoints);
  if (resume) await checkCheckpoints(states, options, root);
  checkResolutions(states, options.resolutions ?? new Map());
  const unknown = await accountForCalls(states, options, root, folder);
  if (unknown) return new IncompleteError(`the effect of ${plural(unknown, "call")} is unknown`);

  const environment = await openEnvironments(task, folder, options.confine);
  const toolbox = await openToolbox(task, environment(), vault);
  const budget = startBudget(task.budget, mostSpent([record.spent ?? NOTHING_SPENT, ...states.map((it) => it.spent)]));
  const cancelled = AbortSignal.any(signal ? [signal] : []);
  setMaxListeners(0, cancelled);

  async function grade(answer: string, { workspace }: ToolEnvironment): Promise<Grade> {
    const source = task.deliverable ? { workspace, file: task.deliverable } : undefined;
    const deliverable = await freezeWork(source, answer, folder.deliverable);
    await writeRecord(folder, Object.assign(record, { source, deliverable: deliverable.hash, grading: undefined }));
    await note({ kind: "paused", deliverable: deliverable.hash });
    if (!task.judge || options.judgeElsewhere) throw new IncompleteError(AWAITING_JUDGE);
    const onStderr = (text: string): void => options.onJudgeStderr?.(vault.redact(text));
    const grading = await gradeWork(
      task.judge,
      { deliverable, workspace, source },
      { fingerprint: record.judge, signal, onStderr },
    );
    record.grading = grading.grade === "ungraded" ? { ...grading, reason: NO_GRADE } : grading;
    await writeRecord(folder, record);
    await note(gradingEvent(grading));
    if (grading.grade === "ungraded") throw new IncompleteError(`the work is ungraded: ${grading.reason}`);
    return grading.grade;
  }

  try {
    // Only now, as a job has one session and a fault in the task must not use it up.
    await writeRecord(folder, record);
    await sessions.open(
      { session: root, task: root, job, tablet: tablet.hash, ...identityOf("harness", tablet, true) },
      tablet,
    );
    await note({
      kind: resume ? "resumed" : "started",
      digest: digestOf([record.task, record.judge, endpoint.url, endpoint.name]),
    });
    options.onStart?.(root);
    const shared: Shared = {
      task,
      tablet,
      endpoint,
      toolbox,
      vault,
      budget,
      environment,
      cancelled,
      checkpoints: folder.checkpoints,
    };
    return await runAgents(shared, { sessions, root, job, compare, onTick, grade }).then(
      () => undefined,
      async (error: unknown) => {
        if (cancelled.aborted)
          return note({ kind: "cancelled" }).then(() => new IncompleteError("the run was cancelled"));
        if (error instanceof TabletError) return error;
        throw error;
      },
    );
  } finally {
    record.spent = budget.spent();
    await toolbox.close();
  }
}

/** Writes a run's trace as it stands. The conversation is deleted once the session is over. */
async function saveTrace(sessions: Sessions, root: string, folder: RunFolder): Promise<SessionSummary> {
  const summary = await sessions.summary(root);
  await writeFileWhole(folder.trace, await sessions.trace(root));
  if (summary.status !== "open") await rm(folder.checkpoints, { recursive: true, force: true });
  return summary;
}

/** Ends a paused run with the grade that its judge has signed. */
export async function finishRun(
  sessions: Sessions,
  result: RunResult,
  { grade, deliverable }: Pick<Verdict, "grade" | "deliverable">,
): Promise<RunResult> {
  const { session } = await sessions.finish(result.summary.session, { grade, deliverable });
  const grading = { grade: grade as Grade, deliverable };
  return { ...result, summary: await saveTrace(sessions, session, result.folder), grading, error: undefined };
}

/**
 * Drives a model through a task under a tablet, and has the work graded.
 * @example await runTask(await readTask("task.json"), { tablet, sessions, directory: ".tablet" })
 */
export async function runTask(task: Task, options: RunOptions): Promise<RunResult> {
  const { sessions, resume } = options;
  checkPins(options.tablet, "run a task", NEEDED);
  const root = resume ?? options.session ?? `run-${randomBytes(6).toString("hex")}`;
  const folder = runFolder(options.directory, root);
  const record = await recordFor(task, folder, options);
  const unlock = await lockFolder(folder);
  try {
    const before = resume ? await sessions.summary(root) : undefined;
    const waits = before?.paused && record.deliverable && (options.judgeElsewhere || !task.judge);
    const over = before && before.status !== "open";
    const error = over
      ? undefined
      : waits
        ? new IncompleteError(AWAITING_JUDGE)
        : await drive(task, options, root, folder, record);
    await writeRecord(folder, record);
    const states = await readCheckpoints(folder.checkpoints);
    await accountForCalls(states, { sessions, tablet: options.tablet }, root, folder);
    const { grading, deliverable = grading?.deliverable, spent = NOTHING_SPENT } = record;
    const calls = states.flatMap(pendingCalls).map(describeCall);
    return { summary: await saveTrace(sessions, root, folder), error, deliverable, grading, spent, calls, folder };
  } catch (error) {
    // A run whose session never opened has nothing to keep.
    const opened = resume ?? (await sessions.summary(root).catch((fault: RequestError) => fault.status !== 404));
    if (!opened) await rm(folder.path, { recursive: true, force: true });
    throw error;
  } finally {
    unlock();
  }
}
