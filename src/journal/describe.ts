import { formatCount, plural } from "../format.ts";
import { parseHex } from "../netlist/bits.ts";
import { describeEnding } from "../netlist/ending.ts";
import { describeBits } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";
import type { SessionExplanation, TickRef } from "./explain.ts";
import { SOURCES } from "./hash-chain.ts";
import type { SessionSummary } from "./reader.ts";
import type { JournalRecord } from "./session.ts";

/** The most calls or events that are spelled out. The log has them all. */
const MAX_LISTED = 12;

const EVENT_WORDS: Readonly<Record<string, string>> = {
  ungoverned: "a subagent ran with no session of its own, so it is ungoverned",
  objection: "the tablet would have refused this call",
};

const callWords = ({ call, tool }: Omit<TickRef, "tick">): string =>
  [tool, call && `(${call})`].filter(Boolean).join(" ");
const placeWords = (place: TickRef): string => `tick ${place.tick}${callWords(place) && `, call ${callWords(place)}`}`;

function listed(lines: string[]): string[] {
  const earlier = lines.length - MAX_LISTED;
  return [
    ...(earlier > 0 ? [`${formatCount(earlier)} earlier; --log shows all`] : []),
    ...lines.slice(-MAX_LISTED),
  ].map((line) => `  ${line}`);
}

/** Where a session stands, in a few words. */
export function describeStatus(tablet: Tablet, { status, ending, shadow, paused }: SessionSummary): string {
  if (paused) return "paused, waiting for more work or its grade";
  const words = ending && (status === "finished" || status === "aborted") ? describeEnding(tablet, ending) : status;
  return shadow ? `${words} (shadow)` : words;
}

/** One record on one line. */
export function describeRecord(tablet: Tablet, record: JournalRecord): string {
  const { label, outcome, exitCode, grade } = record as {
    label?: string;
    outcome?: string;
    exitCode?: number;
    grade?: number;
  };
  const facts = [outcome, exitCode && `exit code ${exitCode}`, grade !== undefined && `grade ${grade}`];
  const detail = [callWords(record), ...facts, record.note].filter(Boolean).join(": ");
  if (record.kind !== "tick") return `      ${label ?? record.kind}  ${detail}`.trimEnd();
  const [seen, done] = (["inputs", "outputs"] as const).map((side) =>
    describeBits(tablet.pins[side], parseHex(record[side])),
  );
  return `${String(record.seq).padStart(4)}  ${seen} -> ${done}  ${detail}`.trimEnd();
}

/** The harness must also hear what came of each call, so its runs are resolved as they resume. */
function resolveCommand({ session, client, task = session, unresolved }: SessionExplanation): string {
  if (!client?.startsWith("harness:")) return `tablet sessions ${session} --resolve`;
  return `tablet run TASK --resume ${task} ${unresolved.map((call) => `--resolve ${call}=done`).join(" ")} (or =not-run)`;
}

function callLines(explanation: SessionExplanation): string[] {
  const { calls, unresolved } = explanation;
  const counts = new Map<string, number>();
  for (const { outcome } of calls) counts.set(outcome, (counts.get(outcome) ?? 0) + 1);
  return [
    ...(calls.length
      ? [`Calls: ${[...counts].map(([outcome, count]) => `${formatCount(count)} ${outcome}`).join(", ")}`]
      : []),
    ...listed(calls.filter(({ outcome }) => outcome !== "done").map((call) => `${placeWords(call)}: ${call.outcome}`)),
    ...(unresolved.length
      ? [`  Once you have checked what the unknown calls did: ${resolveCommand(explanation)}`]
      : []),
  ];
}

function limitLines({ bits = {}, events, spotChecks }: SessionExplanation): string[] {
  const named = (source: string): string[] => Object.keys(bits).filter((name) => bits[name] === source);
  const sources = SOURCES.filter((source) => named(source).length).map(
    (source) => `  ${source}: ${named(source).join(", ")}`,
  );
  const { matched, mismatched, unchecked } = spotChecks;
  const sampled = matched + mismatched + unchecked > 0;
  return [
    ...(sources.length ? ["Inputs:", ...sources] : ["Inputs: as the caller reported them"]),
    ...events.filter(({ kind }) => kind === "ungated").map(({ note }) => `Not gated: ${note}`),
    `Spot checks: ${sampled ? `${matched} matched, ${mismatched} mismatched, ${unchecked} unchecked` : "no tick was compared with a chain"}`,
  ];
}

/** An explanation in plain words. */
export function describeExplanation(tablet: Tablet, explanation: SessionExplanation): string[] {
  const { session, name, ticks, client, job, parent, intact, fuse, unpayable, deliverable, children } = explanation;
  const counters = Object.entries(explanation.counters).map(([field, { value, cap }]) => `${field} ${value} of ${cap}`);
  const refusals = explanation.refusals.map(
    (it) => `${placeWords(it)}: ${it.text}${it.cause ? ` Caused by ${placeWords(it.cause)}.` : ""}`,
  );
  const events = explanation.events
    .filter(({ kind }) => kind !== "ungated" && kind !== "paused")
    .map(
      (it) =>
        `${placeWords(it)}: ${Object.hasOwn(EVENT_WORDS, it.kind) ? EVENT_WORDS[it.kind] : it.kind}${it.note ? `: ${it.note}` : ""}`,
    );
  return [
    `Session ${session}: ${describeStatus(tablet, explanation)}`,
    `  ${plural(ticks, "tick")} on ${name}${client ? `, from ${client}` : ""}${parent ? `, a subagent of ${parent}` : ""}`,
    job && `  job ${job}`,
    deliverable && `  deliverable ${deliverable}`,
    !intact && "DAMAGED: the journal's records do not match their hash chain.",
    fuse &&
      `${fuse.name ? `The ${fuse.name} fuse tripped` : "It was aborted"} at ${placeWords(fuse)}${fuse.meaning ? `: ${fuse.meaning}` : ""}.`,
    fuse?.streak && `  The streak began at ${placeWords(fuse.streak)}.`,
    fuse && "  Next: mend the cause, then start a new session. A connected agent's budget is renewed with --reset.",
    ...(refusals.length ? ["Rules that applied:", ...listed(refusals)] : []),
    unpayable && `It cannot be paid: ${unpayable}.`,
    counters.length > 0 && `Counters: ${counters.join(", ")}`,
    ...callLines(explanation),
    ...(events.length ? ["Events:", ...listed(events)] : []),
    ...(children.length ? ["Subagents:", ...listed(children.map((child) => `${child.session}: ${child.status}`))] : []),
    ...limitLines(explanation),
  ].filter((line) => typeof line === "string");
}
