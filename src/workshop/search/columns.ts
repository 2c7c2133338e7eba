import { FIRST_INPUT } from "../../netlist/records.ts";
import { compileWat, instantiate } from "../wasm.ts";

/**
 * SIMD operations on columns. A column holds one signal's value on every sample row, and is named by its number.
 * A list is a run of column numbers, named by its index in `words`.
 */
interface Operations {
  /** `to = ~(a & b)` */
  nand: (to: number, a: number, b: number) => void;
  /** `to = a & b` */
  and: (to: number, a: number, b: number) => void;
  /** `to = a & ~b` */
  without: (to: number, a: number, b: number) => void;
  /** `to |= a ^ b` */
  addDifference: (to: number, a: number, b: number) => void;
  /** Lists at `to` those of the `count` columns at `from` that are 1 wherever `mask` is, and counts them. */
  onesOn: (mask: number, from: number, count: number, to: number) => number;
  /** Like `onesOn`, for the columns that are 0 wherever `mask` is 1. */
  zerosOn: (mask: number, from: number, count: number, to: number) => number;
}

/** Columns and their memory. As signals do, column 0 holds zeros and column 1 ones. */
export interface Columns extends Operations {
  words: Int32Array;
  /** Column `n` is the `width` words from `n * stride`. */
  width: number;
  stride: number;
}

/** One cache line between columns keeps them from competing for the same cache sets. */
const PADDING_WORDS = 16;
const PAGE_WORDS = 2 ** 14;

function generateOperations(width: number, stride: number): string {
  const offsets = Array.from({ length: width / 4 }, (_, vector) => `offset=${16 * vector}`);
  const load = (column: string, offset: string): string => `(v128.load ${offset} (local.get ${column}))`;
  const address = (column: string): string => `(i32.mul ${column} (i32.const ${4 * stride}))`;
  const toAddress = (name: string): string => `(local.set ${name} ${address(`(local.get ${name})`)})`;
  const item = (list: string, index: string): string =>
    `(i32.shl (i32.add (local.get ${list}) (local.get ${index})) (i32.const 2))`;

  function elementwise(name: string, value: (a: string, b: string, old: string) => string): string {
    const stores = offsets.map(
      (at) => `(v128.store ${at} (local.get $to) ${value(load("$a", at), load("$b", at), load("$to", at))})`,
    );
    return `(func (export "${name}") (param $to i32) (param $a i32) (param $b i32)
      ${["$to", "$a", "$b"].map(toAddress).join(" ")} ${stores.join(" ")})`;
  }

  /** Tests 512 rows at a time with no branch among them, since whether a column passes cannot be predicted. */
  function filter(name: string, offence: "v128.and" | "v128.andnot"): string {
    const tests = Array.from({ length: offsets.length / 4 }, (_, group) => {
      const offences = offsets
        .slice(4 * group, 4 * group + 4)
        .map((at) => `(${offence} ${load("$mask", at)} ${load("$at", at)})`);
      return `(v128.any_true ${offences.reduce((sum, next) => `(v128.or ${sum} ${next})`)})`;
    });
    return `(func (export "${name}") (param $mask i32) (param $from i32) (param $count i32) (param $to i32) (result i32)
      (local $i i32) (local $kept i32) (local $column i32) (local $at i32)
      ${toAddress("$mask")}
      (block $done (loop $next
        (br_if $done (i32.ge_u (local.get $i) (local.get $count)))
        (local.set $at ${address(`(local.tee $column (i32.load ${item("$from", "$i")}))`)})
        (local.set $i (i32.add (local.get $i) (i32.const 1)))
        ${tests
          .slice(1)
          .map((test) => `(br_if $next ${test})`)
          .join(" ")}
        (i32.store ${item("$to", "$kept")} (local.get $column))
        (local.set $kept (i32.add (local.get $kept) (i32.eqz ${tests[0]})))
        (br $next)))
      (local.get $kept))`;
  }

  return [
    elementwise("nand", (a, b) => `(v128.not (v128.and ${a} ${b}))`),
    elementwise("and", (a, b) => `(v128.and ${a} ${b})`),
    elementwise("without", (a, b) => `(v128.andnot ${a} ${b})`),
    elementwise("addDifference", (a, b, old) => `(v128.or ${old} (v128.xor ${a} ${b}))`),
    filter("onesOn", "v128.andnot"),
    filter("zerosOn", "v128.and"),
  ].join("\n");
}

/** Allocates `count` columns of `rows` rows, a multiple of 512, followed by `spareWords` words for lists. */
export async function createColumns(rows: number, count: number, spareWords = 0): Promise<Columns> {
  const width = rows / 32;
  const stride = width > PADDING_WORDS ? width + PADDING_WORDS : width;
  const pages = Math.ceil((count * stride + spareWords) / PAGE_WORDS);
  const module = await compileWat(
    `(module (memory (export "memory") ${pages} ${pages}) ${generateOperations(width, stride)})`,
  );
  const { memory, nand, and, without, addDifference, onesOn, zerosOn } = instantiate<Operations>(module);
  const words = new Int32Array(memory.buffer).fill(-1, stride, stride + width);
  return { nand, and, without, addDifference, onesOn, zerosOn, words, width, stride };
}

/** Fills the columns of a row's variables, which follow the two constants. */
export function loadVariables({ words, stride }: Columns, variables: readonly Int32Array[]): void {
  variables.forEach((column, index) => words.set(column, (FIRST_INPUT + index) * stride));
}
