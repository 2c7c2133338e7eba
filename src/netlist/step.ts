import { byteLength, wordLength } from "./bits.ts";
import type { Circuit, Shape } from "./circuit.ts";
import { stepperOf } from "./kernel.ts";

/** What one tick gives. Both vectors have their exact length and zero padding. */
export interface StepResult {
  newState: Uint8Array;
  outputs: Uint8Array;
}

/** The state in which every session starts. */
export function zeroState(shape: Shape): Uint8Array {
  return new Uint8Array(byteLength(shape.nState));
}

// Plain loops, because a view on a small typed array's buffer costs more than the whole tick.
function loadVector(words: Int32Array, at: number, vector: Uint8Array, bits: number): void {
  const length = Math.min(vector.length, byteLength(bits));
  for (let word = 0; word < wordLength(bits); word++) words[at + word] = 0;
  for (let i = 0; i < length; i++) words[at + (i >>> 2)] |= vector[i] << (8 * i);
}

function readVector(words: Int32Array, at: number, bits: number): Uint8Array {
  const vector = new Uint8Array(byteLength(bits));
  for (let i = 0; i < vector.length; i++) vector[i] = words[at + (i >>> 2)] >>> (8 * i);
  return vector;
}

let scratch = new Int32Array(0);

/**
 * Evaluates one tick. As in TAP-02, missing bytes read as zero and extra bits are ignored.
 * @example step(tablet, parseHex("0x89ab14"), parseHex("0x07a0")) // newState 0x89ab0c, outputs 0x000100
 */
export function step(circuit: Circuit, state: Uint8Array, inputs: Uint8Array): StepResult {
  const { nIn, nOut, nState } = circuit;
  const inputsAt = wordLength(nState);
  const newStateAt = inputsAt + wordLength(nIn);
  const outputsAt = newStateAt + wordLength(nState);
  if (scratch.length < outputsAt + wordLength(nOut)) scratch = new Int32Array(outputsAt + wordLength(nOut));
  loadVector(scratch, 0, state, nState);
  loadVector(scratch, inputsAt, inputs, nIn);
  stepperOf(circuit, 1)(scratch, 0, scratch, inputsAt, scratch, newStateAt, scratch, outputsAt);
  return { newState: readVector(scratch, newStateAt, nState), outputs: readVector(scratch, outputsAt, nOut) };
}
