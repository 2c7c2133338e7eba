import { wordLength } from "../netlist/bits.ts";

/** Ticks in one word of a lane. */
export const LANES = 32;

type Transpose = (from: Int32Array, at: number, stride: number, to: Int32Array, toAt: number) => void;

/** A 32 × 32 bit transposition by block swaps, unrolled so that it runs in registers. Only `pins` rows are kept. */
function generateTranspose(pins: number): Transpose {
  const all = Array.from({ length: LANES }, (_, i) => i);
  let source = `let t,${all.map((i) => `r${i}=from[at+${i}*stride]`).join(",")};`;
  for (let shift = 16, mask = 0xffff; shift > 0; shift >>= 1, mask ^= mask << shift) {
    for (const low of all.filter((i) => !(i & shift))) {
      source += `t=(r${low}>>${shift}^r${low + shift})&${mask};r${low + shift}^=t;r${low}^=t<<${shift};`;
    }
  }
  for (let pin = 0; pin < pins; pin++) source += `to[toAt+${pin}]=r${pin};`;
  // eslint-disable-next-line @typescript-eslint/no-implied-eval -- the source is built from numbers alone
  return new Function("from", "at", "stride", "to", "toAt", source) as Transpose;
}

const transposes: Transpose[] = [];
const lastRows = new Int32Array(LANES);

/**
 * Turns rows `first` to `first + 31` of a packed column into one word for each pin, from `lanes[at]`, with row
 * `first` in bit 0. Rows past the end of the column read as zero.
 */
export function toLanes(column: Int32Array, bits: number, first: number, lanes: Int32Array, at: number): void {
  const words = wordLength(bits);
  for (let word = 0; word < words; word++) {
    const pins = Math.min(LANES, bits - word * LANES);
    const transpose = (transposes[pins] ??= generateTranspose(pins));
    if ((first + LANES) * words <= column.length)
      transpose(column, first * words + word, words, lanes, at + word * LANES);
    else {
      for (let row = 0; row < LANES; row++) lastRows[row] = column[(first + row) * words + word] ?? 0;
      transpose(lastRows, 0, 1, lanes, at + word * LANES);
    }
  }
}
