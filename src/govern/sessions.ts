import { conflict, within } from "../errors.ts";
import type { Draft, Journal } from "../journal/journal.ts";
import type { SessionSummary } from "../journal/reader.ts";
import {
  type OpenRequest,
  parseRequest,
  type SessionEvent,
  stepRequest,
  type StepRequest,
} from "../journal/records.ts";
import type { TickRecord } from "../journal/session.ts";
import { type Hex, parseHex, toHex } from "../netlist/bits.ts";
import { activeFields, encodeFields, parseBits } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";
import type { ConversationLimits } from "./conversation.ts";
import { agentEvent, type AgentEvent, type GateDecision } from "./events.ts";
import { mapEvent } from "./mapping.ts";
import { type FinalGrade, takeGrade } from "./ticks.ts";

/** The tablet's answer to one tick. */
export interface StepReply {
  seq: number;
  newState: Hex;
  outputs: Hex;
  /** The outputs that are not zero, by name: `["finish", "pay=2"]`. */
  actions: string[];
}

/** Durable sessions, in this process or behind a gateway. A write is on disk before its promise resolves. */
export interface Sessions {
  /** Needed only for settings that `step` does not take. */
  open(request: OpenRequest, tablet?: Tablet): Promise<SessionSummary>;
  /** Safe to repeat: the same `seq` and inputs get the same answer. */
  step(request: StepRequest): Promise<StepReply>;
  event(session: string, event: SessionEvent): Promise<void>;
  /** Puts an event of the harness to the rules of its session, and gives the ticks that it came to. */
  govern(event: AgentEvent): Promise<GateDecision & { ticks: TickRecord[] }>;
  /** Ends a paused session with the judge's grade. Safe to repeat. */
  finish(session: string, grade: FinalGrade): Promise<SessionSummary>;
  summary(session: string): Promise<SessionSummary>;
  /** The text of the trace file. */
  trace(session: string): Promise<string>;
}

function step(journal: Journal, request: StepRequest): Promise<StepReply> {
  return journal.write((draft) => {
    const { session: id, seq, inputs: given, job, bits, evidence } = parseRequest(stepRequest, request);
    const session = draft.find(id) ?? (seq === 0 ? draft.open({ session: id, job }) : undefined);
    if (!session || seq > session.ticks) throw conflict(`a gap: the next seq is ${session?.ticks ?? 0}, not ${seq}`);
    if (job && job !== session.job) throw conflict(`the session did not open with job ${job}`);
    const { pins } = journal.tablet(session.tablet);
    const inputs = within("inputs", () =>
      typeof given === "string" ? parseBits(pins.inputs, given) : encodeFields(pins.inputs, given),
    );
    const tick =
      seq < session.ticks ? (journal.tick(id, seq) as TickRecord) : draft.tick(id, { inputs, bits, evidence });
    if (tick.inputs !== toHex(inputs)) throw conflict(`tick ${seq} is already recorded, with inputs ${tick.inputs}`);
    const { newState, outputs } = tick;
    return { seq, newState, outputs, actions: activeFields(pins.outputs, parseHex(outputs)) };
  });
}

/** The harness keeps its own budget and its own watch on subagents. */
const NO_LIMITS: ConversationLimits = { budget: {}, subagentTimeoutMs: Infinity };

function govern(draft: Draft, raw: AgentEvent): GateDecision & { ticks: TickRecord[] } {
  const event = { ...parseRequest(agentEvent, raw), client: "harness" } as const;
  const [{ session, ticks }, tablet] = [draft.get(event.conversation), draft.tabletOf(event.conversation)];
  const decision = mapEvent({ draft, event, limits: NO_LIMITS, setup: {}, assign: () => ({ tablet }) });
  return { ...decision, ticks: [...draft.ticks(session, ticks)] };
}

/**
 * Sessions in this process.
 * @example await localSessions(journal).step({ session: "a", seq: 0, inputs: {} }) // actions: ["call_model"]
 */
export function localSessions(journal: Journal): Sessions {
  return {
    open: async (request, tablet) =>
      journal.summary((await journal.write((draft) => draft.open(request, tablet))).session),
    govern: (event) => journal.write((draft) => govern(draft, event)),
    finish: (session, grade) =>
      journal.write((draft) => takeGrade(draft, session, grade)).then(() => journal.summary(session)),
    step: (request) => step(journal, request),
    event: (session, event) => journal.write((draft) => draft.event(session, event)),
    summary: (session) => Promise.resolve().then(() => journal.summary(session)),
    trace: (session) => Promise.resolve().then(() => [...journal.traceLines(session)].join("")),
  };
}
