import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "commander";
import { TabletError } from "../../errors.ts";
import { readJsonWith, writeFileWhole } from "../../files/io.ts";
import { formatCount, plural } from "../../format.ts";
import { findGateway } from "../../gateway/call.ts";
import { gatewayClient } from "../../gateway/client.ts";
import { openSessionStore, resolveCalls } from "../../gateway/store.ts";
import { describeExplanation, describeRecord, describeStatus } from "../../journal/describe.ts";
import { explainSession } from "../../journal/explain.ts";
import { type JournalReader, readJournal, traceChunks } from "../../journal/reader.ts";
import { hash32, NEEDS_JOB_ID } from "../../journal/records.ts";
import { backUpJournal, pruneJournal } from "../../journal/upkeep.ts";
import { type DataOptions, withData } from "../data-options.ts";
import { duration, wholeNumber, withJson } from "../options.ts";
import { type OutputOptions, report, table, toJson } from "../output.ts";

const ACTIONS = {
  log: ["--log", "print each tick and event"],
  follow: ["--follow", "print each tick and event as it comes, until the session is over"],
  out: ["--out <file>", "write the session's trace file"],
  cosign: ["--cosign <verdict>", "have the gateway, as witness, add its signature to a verdict file"],
  resolve: ["--resolve", "state that you have checked the calls whose effect is unknown"],
  grade: ["--grade", "end a paused session with the grade of the policy's judge"],
  reset: ["--reset", "renew a connected agent's budget and let it go on in a new session"],
  stop: ["--stop", "stop the session for good"],
} as const;

interface Options extends OutputOptions, DataOptions, Partial<Record<keyof typeof ACTIONS, string | true>> {
  limit: number;
  before?: string;
  job?: string;
  task?: string;
  last?: boolean;
  backup?: string;
  prune?: number;
}

const FOLLOW_INTERVAL_MS = 250;

function list(journal: JournalReader, options: Options): void {
  const { limit, before, job, task } = options;
  if (job !== undefined && !hash32.safeParse(job).success) throw new TabletError(`--job ${NEEDS_JOB_ID}`);
  const sessions = journal.list({ limit, before, job, task });
  const rows = sessions.map((it) => [
    it.session,
    new Date(it.opened).toISOString().replace(/\.\d+/, ""),
    formatCount(it.ticks),
    describeStatus(journal.tablet(it.tablet), it),
  ]);
  const more = sessions.length === limit ? [`For older ones: --before ${sessions[limit - 1].session}`] : [];
  const text = rows.length ? [...table([["session", "opened", "ticks", "status"], ...rows]), ...more] : "No sessions.";
  report(options, { sessions }, text);
}

async function log(journal: JournalReader, id: string, options: Options): Promise<void> {
  const tablet = journal.tablet(journal.summary(id).tablet);
  if (options.json && !options.follow) return report(options, { records: [...journal.records(id)] }, []);
  for (const from = { seq: 0, n: 0 }; ; await sleep(FOLLOW_INTERVAL_MS)) {
    const { ending, stopped } = journal.summary(id);
    for (const record of journal.records(id, { ...from })) {
      console.log(options.json ? toJson(record) : describeRecord(tablet, record));
      [from.seq, from.n] = [record.seq, from.n + 1];
    }
    if (!options.follow || ending || stopped) return;
  }
}

/** Carries out what a person has decided, through the gateway if one is running, and says what came of it. */
async function overrule(id: string, options: Options): Promise<string> {
  const { sessions, overrides, close } = openSessionStore(options.data);
  try {
    if (options.stop)
      return await sessions.event(id, { kind: "stop", note: "by a person" }).then(() => `Stopped ${id}.`);
    if (options.reset)
      return await overrides.reset(id).then(() => "The agent may go on, in a new session and with a new budget.");
    if (options.grade) return await overrides.regrade(id);
    return `Resolved ${plural(await resolveCalls(sessions, id), "call")}. If the session is waiting for its grade, go on with --grade.`;
  } finally {
    close();
  }
}

async function act(journal: JournalReader, id: string, options: Options): Promise<void> {
  const { out, cosign } = options;
  if (options.log || options.follow) return log(journal, id, options);
  if (typeof out === "string") {
    const { ticks } = journal.summary(id);
    await writeFileWhole(out, Readable.from(traceChunks(journal, id)));
    return report(options, { session: id, file: out, ticks }, `Wrote ${plural(ticks, "tick")} to ${out}`);
  }
  if (typeof cosign === "string") {
    const verdict = await gatewayClient(findGateway(options.data)).cosign(
      id,
      await readJsonWith(cosign, (json) => json),
    );
    await writeFileWhole(cosign, `${JSON.stringify(verdict, null, 2)}\n`);
    return report(options, verdict, `The witness signed ${cosign}`);
  }
  if (options.resolve || options.grade || options.reset || options.stop) {
    const message = await overrule(id, options);
    if (options.grade && !journal.summary(id).ending) process.exitCode = 3;
    return report(options, { ...journal.summary(id), message }, message);
  }
  const explanation = explainSession(journal, id);
  report(options, explanation, describeExplanation(journal.tablet(explanation.tablet), explanation));
  const failed = options.last && explanation.status !== "open" && explanation.status !== "finished";
  if (!explanation.intact || failed) process.exitCode = 1;
}

export function register(command: Command): void {
  withData(withJson(command))
    .argument("[session]", "the session to explain")
    .option("--last", "explain the latest session; the exit status is 1 if it was aborted, stopped or violated")
    .option("--backup <file>", "copy the whole journal to a new file")
    .option("--prune <duration>", "delete conversations that have no job and have been idle this long", duration)
    .option("--limit <count>", "how many to list, newest first", wholeNumber(1, 1_000), 20)
    .option("--before <session>", "list those opened before this one")
    .option("--job <id>", "list the session of a job")
    .option("--task <id>", "list the sessions of one conversation");
  const names = Object.keys(ACTIONS) as (keyof typeof ACTIONS)[];
  for (const name of names) {
    const [flags, help] = ACTIONS[name];
    command.addOption(new Option(flags, help).conflicts(names.filter((other) => other !== name)));
  }
  command.action(async (named: string | undefined, options: Options) => {
    const { data, backup, prune } = options;
    if (backup ?? prune) {
      if (named ?? options.last)
        throw new TabletError("--backup and --prune act on the whole journal, and take no session");
      if (backup) await backUpJournal(data, backup);
      const pruned = prune && (await pruneJournal(data, prune * 1000));
      const lines = [
        backup && `Copied the journal to ${backup}.`,
        prune && `Deleted ${plural(pruned as number, "session")}.`,
      ];
      return report(
        options,
        { backup, pruned },
        lines.filter((line) => typeof line === "string"),
      );
    }
    const journal = readJournal(data);
    const id = named ?? (options.last ? journal.latest() : undefined);
    const action = names.find((name) => options[name]);
    if (action && id === undefined) throw new TabletError(`--${action} needs a session`);
    if (id === undefined) list(journal, options);
    else await act(journal, id, options);
  });
}
