// `build`, `optimize` and `equiv` beside plain yosys and ABC, when those are installed.
import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { loadTablet } from "../../src/files/tablets.ts";
import { nandCount } from "../../src/netlist/circuit.ts";
import { toLogic } from "../../src/netlist/logic.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { formatAiger, parseAiger, withoutState } from "../../src/workshop/aiger.ts";
import { proveEquivalent } from "../../src/workshop/equiv.ts";
import { layOut } from "../../src/workshop/layout.ts";
import { NAND_LIBRARY } from "../../src/workshop/yosys/abc.ts";
import { inScratch, type Measurement, timeCall, timeCommand } from "./measure.ts";

const DESIGNS = fileURLToPath(new URL("designs", import.meta.url));
const SECONDS = 5;
const [YOSYS, ABC] = ["yosys", "berkeley-abc"];

const run = (program: string, args: string[], cwd: string): string =>
  execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe" });

/** Enables and resets become gates first, since a LATCH has neither. Each inverter counts as a NAND. */
function plainCount(file: string, cwd: string): number {
  const script = "synth -flatten -auto-top; async2sync; dffunmap; abc -g NAND; opt_clean; tee -q -o cells.txt stat";
  run(YOSYS, ["-q", "-p", script, "-f", "verilog -sv", file], cwd);
  const cells = readFileSync(join(cwd, "cells.txt"), "utf8").split("\n");
  return cells.reduce((sum, line) => sum + (/\$_(NAND|NOT)_/.test(line) ? Number(/\d+/.exec(line)?.[0]) : 0), 0);
}

/** ABC's own search for as long, from the same tablet. Gives its NAND count, and leaves the circuit in `theirs.aig`. */
function abcCount(tablet: Tablet, cwd: string): number {
  writeFileSync(join(cwd, "ours.aig"), formatAiger(withoutState(toLogic(tablet))));
  writeFileSync(join(cwd, "nand.genlib"), NAND_LIBRARY);
  // `&deepsyn` calls a script from ABC's start-up file, which Debian leaves out.
  const rounds = [6, 8, 10, 12].map(
    (cut) => `balance -l; resub -K ${cut} -l; rewrite -z -l; resub -K ${cut} -N 2 -l; refactor -z -l`,
  );
  writeFileSync(join(cwd, "abc.rc"), `alias compress2rs "${rounds.join("; ")}"\n`);
  const search = `read_library nand.genlib; &r ours.aig; &deepsyn -T ${SECONDS}; &put; write_aiger theirs.aig`;
  const maps = ["dch; amap -m -F 20; mfs2 -a", "dch; map -a; mfs2 -a", "&get -n; &dch; &nf -R 10000; &put; mfs2 -a"];
  const mapped = maps.map((map, i) => `read theirs.aig; ${map}; strash; write_aiger mapped${i}.aig`);
  run(ABC, ["-c", [search, ...mapped].join("; ")], cwd);
  const { nState } = tablet;
  const counts = maps.map((_, i) => {
    const { ands, outputs } = parseAiger(readFileSync(join(cwd, `mapped${i}.aig`))).logic;
    return nandCount(layOut({ ...tablet, ands, newState: outputs.slice(0, nState), outputs: outputs.slice(nState) }));
  });
  return Math.min(...counts);
}

/** Our prover and ABC's on the tablet against what ABC made of it. */
async function proofs(name: string, tablet: Tablet, cwd: string): Promise<Measurement> {
  const [ours, theirs] = [withoutState(toLogic(tablet)), parseAiger(readFileSync(join(cwd, "theirs.aig"))).logic];
  let proved = false;
  const prove = async (): Promise<boolean> =>
    (proved = (await proveEquivalent(layOut(ours), layOut(theirs))).equivalent);
  const value = await timeCall(prove, 1);
  if (!proved) throw new Error(`${name}: ABC's circuit differs from ours`);
  const cec = await timeCall(() => run(ABC, ["-c", "cec -n -T 60 ours.aig theirs.aig"], cwd), 1);
  return {
    name: `proveEquivalent, ${name}`,
    value,
    unit: "ms",
    atMost: 120_000,
    beside: `ABC's cec: ${Math.round(cec)} ms`,
  };
}

async function measure(file: string, cwd: string, withPeers: boolean): Promise<Measurement[]> {
  const name = basename(file, ".v");
  const { value, peakMiB } = await timeCommand(name, ["build", file, "--out", "built.json"], { cwd, runs: 1 });
  const args = ["optimize", "built.json", "--seconds", String(SECONDS), "--out", "small.json"];
  await timeCommand(name, args, { cwd, runs: 1 });
  const [built, small] = await Promise.all(["built.json", "small.json"].map((each) => loadTablet(join(cwd, each))));
  const took = `in ${(value / 1000).toFixed(1)} s`;
  const build = { name: `tablet build, ${name}`, value: nandCount(built), unit: "NAND", peakMiB, beside: took };
  const optimize = { name: `tablet optimize --seconds ${SECONDS}, ${name}`, value: nandCount(small), unit: "NAND" };
  if (!withPeers) return [build, optimize];
  const [plain, abc] = [plainCount(file, cwd), abcCount(built, cwd)];
  return [
    { ...build, atMost: Math.floor(1.1 * plain), beside: `${took}; plain yosys: ${plain}` },
    { ...optimize, atMost: Math.min(plain, abc) - 1, beside: `ABC's &deepsyn: ${abc}` },
    await proofs(name, built, cwd),
  ];
}

export function bench(): Promise<Measurement[]> {
  const withPeers = [YOSYS, ABC].every((program) => !spawnSync(program, ["-h"]).error);
  if (!withPeers) console.log(`${YOSYS} and ${ABC} are not both installed, so ours run alone.`);
  return inScratch(async (cwd) => {
    const results: Measurement[] = [];
    for (const file of readdirSync(DESIGNS)) results.push(...(await measure(join(DESIGNS, file), cwd, withPeers)));
    return results;
  });
}
