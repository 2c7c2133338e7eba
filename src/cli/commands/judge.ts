import type { Command } from "commander";
import { TabletError } from "../../errors.ts";
import { fetchNamedTablet } from "../../files/deployments.ts";
import { writeVerdictFile } from "../../files/verdicts.ts";
import { checkBrief } from "../../judge/brief.ts";
import { readDeliverable } from "../../judge/deliverable.ts";
import { type Grading, runJudge } from "../../judge/judge.ts";
import { readSessionFile } from "../../judge/session-file.ts";
import { signGrading } from "../../judge/sign.ts";
import { GRADES } from "../../netlist/known.ts";
import { readTask, type Task } from "../../task/task.ts";
import { locateJob, signerFor, type SignerOptions, withSigner } from "../chain-options.ts";
import { type DataOptions, withData } from "../data-options.ts";
import { describeSigning } from "../job/context.ts";
import { type ContractOptions, withContracts, withRpc } from "../options.ts";
import { note, report } from "../output.ts";
import { BRIEF_HELP, describeJudgeStderr } from "../run/report.ts";
import { cancellation } from "../stop.ts";

interface Options extends ContractOptions, SignerOptions, DataOptions {
  job?: string;
  trace?: string;
  out?: string;
  brief?: string;
}

/** Reads all that signing needs before the judge runs, which may take long, and gives the step that signs. */
async function prepareSigning(
  taskPath: string,
  task: Task,
  options: Options,
): Promise<((grading: Grading) => Promise<void>) | undefined> {
  const { job: id, trace, out } = options;
  if (!id && !trace && !out) return undefined;
  if (!id || !trace || !out) throw new TabletError("to sign a verdict, give all of --job, --trace and --out");
  const { contracts, job } = await locateJob(options, id);
  await checkBrief(job, taskPath, task, options.brief);
  note(await describeSigning(contracts, job));
  const file = await readSessionFile(
    trace,
    job.id,
    await fetchNamedTablet(contracts, job.terms.tablet, options, job.terms.client),
  );
  const judge = await signerFor(contracts.client, options);
  return async (grading) =>
    writeVerdictFile(out, await signGrading(contracts, judge, job, { file, grading }, options.data));
}

async function judge(taskPath: string, path: string, options: Options): Promise<void> {
  const [task, deliverable] = [await readTask(taskPath), await readDeliverable(path)];
  if (!task.judge) throw new TabletError(`${taskPath} names no judge`);
  const sign = await prepareSigning(taskPath, task, options);
  const onStderr = (text: string): void => note(describeJudgeStderr(text));
  const grading = await runJudge(task.judge, deliverable, { signal: cancellation(), onStderr });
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

export function register(command: Command): void {
  command
    .argument("<task>", "your own copy of the task file, whose judge is run")
    .argument("<deliverable>", "the file or folder to grade; - for standard input")
    .option("--job <job>", "sign the grade as this job's judge")
    .option("--brief <file>", BRIEF_HELP)
    .option("--trace <file>", "the worker's session")
    .option("--out <verdict>", "the verdict file to write");
  withSigner(withContracts(withData(withRpc(command)))).action(judge);
}
