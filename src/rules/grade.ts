import type { Hex } from "../netlist/bits.ts";
import { encodeFields, fieldsOf, type FieldValues } from "../netlist/pins.ts";
import { step, zeroState } from "../netlist/step.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { traceHash } from "../trace/pages.ts";
import { allocateTrace, concatTraces, setTick, sliceTrace, tickAt, type Trace } from "../trace/trace.ts";
import { inputsOf } from "./moments.ts";

/** The inputs of the tick that ends a session with the judge's grade, on any tablet. */
export function gradeInputs(tablet: Tablet, grade: number): Uint8Array {
  if (tablet.rules) return inputsOf(tablet, { kind: "end", grade });
  return encodeFields(tablet.pins.inputs, knownInputs(tablet, gradeFields(grade)));
}

/** The same by name, for a tablet that counts turns. One with a single pay pin hears only of a full grade. */
export function gradeFields(grade: number): FieldValues {
  return { model_done: true, judge: grade, judge_ok: grade === 2 };
}

/** The entries that name an input of this tablet, so that one mapping serves every tablet that uses these names. */
export function knownInputs<T>(tablet: Tablet, values: Readonly<Record<string, T>>): Record<string, T> {
  return Object.fromEntries(Object.entries(values).filter(([name]) => fieldsOf(tablet.pins.inputs).has(name)));
}

/** A paused session with its last tick, whose input is the grade. The judge and the worker both arrive at this one. */
export function withGrade(tablet: Tablet, trace: Trace, grade: number): Trace {
  const state = trace.ticks ? tickAt(trace, trace.ticks - 1).newState : zeroState(tablet);
  const inputs = gradeInputs(tablet, grade);
  const last = allocateTrace(tablet, 1);
  setTick(last, 0, { state, inputs, ...step(tablet, state, inputs) });
  return concatTraces(tablet, [trace, last]);
}

/**
 * The session that a verdict is for. If the judge saw it while it was paused, that is the trace up to the pause with the
 * grade's tick, whatever the agent has done since. Otherwise it is the trace as it is.
 */
export function gradedSession(
  tablet: Tablet,
  trace: Trace,
  verdict: { ticks: number; grade: number; traceHash: Hex },
): Trace {
  if (verdict.ticks < 1 || verdict.ticks > trace.ticks + 1) return trace;
  const graded = withGrade(tablet, sliceTrace(trace, 0, verdict.ticks - 1), verdict.grade);
  return traceHash(graded) === verdict.traceHash ? graded : trace;
}
