import { parseTabletJson } from "../../src/netlist/file.ts";
import type { BundledName } from "../../src/netlist/known.ts";
import { createTablet, type Tablet } from "../../src/netlist/tablet.ts";
import { compileRules } from "../../src/rules/compile.ts";
import { parseRules } from "../../src/rules/parse.ts";
import { STARTER_RULES } from "../../src/rules/starter.ts";
import v2 from "../../tablets/agents-v2/tablet.json" with { type: "json" };
import v3 from "../../tablets/agents-v3/tablet.json" with { type: "json" };

/** The bundled tablets, decoded and hashed in the page from the same files that the command reads. */
export const BUNDLED: Readonly<Record<BundledName, Tablet>> = {
  "agents-v3": createTablet(parseTabletJson(v3)),
  "agents-v2": createTablet(parseTabletJson(v2)),
};

const EXAMPLE_RULES = `
format: agent-tablet/rules
version: 1
events:
  edit: { writes: "src/**" }
  tests: { runs: npm test }
  push: { runs: git push }
  force: { runs: [git push --force, git push -f] }
  secret: { reads: ["**/.env", "~/.ssh/**"] }
  network: { runs: [curl, wget], tools: WebFetch }
  install: { runs: npm install }
rules:
  test_first: { deny: push, without: tests.ok, since: edit, message: Push only code that has passed its tests. }
  no_force: { deny: force, message: Never rewrite shared history. }
  no_leak: { deny: network, after: secret, message: Stay offline once you have read a secret. }
  ask_to_install: { ask: install, message: A person approves each new package. }
`;

/** The first tablet that a visitor sees: few enough rules to read at a glance, two of which depend on the past. */
export const EXAMPLE: Tablet = compileRules(parseRules(EXAMPLE_RULES), "Example rules");

/** The tablets that come with the page. */
export const SHOWCASE: readonly Tablet[] = [
  EXAMPLE,
  compileRules(parseRules(STARTER_RULES), "Starter rules"),
  ...Object.values(BUNDLED),
];
