import { fitVector, vectorView, wordLength } from "../netlist/bits.ts";
import type { Circuit, Shape } from "../netlist/circuit.ts";
import { stepperOf } from "../netlist/kernel.ts";

/** The four vectors of a tick, in the order of a trace file. */
export const COLUMNS = ["state", "inputs", "newState", "outputs"] as const;
export type Column = (typeof COLUMNS)[number];

/** One tick, as byte vectors. */
export type Tick = Record<Column, Uint8Array>;

/** Ticks as packed columns: each vector takes a whole number of 32-bit words, with zero padding. */
export interface Trace extends Shape, Record<Column, Int32Array> {
  ticks: number;
}

/** The width of a column, in bits. */
export function columnBits(shape: Shape, column: Column): number {
  return column === "inputs" ? shape.nIn : column === "outputs" ? shape.nOut : shape.nState;
}

/** An object with one value for each column. */
export function mapColumns<T>(make: (column: Column) => T): Record<Column, T> {
  return { state: make("state"), inputs: make("inputs"), newState: make("newState"), outputs: make("outputs") };
}

/** A trace of `ticks` ticks with every bit zero. */
export function allocateTrace({ nIn, nOut, nState }: Shape, ticks: number): Trace {
  const shape = { nIn, nOut, nState };
  return { ...shape, ticks, ...mapColumns((column) => new Int32Array(ticks * wordLength(columnBits(shape, column)))) };
}

/** Tick `index`. Its vectors share memory with the trace. */
export function tickAt(trace: Trace, index: number): Tick {
  return mapColumns((column) => vectorView(trace[column], index, columnBits(trace, column)));
}

/** Overwrites the given vectors of tick `index`. */
export function setTick(trace: Trace, index: number, tick: Partial<Tick>): void {
  for (const column of COLUMNS) {
    const bits = columnBits(trace, column);
    if (tick[column]) vectorView(trace[column], index, bits).set(fitVector(tick[column], bits));
  }
}

/** Packs ticks into a trace, right or wrong. */
export function traceFromTicks(shape: Shape, ticks: readonly Tick[]): Trace {
  const trace = allocateTrace(shape, ticks.length);
  ticks.forEach((tick, index) => setTick(trace, index, tick));
  return trace;
}

/** Ticks `from` up to but not including `to`. Shares memory with `trace`. */
export function sliceTrace(trace: Trace, from: number, to: number): Trace {
  const end = Math.min(to, trace.ticks);
  const columns = mapColumns((column) => {
    const words = wordLength(columnBits(trace, column));
    return trace[column].subarray(from * words, end * words);
  });
  return { ...trace, ...columns, ticks: end - from };
}

/** Overwrites the ticks of `to` from tick `at` with those of `from`. */
export function copyTicks(from: Trace, to: Trace, at: number): void {
  for (const column of COLUMNS) to[column].set(from[column], at * wordLength(columnBits(to, column)));
}

/** Joins traces end to end. */
export function concatTraces(shape: Shape, parts: readonly Trace[]): Trace {
  const whole = allocateTrace(
    shape,
    parts.reduce((sum, part) => sum + part.ticks, 0),
  );
  let at = 0;
  for (const part of parts) {
    copyTicks(part, whole, at);
    at += part.ticks;
  }
  return whole;
}

/** Runs a session in place: from the `inputs` column and the state of tick 0, fills in everything else. */
export function runTrace(circuit: Circuit, trace: Trace): Trace {
  const { state, inputs, newState, outputs, ticks } = trace;
  const [s, x, y] = [circuit.nState, circuit.nIn, circuit.nOut].map(wordLength);
  const kernel = stepperOf(circuit, ticks);
  if (ticks === 0) return trace;
  kernel(state, 0, inputs, 0, newState, 0, outputs, 0);
  for (let t = 1; t < ticks; t++) kernel(newState, (t - 1) * s, inputs, t * x, newState, t * s, outputs, t * y);
  state.set(newState.subarray(0, (ticks - 1) * s), s);
  return trace;
}

/**
 * Runs observations from the zero state.
 * @example recordTrace(tablet, [parseBits(tablet.pins.inputs, "model_done,judge=2")])
 */
export function recordTrace(circuit: Circuit, observations: readonly Uint8Array[]): Trace {
  const trace = allocateTrace(circuit, observations.length);
  observations.forEach((inputs, index) => setTick(trace, index, { inputs }));
  return runTrace(circuit, trace);
}
