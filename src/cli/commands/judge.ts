import type { Command } from "commander";
import { TabletError } from "../../errors.ts";
import { fetchNamedTablet } from "../../files/deployments.ts";
import { writeVerdictFile } from "../../files/verdicts.ts";
import { checkBrief } from "../../judge/brief.ts";
import { readDeliverable } from "../../judge/deliverable.ts";
import { type Grading, type JudgeOptions, runJudge } from "../../judge/judge.ts";
import { isTaskCopy, readTaskCopy } from "../../judge/manifest.ts";
import { openSandbox } from "../../judge/sandbox.ts";
import { readSessionFile } from "../../judge/session-file.ts";
import { signGrading } from "../../judge/sign.ts";
import { sortTaskFiles, type TaskFiles } from "../../judge/task-files.ts";
import { GRADES } from "../../netlist/known.ts";
import { readTask, type Task, taskFileOf } from "../../task/task.ts";
import { locateJob, signerFor, type SignerOptions, withSigner } from "../chain-options.ts";
import { type DataOptions, withData } from "../data-options.ts";
import { describeSigning } from "../job/context.ts";
import { registerServe } from "../judge-serve.ts";
import { type ContractOptions, withContracts, withRpc } from "../options.ts";
import { note, report } from "../output.ts";
import { BRIEF_HELP, describeJudgeStderr } from "../run/report.ts";
import {
  refuseUnused,
  SANDBOX_FLAGS,
  sandboxOptionsOf,
  type StrangerOptions,
  withSandbox,
} from "../sandbox-options.ts";
import { cancellation } from "../stop.ts";

interface Options extends ContractOptions, SignerOptions, DataOptions, StrangerOptions {
  job?: string;
  trace?: string;
  out?: string;
  brief?: string;
  sandbox?: boolean;
}

/** A task to judge by. `files` are those that a job's brief binds, and `sign` signs the grade for that job. */
interface Judging {
  task: Task;
  files?: Omit<TaskFiles, "withheld">;
  sign?: (grading: Grading) => Promise<void>;
}

/** Reads all that signing needs before the judge runs, which may take long. */
async function prepare(taskPath: string, options: Options): Promise<Judging> {
  const { job: id, trace, out } = options;
  const own = isTaskCopy(taskPath) ? undefined : await readTask(taskPath);
  if (own && !id && !trace && !out) return { task: own };
  if (!id || !trace || !out) throw new TabletError("to sign a verdict, give all of --job, --trace and --out");
  const { contracts, job } = await locateJob(options, id);
  const named = await fetchNamedTablet(contracts, job.terms.tablet, options, job.terms.client);
  const bound = own
    ? await checkBrief(job, taskPath, own, options.brief, named)
    : await readTaskCopy(taskPath, job.terms);
  note(await describeSigning(contracts, job));
  const file = await readSessionFile(trace, job.id, bound?.tablet ?? named);
  const judge = await signerFor(contracts.client, options);
  return {
    task: (own ?? bound?.task) as Task,
    files: bound?.files,
    sign: async (grading) =>
      writeVerdictFile(out, await signGrading(contracts, judge, job, { file, grading }, options.data)),
  };
}

async function confinementOf(
  taskPath: string,
  { task, files }: Judging,
  options: Options,
): Promise<JudgeOptions["confined"]> {
  if (!files && !options.sandbox)
    return void refuseUnused(options, SANDBOX_FLAGS, "a judge in the sandbox; add --sandbox");
  const settings = sandboxOptionsOf(options);
  const { worker, judge } = files ?? (await sortTaskFiles(task, taskFileOf(taskPath), settings.hidden));
  return { sandbox: await openSandbox(settings), files: [...worker, ...judge] };
}

async function judge(taskPath: string, path: string, options: Options): Promise<void> {
  const [judging, deliverable] = [await prepare(taskPath, options), await readDeliverable(path)];
  const { task, sign } = judging;
  if (!task.judge) throw new TabletError(`${taskPath} names no judge`);
  const confined = await confinementOf(taskPath, judging, options);
  const onStderr = (text: string): void => note(describeJudgeStderr(text));
  const grading = await runJudge(task.judge, deliverable, { signal: cancellation(), onStderr, confined });
  if (grading.grade === "ungraded") {
    report(options, grading, `Ungraded: ${grading.reason}. Nothing was signed.`);
    process.exitCode = 3;
    return;
  }
  await sign?.(grading);
  report(options, { ...grading, verdict: options.out }, [
    `Grade ${grading.grade} (${GRADES[grading.grade]}) for deliverable ${grading.deliverable}.`,
    ...(sign ? [`Wrote the signed verdict to ${options.out}.`] : []),
  ]);
}

export function register(parent: Command): void {
  const command = parent
    .command("grade", { isDefault: true })
    .description("run a task's judge on a deliverable, and sign its grade; the word grade may be left out")
    .argument("<task>", "your own copy of the task, whose judge is run")
    .argument("<deliverable>", "the file or folder to grade; - for standard input")
    .option("--job <job>", "sign the grade as this job's judge")
    .option("--brief <file>", BRIEF_HELP)
    .option("--trace <file>", "the worker's session")
    .option("--out <verdict>", "the verdict file to write")
    .option("--sandbox", "run the judge in the sandbox, as is always done for a job opened with --task");
  withSandbox(withSigner(withContracts(withData(withRpc(command))))).action(judge);
  registerServe(parent);
}
