import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { rm } from "node:fs/promises";
import { IncompleteError, quote, type RequestError, TabletError } from "../errors.ts";
import { writeFileWhole } from "../files/io.ts";
import { plural } from "../format.ts";
import { requirePins } from "../govern/observe.ts";
import type { Sessions } from "../govern/sessions.ts";
import { digestOf } from "../journal/hash-chain.ts";
import type { SessionSummary } from "../journal/reader.ts";
import type { EventRequest } from "../journal/records.ts";
import { gradeWork } from "../judge/grading.ts";
import type { Grading } from "../judge/judge.ts";
import { checkJudgeExists, judgeFingerprint } from "../judge/judge-files.ts";
import type { Hex } from "../netlist/bits.ts";
import type { Tablet } from "../netlist/tablet.ts";
import type { Shared } from "./agent.ts";
import { runTeam } from "./agents.ts";
import { NOTHING_SPENT, type Spending, startBudget } from "./budget.ts";
import { checkResolutions, describeCall, type OpenCall, pendingCalls, type Resolution } from "./calls.ts";
import { readCheckpoints } from "./checkpoint.ts";
import { endpointOf, type ModelChoice } from "./endpoint.ts";
import { openPlaces } from "./environments.ts";
import { lockFolder, readRecord, runFolder, type RunFolder, type RunRecord, writeRecord } from "./folder.ts";
import type { SessionOptions } from "./loop.ts";
import { CLIENT, provenanceFor } from "./mapping.ts";
import { accountForCalls, checkCheckpoints } from "./recovery.ts";
import type { Task } from "./task.ts";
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
  grading?: Grading;
  spent: Spending;
  /** The calls that were open when the run stopped. */
  calls: OpenCall[];
  folder: RunFolder;
}

/** The pins without which no task can end. */
const NEEDED = { inputs: ["model_done", "budget_low"], outputs: ["call_model", "finish", "abort"] };

/** The record of a new run, or of the one to resume. Only the model and the judge's time-out may change between the two. */
async function recordFor(task: Task, folder: RunFolder, { resume, job, directory }: RunOptions): Promise<RunRecord> {
  const hash = digestOf({ ...task, model: task.model.contextTokens, judge: { ...task.judge, timeoutMs: undefined } });
  if (!resume) {
    await checkJudgeExists(task.judge);
    return { task: hash, judge: await judgeFingerprint(task.judge), job };
  }
  const record = await readRecord(folder);
  if (!record) throw new TabletError(`there is no run ${quote(resume)} in ${directory}`);
  if (record.task !== hash) throw new TabletError(`the task is not the one that session ${resume} started with`);
  if (job && job !== record.job) throw new TabletError(`session ${resume} did not start with job ${job}`);
  return record;
}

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
  const note = (event: EventRequest): Promise<void> => sessions.event(root, event);
  const endpoint = endpointOf(task.model, options.model);
  const vault = openVault(task.vault, options.env ?? process.env);
  const states = await readCheckpoints(folder.checkpoints);
  if (resume) await checkCheckpoints(states, sessions, root);
  checkResolutions(states, options.resolutions ?? new Map());
  const unknown = await accountForCalls(states, options, root, folder);
  if (unknown) return new IncompleteError(`the effect of ${plural(unknown, "call")} is unknown`);

  const place = await openPlaces(task, folder);
  const toolbox = await openToolbox(task, place(), vault);
  const budget = startBudget(task.budget, mostSpent([record.spent ?? NOTHING_SPENT, ...states.map((it) => it.spent)]));
  const cancelled = AbortSignal.any(signal ? [signal] : []);
  setMaxListeners(0, cancelled);
  try {
    // Only now, as a job has one session and a fault in the task must not use it up.
    await writeRecord(folder, record);
    await sessions.open({
      session: root,
      task: root,
      job,
      tablet: tablet.hash,
      client: CLIENT,
      bits: provenanceFor(tablet),
    });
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
      place,
      cancelled,
      checkpoints: folder.checkpoints,
    };
    const onStderr = (text: string): void => options.onJudgeStderr?.(vault.redact(text));
    const grader = { task, folder, record, note, signal, onStderr };
    return await runTeam(shared, {
      ...{ sessions, root, job, compare, onTick },
      grade: (answer, { workspace }) => gradeWork(grader, answer, workspace),
    }).then(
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

/**
 * Drives a model through a task under a tablet, and has the work graded.
 * @example await runTask(await readTask("task.json"), { tablet, sessions, directory: ".tablet" })
 */
export async function runTask(task: Task, options: RunOptions): Promise<RunResult> {
  const { sessions, resume } = options;
  requirePins(options.tablet, "run a task", NEEDED);
  const root = resume ?? `run-${randomBytes(6).toString("hex")}`;
  const folder = runFolder(options.directory, root);
  const record = await recordFor(task, folder, options);
  const unlock = await lockFolder(folder);
  try {
    const over = resume && (await sessions.summary(root)).status !== "open";
    const error = over ? undefined : await drive(task, options, root, folder, record);
    await writeRecord(folder, record);
    const states = await readCheckpoints(folder.checkpoints);
    await accountForCalls(states, { sessions }, root, folder);
    const summary = await sessions.summary(root);
    await writeFileWhole(folder.trace, await sessions.trace(root));
    if (summary.status !== "open") await rm(folder.checkpoints, { recursive: true, force: true });
    const calls = states.flatMap(pendingCalls).map(describeCall);
    return { summary, error, grading: record.grading, spent: record.spent ?? NOTHING_SPENT, calls, folder };
  } catch (error) {
    // A run whose session never opened has nothing to keep.
    const opened = resume ?? (await sessions.summary(root).catch((fault: RequestError) => fault.status !== 404));
    if (!opened) await rm(folder.path, { recursive: true, force: true });
    throw error;
  } finally {
    unlock();
  }
}
