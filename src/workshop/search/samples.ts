import type { Circuit } from "../../netlist/circuit.ts";
import { FIRST_INPUT, type Latch, type Nand } from "../../netlist/records.ts";
import type { Random } from "../random.ts";
import { type Columns, createColumns, loadVariables } from "./columns.ts";

/** Variations of the sample rows that a quick test tries, and the most of them that it learns. */
const TEST_ROWS = 100_000;
const MAX_LESSONS = 3;

/** The signals that hold a circuit's next state and outputs. Its LATCH records must come first. */
export function resultSignals({ nIn, nOut, nState, gates }: Circuit): number[] {
  const end = FIRST_INPUT + nIn + gates.length;
  const stored = gates.slice(0, nState).map((gate) => (gate as Latch).d);
  return [...stored, ...Array.from({ length: nOut }, (_, i) => end - nOut + i)];
}

/**
 * The rows on which the search judges its moves, and a quick test of circuits against the one that it started from.
 * Rows that expose a wrong move replace the oldest ones, so the set drifts toward the circuit's rare corners.
 */
export class Samples {
  /** A column for each input and state bit. */
  readonly variables: Int32Array[];
  readonly #columns: Columns;
  readonly #reference: Circuit;
  readonly #random: Random;
  /** The first column after the signals: where the two circuits differ. The reference's results follow it. */
  readonly #difference: number;
  #oldest = 0;

  private constructor(columns: Columns, reference: Circuit, signals: number, random: Random) {
    this.#columns = columns;
    this.#reference = reference;
    this.#difference = signals;
    this.#random = random;
    this.variables = Array.from({ length: reference.nIn + reference.nState }, () =>
      Int32Array.from({ length: columns.width }, (_, word) => random.biasedWord(word)),
    );
  }

  /** For circuits of up to `signals` signals, with their LATCH records first. */
  static async create(reference: Circuit, signals: number, rows: number, random: Random): Promise<Samples> {
    const columns = await createColumns(rows, signals + 1 + reference.nState + reference.nOut);
    return new Samples(columns, reference, signals, random);
  }

  /** Adds a row, given as one bit for each variable. */
  learn(bit: (variable: number) => number): void {
    const [word, shift] = [this.#oldest >>> 5, this.#oldest & 31];
    this.variables.forEach((words, i) => (words[word] = (words[word] & ~(1 << shift)) | (bit(i) << shift)));
    this.#oldest = (this.#oldest + 1) % (32 * this.#columns.width);
  }

  /** Whether a circuit is right on the rows themselves. */
  agrees(circuit: Circuit): boolean {
    loadVariables(this.#columns, this.variables);
    return this.#firstDifference(circuit) < 0;
  }

  /** Tries a circuit on the rows with some of the `varied` variables changed.
   * Learns some of those that expose it, and says whether any did. */
  exposes(circuit: Circuit, varied: readonly number[]): boolean {
    const [{ words, width, stride }, random] = [this.#columns, this.#random];
    let lessons = 0;
    for (let tried = 0; tried < TEST_ROWS && lessons < MAX_LESSONS && varied.length > 0; tried += 32 * width) {
      loadVariables(this.#columns, this.variables);
      for (let changes = 1 + random.below(4); changes > 0; changes--) {
        const at = (FIRST_INPUT + varied[random.below(varied.length)]) * stride;
        for (let word = 0; word < width; word++) words[at + word] ^= changes === 1 ? -1 : random.word();
      }
      const row = this.#firstDifference(circuit);
      if (row < 0) continue;
      this.learn((i) => (words[(FIRST_INPUT + i) * stride + (row >>> 5)] >>> (row & 31)) & 1);
      // The next variations could well find the same fault, but a large circuit seldom has just one.
      lessons++;
    }
    return lessons > 0;
  }

  #evaluate(circuit: Circuit): number[] {
    const { nIn, nState, gates } = circuit;
    for (let i = nState; i < gates.length; i++) {
      const { a, b } = gates[i] as Nand;
      this.#columns.nand(FIRST_INPUT + nIn + i, a, b);
    }
    return resultSignals(circuit);
  }

  #firstDifference(circuit: Circuit): number {
    const [columns, difference] = [this.#columns, this.#difference];
    columns.and(difference, 0, 0);
    this.#evaluate(this.#reference).forEach((signal, i) => columns.and(difference + 1 + i, signal, signal));
    this.#evaluate(circuit).forEach((signal, i) => columns.addDifference(difference, signal, difference + 1 + i));
    for (let word = 0; word < columns.width; word++) {
      const bits = columns.words[difference * columns.stride + word];
      if (bits) return 32 * word + 31 - Math.clz32(bits);
    }
    return -1;
  }
}
