import { getBit, wordLength } from "../netlist/bits.ts";
import type { Circuit } from "../netlist/circuit.ts";
import { kernelOf } from "../netlist/kernel.ts";
import type { Trace } from "./trace.ts";
import { LANES, toLanes } from "./transpose.ts";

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

/**
 * Replays a trace 32 ticks at a time, starting from the state `carried`.
 * @returns the first tick that does not follow from the one before, or -1 if all do
 */
export function firstWrongTick(circuit: Circuit, trace: Trace, carried: Uint8Array): number {
  const { nIn, nOut, nState } = circuit;
  if (trace.ticks === 0) return -1;
  const start = new Uint8Array(trace.state.buffer, trace.state.byteOffset, carried.length);
  if (start.some((byte, i) => byte !== carried[i])) return 0;

  const kernel = kernelOf(circuit, "audit");
  const [inputs, wrong] = [new Int32Array(nIn), new Int32Array(1)];
  let claimed = new Int32Array(nState + nOut);
  let before = claimed.map((_, pin) => getBit(carried, pin) << 31);
  // Up to the gap, the `state` column says nothing that `newState` does not.
  const gap = firstGap(trace);

  for (let first = 0; first < gap; first += LANES) {
    toLanes(trace.inputs, nIn, first, inputs, 0);
    toLanes(trace.newState, nState, first, claimed, 0);
    toLanes(trace.outputs, nOut, first, claimed, nState);
    kernel(claimed, 0, inputs, 0, before, 0, wrong, 0);
    if (wrong[0] !== 0) {
      const tick = first + 31 - Math.clz32(wrong[0] & -wrong[0]);
      if (tick < gap) return tick;
    }
    const spare = before;
    before = claimed;
    claimed = spare;
  }
  return gap < trace.ticks ? gap : -1;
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
