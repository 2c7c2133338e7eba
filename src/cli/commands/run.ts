import { type Command, InvalidArgumentError, Option } from "commander";
import { TabletError } from "../../errors.ts";
import { loadTablet } from "../../files/tablets.ts";
import { shareWithHooks } from "../../gateway/launch.ts";
import { openSessionStore } from "../../gateway/store.ts";
import { type Resolution, RESOLUTIONS } from "../../harness/calls.ts";
import { runTask } from "../../harness/run.ts";
import { checkBrief } from "../../judge/brief.ts";
import { DEFAULT_TABLET } from "../../netlist/known.ts";
import { readTask } from "../../task/task.ts";
import { withSigner } from "../chain-options.ts";
import { withData } from "../data-options.ts";
import { TABLET_HELP, type TabletOptions, wholeNumber, withContracts, withTabletOptions } from "../options.ts";
import { note, report } from "../output.ts";
import { comparer, partiesOf, type RunChainOptions, settle } from "../run/chain.ts";
import { BRIEF_HELP, describeJudgeStderr, describeRun, describeTick, runJson, runStatus } from "../run/report.ts";
import { cancellation } from "../stop.ts";

interface Options extends TabletOptions, RunChainOptions {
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

async function run(path: string, options: Options): Promise<void> {
  if (options.resolve && !options.resume) throw new TabletError("--resolve needs --resume");
  const task = await readTask(path);
  if (!options.resume && !(options.modelUrl ?? task.model.url)) {
    throw new TabletError("no model endpoint is named: give --model-url and --model, or name them in the task");
  }
  const spec = options.tablet ?? task.tablet;
  const named = spec === undefined ? undefined : await loadTablet(spec, options);
  const parties = options.job === undefined ? undefined : await partiesOf(options.job, named, options);
  if (parties) await checkBrief(parties.job, path, task, options.brief);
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
      directory: options.data,
      model: {
        url: options.modelUrl,
        name: options.model,
        api: options.modelApi,
        apiKey: process.env.TABLET_MODEL_KEY,
      },
      job: parties?.job.id,
      judgeElsewhere: parties && !parties.judge,
      resume: options.resume,
      resolutions: options.resolve,
      signal: cancellation(),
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
    .argument("<task>", "a task file, or a folder that holds task.json")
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
  withSigner(withContracts(withData(withTabletOptions(command)))).action(run);
}
