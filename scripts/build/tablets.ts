// Makes each bundled tablet from its Verilog: a build, then a seeded search of a fixed number of steps.
// A tablet that still matches its Verilog is left alone, since jobs name it by hash; --force makes it again anyway.
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual, parseArgs } from "node:util";
import { writeFileWhole } from "../../src/files/io.ts";
import { bundledFile, bundledTablet, saveTablet } from "../../src/files/tablets.ts";
import { nandCount } from "../../src/netlist/circuit.ts";
import { formatTabletFile } from "../../src/netlist/file.ts";
import { type BundledName, FAMILIES } from "../../src/netlist/known.ts";
import { buildTablet, optimizeTablet, proveEquivalent, readSources } from "../../src/workshop/index.ts";

const SEARCHES: Record<BundledName, { seed: number; steps: number }> = {
  "agents-v3": { seed: 1, steps: 11_139_308 },
  "agents-v2": { seed: 1, steps: 1_025_388 },
};
const KNOWN = fileURLToPath(new URL("../../src/netlist/known.ts", import.meta.url));

const { force } = parseArgs({ options: { force: { type: "boolean" } } }).values;

for (const { bundled: name, bundledHash, pins } of FAMILIES) {
  const path = (file: string): string => fileURLToPath(bundledFile(name, file));
  const { tablet: built } = await buildTablet(await readSources([path("tablet.v")]), { name });
  if (!isDeepStrictEqual(built.pins, pins))
    throw new Error(`${name}: the Verilog's pins differ from those in tablet.json`);
  let tablet = bundledTablet(name);
  if (force || !(await proveEquivalent(built, tablet)).equivalent) {
    console.log(`${name}: searching from ${nandCount(built)} NAND`);
    ({ tablet } = await optimizeTablet(built, SEARCHES[name]));
    if (!(await proveEquivalent(built, tablet)).equivalent)
      throw new Error(`${name}: the search changed its behaviour`);
  }
  tablet = { ...tablet, legend: built.legend };
  const changed = formatTabletFile(tablet) !== (await readFile(path("tablet.json"), "utf8"));
  if (changed) {
    await saveTablet(path("tablet.json"), tablet);
    await writeFileWhole(KNOWN, (await readFile(KNOWN, "utf8")).replace(bundledHash, tablet.hash));
  }
  console.log(
    `${name}: ${changed ? "rewritten" : "unchanged"}, ${nandCount(tablet)} NAND, equivalent to its Verilog, ${tablet.hash}`,
  );
}
