import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import tseslint from "typescript-eslint";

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
  {
    files: ["src/netlist/**", "src/trace/**"],
    rules: { "no-restricted-imports": ["error", { patterns: ["node:*", "../files/*", "../chain/*", "../cli/*"] }] },
  },
);
