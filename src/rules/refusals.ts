import { formatCount } from "../format.ts";
import type { Tablet } from "../netlist/tablet.ts";
import type { Trace } from "../trace/trace.ts";
import { Explainer, explainTrace, type Refusal } from "./explain.ts";

/** The most refusals that {@link Refusals} keeps, and again the most hidden ones. */
const MAX_KEPT = 10_000;
const MAX_SHOWN = 20;

/** The refusals of a trace that arrives in parts, in bounded memory. */
export class Refusals {
  /** The first of them, in order. */
  readonly kept: Refusal[] = [];
  readonly #counts = { shown: 0, hidden: 0 };
  readonly #tablet: Tablet;
  readonly #explainer: Explainer;

  constructor(tablet: Tablet) {
    this.#tablet = tablet;
    this.#explainer = new Explainer(tablet);
  }

  get count(): number {
    return this.#counts.shown + this.#counts.hidden;
  }

  push(part: Trace): void {
    for (const refusal of explainTrace(this.#tablet, part, this.#explainer)) {
      if (++this.#counts[refusal.hidden ? "hidden" : "shown"] <= MAX_KEPT) this.kept.push(refusal);
    }
  }

  /** One line for each, hidden ones first. A rule's later refusals are left out once there are many. */
  lines(): string[] {
    const listed = new Set<string>();
    const lines = this.kept
      .toSorted((a, b) => Number(b.hidden) - Number(a.hidden))
      .filter(({ rule, hidden }, index) => listed.size < listed.add(`${rule} ${hidden}`).size || index < MAX_SHOWN)
      .map(({ tick, hidden, summary }) => `tick ${tick}${hidden ? ", hidden by the trace" : ""}: ${summary}`);
    return this.count > lines.length
      ? [...lines, `and ${formatCount(this.count - lines.length)} more like these`]
      : lines;
  }
}
