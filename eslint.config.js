import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import tseslint from "typescript-eslint";

/** The folders of `src/`. Each may import only from those before it, and from those on its own line. */
const LAYERS = [
  ["netlist"],
  ["trace"],
  ["rules"],
  ["chain"],
  ["files", "devnet", "demo", "watcher", "workshop", "ui"],
  ["journal"],
  ["govern"],
  ["task"],
  ["judge"],
  ["gateway"],
  ["adapters"],
  ["harness"],
  ["hiring"],
  ["cli"],
];
/** The layers before this one do no I/O, and run in a browser. */
const FIRST_WITH_IO = 4;

const layerRules = LAYERS.map((folders, index) => {
  const later = [...LAYERS.slice(index + 1).flat(), "index"];
  const [above, message] = [
    `^(\\.\\./)+(${later.join("|")})[/.]`,
    "Imports follow the order of folders in eslint.config.js.",
  ];
  const patterns = [{ regex: above, message }, ...(index < FIRST_WITH_IO ? [{ regex: "^node:" }] : [])];
  const dynamic = { selector: `ImportExpression[source.value=/${above.replaceAll("/", "\\u002F")}/]`, message };
  return {
    files: folders.map((folder) => `src/${folder}/**`),
    rules: { "no-restricted-imports": ["error", { patterns }], "no-restricted-syntax": ["error", dynamic] },
  };
});

export default defineConfig(
  globalIgnores(["dist", "artifacts", "cache", "coverage", "types", "src/chain/generated"]),
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    files: ["src/**/*.ts", "scripts/**/*.ts", "web/**/*.{ts,tsx}"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      eqeqeq: "error",
    },
  },
  layerRules,
);
