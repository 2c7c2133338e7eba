import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadTablet } from "../../src/files/tablets.ts";
import { plural } from "../../src/format.ts";
import { nandCount } from "../../src/netlist/circuit.ts";
import { Explainer, inputsOf } from "../../src/rules/index.ts";
import { inScratch, type Measurement, timeCall, timeCommand } from "./measure.ts";

const [TARGET_RULES, TARGET_MS, TARGET_NANDS] = [20, 3_000, 600];
const SESSION_CALLS = 50_000;

/** One of each kind of rule, over the events `a`, `b` and `c`. */
const KINDS: ((a: string, b: string, c: string) => string)[] = [
  (a) => `deny: ${a}`,
  (a, b) => `deny: ${a}, after: ${b}`,
  (a, b, c) => `deny: ${a}, without: ${b}.ok, since: ${c}`,
  (a) => `ask: ${a}, beyond: 20, since: prompt`,
  (a, b, c) => `deny: ${a}, after: ${b}, since: ${c}`,
  (_, b, c) => `deny: pay, without: ${b}.ok, since: ${c}`,
];

/** A rule file in which each rule has an event of its own, and five in six have a memory of their own. */
export function sampleRules(count: number): string {
  const each = (line: (index: number) => string): string => Array.from({ length: count }, (_, i) => line(i)).join("\n");
  // Conditions name only events that are not always refused.
  const other = (index: number): string => `e${(index % count) % KINDS.length ? index % count : (index + 1) % count}`;
  return `format: agent-tablet/rules
version: 1
events:
${each((i) => `  e${i}: { runs: tool${i} }`)}
rules:
${each((i) => `  r${i}: { ${KINDS[i % KINDS.length](`e${i}`, other(7 * i + 3), other(11 * i + 5))} }`)}
`;
}

async function measure(cwd: string, count: number): Promise<Measurement[]> {
  const [size, text] = [plural(count, "rule"), sampleRules(count)];
  const target = (value: number): number | undefined => (count === TARGET_RULES ? value : undefined);
  writeFileSync(join(cwd, "old.yaml"), text);
  // Every count is one higher, and every `after` with `since` has lost its `since`.
  writeFileSync(
    join(cwd, "new.yaml"),
    text.replaceAll("beyond: 20", "beyond: 21").replace(/(after: \w+), since: \w+/g, "$1"),
  );
  const build = await timeCommand(`tablet build, ${size}`, ["build", "old.yaml", "--out", "old.json"], {
    cwd,
    runs: 3,
  });
  const diff = await timeCommand(`tablet diff, ${size}`, ["diff", "old.yaml", "new.yaml"], {
    cwd,
    runs: 3,
    status: count > 1 ? 1 : 0,
  });
  const tablet = await loadTablet(join(cwd, "old.json"));
  const explaining = await timeCall(() => {
    const session = new Explainer(tablet);
    for (let i = 0; i < SESSION_CALLS; i++) session.push(inputsOf(tablet, { kind: "call", events: [`e${i % count}`] }));
  }, 3);
  return [
    { ...build, atMost: target(TARGET_MS) },
    { name: `its tablet, ${size}`, value: nandCount(tablet), unit: "NAND", atMost: target(TARGET_NANDS) },
    diff,
    { name: `deciding and explaining ${plural(SESSION_CALLS, "call")}, ${size}`, value: explaining, unit: "ms" },
  ];
}

export function bench(): Promise<Measurement[]> {
  return inScratch(async (cwd) => {
    const results: Measurement[] = [];
    for (const count of [1, TARGET_RULES, 200]) results.push(...(await measure(cwd, count)));
    return results;
  });
}
