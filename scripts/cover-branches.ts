// Runs the Solidity tests under Hardhat's coverage, and fails unless every statement ran and every condition was both
// true and false. Hardhat counts only statements outside assembly, so each condition gets a probe that reports to it.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { visit } from "@solidity-parser/parser";
import { runPassingTests, withScratchProject } from "./solidity/scratch.ts";
import {
  applyWraps,
  describeNode,
  type Located,
  readSources,
  type Source,
  textOf,
  type Wrap,
} from "./solidity/source.ts";

/** Hardhat counts each word that is sent to this address. */
const COUNTER = "0xc0bEc0BEc0BeC0bEC0beC0bEC0bEC0beC0beC0BE";

// Sends twice the condition's number, plus 1 if it holds. The code around it may be using scratch memory.
const YUL_PROBE = `
  function yulProbe(probeNumber, probeValue) -> probeResult {
    let probeSaved := mload(0)
    mstore(0, add(add(probeNumber, probeNumber), gt(probeValue, 0)))
    pop(staticcall(gas(), ${COUNTER}, 0, 32, 0, 0))
    mstore(0, probeSaved)
    probeResult := probeValue
  }`;
const PROBE_PATH = "contracts/Probe.sol";
const PROBE = `
function probe(uint256 n, bool holds) view returns (bool result) {
  assembly ("memory-safe") { ${YUL_PROBE} result := yulProbe(n, holds) }
}`;

/** Puts a probe on each condition of a file, and adds its description to `conditions`. */
function instrument(source: Source, conditions: string[]): string {
  const wraps: Wrap[] = [];
  const seen = new Set<Located>();
  const add = (node: Located | null | undefined, probe = "probe"): void => {
    if (!node || seen.has(node) || ["true", "1"].includes(textOf(source, node))) return;
    seen.add(node);
    wraps.push({ node, before: `${probe}(${conditions.push(describeNode(source, node)) - 1}, `, after: ")" });
  };
  visit(source.tree, {
    FunctionCall: ({ expression, arguments: [condition] }) => {
      if (expression.type === "Identifier" && expression.name === "require") add(condition);
    },
    BinaryOperation: ({ operator, left, right }) => {
      if (operator === "&&" || operator === "||") for (const operand of [left, right]) add(operand);
    },
    IfStatement: ({ condition }) => add(condition),
    Conditional: ({ condition }) => add(condition),
    WhileStatement: ({ condition }) => add(condition),
    DoWhileStatement: ({ condition }) => add(condition),
    ForStatement: ({ conditionExpression }) => add(conditionExpression),
    InlineAssemblyStatement: ({ body }) => void wraps.push({ node: body, before: `{${YUL_PROBE}`, after: "}" }),
    AssemblyIf: ({ condition }) => add(condition, "yulProbe"),
    AssemblyFor: ({ condition }) => add(condition, "yulProbe"),
    AssemblySwitch: ({ expression, cases }) => {
      const values = cases.map(({ value }) => (value ? textOf(source, value) : "default")).join();
      if (values !== "0,default") throw new Error(`${describeNode(source, expression)}: cases ${values} have no probe`);
      add(expression, "yulProbe");
    },
  });
  return `${applyWraps(source, wraps)}\nimport {probe} from "./${relative(dirname(source.path), PROBE_PATH)}";\n`;
}

/** The words that Hardhat has counted. */
function readHits(root: string): Set<bigint> {
  const folder = join(root, "coverage/data/solidity");
  const counts = readdirSync(folder).map((name) => JSON.parse(readFileSync(join(folder, name), "utf8")) as object);
  return new Set(counts.flatMap((count) => Object.keys(count)).map((word) => BigInt(`0x${word}`)));
}

async function cover(root: string): Promise<boolean> {
  const conditions: string[] = [];
  for (const source of readSources(root, "contracts")) {
    writeFileSync(join(root, source.path), instrument(source, conditions));
  }
  writeFileSync(join(root, PROBE_PATH), `// SPDX-License-Identifier: MIT\npragma solidity ^0.8.24;${PROBE}`);
  const output = await runPassingTests(root, ["--coverage"]);
  console.log(output.slice(output.indexOf("Saved html")).replace(/.*\n/, ""));

  const hits = readHits(root);
  const missed = conditions.flatMap((condition, number) =>
    [false, true].flatMap((value) => (hits.has(BigInt(2 * number + +value)) ? [] : `${condition}: never ${value}`)),
  );
  for (const branch of missed) console.log(branch);
  console.log(`${2 * conditions.length - missed.length} of ${2 * conditions.length} branches were taken`);
  return missed.length === 0 && !/^DA:\d+,0$/m.test(readFileSync(join(root, "coverage/lcov.info"), "utf8"));
}

if (!(await withScratchProject(cover))) process.exitCode = 1;
