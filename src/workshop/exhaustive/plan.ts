import type { Literal, Logic } from "../../netlist/logic.ts";
import { resultsOf } from "../graph.ts";

/** A 128-bit vector holds every value of seven variables. */
export const LANE_VARIABLES = 7;
/** About how many vector operations one call of the generated code runs. */
const OPERATIONS_PER_CHUNK = 2 ** 22;
/** What one turn of a loop costs beside its gates, in vector operations. */
const LOOP_OVERHEAD = 3;

/** Two circuits side by side over the same variables. They share no gate, so neither is taken on trust. */
export interface Pair {
  variables: number;
  /** Node `1 + variables + i` is `ands[i]`. */
  ands: [Literal, Literal][];
  /** The results that must be equal. */
  compared: [Literal, Literal][];
}

/**
 * How to visit every row: one loop for each variable, with each gate in the outermost loop that settles its value.
 * Variables that few gates depend on go innermost, so that most gates run for only a sliver of the rows' count.
 */
export interface Plan extends Pair {
  /** Variables spread over the lanes of a vector. */
  lanes: number[];
  /** Variables that the bits of a chunk's number fix. */
  fixed: number[];
  /** Variables looped over inside a chunk, outermost first. */
  loops: number[];
  /** For each node, how many loops stand around it. */
  depth: Uint8Array;
  /** Vector operations for all rows. */
  operations: number;
}

function pairOf(a: Logic, b: Logic): Pair {
  const variables = a.nIn + a.nState;
  const moved = (literal: Literal): Literal => (literal >>> 1 > variables ? literal + 2 * a.ands.length : literal);
  const theirs = resultsOf(b).map(moved);
  return {
    variables,
    ands: [...a.ands, ...b.ands.map(([x, y]): [Literal, Literal] => [moved(x), moved(y)])],
    compared: resultsOf(a).map((literal, i) => [literal, theirs[i]]),
  };
}

/** The nodes that depend on a variable, itself included. */
function dependants({ variables, ands }: Pair, index: number): number[] {
  const marks = new Uint8Array(1 + variables + ands.length);
  marks[1 + index] = 1;
  ands.forEach(([a, b], i) => (marks[1 + variables + i] = marks[a >>> 1] | marks[b >>> 1]));
  return [...marks.keys()].filter((node) => marks[node]);
}

/** Plans the comparison of two circuits of one shape. */
export function planRows(a: Logic, b: Logic): Plan {
  const pair = pairOf(a, b);
  const cones = Array.from({ length: pair.variables }, (_, index) => dependants(pair, index));
  const outside = [...cones.keys()];
  // Counted from the inside: the innermost loop is 1, and 0 is outside them all.
  const rank = new Uint8Array(1 + pair.variables + pair.ands.length);
  const loops: number[] = [];
  let perChunk = 0;
  while (outside.length > LANE_VARIABLES && perChunk < OPERATIONS_PER_CHUNK) {
    const added = outside.map((index) => cones[index].filter((node) => !rank[node]));
    const least = added.reduce((best, nodes, i) => (nodes.length < added[best].length ? i : best), 0);
    loops.unshift(...outside.splice(least, 1));
    for (const node of added[least]) rank[node] = loops.length;
    const checks = pair.compared.filter((results) => results.some((r) => rank[r >>> 1] === loops.length)).length;
    perChunk = 2 * (perChunk + added[least].length + 2 * checks + LOOP_OVERHEAD);
  }
  const fixed = outside.splice(LANE_VARIABLES);
  const depth = rank.map((inside) => (inside ? loops.length + 1 - inside : 0));
  return { ...pair, lanes: outside, fixed, loops, depth, operations: (perChunk + rank.length) * 2 ** fixed.length };
}
