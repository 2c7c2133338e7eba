import { byteLength, setBit } from "../netlist/bits.ts";
import type { Literal } from "../netlist/logic.ts";
import type { Graph, Row, RowShape } from "./graph.ts";

/** Shrinking a row costs one evaluation for each set bit, so it stops after this many gate evaluations. */
const SHRINK_BUDGET = 50_000_000;

/** The value of every node on 32 rows at once, given a word for each variable. */
export function simulateWitness(graph: Graph, variables: ArrayLike<number>): Int32Array {
  const values = new Int32Array(graph.first + graph.ands.length);
  values.set(variables, 1);
  graph.ands.forEach(([a, b], i) => (values[graph.first + i] = valueOf(values, a) & valueOf(values, b)));
  return values;
}

/** A literal's word among the values that {@link simulateWitness} gave. */
export function valueOf(values: Int32Array, literal: Literal): number {
  return values[literal >>> 1] ^ -(literal & 1);
}

/** Packs one bit for each variable into the two vectors of a row. */
export function packRow({ nIn, nState }: RowShape, bits: Uint8Array): Row {
  const row = { state: new Uint8Array(byteLength(nState)), inputs: new Uint8Array(byteLength(nIn)) };
  bits.forEach((bit, i) => (i < nIn ? setBit(row.inputs, i, bit) : setBit(row.state, i - nIn, bit)));
  return row;
}

/** Clears the bits of a row that `goal` does not need, so that what is left explains it. Bits past `shape` are left off. */
export function shrinkRow(graph: Graph, goal: Literal, bits: Uint8Array, shape: RowShape = graph): Row {
  const holds = (): number => valueOf(simulateWitness(graph, bits), goal) & 1;
  if (!holds()) throw new Error("a counterexample did not replay");
  let tries = SHRINK_BUDGET / (graph.first + graph.ands.length);
  for (let changed = true; changed;) {
    changed = false;
    for (let i = bits.length - 1; i >= 0 && tries > 0; i--) {
      if (!bits[i]) continue;
      tries--;
      bits[i] = 0;
      if (holds()) changed = true;
      else bits[i] = 1;
    }
  }
  return packRow(shape, bits.subarray(0, shape.nIn + shape.nState));
}
