import type { Literal, Logic } from "../netlist/logic.ts";
import { Graph, resultsOf } from "./graph.ts";
import { Random } from "./random.ts";
import { type Answer, type Effort, Solver } from "./solver.ts";
import { simulateWitness, valueOf } from "./witness.ts";

/** Words of random rows that tell gates apart before the solver is asked. */
const SAMPLE_WORDS = 60;
/** What the whole question gets before it is broken up, and what each pair of gates gets afterwards. */
const FIRST_TRY_CONFLICTS = 5_000;
const PAIR_CONFLICTS = 500;

/** Two circuits over one row, with a literal that is true where they differ. */
export interface Miter {
  graph: Graph;
  differs: Literal;
}

/** The circuits must have one shape. */
export function miterOf(a: Logic, b: Logic): Miter {
  const graph = new Graph(a);
  const [ours, theirs] = [a, b].map((logic) => resultsOf(graph.add(logic)));
  return { graph, differs: graph.any(ours.map((literal, i) => graph.xor(literal, theirs[i]))) };
}

/**
 * Rebuilds the miter from the inputs up, merging each gate with an earlier one that the solver proves equal to it.
 * Circuits that descend from one another share most of their inner signals, so one hard question becomes many easy ones.
 */
function sweep({ graph, differs }: Miter, samples: Int32Array[], effort: Effort): Promise<Answer> {
  const merged = new Graph(graph);
  const copies = Array.from({ length: graph.first }, (_, node) => 2 * node);
  const copy = (literal: Literal): Literal => copies[literal >>> 1] ^ (literal & 1);
  /** The literal of a node that is 0 on the first sample, so that a signal and its inverse look alike. */
  const upright = (node: number): Literal => 2 * node + (samples[0][node] & 1);
  const signature = (literal: Literal): number =>
    samples.reduce((hash, values) => Math.imul(hash ^ (hash >>> 15) ^ valueOf(values, literal), 0x9e3779b1), 0);
  const lookalikes = new Map(copies.map((_, node) => [signature(upright(node)), [upright(node)]]));
  const refutations: Int32Array[] = [];
  const random = new Random(1);

  return Solver.with(merged, async (solver) => {
    for (const [a, b] of graph.ands) {
      if (performance.now() > (effort.deadline ?? Infinity)) return "undecided";
      const node = copies.push(merged.and(copy(a), copy(b))) - 1;
      const literal = upright(node);
      const key = signature(literal);
      const group = lookalikes.get(key) ?? [];
      lookalikes.set(key, group);
      for (;;) {
        const twin = group.find((other) =>
          refutations.every((values) => valueOf(values, other) === valueOf(values, literal)),
        );
        const answer =
          twin === undefined
            ? "undecided"
            : await solver.satisfy(merged.xor(copy(twin), copy(literal)), { ...effort, conflicts: PAIR_CONFLICTS });
        if (answer === "impossible") copies[node] = copy(twin as Literal) ^ (literal & 1);
        else if (answer === "undecided") group.push(literal);
        else {
          // Lane 0 is the refuting row; each of the others flips one bit of it, to tell further gates apart.
          const words = Int32Array.from(answer, (bit) => -bit);
          for (let lane = 1; lane < 32; lane++) words[random.below(words.length)] ^= 1 << lane;
          if (valueOf(refutations[refutations.push(simulateWitness(graph, words)) - 1], differs) & 1) return answer;
          continue;
        }
        break;
      }
    }
    return solver.satisfy(copy(differs), effort);
  });
}

/** Tries random rows. Gives one on which the circuits differ, or else the value of every gate on all of them. */
export function sampleRows({ graph, differs }: Miter): Uint8Array | Int32Array[] {
  const random = new Random(0);
  const samples: Int32Array[] = [];
  for (let word = 0; word < SAMPLE_WORDS; word++) {
    const variables = Array.from({ length: graph.first - 1 }, () => random.biasedWord(word));
    const values = simulateWitness(graph, variables);
    const lanes = valueOf(values, differs);
    if (lanes) return Uint8Array.from(variables, (bits) => (bits >>> (31 - Math.clz32(lanes))) & 1);
    samples.push(values);
  }
  return samples;
}

/** Puts the whole question to z3, briefly. */
export function askBriefly({ graph, differs }: Miter, effort: Effort): Promise<Answer> {
  return Solver.with(graph, (solver) => solver.satisfy(differs, { ...effort, conflicts: FIRST_TRY_CONFLICTS }));
}

/** Looks for a row on which the two circuits of a miter differ, with z3 alone. It suits circuits that differ little. */
export async function findDifference(miter: Miter, effort: Effort): Promise<Answer> {
  if (miter.differs === 0) return "impossible";
  const samples = sampleRows(miter);
  if (samples instanceof Uint8Array) return samples;
  const answer = await askBriefly(miter, effort);
  return answer === "undecided" ? sweep(miter, samples, effort) : answer;
}
