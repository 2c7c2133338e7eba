// Packs agent-tablet-core: the entry points that run in a browser, and the Solidity. It prints the tarball's path.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { ROOT } from "./licences.ts";

const ENTRY_POINTS = ["./netlist", "./trace", "./chain", "./abi"];
/** What the Solidity imports. */
const SOLIDITY_DEPENDENCIES = ["@openzeppelin/contracts"];

type Manifest = Record<"exports" | "dependencies", Record<string, string>> & Record<string, unknown>;
const full = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")) as Manifest;
const sources = ENTRY_POINTS.map((name) => join(ROOT, full.exports[name].replace("dist", "src").replace(/js$/, "ts")));
const pick = (from: Record<string, string>, keys: string[]): object =>
  Object.fromEntries(Object.entries(from).filter(([key]) => keys.includes(key)));

/** The packages that the entry points import, directly or not. */
async function importedPackages(): Promise<string[]> {
  const options = { bundle: true, packages: "external", format: "esm", outdir: "unused", write: false } as const;
  const { metafile } = await build({ ...options, entryPoints: sources, metafile: true });
  const imports = Object.values(metafile.outputs).flatMap((output) => output.imports);
  return imports.map(({ path }) => /^(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? path);
}

// Inside the checkout, so that the compiler finds Node's types.
const folder = mkdtempSync(join(ROOT, "node_modules/.core-"));
try {
  const config = {
    extends: join(ROOT, "tsconfig.build.json"),
    compilerOptions: { outDir: "dist" },
    include: [],
    files: sources,
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));
  const tsc = fileURLToPath(import.meta.resolve("typescript/lib/tsc.js"));
  execFileSync(process.execPath, [tsc, "-p", folder], { stdio: ["ignore", 2, 2] });

  for (const name of ["contracts", "tablets", "LICENSE"])
    cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  cpSync(join(ROOT, "docs/core.md"), join(folder, "README.md"));
  const { version, keywords, license, type, engines } = full;
  const manifest = {
    name: "agent-tablet-core",
    description: "The evaluator, chain client and Solidity of agent-tablet, without its commands and agent runtime",
    ...{ version, keywords, license, type, engines },
    exports: pick(full.exports, [...ENTRY_POINTS, "./contracts/*", "./tablets/*", "./package.json"]),
    files: ["dist", "contracts", "tablets"],
    dependencies: pick(full.dependencies, [...(await importedPackages()), ...SOLIDITY_DEPENDENCIES]),
  };
  writeFileSync(join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  const name = execFileSync("npm", ["pack", "--silent", "--pack-destination", ROOT], { cwd: folder, encoding: "utf8" });
  console.log(join(ROOT, name.trim()));
} finally {
  rmSync(folder, { recursive: true, force: true });
}
