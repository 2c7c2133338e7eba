import { type Hex, parseHex } from "../netlist/bits.ts";
import { familyOf } from "../netlist/known.ts";
import { decodeFields } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { digestOf, firstHead } from "./hash-chain.ts";
import type { JournalReader, SessionSummary } from "./reader.ts";
import { NOT_STARTED } from "./records.ts";
import { isTick, type JournalRecord, payObstacle, type TickRecord } from "./session.ts";

/** A place in a session, with the call that was in hand. */
export interface Place {
  tick: number;
  call?: string;
  tool?: string;
}

/** The rule that aborted a session. */
export interface Fuse extends Place {
  name: string;
  /** What it counts, and what to do about it. */
  meaning: string;
  advice: string;
  /** The tick on which its counter last left zero. */
  streak?: Place;
}

export interface Call extends Place {
  call: string;
  /** `answered`: the client gave the model an answer but no receipt, as when the user refuses permission. */
  outcome: "running" | "done" | "answered" | "not started" | "unknown" | "refused";
  note?: string;
}

/** What a session's records say. */
export interface Explanation extends SessionSummary {
  name: string;
  /** Whether the stored records still lead to the stored head. */
  intact: boolean;
  unpayable?: string;
  fuse?: Fuse;
  /** The tablet's counters that are not zero, with the value at which each stops. */
  counters: Record<string, { value: number; cap: number }>;
  calls: Call[];
  /** Events other than those of calls. */
  events: (Place & { kind: string; note?: string })[];
  children: Pick<SessionSummary, "session" | "status">[];
}

type FuseText = [name: string, meaning: string, advice: string];

/** By abort code. A name that is also a state field is that fuse's counter. */
const FUSES: Readonly<Record<number, FuseText>> = {
  1: ["budget", "the budget was spent", "raise the budget, or renew a connected agent's with --reset"],
  2: ["turns", "the model was called as often as the tablet allows", "go on in a new session, or split the task"],
  3: ["retries", "a tool failed on every try", "repair the tool, then start a new session"],
  4: ["sub_fails", "too many subagents failed", "see why they failed, then start a new session"],
  5: ["vault", "the vault denied a secret", "allow the secret, or take it out of the task"],
  6: ["compacts", "the context stayed full after compacting", "give the model less to read, or a larger context"],
  7: ["searches", "the model kept searching for a tool", "give it the tool that it was looking for"],
};

const CALL_OUTCOMES: Readonly<Record<string, Call["outcome"]>> = {
  grant: "running",
  refusal: "refused",
  receipt: "done",
  resolved: "done",
  unknown: "unknown",
  lost: "unknown",
};

const RECEIPT_NOTES = new Map<string | undefined, Call["outcome"]>([
  [NOT_STARTED, "not started"],
  ["answered", "answered"],
]);

const placeOf = ({ seq, call, tool }: JournalRecord): Place => ({ tick: seq, call, tool });
const stateOf = (tablet: Tablet, state: Hex): Record<string, number> =>
  decodeFields(tablet.pins.state, parseHex(state));

/** `agents-v2` has no abort codes, but only three ways to abort. */
function impliedCode(tablet: Tablet, { state, inputs }: TickRecord): number {
  if (stateOf(tablet, state).phase === 1) return 3;
  return decodeFields(tablet.pins.inputs, parseHex(inputs)).budget_low ? 1 : 2;
}

function noteCall(calls: Call[], latest: Map<string, Call>, record: JournalRecord): void {
  const { kind, call = "", tool, note } = record;
  const outcome = (CALL_OUTCOMES[kind] === "done" && RECEIPT_NOTES.get(note)) || CALL_OUTCOMES[kind];
  const known = kind === "grant" || kind === "refusal" ? undefined : latest.get(call);
  if (known) return void Object.assign(known, { outcome, note });
  const entry = { tick: Math.max(0, record.seq - 1), call, tool, outcome, note };
  calls.push(entry);
  latest.set(call, entry);
}

/** Reads a session's records for a person: which fuse tripped, at which call, and where the streak began. */
export function explainSession(journal: JournalReader, id: string): Explanation {
  const summary = journal.summary(id);
  const tablet = journal.tablet(summary.tablet);
  const counters = familyOf(tablet.hash)
    ? Object.keys(stateOf(tablet, "0x")).filter((name) => !/phase|env/.test(name))
    : [];
  const streaks = new Map<string, Place>();
  const [calls, latest] = [[] as Call[], new Map<string, Call>()];
  const events: Explanation["events"] = [];
  let [log, count, intact] = [firstHead(summary), 0, true];
  let fuse: Fuse | undefined;

  for (const record of journal.records(id)) {
    if (count === summary.records) break;
    count++;
    log = digestOf([log, { ...record, log: undefined }]);
    intact &&= log === record.log;
    if (!isTick(record)) {
      const { kind, call, note } = record;
      if (call !== undefined && Object.hasOwn(CALL_OUTCOMES, kind)) noteCall(calls, latest, record);
      else events.push({ ...placeOf(record), tick: Math.max(0, record.seq - 1), kind, note });
      continue;
    }
    const [before, after] = [stateOf(tablet, record.state), stateOf(tablet, record.newState)];
    for (const name of counters) if (!before[name] && after[name]) streaks.set(name, placeOf(record));
    if (counters.length && summary.ending?.kind === "abort" && summary.ending.tick === record.seq) {
      const [name, meaning, advice] = FUSES[summary.ending.code || impliedCode(tablet, record)];
      fuse = { name, meaning, advice, ...placeOf(record), streak: streaks.get(name) };
    }
  }

  const [now, caps] = [stateOf(tablet, summary.state), stateOf(tablet, `0x${"f".repeat(summary.state.length - 2)}`)];
  return {
    ...summary,
    name: tablet.name,
    intact: intact && log === summary.log,
    unpayable: payObstacle(summary),
    fuse,
    counters: Object.fromEntries(counters.filter((it) => now[it]).map((it) => [it, { value: now[it], cap: caps[it] }])),
    calls,
    events,
    children: journal
      .list({ parent: id, limit: 1_000 })
      .reverse()
      .map(({ session, status }) => ({ session, status })),
  };
}
