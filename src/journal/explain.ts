import { parseHex } from "../netlist/bits.ts";
import { abortCause } from "../netlist/ending.ts";
import { decodeFields } from "../netlist/pins.ts";
import { Explainer } from "../rules/explain.ts";
import { trackStreaks } from "../trace/explain.ts";
import { digestOf, firstHead } from "./hash-chain.ts";
import type { JournalReader, SessionSummary } from "./reader.ts";
import { type SessionEvent, withType } from "./records.ts";
import { payObstacle, type TickRecord } from "./session.ts";

/** A tick of a session, with the call that was in hand. */
export interface TickRef {
  tick: number;
  call?: string;
  tool?: string;
}

/** What aborted a session, in the words of its tablet's legend. */
export interface Fuse extends TickRef {
  /** The counter that reached its cap, if one did. */
  name?: string;
  meaning?: string;
  /** The tick on which that counter last left zero. */
  streak?: TickRef;
}

/** A tick on which a rule refused a call, asked about it, aborted the session or withheld its pay. */
export interface RuleRefusal extends TickRef {
  action: string;
  rule?: string;
  text: string;
  /** The earlier call that made the rule apply. */
  cause?: TickRef;
}

export interface CallSummary extends TickRef {
  call: string;
  outcome: "running" | "done" | "answered" | "not started" | "unknown" | "refused";
  exitCode?: number;
  note?: string;
}

/** What a session's records say. */
export interface SessionExplanation extends SessionSummary {
  name: string;
  /** Whether the stored records still lead to the stored head. */
  intact: boolean;
  unpayable?: string;
  fuse?: Fuse;
  refusals: RuleRefusal[];
  /** The tablet's counters that are not zero, with the value at which each stops. */
  counters: Record<string, { value: number; cap: number }>;
  calls: CallSummary[];
  /** Events other than those of calls. */
  events: (TickRef & { kind: string; note?: string })[];
  children: Pick<SessionSummary, "session" | "status">[];
}

function outcomeOf(event: SessionEvent): CallSummary["outcome"] | undefined {
  if (event.kind === "receipt" || event.kind === "resolved") {
    return event.outcome === "unstarted" ? "not started" : event.outcome === "answered" ? "answered" : "done";
  }
  if (event.kind === "unknown" || event.kind === "lost") return "unknown";
  return event.kind === "grant" ? "running" : event.kind === "refusal" ? "refused" : undefined;
}

/** Reads a session's records for a person: what was refused or aborted it, at which call, and what led to that. */
export function explainSession(journal: JournalReader, id: string): SessionExplanation {
  const summary = journal.summary(id);
  const tablet = journal.tablet(summary.tablet);
  const [streaks, explainer] = [trackStreaks(tablet), tablet.rules && new Explainer(tablet)];
  const found: Pick<SessionExplanation, "fuse" | "refusals" | "calls" | "events"> = {
    refusals: [],
    calls: [],
    events: [],
  };
  const latest = new Map<string, CallSummary>();
  const refOf = (tick: number | undefined): TickRef | undefined => {
    const record = tick === undefined ? undefined : journal.tick(id, tick);
    return record && { tick: record.seq, call: record.call, tool: record.tool };
  };

  function readTick({ seq: tick, call, tool, ...record }: TickRecord): void {
    const [state, inputs] = [parseHex(record.state), parseHex(record.inputs)];
    streaks.push(tick, state, parseHex(record.newState));
    if (explainer) {
      const why = explainer.push(inputs);
      if (!why) return;
      found.refusals.push({
        tick,
        call,
        tool,
        action: why.action,
        rule: why.rule,
        text: why.text,
        cause: refOf(why.cause),
      });
    } else if (summary.ending?.kind === "abort" && summary.ending.tick === tick) {
      const { counter, reason } = abortCause(tablet, state, inputs) ?? {};
      found.fuse = { tick, call, tool, name: counter, meaning: reason, streak: refOf(streaks.began(counter)) };
    }
  }

  function readEvent(event: SessionEvent, tick: number): void {
    const { kind, call, tool, note } = event;
    const outcome = outcomeOf(event);
    if (call === undefined || !outcome) {
      return void found.events.push({ tick, call, tool, kind: (kind === "note" && event.label) || kind, note });
    }
    const details = { outcome, note, exitCode: "exitCode" in event ? event.exitCode : undefined };
    const known = kind === "grant" || kind === "refusal" ? undefined : latest.get(call);
    if (known) return void Object.assign(known, details);
    latest.set(call, found.calls[found.calls.push({ tick, call, tool, ...details }) - 1]);
  }

  let [log, count, intact] = [firstHead(summary), 0, true];
  for (const record of journal.records(id)) {
    if (count++ === summary.records) break;
    log = digestOf([log, { ...record, log: undefined }]);
    intact &&= log === record.log;
    if (record.kind === "tick") readTick(record);
    else readEvent(withType(record), Math.max(0, record.seq - 1));
  }

  const now = decodeFields(tablet.pins.state, parseHex(summary.state));
  const counters = Object.entries(tablet.legend.caps).filter(([name]) => now[name]);
  const children = journal.list({ parent: id, limit: 1_000 }).reverse();
  return {
    ...summary,
    ...found,
    name: tablet.name,
    intact: intact && log === summary.log,
    unpayable: payObstacle(summary),
    counters: Object.fromEntries(counters.map(([name, cap]) => [name, { value: now[name], cap }])),
    children: children.map(({ session, status }) => ({ session, status })),
  };
}
