import type { Literal } from "../../netlist/logic.ts";
import type { Plan } from "./plan.ts";

/** What the generated module exports. */
export interface RowComparer {
  /**
   * Compares the rows of one chunk, and returns 1 at the first difference. Memory then holds 16-byte vectors:
   * first the lanes that differ, then each variable's value in every lane.
   */
  compare: (chunk: bigint) => number;
}

const value = (literal: Literal): string =>
  literal & 1 ? `(v128.not (local.get $n${literal >>> 1}))` : `(local.get $n${literal >>> 1})`;

function and(a: Literal, b: Literal): string {
  if (a & b & 1) return `(v128.not (v128.or ${value(a ^ 1)} ${value(b ^ 1)}))`;
  if (a & 1) return and(b, a);
  return b & 1 ? `(v128.andnot ${value(a)} ${value(b ^ 1)})` : `(v128.and ${value(a)} ${value(b)})`;
}

/** The vector whose lane `i` holds bit `bit` of `i`. */
function lanePattern(bit: number): string {
  const bytes = Array.from({ length: 16 }, (_, byte) => [0xaa, 0xcc, 0xf0][bit] ?? ((byte >> (bit - 3)) & 1) * 0xff);
  return `(v128.const i8x16 ${bytes.join(" ")})`;
}

/** The WebAssembly text that carries out a plan. Only numbers reach it. */
export function generateComparer({ variables, ands, compared, lanes, fixed, loops, depth }: Plan): string {
  const levels = Array.from({ length: loops.length + 1 }, (): string[] => []);
  const assign = (index: number, vector: string): string => `(local.set $n${1 + index} ${vector})`;

  lanes.forEach((index, bit) => levels[0].push(assign(index, lanePattern(bit))));
  fixed.forEach((index, bit) => {
    const spread = `(i64.shr_s (i64.shl (local.get $chunk) (i64.const ${63 - bit})) (i64.const 63))`;
    levels[0].push(assign(index, `(i64x2.splat ${spread})`));
  });
  loops.forEach((index, i) =>
    levels[i + 1].push(
      `(local.set $turn${i} (i32.const 0)) (loop $loop${i}`,
      assign(index, `(i32x4.splat (local.get $turn${i}))`),
    ),
  );
  ands.forEach(([a, b], i) => levels[depth[1 + variables + i]].push(assign(variables + i, and(a, b))));

  const checks = levels.map((): string[] => []);
  for (const [a, b] of compared) {
    checks[Math.max(depth[a >>> 1], depth[b >>> 1])].push(`(v128.xor ${value(a)} ${value(b)})`);
  }
  checks.forEach((differences, level) => {
    if (differences.length === 0) return;
    levels[level].push(differences.map((difference, i) => (i ? `${difference} v128.or` : difference)).join("\n"));
    levels[level].push("local.tee $differs v128.any_true br_if $found");
  });

  // Each loop runs twice, with its counter at 0 and then -1: all lanes clear, then all set.
  const ends = loops.map(
    (_, i) => `(br_if $loop${i} (local.tee $turn${i} (i32.xor (local.get $turn${i}) (i32.const -1)))))`,
  );
  // A variable of a loop that has not begun cannot affect the difference that was found, so its counter serves as is.
  const stores = Array.from({ length: variables }, (_, index) => {
    const loop = loops.indexOf(index);
    const vector = loop < 0 ? value(2 * (1 + index)) : `(i32x4.splat (local.get $turn${loop}))`;
    return `(v128.store (i32.const ${16 * (1 + index)}) ${vector})`;
  });
  return `(module (memory (export "memory") 1)
    (func (export "compare") (param $chunk i64) (result i32)
      (local $differs v128)
      ${loops.map((_, i) => `(local $turn${i} i32)`).join(" ")}
      ${Array.from(depth, (_, node) => `(local $n${node} v128)`).join(" ")}
      (block $found
        ${levels.flat().join("\n")}
        ${ends.reverse().join("\n")}
        (return (i32.const 0)))
      (v128.store (i32.const 0) (local.get $differs))
      ${stores.join("\n")}
      (i32.const 1)))`;
}
