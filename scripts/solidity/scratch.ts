import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const PROJECT = fileURLToPath(new URL("../../", import.meta.url));
const HARDHAT = join(PROJECT, "node_modules/.bin/hardhat");

// Without the plugins, which the Solidity tests do not need and which slow every start.
const CONFIG = `
import config from "./project.config.ts";
config.test.solidity.coinbase = process.env.COINBASE;
export default { solidity: config.solidity, test: { solidity: config.test.solidity } };
`;

/** Runs `use` on a copy of the contracts and their tests, so that no altered artifact can reach a release. */
export async function withScratchProject<T>(use: (root: string) => Promise<T>): Promise<T> {
  const root = mkdtempSync(join(tmpdir(), "tablet-contracts-"));
  try {
    for (const path of ["package.json", "contracts", "test/contracts"]) {
      cpSync(join(PROJECT, path), join(root, path), { recursive: true });
    }
    cpSync(join(PROJECT, "hardhat.config.ts"), join(root, "project.config.ts"));
    writeFileSync(join(root, "hardhat.config.ts"), CONFIG);
    symlinkSync(join(PROJECT, "node_modules"), join(root, "node_modules"));
    return await use(root);
  } finally {
    rmSync(root, { recursive: true });
  }
}

/** What a run of the Solidity tests printed, and the test at which it was stopped, if one failed. */
export interface TestRun {
  output: string;
  failed?: string;
}

/**
 * Builds what has changed and runs the Solidity tests, up to the first that fails. Throws if they could not be run.
 * @param coinbase What `block.coinbase` reads in every test, as a number.
 */
export async function runTests(root: string, args: string[], coinbase = 0): Promise<TestRun> {
  const env = { ...process.env, NO_COLOR: "1", COINBASE: `0x${coinbase.toString(16).padStart(40, "0")}` };
  const child = spawn(process.execPath, [HARDHAT, "test", "solidity", ...args], { cwd: root, env });
  const closed = once(child, "close");
  const run: TestRun = { output: "" };
  let errors = "";
  child.stderr.on("data", (data: Buffer) => (errors += data.toString()));
  for await (const line of createInterface({ input: child.stdout })) {
    run.output += `${line}\n`;
    run.failed ??= /^ {4}\d+\) (\w+)/.exec(line)?.[1];
    if (run.failed) child.kill();
  }
  await closed;
  if (!run.failed && child.exitCode !== 0) throw new Error(`the tests could not be run:\n${errors}${run.output}`);
  return run;
}

/** {@link runTests} on every test, all of which must pass. */
export async function runPassingTests(root: string, args: string[] = []): Promise<string> {
  const { output, failed } = await runTests(root, args);
  if (failed) throw new Error(`${failed} fails although no behaviour was changed:\n${output}`);
  return output;
}
