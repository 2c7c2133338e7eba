import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Circuit } from "../../src/netlist/circuit.ts";

/** Times the generated model on rows that are already in memory: one evaluation and one comparison for each. */
const DRIVER = `#include <chrono>
#include <cstdio>
#include <vector>
#include "Vtablet.h"
int main() {
  std::vector<unsigned> rows(4 * ROWS);
  if (!fread(rows.data(), 4, rows.size(), stdin)) return 1;
  Vtablet tablet;
  for (int run = 0; run < 5; run++) {
    auto start = std::chrono::steady_clock::now();
    for (int t = 0; t < ROWS; t++) {
      tablet.s = rows[t], tablet.x = rows[ROWS + t], tablet.eval();
      if (tablet.n != rows[2 * ROWS + t] || tablet.y != rows[3 * ROWS + t]) return 2;
    }
    printf("%f\\n", std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
}`;

function verilog({ nIn, nOut, nState, gates }: Circuit): string {
  const first = 2 + nIn;
  const wires = ["1'b0", "1'b1", ...Array.from({ length: nIn }, (_, i) => `x[${i}]`)];
  const stored: number[] = [];
  for (const gate of gates)
    wires.push(gate.op === "nand" ? `~(w${gate.a} & w${gate.b})` : `s[${stored.push(gate.d) - 1}]`);
  const outputs = Array.from({ length: nOut }, (_, i) => first + gates.length - nOut + i);
  const bus = (signals: number[]): string =>
    `{${signals
      .map((signal) => `w${signal}`)
      .reverse()
      .join(", ")}}`;
  return [
    `module tablet(input [${nState - 1}:0] s, input [${nIn - 1}:0] x, output [${nState - 1}:0] n, output [${nOut - 1}:0] y);`,
    ...wires.map((value, signal) => `wire w${signal} = ${value};`),
    `assign n = ${bus(stored)};\nassign y = ${bus(outputs)};\nendmodule\n`,
  ].join("\n");
}

/**
 * Verilator's times, in milliseconds, for five audits of `columns` (state, inputs, new state, outputs) on a circuit of
 * at most 32 pins of each kind. Undefined if it is not installed.
 */
export function timeVerilator(circuit: Circuit, columns: Int32Array[], folder: string): number[] | undefined {
  if (spawnSync("verilator", ["--version"]).error) return undefined;
  writeFileSync(join(folder, "tablet.v"), verilog(circuit));
  writeFileSync(join(folder, "driver.cpp"), DRIVER);
  const flags = ["-O3", "-CFLAGS", `-O3 -DROWS=${columns[0].length}`, "-MAKEFLAGS", "OPT_FAST=-O3", "-Wno-fatal"];
  execFileSync("verilator", ["--cc", "--exe", "--build", ...flags, "tablet.v", "driver.cpp"], {
    cwd: folder,
    stdio: "pipe",
  });
  const input = Buffer.concat(columns.map((column) => new Uint8Array(column.buffer)));
  return String(execFileSync(join(folder, "obj_dir/Vtablet"), { input }))
    .trim()
    .split("\n")
    .map(Number);
}
