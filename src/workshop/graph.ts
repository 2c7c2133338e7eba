import { firstAnd, type Literal, type Logic } from "../netlist/logic.ts";

/** The widths of a row: one state and one set of inputs. */
export interface RowShape {
  nIn: number;
  nState: number;
}

/** One state and one set of inputs: what a single tick depends on. */
export interface Row {
  state: Uint8Array;
  inputs: Uint8Array;
}

/** The literal of variable `index` of a row, counting the inputs and then the state bits. */
export function variable(index: number): Literal {
  return 2 * (1 + index);
}

/** An and-inverter graph under construction, in which equal gates are built once. */
export class Graph implements RowShape {
  readonly nIn: number;
  readonly nState: number;
  readonly ands: [Literal, Literal][] = [];
  /** The node of `ands[0]`. */
  readonly first: number;
  readonly #known = new Map<number, Literal>();

  constructor({ nIn, nState }: RowShape) {
    this.nIn = nIn;
    this.nState = nState;
    this.first = firstAnd({ nIn, nState, nOut: 0 });
  }

  and(a: Literal, b: Literal): Literal {
    if (a > b) [a, b] = [b, a];
    if (a === 0 || a === (b ^ 1)) return 0;
    if (a === 1 || a === b) return b;
    const key = a * 2 ** 26 + b;
    let literal = this.#known.get(key);
    if (literal === undefined) this.#known.set(key, (literal = 2 * (this.first + this.ands.push([a, b]) - 1)));
    return literal;
  }

  or(a: Literal, b: Literal): Literal {
    return this.and(a ^ 1, b ^ 1) ^ 1;
  }

  /** In the form that takes four NAND gates. */
  xor(a: Literal, b: Literal): Literal {
    const notBoth = this.and(a, b) ^ 1;
    return this.or(this.and(a, notBoth), this.and(b, notBoth));
  }

  choose(condition: Literal, then: Literal, otherwise: Literal): Literal {
    if (then === otherwise) return then;
    if (then === 1) return this.or(condition, otherwise);
    if (otherwise === 1) return this.or(condition ^ 1, then);
    return this.or(this.and(condition, then), this.and(condition ^ 1, otherwise));
  }

  any(literals: readonly Literal[]): Literal {
    return literals.reduce((sum, literal) => this.or(sum, literal), 0);
  }

  /** Copies in a circuit over the same row, or the start of it, and gives the literals of its results. */
  add(logic: Logic): Pick<Logic, "newState" | "outputs"> {
    const copies = Array.from({ length: firstAnd(logic) }, (_, node) => 2 * node);
    const copy = (literal: Literal): Literal => copies[literal >>> 1] ^ (literal & 1);
    for (const [a, b] of logic.ands) copies.push(this.and(copy(a), copy(b)));
    return { newState: logic.newState.map(copy), outputs: logic.outputs.map(copy) };
  }

  /** The graph as a circuit with the given results. */
  toLogic({ newState, outputs }: Pick<Logic, "newState" | "outputs">): Logic {
    return { nIn: this.nIn, nState: this.nState, nOut: outputs.length, ands: this.ands, newState, outputs };
  }
}

/** Everything that a tick yields: the next state, then the outputs. */
export function resultsOf({ newState, outputs }: Pick<Logic, "newState" | "outputs">): Literal[] {
  return [...newState, ...outputs];
}

/** Marks the nodes that `roots` depend on. */
export function coneOf(graph: RowShape & Pick<Logic, "ands">, roots: readonly Literal[]): Uint8Array {
  const first = 1 + graph.nIn + graph.nState;
  const marks = new Uint8Array(first + graph.ands.length);
  for (const root of roots) marks[root >>> 1] = 1;
  for (let node = marks.length - 1; node >= first; node--) {
    if (marks[node]) for (const literal of graph.ands[node - first]) marks[literal >>> 1] = 1;
  }
  return marks;
}
