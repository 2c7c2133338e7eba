import { conflict, within } from "../errors.ts";
import type { Journal } from "../journal/journal.ts";
import type { SessionSummary } from "../journal/reader.ts";
import {
  type EventRequest,
  type OpenRequest,
  parseRequest,
  stepRequest,
  type StepRequest,
} from "../journal/records.ts";
import type { TickRecord } from "../journal/session.ts";
import { type Hex, parseHex, toHex } from "../netlist/bits.ts";
import { activeFields, encodeFields, parseBits } from "../netlist/pins.ts";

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
  open(request: OpenRequest): Promise<SessionSummary>;
  /** Safe to repeat: the same `seq` and inputs get the same answer. */
  step(request: StepRequest): Promise<StepReply>;
  event(session: string, event: EventRequest): Promise<void>;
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

/**
 * Sessions in this process.
 * @example await localSessions(journal).step({ session: "a", seq: 0, inputs: {} }) // actions: ["call_model"]
 */
export function localSessions(journal: Journal): Sessions {
  return {
    open: async (request) => journal.summary((await journal.write((draft) => draft.open(request))).session),
    step: (request) => step(journal, request),
    event: (session, event) => journal.write((draft) => draft.event(session, event)),
    summary: (session) => Promise.resolve().then(() => journal.summary(session)),
    trace: (session) => Promise.resolve().then(() => [...journal.traceLines(session)].join("")),
  };
}
