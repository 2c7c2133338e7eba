import type { Circuit, Shape } from "./circuit.ts";

/** A node and its polarity: `2 * node`, plus 1 if inverted. Literal 0 is false and 1 is true. */
export type Literal = number;

/**
 * A circuit as an and-inverter graph, which is what code generators and provers want.
 * Node 0 is the constant, then come the inputs, the state bits, and one node for each entry of `ands`.
 */
export interface Logic extends Shape {
  ands: [Literal, Literal][];
  newState: Literal[];
  outputs: Literal[];
}

/** The node of `ands[0]`. */
export function firstAnd(shape: Shape): number {
  return 1 + shape.nIn + shape.nState;
}

/** Folds inverters and constants into literals, and drops gates that reach neither an output nor a LATCH. */
export function toLogic(circuit: Circuit): Logic {
  const { nIn, nOut, nState, gates } = circuit;
  const literals: Literal[] = [0, 1, ...Array.from({ length: nIn }, (_, i) => 2 * (1 + i))];
  const ands: [Literal, Literal][] = [];
  const stored: number[] = [];
  const and = (a: Literal, b: Literal): Literal => {
    if (a === 0 || b === 0 || a === (b ^ 1)) return 0;
    if (a === 1 || a === b) return b;
    return b === 1 ? a : 2 * (firstAnd(circuit) + ands.push([a, b]) - 1);
  };
  for (const gate of gates) {
    literals.push(gate.op === "nand" ? and(literals[gate.a], literals[gate.b]) ^ 1 : 2 * (nIn + stored.push(gate.d)));
  }
  return prune({ nIn, nOut, nState, ands, newState: stored.map((d) => literals[d]), outputs: literals.slice(-nOut) });
}

/** Drops the gates that reach neither an output nor the new state. */
export function prune(logic: Logic): Logic {
  const first = firstAnd(logic);
  const live = new Uint8Array(first + logic.ands.length);
  for (const literal of [...logic.newState, ...logic.outputs]) live[literal >>> 1] = 1;
  for (let node = live.length - 1; node >= first; node--) {
    if (live[node]) for (const literal of logic.ands[node - first]) live[literal >>> 1] = 1;
  }
  const moved = Uint32Array.from(live, (_, node) => node);
  const move = (literal: Literal): Literal => 2 * moved[literal >>> 1] + (literal & 1);
  const ands: [Literal, Literal][] = [];
  logic.ands.forEach(([a, b], i) => {
    if (live[first + i]) moved[first + i] = first + ands.push([move(a), move(b)]) - 1;
  });
  return { ...logic, ands, newState: logic.newState.map(move), outputs: logic.outputs.map(move) };
}
