import { isUrl } from "../../chain/link.ts";
import { TabletError } from "../../errors.ts";
import { shareWithHooks } from "../../gateway/launch.ts";
import { openSessionStore } from "../../gateway/store.ts";
import { NotAllowedError } from "../../hiring/fetched-task.ts";
import { type JobRunOptions, runJob, runTaskCopy } from "../../hiring/run.ts";
import { readTaskCopy } from "../../judge/manifest.ts";
import { adviseOnTerms, describeSubmitted, linkFor, takingFor } from "../job/link.ts";
import { note, report } from "../output.ts";
import { refuseUnused, sandboxOptionsOf, type StrangerOptions } from "../sandbox-options.ts";
import { comparer, partiesOf, type RunChainOptions, settle } from "./chain.ts";
import { describeRun, describeTick, runJson, runStatus } from "./report.ts";

interface Options extends RunChainOptions, StrangerOptions {
  quiet?: boolean;
  job?: string;
  onChain?: boolean;
}

const OWN_TASKS = "a task of your own";

async function runLink(link: string, options: Options, given: JobRunOptions): Promise<void> {
  refuseUnused(options, ["job", "judgeAccount", "judgeKeystore", "onChain"], "a task on this machine");
  if (!given.model?.url || !given.model.name)
    throw new TabletError("a job's task cannot choose your model: give --model-url and --model");
  const connection = await linkFor(link, options);
  const { job } = connection;
  const { tablet, run, submitted } = await runJob(connection, { ...given, ...takingFor(connection, options) }).catch(
    adviseOnTerms,
  );
  const told = submitted && (await describeSubmitted(connection, submitted));
  const lost =
    run && run.summary.status !== "open" ? [`Nothing is earned. To refund the client: tablet job refund ${link}`] : [];
  const json = { ...(run && runJson(run)), job: job.id, ...told?.json };
  report(options, json, [...(run ? describeRun(tablet, run) : []), ...(told?.lines ?? lost)]);
  process.exitCode = told?.status ?? (run && runStatus(run));
}

async function runCopy(path: string, options: Options, given: JobRunOptions): Promise<void> {
  if (options.job === undefined) throw new TabletError(`${path} is a job's task: name the job with --job`);
  const found = await partiesOf(options.job, undefined, options);
  const copy = await readTaskCopy(path, found.job.terms);
  const parties = { ...found, tablet: copy.tablet };
  const compare = options.onChain ? await comparer(copy.tablet, undefined, parties, options) : undefined;
  await shareWithHooks(options.data);
  const store = openSessionStore(options.data, copy.tablet);
  try {
    const run = await runTaskCopy(copy, parties.job, store, { ...given, compare });
    const { result = run, json, lines, status } = await settle(parties, run, store, options);
    report(options, { ...runJson(result), ...json }, [...describeRun(copy.tablet, result), ...lines]);
    process.exitCode = status ?? runStatus(result);
  } finally {
    store.close();
  }
}

/** Runs a task that came from a job's link, or by hand as the worker's copy. */
export async function runForStranger(source: string, options: Options, common: JobRunOptions): Promise<void> {
  refuseUnused(options, ["tablet", "brief"], OWN_TASKS);
  const progress = options.quiet ? () => {} : note;
  const given: JobRunOptions = {
    ...common,
    sandbox: sandboxOptionsOf(options),
    allow: { env: options.allowEnv, servers: options.allowServer, tokens: options.allowTokens },
    onStart: (session, { name }) => progress(`Session ${session} on ${name}`),
    onTick: (tick, tablet) => progress(describeTick(tablet, tick)),
  };
  try {
    await (isUrl(source) ? runLink : runCopy)(source, options, given);
  } catch (error) {
    if (!(error instanceof NotAllowedError)) throw error;
    const { env, servers, tokens } = error.needs;
    const flags = [
      env?.length && "--allow-env NAME",
      servers?.length && "--allow-server URL",
      tokens && "--allow-tokens N",
    ];
    error.message += `. If you trust the client with that, add ${flags.filter(Boolean).join(" and ")}`;
    throw error;
  }
}
