import { getBit, wordLength } from "../netlist/bits.ts";
import type { Circuit } from "../netlist/circuit.ts";
import { type GateTable, runWide, tableOf, WIDE_WORDS } from "../netlist/interpreter.ts";
import { auditKernelOf, type Kernel } from "../netlist/kernel.ts";
import { FIRST_INPUT } from "../netlist/records.ts";
import type { Trace } from "./trace.ts";
import { LANES, toLanes } from "./transpose.ts";

/** The ticks in one pass over a large circuit. Fewer cost as much. */
export const WIDE_TICKS = WIDE_WORDS * LANES;

/** The first tick after tick 0 whose `state` is not the `newState` before it, or the tick count. */
function firstGap({ state, newState, nState, ticks }: Trace): number {
  const words = wordLength(nState);
  const later = state.subarray(words);
  let i = 0;
  // Four words at a time, since the loop costs more than the comparison.
  for (const end = later.length - 3; i < end; i += 4) {
    const low = (later[i] ^ newState[i]) | (later[i + 1] ^ newState[i + 1]);
    if (low | (later[i + 2] ^ newState[i + 2]) | (later[i + 3] ^ newState[i + 3])) break;
  }
  while (i < later.length && later[i] === newState[i]) i++;
  return i < later.length ? 1 + Math.floor(i / words) : ticks;
}

const lowestLane = (lanes: number): number => 31 - Math.clz32(lanes & -lanes);

/** Both replays give a wrong tick, the first if there is one before `end`; or else `end`. */
function replayCompiled(kernel: Kernel, trace: Trace, carried: Uint8Array, end: number): number {
  const { nIn, nOut, nState } = trace;
  const [inputs, wrong] = [new Int32Array(nIn), new Int32Array(1)];
  let claimed = new Int32Array(nState + nOut);
  let before = claimed.map((_, pin) => getBit(carried, pin) << 31);
  for (let first = 0; first < end; first += LANES) {
    toLanes(trace.inputs, nIn, first, inputs, 0);
    toLanes(trace.newState, nState, first, claimed, 0);
    toLanes(trace.outputs, nOut, first, claimed, nState);
    kernel(claimed, 0, inputs, 0, before, 0, wrong, 0);
    if (wrong[0] !== 0) return first + lowestLane(wrong[0]);
    const spare = before;
    before = claimed;
    claimed = spare;
  }
  return end;
}

/** Fills one word of the state's slots. The state before a tick is the state after it, one lane along. */
function shiftState(claimed: Int32Array, before: Int32Array, bits: number, values: Int32Array, at: number): void {
  for (let bit = 0; bit < bits; bit++) values[at + WIDE_WORDS * bit] = (claimed[bit] << 1) | (before[bit] >>> 31);
}

function wrongLanes(results: Int32Array, values: Int32Array, word: number, claimed: Int32Array): number {
  let wrong = 0;
  for (let i = 0; i < results.length; i++) wrong |= values[WIDE_WORDS * results[i] + word] ^ claimed[i];
  return wrong;
}

function replayByTable(table: GateTable, trace: Trace, carried: Uint8Array, end: number): number {
  const { nIn, nOut, nState } = trace;
  const values = new Int32Array(WIDE_WORDS * table.slots).fill(-1, WIDE_WORDS, 2 * WIDE_WORDS);
  const inputs = new Int32Array(nIn);
  const claimed = Array.from({ length: WIDE_WORDS }, () => new Int32Array(nState + nOut));
  for (let bit = 0; bit < nState; bit++) claimed[WIDE_WORDS - 1][bit] = getBit(carried, bit) << 31;
  for (let first = 0; first < end; first += WIDE_TICKS) {
    for (let word = 0; word < WIDE_WORDS; word++) {
      const [row, before] = [first + LANES * word, claimed.at(word - 1) as Int32Array];
      toLanes(trace.inputs, nIn, row, inputs, 0);
      toLanes(trace.newState, nState, row, claimed[word], 0);
      toLanes(trace.outputs, nOut, row, claimed[word], nState);
      for (let pin = 0; pin < nIn; pin++) values[WIDE_WORDS * (FIRST_INPUT + pin) + word] = inputs[pin];
      shiftState(claimed[word], before, nState, values, WIDE_WORDS * (FIRST_INPUT + nIn) + word);
    }
    runWide(table, values);
    for (let word = 0; word < WIDE_WORDS; word++) {
      const wrong = wrongLanes(table.results, values, word, claimed[word]);
      if (wrong !== 0) return first + LANES * word + lowestLane(wrong);
    }
  }
  return end;
}

/**
 * Replays a trace many ticks at a time, starting from the state `carried`.
 * @returns the first tick that does not follow from the one before, or -1 if all do
 */
export function firstWrongTick(circuit: Circuit, trace: Trace, carried: Uint8Array): number {
  if (trace.ticks === 0) return -1;
  const start = new Uint8Array(trace.state.buffer, trace.state.byteOffset, carried.length);
  if (start.some((byte, i) => byte !== carried[i])) return 0;
  // Up to the gap, the `state` column says nothing that `newState` does not.
  const gap = firstGap(trace);
  const kernel = auditKernelOf(circuit, gap);
  const wrong = kernel
    ? replayCompiled(kernel, trace, carried, gap)
    : replayByTable(tableOf(circuit), trace, carried, gap);
  return Math.min(wrong, gap) < trace.ticks ? Math.min(wrong, gap) : -1;
}

/** The first tick on which any of the output `pins` is set, or -1. */
export function firstTickWith(trace: Trace, pins: readonly number[]): number {
  const { outputs } = trace;
  const words = wordLength(trace.nOut);
  let first = trace.ticks;
  for (const word of new Set(pins.map((pin) => pin >>> 5))) {
    const mask = pins.reduce((bits, pin) => (pin >>> 5 === word ? bits | (1 << pin) : bits), 0);
    for (let tick = 0; tick < first; tick++) if (outputs[tick * words + word] & mask) first = tick;
  }
  return first < trace.ticks ? first : -1;
}
