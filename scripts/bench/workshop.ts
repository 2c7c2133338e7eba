import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { bundledFile, loadTablet } from "../../src/files/tablets.ts";
import { nandCount } from "../../src/netlist/circuit.ts";
import type { BundledName } from "../../src/netlist/known.ts";
import { HAS_SHARED, sharedPath } from "../../test/support/shared-data.ts";
import { inScratch, type Measurement, timeCommand } from "./measure.ts";

const source = (name: BundledName): string => fileURLToPath(bundledFile(name, "tablet.v"));
const original = (id: number, standIn: BundledName): string =>
  HAS_SHARED ? sharedPath(`circuits/agents-${id}.json`) : standIn;

const AGENTS = 10;

/** Ten agents side by side, no two with the same caps. */
function tenAgents(): string {
  const [inputs, outputs] = [16, 17];
  const text = readFileSync(source("agents-v3"), "utf8").replace(/\(\*.*?\*\)/gs, "");
  const header = /\) \((.*?)\);/s.exec(text)?.[1] ?? "";
  const ports = [...header.matchAll(/(input|output)(?: reg)?\s+(?:\[(\d):0\])?\s*(\w+)/g)].slice(1);
  const instances = Array.from({ length: AGENTS }, (_, agent) => {
    const next = { input: inputs * agent, output: outputs * agent };
    const wires = ports.map(([, direction, high = "0", name]) => {
      const side = direction as keyof typeof next;
      const width = Number(high) + 1;
      return `.${name}(${side}s[${(next[side] += width) - 1} -: ${width}])`;
    });
    return `agents_v3 #(.TURN_CAP(${200 + 7 * agent})) agent${agent}(.clk(clk), ${wires.join(", ")});`;
  });
  return `module ten(input clk, input [${inputs * AGENTS - 1}:0] inputs, output [${outputs * AGENTS - 1}:0] outputs);
    ${instances.join("\n")}
  endmodule`;
}

/** Ten properties for each of the ten agents. */
function hundredProperties(): string {
  return Array.from({ length: 10 * AGENTS }, (_, i) => {
    const turns = `agent${i % AGENTS}_turns`;
    return `assert property (${turns} == ${i} |-> next_${turns} == ${i} || next_${turns} == ${i + 1});`;
  }).join("\n");
}

async function measureAll(cwd: string): Promise<Measurement[]> {
  const results: Measurement[] = [];
  async function time(name: string, args: string[], runs = 1, atMost?: number): Promise<void> {
    results.push({ ...(await timeCommand(`tablet ${args[0]}, ${name}`, args, { cwd, runs })), atMost });
  }
  async function shrink(name: string, file: string, seconds: number, beside = ""): Promise<void> {
    const args = ["optimize", `${file}.json`, "--out", `${file}-small.json`, "--seconds", String(seconds)];
    const { value, peakMiB } = await timeCommand(name, args, { cwd, runs: 1 });
    const [before, after] = await Promise.all(
      [file, `${file}-small`].map((each) => loadTablet(join(cwd, `${each}.json`))),
    );
    const from = `from ${nandCount(before)}, in ${(value / 1000).toFixed(1)} s${beside}`;
    results.push({
      name: `tablet optimize --seconds ${seconds}, ${name}`,
      value: nandCount(after),
      unit: "NAND",
      peakMiB,
      beside: from,
    });
  }
  const [first, second] = [original(283, "agents-v2"), original(284, "agents-v3")];
  writeFileSync(join(cwd, "ten.v"), tenAgents());
  writeFileSync(join(cwd, "hundred.v"), hundredProperties());

  await time("agents-v2", ["build", source("agents-v2"), "--out", "v2.json"]);
  await time("agents-v3", ["build", source("agents-v3"), "--out", "v3.json"]);
  await time("ten agents", ["build", "ten.v", source("agents-v3"), "--out", "ten.json"]);

  await shrink("agents-v2", "v2", 2);
  await shrink("agents-v3", "v3", 10, "; a C++ random walk reached 219 in 150 s");
  await shrink("ten agents", "ten", 10);

  await time("#283", ["equiv", "agents-v2", first], 3);
  await time("#284", ["equiv", "agents-v3", second], 3, 3_000);
  await time("ten agents", ["equiv", "ten.json", "ten-small.json"]);
  await time("all 2^26 rows of #283", ["equiv", "agents-v2", first, "--exhaustive"], 3, 1_000);
  await time("all 2^39 rows of #284", ["equiv", "agents-v3", second, "--exhaustive"], 1, 600_000);

  await time("#283", ["check", first]);
  await time("#284", ["check", second], 3, 3_000);
  await time("100 properties of ten agents", ["check", "ten-small.json", "--properties", "hundred.v"]);

  await time("#283", ["explore", first], 3);
  await time("#284", ["explore", second], 3, 10_000);
  await timeCommand("a longer cap", ["build", source("agents-v3"), "-P", "TURN_CAP=2550", "--out", "long.json"], {
    cwd,
    runs: 1,
  });
  await time("a cap of 2,550 turns", ["explore", "long.json"]);
  return results;
}

export function bench(): Promise<Measurement[]> {
  return inScratch(measureAll);
}
