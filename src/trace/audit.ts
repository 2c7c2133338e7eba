import { getBit, wordLength } from "../netlist/bits.ts";
import type { Circuit } from "../netlist/circuit.ts";
import { kernelOf } from "../netlist/kernel.ts";
import type { Trace } from "./trace.ts";
import { LANES, toLanes } from "./transpose.ts";

/** The first tick after tick 0 whose `state` is not the `newState` before it, or the tick count. */
function firstGap({ state, newState, nState, ticks }: Trace): number {
  const words = wordLength(nState);
  for (let i = words; i < state.length; i++) if (state[i] !== newState[i - words]) return Math.floor(i / words);
  return ticks;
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

  const kernel = kernelOf(circuit, "lanes");
  const inputs = new Int32Array(nIn);
  const [state, newState, claimedState] = [0, 1, 2].map(() => new Int32Array(nState));
  const [outputs, claimedOutputs] = [0, 1].map(() => new Int32Array(nOut));
  const carry = Int32Array.from(state, (_, pin) => getBit(carried, pin));
  const gap = firstGap(trace);

  for (let first = 0; first < gap; first += LANES) {
    toLanes(trace.inputs, nIn, first, inputs);
    toLanes(trace.newState, nState, first, claimedState);
    toLanes(trace.outputs, nOut, first, claimedOutputs);
    // Up to the gap, the state before a tick is the state after it, one lane along.
    for (let pin = 0; pin < nState; pin++) {
      state[pin] = (claimedState[pin] << 1) | carry[pin];
      carry[pin] = claimedState[pin] >>> 31;
    }
    kernel(state, 0, inputs, 0, newState, 0, outputs, 0);
    let wrong = 0;
    for (let pin = 0; pin < nState; pin++) wrong |= newState[pin] ^ claimedState[pin];
    for (let pin = 0; pin < nOut; pin++) wrong |= outputs[pin] ^ claimedOutputs[pin];
    const tick = first + 31 - Math.clz32(wrong & -wrong);
    if (wrong !== 0 && tick < gap) return tick;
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
