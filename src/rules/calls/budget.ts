/** Thrown when a call cannot be read. The message tells the agent what to do instead. */
export class Unclear extends Error {}

export const TOO_LARGE = "The call is too large to check. Split it into smaller ones.";

const MOST_STEPS = 200_000;
/** The cost of a command or a path, where a word costs 1. */
export const HEAVY_STEP = 20;

/** Bounds the work spent on one call, however its loops, variables and wildcards multiply. */
export class WorkLimit {
  #left = MOST_STEPS;

  spend(steps: number): void {
    this.#left -= steps;
    if (this.#left < 0) throw new Unclear(TOO_LARGE);
  }

  /** Pays for a text by its length, and returns it. */
  text(text: string): string {
    this.spend(1 + (text.length >> 7));
    return text;
  }
}
