import { parse, type ParsedScript } from "unbash";
import { type WorkLimit, TOO_LARGE, Unclear } from "./budget.ts";

const LONGEST_UNMETERED = 2048;
const READS_PER_STEP = 32;
/** The parser takes time by the square of the here-documents that one line opens. */
const MOST_HERE_DOCUMENTS = 10_000;

/**
 * A text that charges for being read. The parser reads a nested substitution again at each level and cannot be
 * interrupted, and only it can tell nesting from the same characters in a here-document.
 */
class MeteredText extends String {
  readonly #text: string;
  readonly #budget: WorkLimit;
  #reads = 0;

  constructor(text: string, budget: WorkLimit) {
    super(text);
    this.#text = text;
    this.#budget = budget;
  }

  override charCodeAt(index: number): number {
    if (++this.#reads % READS_PER_STEP === 0) this.#budget.spend(1);
    return this.#text.charCodeAt(index);
  }
}

/** Parses a script within the call's budget. */
export function parseScript(text: string, budget: WorkLimit): ParsedScript {
  if (text.split("<<", MOST_HERE_DOCUMENTS + 2).length > MOST_HERE_DOCUMENTS + 1) throw new Unclear(TOO_LARGE);
  if (text.length > LONGEST_UNMETERED) return parse(new MeteredText(text, budget) as unknown as string);
  budget.spend(text.length >> 4);
  return parse(text);
}
