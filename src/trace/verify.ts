import { TabletError } from "../errors.ts";
import { plural } from "../format.ts";
import { describeEnding, type Ending, endingOf, endingPins } from "../netlist/ending.ts";
import { SMALL_GATES } from "../netlist/kernel.ts";
import { describeBits, fieldsOf, readField } from "../netlist/pins.ts";
import { step, zeroState } from "../netlist/step.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { firstTickWith, firstWrongTick, WIDE_TICKS } from "./audit.ts";
import {
  allocateTrace,
  type Column,
  copyTicks,
  mapColumns,
  sliceTrace,
  type Tick,
  tickAt,
  type Trace,
} from "./trace.ts";

/** A field on which a trace and the tablet disagree. */
export interface Difference {
  column: Column;
  field: string;
  claimed: number;
  correct: number;
}

/** The first wrong tick. `correct` is what follows from the tick before it and the same inputs. */
export interface Fault {
  tick: number;
  claimed: Tick;
  correct: Tick;
  differences: Difference[];
}

/** What a replay found. */
export interface Verification {
  verdict: "valid" | "invalid" | "incomplete";
  ticks: number;
  firstBadTick: number | null;
  fault?: Fault;
  /** The first tick that the trace says finishes or aborts. */
  ending?: Ending & { tick: number };
}

/** Replays a session that arrives in parts, in constant memory. */
export interface Verifier {
  push(part: Trace): void;
  result(): Verification;
}

function faultAt(tablet: Tablet, tick: number, claimed: Tick, state: Uint8Array): Fault {
  const correct: Tick = { state, inputs: claimed.inputs, ...step(tablet, state, claimed.inputs) };
  const differences = (["state", "outputs", "newState"] as const).flatMap((column) =>
    [...fieldsOf(column === "outputs" ? tablet.pins.outputs : tablet.pins.state).values()]
      .map((field) => ({
        column,
        field: field.name,
        claimed: readField(field, claimed[column]),
        correct: readField(field, correct[column]),
      }))
      .filter((difference) => difference.claimed !== difference.correct),
  );
  return { tick, claimed, correct, differences };
}

/** Starts a replay from the zero state. */
export function createVerifier(tablet: Tablet): Verifier {
  const pins = endingPins(tablet);
  let ticks = 0;
  let carried = zeroState(tablet);
  let fault: Fault | undefined;
  let ending: Verification["ending"];
  // The lines of a large tablet are long, so its parts are short. They wait here until they fill a pass.
  let waiting: Trace | undefined;
  let waitingTicks = 0;

  function replay(part: Trace): void {
    if (part.ticks === 0) return;
    const wrong = fault ? -1 : firstWrongTick(tablet, part, carried);
    if (wrong >= 0) {
      const claimed = mapColumns((column) => tickAt(part, wrong)[column].slice());
      fault = faultAt(tablet, ticks + wrong, claimed, wrong ? tickAt(part, wrong - 1).newState.slice() : carried);
    }
    const end = ending ? -1 : firstTickWith(part, pins);
    if (end >= 0) ending = { ...(endingOf(tablet, tickAt(part, end).outputs) as Ending), tick: ticks + end };
    carried = tickAt(part, part.ticks - 1).newState.slice();
    ticks += part.ticks;
  }

  function flush(): void {
    if (waiting) replay(sliceTrace(waiting, 0, waitingTicks));
    waitingTicks = 0;
  }

  return {
    push(part: Trace): void {
      if (part.nIn !== tablet.nIn || part.nOut !== tablet.nOut || part.nState !== tablet.nState) {
        throw new TabletError(`the trace does not have the pin counts of ${tablet.name}`);
      }
      if (waitingTicks + part.ticks > WIDE_TICKS) flush();
      if (part.ticks >= WIDE_TICKS || tablet.gates.length <= SMALL_GATES) return replay(part);
      copyTicks(part, (waiting ??= allocateTrace(tablet, WIDE_TICKS)), waitingTicks);
      waitingTicks += part.ticks;
    },
    result(): Verification {
      flush();
      const complete = ticks > 0 && (ending !== undefined || pins.length === 0);
      const verdict = fault ? "invalid" : complete ? "valid" : "incomplete";
      return { verdict, ticks, firstBadTick: fault?.tick ?? null, fault, ending };
    },
  };
}

/**
 * Replays a whole session.
 * @example verifyTrace(tablet, trace).verdict // "valid", "invalid" or "incomplete"
 */
export function verifyTrace(tablet: Tablet, trace: Trace): Verification {
  const verifier = createVerifier(tablet);
  verifier.push(trace);
  return verifier.result();
}

/** A wrong tick in plain words, one line for each thing to know. */
export function describeFault(tablet: Tablet, { tick, claimed, correct, differences }: Fault): string[] {
  const broken = differences.filter(({ column }) => column === "state");
  const headline = !broken.length
    ? `tick ${tick} breaks the tablet's rules`
    : tick === 0
      ? "tick 0 does not start from the zero state"
      : `tick ${tick} does not start in the state that tick ${tick - 1} left`;
  const label: Record<Column, string> = { state: "state", inputs: "input", newState: "next", outputs: "output" };
  return [
    headline,
    `  state:    ${describeBits(tablet.pins.state, correct.state)}`,
    `  observed: ${describeBits(tablet.pins.inputs, claimed.inputs)}`,
    ...(broken.length ? broken : differences).map(
      (it) => `  ${label[it.column]} ${it.field}: the trace says ${it.claimed}, the tablet says ${it.correct}`,
    ),
  ];
}

/** A replay's result in plain words. */
export function describeVerification(tablet: Tablet, { verdict, ticks, fault, ending }: Verification): string {
  const count = plural(ticks, "tick");
  if (fault) return `invalid: ${describeFault(tablet, fault).join("\n")}`;
  if (ticks === 0) return "incomplete: the trace has no ticks";
  if (verdict === "incomplete") return `incomplete: ${count}, all right, but the session never finishes or aborts`;
  return `valid: ${count} on ${tablet.name}${ending ? `; ${describeEnding(tablet, ending)} at tick ${ending.tick}` : ""}`;
}
