import { type Command, InvalidArgumentError, Option } from "commander";
import { isUrl } from "../../chain/link.ts";
import { TabletError } from "../../errors.ts";
import { loadTablet } from "../../files/tablets.ts";
import { shareWithHooks } from "../../gateway/launch.ts";
import { openSessionStore } from "../../gateway/store.ts";
import { type Resolution, RESOLUTIONS } from "../../harness/calls.ts";
import { type RunOptions, runTask } from "../../harness/run.ts";
import { checkBrief } from "../../judge/brief.ts";
import { isTaskCopy } from "../../judge/manifest.ts";
import { DEFAULT_TABLET } from "../../netlist/known.ts";
import { readTask } from "../../task/task.ts";
import { withSigner } from "../chain-options.ts";
import { withData } from "../data-options.ts";
import { TABLET_HELP, type TabletOptions, wholeNumber, withContracts, withTabletOptions } from "../options.ts";
import { note, report } from "../output.ts";
import { comparer, partiesOf, type RunChainOptions, settle } from "../run/chain.ts";
import { BRIEF_HELP, describeJudgeStderr, describeRun, describeTick, runJson, runStatus } from "../run/report.ts";
import {
  ALLOW_FLAGS,
  refuseUnused,
  SANDBOX_FLAGS,
  type StrangerOptions,
  withAllowances,
  withSandbox,
} from "../sandbox-options.ts";
import { cancellation } from "../stop.ts";

interface Options extends TabletOptions, RunChainOptions, StrangerOptions {
  tablet?: string;
  modelUrl?: string;
  model?: string;
  modelApi?: string;
  resolve?: Map<string, Resolution>;
  quiet?: boolean;
  onChain?: boolean;
  job?: string;
  brief?: string;
}

function addResolution(text: string, earlier?: Map<string, Resolution>): Map<string, Resolution> {
  const [call, word, ...rest] = text.split("=").map((part) => part.trim().toLowerCase());
  const resolution = RESOLUTIONS.find((it) => it === word);
  if (!resolution || rest.length) throw new InvalidArgumentError("Expected CALL=done or CALL=not-run.");
  if (earlier?.has(call)) throw new InvalidArgumentError("That call is resolved twice.");
  return new Map(earlier).set(call, resolution);
}

/** What any run takes from the command line. */
function runOptionsOf(options: Options): Pick<RunOptions, "directory" | "model" | "resolutions" | "signal"> {
  const { data, modelUrl: url, model: name, modelApi: api, resolve } = options;
  const model = { url, name, api, apiKey: process.env.TABLET_MODEL_KEY };
  return { directory: data, model, resolutions: resolve, signal: cancellation() };
}

async function run(path: string, options: Options): Promise<void> {
  if (isUrl(path) || isTaskCopy(path))
    return (await import("../run/stranger.ts")).runForStranger(path, options, runOptionsOf(options));
  refuseUnused(options, [...SANDBOX_FLAGS, ...ALLOW_FLAGS], "a job's link or the worker's copy of a task");
  if (options.resolve && !options.resume) throw new TabletError("--resolve needs --resume");
  const task = await readTask(path);
  if (!options.resume && !(options.modelUrl ?? task.model.url)) {
    throw new TabletError("no model endpoint is named: give --model-url and --model, or name them in the task");
  }
  const spec = options.tablet ?? task.tablet;
  const named = spec === undefined ? undefined : await loadTablet(spec, options);
  const parties = options.job === undefined ? undefined : await partiesOf(options.job, named, options);
  if (parties) await checkBrief(parties.job, path, task, options.brief, parties.tablet);
  const tablet = parties?.tablet ?? named ?? (await loadTablet(DEFAULT_TABLET));
  const compare = options.onChain ? await comparer(tablet, spec, parties, options) : undefined;
  const progress = options.quiet ? () => {} : note;
  await shareWithHooks(options.data);
  const store = openSessionStore(options.data, tablet);
  try {
    const result = await runTask(task, {
      tablet,
      compare,
      sessions: store.sessions,
      ...runOptionsOf(options),
      job: parties?.job.id,
      judgeElsewhere: parties && !parties.judge,
      resume: options.resume,
      onStart: (session) =>
        progress(`Session ${session} on ${tablet.name}${compare ? ", compared with the chain" : ""}`),
      onTick: (tick) => progress(describeTick(tablet, tick)),
      onJudgeStderr: (text) => progress(describeJudgeStderr(text)),
    });
    const job = parties && (await settle(parties, result, store, options));
    const final = job?.result ?? result;
    report(options, { ...runJson(final), ...job?.json }, [...describeRun(tablet, final), ...(job?.lines ?? [])]);
    process.exitCode = job?.status ?? runStatus(final);
  } finally {
    store.close();
  }
}

export function register(command: Command): void {
  const modelUrl = new Option("--model-url <url>", "the model's endpoint; its key comes from TABLET_MODEL_KEY");
  const judgeAccount = new Option("--judge-account <n>", "the judge's account on a development chain");
  command
    .argument("<task>", "a job's link, a task file, or a folder that holds task.json")
    .addOption(modelUrl.env("TABLET_MODEL_URL"))
    .addOption(new Option("--model <name>", "the model to ask for").env("TABLET_MODEL"))
    .addOption(
      new Option("--model-api <api>", "chat, responses or messages (default: by the URL)").env("TABLET_MODEL_API"),
    )
    .option("--tablet <tablet>", `${TABLET_HELP} (default: the task's, the job's, or ${DEFAULT_TABLET})`)
    .option("--resume <session>", "go on with a session: work, grade or be paid")
    .option("--resolve <call=outcome>", "say what came of a call of unknown effect: done or not-run", addResolution)
    .option("--quiet", "do not print each tick")
    .option("--on-chain", "compare every tick with the chain's step before acting on it")
    .option("--job <job>", "bind the session to a job, and go on to payment as its worker")
    .option("--brief <file>", BRIEF_HELP)
    .addOption(judgeAccount.argParser(wholeNumber(0, 2 ** 31 - 1)).conflicts("judgeKeystore"))
    .option("--judge-keystore <file>", "the judge's encrypted key file, in place of TABLET_JUDGE_PRIVATE_KEY")
    .option("--judge-password-file <file>", "that file's password");
  withAllowances(withSandbox(withSigner(withContracts(withData(withTabletOptions(command)))))).action(run);
}
