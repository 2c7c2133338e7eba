// npm run bench [-- PART...]: prints each figure beside its target, and exits 1 if any target is missed.
import { cpus } from "node:os";
import { table } from "../../src/cli/output.ts";
import { formatCount } from "../../src/format.ts";
import { HAS_SHARED } from "../../test/support/shared-data.ts";
import { type Measurement, meetsTarget } from "./measure.ts";

const PARTS = [
  "gas",
  "evaluation",
  "commands",
  "watcher",
  "workshop",
  "synthesis",
  "rules",
  "proofs",
  "gateway",
  "agents",
  "harness",
  "hiring",
  "page",
];

const figure = (value: number): string =>
  value >= 100 || Number.isInteger(value) ? formatCount(Math.round(value)) : value.toPrecision(3);

function row(measurement: Measurement): string[] {
  const { name, value, unit, peakMiB, atMost, atLeast, beside = "" } = measurement;
  const target =
    atMost !== undefined ? `at most ${figure(atMost)}` : atLeast !== undefined ? `at least ${figure(atLeast)}` : "";
  const outcome = target && (meetsTarget(measurement) ? "met" : "MISSED");
  return [name, `${figure(value)} ${unit}`, peakMiB ? `${Math.round(peakMiB)} MiB` : "", target, outcome, beside];
}

const chosen = process.argv.length > 2 ? process.argv.slice(2) : PARTS;
const unknown = chosen.find((part) => !PARTS.includes(part));
if (unknown) throw new Error(`there is no benchmark "${unknown}"; the parts are ${PARTS.join(", ")}`);

console.log(`Node ${process.versions.node} on ${cpus().length} × ${cpus()[0].model}`);
if (!HAS_SHARED) console.log("The original #284 is not in ../shared/data, so the bundled tablets stand in for it.");
for (const part of chosen) {
  const { bench } = (await import(`./${part}.ts`)) as { bench: () => Promise<Measurement[]> };
  const results = await bench();
  console.log([`\n${part}`, ...table(results.map(row), "  ")].join("\n"));
  if (!results.every(meetsTarget)) process.exitCode = 1;
}
