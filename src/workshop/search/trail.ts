import { type Circuit, nandCount } from "../../netlist/circuit.ts";
import { toLogic } from "../../netlist/logic.ts";
import { findDifference, miterOf } from "../miter.ts";
import type { Effort } from "../solver.ts";
import type { Samples } from "./samples.ts";

/**
 * Where the search has been: the last circuit that the solver proved, then candidates that have only been tested.
 * Each proof is against the one before, which differs little, so the proofs form a chain back to the first circuit.
 */
export class Trail {
  /** The smallest circuit in the chain of proofs. */
  best: Circuit;
  #proved: Circuit;
  #candidates: Circuit[] = [];
  readonly #samples: Samples;

  constructor(start: Circuit, samples: Samples) {
    this.best = this.#proved = start;
    this.#samples = samples;
  }

  /** The circuit to go on from. */
  get head(): Circuit {
    return this.#candidates.at(-1) ?? this.#proved;
  }

  /** Adds a candidate if it passes a quick test that varies the given variables, and says whether it did. */
  propose(candidate: Circuit, varied: readonly number[]): boolean {
    this.#candidates.push(candidate);
    while (this.#candidates.length > 0 && this.#samples.exposes(this.head, varied)) this.#retreat();
    return this.head === candidate;
  }

  /** Proves the smallest candidate and the last, or falls back to earlier ones. Says whether none was lost. */
  async prove(effort: Effort): Promise<boolean> {
    let intact = true;
    while (this.#candidates.length > 0) {
      const smallest = this.#candidates.reduce((a, b) => (nandCount(b) <= nandCount(a) ? b : a));
      const candidate = nandCount(smallest) < nandCount(this.best) ? smallest : this.head;
      const at = this.#candidates.indexOf(candidate);
      const answer = await findDifference(miterOf(toLogic(this.#proved), toLogic(candidate)), effort);
      if (answer === "impossible") {
        this.#proved = candidate;
        if (nandCount(candidate) < nandCount(this.best)) this.best = candidate;
        this.#candidates = this.#candidates.slice(at + 1);
        continue;
      }
      intact = false;
      this.#candidates.length = answer === "undecided" ? 0 : at;
      if (answer !== "undecided") this.#samples.learn((index) => answer[index]);
      this.#retreat();
    }
    return intact;
  }

  #retreat(): void {
    while (this.#candidates.length > 0 && !this.#samples.agrees(this.head)) this.#candidates.pop();
  }
}
