import { TabletError } from "../errors.ts";
import { endingOf } from "../netlist/ending.ts";
import { fieldsOf, parseBits } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { recordTrace, runTrace, setTick, sliceTrace, tickAt, type Trace } from "../trace/trace.ts";

/** The sessions that the demo tells of. */
export interface DemoSessions {
  full: Trace;
  /** Absent on a tablet with a single pay pin. */
  partial?: Trace;
  unpaid: Trace;
  /** A session that retries a failing tool once more than the tablet allows, and then finishes with full pay. */
  cheat: Trace;
  retriesAllowed: number;
}

const CALL = "model_tool,tool_known";
const MAX_RETRIES = 1_000;

/** Scripts the demo's sessions for any tablet with the pin names of `agents-v3` or `agents-v2`. */
export function demoSessions(tablet: Tablet): DemoSessions {
  const inputs = fieldsOf(tablet.pins.inputs);
  const graded = inputs.has("judge");
  if (
    !["model_done", "model_tool", "tool_known", "tool_ok", graded ? "judge" : "judge_ok"].every((pin) =>
      inputs.has(pin),
    )
  ) {
    throw new TabletError(`the demo plays an agent, and ${tablet.name} lacks the pin names of agents-v3 or agents-v2`);
  }
  const record = (...rows: string[]): Trace =>
    recordTrace(
      tablet,
      rows.map((row) => parseBits(tablet.pins.inputs, row)),
    );
  const work = ["none", CALL, "none", "tool_ok"];
  const done = graded ? "model_done,judge=2" : "model_done,judge_ok";

  // Lets the tool fail until the tablet aborts.
  const failures = Array<string>(MAX_RETRIES).fill("none");
  const failing = record("none", CALL, ...failures);
  const retriesAllowed = failures.findIndex((_, retry) => endingOf(tablet, tickAt(failing, 2 + retry).outputs));
  if (retriesAllowed < 0)
    throw new TabletError(`${tablet.name} never stops a failing tool, so the demo has no rule to break`);

  // On that tick the cheat repeats the one before, and goes on from there as if nothing had happened.
  const forged = 2 + retriesAllowed;
  const cheat = record("none", CALL, ...failures.slice(0, retriesAllowed + 1), "tool_ok", done);
  const { newState, outputs } = tickAt(cheat, forged - 1);
  setTick(cheat, forged, { newState, outputs });
  setTick(cheat, forged + 1, { state: newState });
  runTrace(tablet, sliceTrace(cheat, forged + 1, cheat.ticks));

  return {
    full: record(...work, done),
    partial: graded ? record(...work, "model_done,judge=1") : undefined,
    unpaid: record(...work, "model_done"),
    cheat,
    retriesAllowed,
  };
}
