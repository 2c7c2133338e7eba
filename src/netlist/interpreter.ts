import { wordLength } from "./bits.ts";
import type { Circuit } from "./circuit.ts";
import { FIRST_INPUT } from "./records.ts";

/**
 * A circuit as a table for a loop to run, which takes no time to compile and little memory at any size.
 * Slots hold the two constants, the inputs, the state bits, and then gates. Dead gates are left out, and a slot is
 * used again once its gate has been read for the last time, so that the slots stay in the processor's cache.
 */
export interface GateTable {
  /** Three slots for each gate: its result and its operands. */
  code: Int32Array;
  slots: number;
  /** The slots of the new state, and then of the outputs. */
  results: Int32Array;
}

/** The words in each slot of {@link runWide}. */
export const WIDE_WORDS = 8;

function tabulate({ nIn, nOut, nState, gates }: Circuit): GateTable {
  const first = FIRST_INPUT + nIn;
  const slotOf = new Int32Array(first + gates.length).fill(-1);
  for (let signal = 0; signal < first; signal++) slotOf[signal] = signal;
  const results = new Int32Array(nState + nOut);
  let slots = first;
  for (let g = 0; g < gates.length; g++) {
    const gate = gates[g];
    if (gate.op !== "latch") continue;
    results[slots - first] = gate.d;
    slotOf[first + g] = slots++;
  }
  for (let pin = 0; pin < nOut; pin++) results[nState + pin] = slotOf.length - nOut + pin;

  // Going backwards, a signal takes a slot where it is last read, and gives it up where it is computed.
  const free: number[] = [];
  const take = (signal: number): number =>
    slotOf[signal] < 0 ? (slotOf[signal] = free.pop() ?? slots++) : slotOf[signal];
  for (let i = 0; i < results.length; i++) results[i] = take(results[i]);
  const code = new Int32Array(3 * (gates.length - nState));
  let at = code.length;
  for (let g = gates.length - 1; g >= 0; g--) {
    const gate = gates[g];
    if (gate.op !== "nand" || slotOf[first + g] < 0) continue;
    at -= 3;
    free.push((code[at] = slotOf[first + g]));
    code[at + 1] = take(gate.a);
    code[at + 2] = take(gate.b);
  }
  return { code: code.subarray(at), slots, results };
}

const tables = new WeakMap<object, GateTable>();

/** The table of a circuit, made on first use. */
export function tableOf(circuit: Circuit): GateTable {
  let table = tables.get(circuit.gates);
  if (!table) tables.set(circuit.gates, (table = tabulate(circuit)));
  return table;
}

/** Evaluates every gate on {@link WIDE_WORDS} words of rows at once, so that each operand is looked up once for all. */
export function runWide({ code }: GateTable, values: Int32Array): void {
  for (let i = 0; i < code.length; i += 3) {
    const to = code[i] << 3;
    const a = code[i + 1] << 3;
    const b = code[i + 2] << 3;
    values[to] = ~(values[a] & values[b]);
    values[to + 1] = ~(values[a + 1] & values[b + 1]);
    values[to + 2] = ~(values[a + 2] & values[b + 2]);
    values[to + 3] = ~(values[a + 3] & values[b + 3]);
    values[to + 4] = ~(values[a + 4] & values[b + 4]);
    values[to + 5] = ~(values[a + 5] & values[b + 5]);
    values[to + 6] = ~(values[a + 6] & values[b + 6]);
    values[to + 7] = ~(values[a + 7] & values[b + 7]);
  }
}

/** Evaluates one tick on packed words. Each vector is an array and the index of its first word. */
export type TickFunction = (
  state: Int32Array,
  stateAt: number,
  inputs: Int32Array,
  inputsAt: number,
  newState: Int32Array,
  newStateAt: number,
  outputs: Int32Array,
  outputsAt: number,
) => void;

/** Evaluates ticks by a loop over the circuit's table. */
export function interpreterOf(circuit: Circuit): TickFunction {
  const { nIn, nOut, nState } = circuit;
  const { code, slots, results } = tableOf(circuit);
  const values = new Uint8Array(slots).fill(1, 1, 2);
  function load(words: Int32Array, at: number, bits: number, slot: number): void {
    for (let bit = 0; bit < bits; bit++) values[slot + bit] = (words[at + (bit >>> 5)] >>> bit) & 1;
  }
  function store(words: Int32Array, at: number, bits: number, result: number): void {
    words.fill(0, at, at + wordLength(bits));
    for (let bit = 0; bit < bits; bit++) words[at + (bit >>> 5)] |= values[results[result + bit]] << bit;
  }
  return (state, stateAt, inputs, inputsAt, newState, newStateAt, outputs, outputsAt) => {
    load(inputs, inputsAt, nIn, FIRST_INPUT);
    load(state, stateAt, nState, FIRST_INPUT + nIn);
    for (let i = 0; i < code.length; i += 3) values[code[i]] = 1 ^ (values[code[i + 1]] & values[code[i + 2]]);
    store(newState, newStateAt, nState, 0);
    store(outputs, outputsAt, nOut, nState);
  };
}
