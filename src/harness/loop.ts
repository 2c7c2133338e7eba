import { stepDifference, type Stepper, stepResultOf } from "../chain/compare.ts";
import { RefusedError } from "../errors.ts";
import type { Actions } from "../govern/observe.ts";
import type { Sessions } from "../govern/sessions.ts";
import type { Provenance } from "../journal/hash-chain.ts";
import type { SessionSummary } from "../journal/reader.ts";
import type { Evidence, OpenRequest, SessionEvent } from "../journal/records.ts";
import type { TickRecord } from "../journal/session.ts";
import { type Hex, parseHex, toHex } from "../netlist/bits.ts";
import { type Ending, endingOf } from "../netlist/ending.ts";
import { decodeFields, encodeFields, type FieldValues } from "../netlist/pins.ts";
import type { StepResult } from "../netlist/step.ts";
import type { Tablet } from "../netlist/tablet.ts";

/** What a loop saw. Only `inputs` and `bits` reach the trace; `evidence` stays in the journal. */
export interface Observation {
  inputs: FieldValues;
  bits?: Provenance;
  evidence?: Evidence;
}

/** The two halves of an agent's loop. The tablet stands between them. */
export interface Loop {
  observe: () => Observation | Promise<Observation>;
  /** Called once the tick is on disk, for every tick but the one that ends the session. */
  act: (actions: Actions) => unknown;
}

/** A tick that has been recorded. */
export interface TickReport {
  session: string;
  seq: number;
  inputs: Uint8Array;
  outputs: Uint8Array;
  evidence?: Evidence;
}

/** How to open a session. Without `session` it gets a random id; with a known one it goes on where it was. */
export interface SessionOptions extends Omit<OpenRequest, "session" | "tablet"> {
  session?: string;
  /** Every tick must match this evaluator's before it is acted on. A mismatch stops the session for good. */
  compare?: Stepper;
  /** Asks again from this tick, for a loop that does not know whether it acted on its last one. */
  from?: { seq: number; state: Hex };
  onTick?: (tick: TickReport) => void;
}

/** One session under a tablet. */
export interface GovernedSession {
  readonly id: string;
  /** The number of the next tick, and the state that it starts in. */
  readonly position: { seq: number; state: Hex };
  readonly ending: Ending | undefined;
  /** Records one tick, and gives the tablet's answer. If the tick cannot be recorded, there is no answer. */
  ask: (observation: Observation) => Promise<Actions>;
  /** Records something that happened between ticks. */
  note: (event: SessionEvent) => Promise<void>;
  summary: () => Promise<SessionSummary>;
  /** The text of the trace file. */
  trace: () => Promise<string>;
}

/** Stops a session for good if one of its ticks is not what the chain gives. */
export async function stopIfDifferent(
  tablet: Tablet,
  note: GovernedSession["note"],
  tick: Pick<TickRecord, "seq" | "newState" | "outputs">,
  expected: StepResult,
): Promise<void> {
  const difference = stepDifference(tablet, stepResultOf(tick), expected);
  if (!difference) return;
  await note({ kind: "stop", note: `tick ${tick.seq} differs from the chain's` });
  throw new RefusedError(`tick ${tick.seq} ${difference}; the session is stopped`);
}

/**
 * Opens a session in a journal or behind a gateway.
 * @example await openSession(localSessions(openJournal({ directory: ".tablet", tablet })), tablet)
 */
export async function openSession(
  sessions: Sessions,
  tablet: Tablet,
  options: SessionOptions = {},
): Promise<GovernedSession> {
  const { session: id = crypto.randomUUID(), compare, from, onTick, ...request } = options;
  const opened = await sessions.open({ ...request, session: id, tablet: tablet.hash }, tablet);
  let position = from ?? { seq: opened.ticks, state: opened.state };
  let ending: Ending | undefined = opened.ending && opened.ending.tick < position.seq ? opened.ending : undefined;
  const note = (event: SessionEvent): Promise<void> => sessions.event(id, event);

  async function ask({ inputs: fields, bits, evidence }: Observation): Promise<Actions> {
    const { seq, state } = position;
    const inputs = encodeFields(tablet.pins.inputs, fields);
    // Asked first, so that a tick which cannot be compared is not recorded either.
    const expected = await compare?.(parseHex(state), inputs);
    const reply = await sessions.step({ session: id, seq, inputs: toHex(inputs), bits, evidence });
    const outputs = parseHex(reply.outputs);
    if (expected) await stopIfDifferent(tablet, note, reply, expected);
    position = { seq: seq + 1, state: reply.newState };
    ending ??= endingOf(tablet, outputs);
    onTick?.({ session: id, seq, inputs, outputs, evidence });
    return decodeFields(tablet.pins.outputs, outputs);
  }

  return {
    id,
    get position() {
      return position;
    },
    get ending() {
      return ending;
    },
    ask,
    note,
    summary: () => sessions.summary(id),
    trace: () => sessions.trace(id),
  };
}

/**
 * Observes, asks the tablet and acts, until the tablet finishes or aborts.
 * @example await runLoop(session, { observe: () => ({ inputs: seen }), act: async (actions) => { ... } })
 */
export async function runLoop(session: GovernedSession, loop: Loop): Promise<Ending> {
  while (!session.ending) {
    const actions = await session.ask(await loop.observe());
    if (!session.ending) await loop.act(actions);
  }
  return session.ending;
}
