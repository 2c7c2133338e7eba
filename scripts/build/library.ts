// Compiles the library to dist/, from empty so that no deleted module is shipped, and bundles the command beside it.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { build, type Plugin } from "esbuild";
import { licences, ROOT } from "./licences.ts";

/** What most commands load. As hundreds of small files these take longer to load than the commands take to run. */
const BUNDLED = [
  "commander",
  "ms",
  "@exodus/bytes",
  "@noble/hashes",
  "viem",
  "ox",
  "zod",
  "@ai-sdk/anthropic",
  "@ai-sdk/openai",
  "@ai-sdk/openai-compatible",
  "@ai-sdk/provider",
  "@modelcontextprotocol/client",
  "undici",
];

/** Modules find workers and data by their own URL, so in the bundle each gets the URL of its twin in the library. */
const keepModuleUrls: Plugin = {
  name: "keep-module-urls",
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const twin = JSON.stringify(
        `../${relative(join(ROOT, "src"), path).replaceAll("\\", "/").replace(/\.ts$/, ".js")}`,
      );
      const source = readFileSync(path, "utf8");
      return { loader: "ts", contents: source.replaceAll("import.meta.url", `new URL(${twin}, import.meta.url).href`) };
    });
  },
};

process.chdir(ROOT);
rmSync("dist", { recursive: true, force: true });
const tsc = fileURLToPath(import.meta.resolve("typescript/lib/tsc.js"));
execFileSync(process.execPath, [tsc, "-p", "tsconfig.build.json"], { stdio: "inherit" });
cpSync("src/chain/generated/solc-input", "dist/solc-input", { recursive: true });

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8")) as { dependencies: object };
const { metafile } = await build({
  absWorkingDir: ROOT,
  entryPoints: ["src/cli/main.ts"],
  outdir: "dist/cli",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
  // CommonJS packages in the bundle ask for Node's own modules.
  banner: { js: `const require = (name) => process.getBuiltinModule(name);` },
  plugins: [keepModuleUrls],
  metafile: true,
});
writeFileSync("dist/cli/LICENCES.txt", licences(metafile));
chmodSync("dist/cli/main.js", 0o755);
