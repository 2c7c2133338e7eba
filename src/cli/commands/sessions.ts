import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "commander";
import { TabletError } from "../../errors.ts";
import { readJsonWith, writeFileWhole } from "../../files/io.ts";
import { formatCount, plural } from "../../format.ts";
import { callGateway, findGateway } from "../../gateway/call.ts";
import { chunked } from "../../gateway/chunked.ts";
import { gatewayClient } from "../../gateway/client.ts";
import { describeExplanation, describeRecord, describeStatus } from "../../journal/describe.ts";
import { explainSession } from "../../journal/explain.ts";
import { type JournalReader, readJournal } from "../../journal/reader.ts";
import { hash, NEEDS_JOB_ID } from "../../journal/records.ts";
import { parseObject } from "../../netlist/json.ts";
import { type DataOptions, withData } from "../data-options.ts";
import { wholeNumber, withJson } from "../options.ts";
import { type OutputOptions, report, table, toJson } from "../output.ts";

const ACTIONS = {
  log: ["--log", "print each tick and event"],
  follow: ["--follow", "print each tick and event as it comes, until the session is over"],
  out: ["--out <file>", "write the session's trace file"],
  cosign: ["--cosign <verdict>", "have the gateway, as witness, add its signature to a verdict file"],
  resolve: ["--resolve", "state that you have checked the calls whose effect is unknown"],
  grade: ["--grade", "run the judge again on a session that got no grade"],
  reset: ["--reset", "renew a connected agent's budget and let it go on in a new session"],
  stop: ["--stop", "stop the session for good"],
} as const;

interface Options extends OutputOptions, DataOptions, Partial<Record<keyof typeof ACTIONS, string | true>> {
  limit: number;
  before?: string;
  job?: string;
  task?: string;
}

const FOLLOW_INTERVAL_MS = 250;
const GRADE_TIMEOUT_MS = 3_600_000;

function list(journal: JournalReader, options: Options): void {
  const { limit, before, job, task } = options;
  if (job !== undefined && !hash.safeParse(job).success) throw new TabletError(`--job ${NEEDS_JOB_ID}`);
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

/** Overrides go through the running gateway, which is the journal's only writer, and are recorded as events. */
async function override(journal: JournalReader, id: string, options: Options): Promise<string> {
  const { unresolved } = journal.summary(id);
  const gateway = findGateway(options.data);
  const client = gatewayClient(gateway);
  if (options.stop) return client.event(id, { kind: "stop", note: "by a person" }).then(() => `Stopped ${id}.`);
  if (options.resolve) {
    for (const call of unresolved) await client.event(id, { kind: "resolved", call, note: "checked by a person" });
    return `Resolved ${plural(unresolved.length, "call")}. If the session is waiting for its grade, go on with --grade.`;
  }
  const path = `/sessions/${encodeURIComponent(id)}/${options.grade ? "grade" : "reset"}`;
  const { message } = parseObject(await callGateway(gateway, path, "{}", GRADE_TIMEOUT_MS));
  if (options.grade && !journal.summary(id).ending) process.exitCode = 3;
  return typeof message === "string" ? message : "The agent may go on, in a new session and with a new budget.";
}

async function act(journal: JournalReader, id: string, options: Options): Promise<void> {
  const { out, cosign } = options;
  if (options.log || options.follow) return log(journal, id, options);
  if (typeof out === "string") {
    const { ticks } = journal.summary(id);
    await writeFileWhole(out, chunked(journal.traceLines(id)));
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
    const message = await override(journal, id, options);
    return report(options, { ...journal.summary(id), message }, message);
  }
  const explanation = explainSession(journal, id);
  report(options, explanation, describeExplanation(journal.tablet(explanation.tablet), explanation));
  if (!explanation.intact) process.exitCode = 1;
}

export function register(command: Command): void {
  withData(withJson(command))
    .argument("[session]", "the session to explain")
    .option("--limit <count>", "how many to list, newest first", wholeNumber(1, 1_000), 20)
    .option("--before <session>", "list those opened before this one")
    .option("--job <id>", "list the session of a job")
    .option("--task <id>", "list the sessions of one conversation");
  const names = Object.keys(ACTIONS) as (keyof typeof ACTIONS)[];
  for (const name of names) {
    const [flags, help] = ACTIONS[name];
    command.addOption(new Option(flags, help).conflicts(names.filter((other) => other !== name)));
  }
  command.action(async (id: string | undefined, options: Options) => {
    const action = names.find((name) => options[name]);
    if (action && id === undefined) throw new TabletError(`--${action} needs a session`);
    const journal = readJournal(options.data);
    if (id === undefined) list(journal, options);
    else await act(journal, id, options);
  });
}
