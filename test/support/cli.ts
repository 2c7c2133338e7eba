import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../", import.meta.url));
export const CLI = join(ROOT, "src/cli/main.ts");

const scratchRoot = mkdtempSync(join(tmpdir(), "tablet-test-"));
// Code that runs in this process keeps its records beside those of the commands that it starts.
process.env.TABLET_HOME = join(scratchRoot, ".agent-tablet");
const children = new Set();
process.on("exit", () => {
  for (const child of children) child.kill();
  rmSync(scratchRoot, { recursive: true, force: true });
});

/** An empty folder that is removed when the tests end. */
export const scratch = () => mkdtempSync(join(scratchRoot, "dir-"));

/**
 * Starts a program with a clean environment and a scratch home.
 * `done` gives {status, stdout, stderr, json}; `waitFor` gives the first match of a pattern in its output.
 */
export function start(program, args, { cwd = scratch(), env = {}, input = "" } = {}) {
  const base = { PATH: process.env.PATH, HOME: scratchRoot, NODE_COMPILE_CACHE: join(scratchRoot, "compile-cache") };
  const child = spawn(program, args.map(String), { cwd, env: { ...base, ...env } });
  children.add(child);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  child.stdin.on("error", () => {}).end(input);
  const done = once(child, "close").then(([status]) => {
    children.delete(child);
    return {
      status,
      ...output,
      get json() {
        return JSON.parse(output.stdout);
      },
    };
  });
  const waitFor = (pattern) =>
    new Promise((resolve, reject) => {
      const look = () => {
        const match = pattern.exec(output.stdout + output.stderr);
        if (match) resolve(match);
      };
      for (const stream of [child.stdout, child.stderr]) stream.on("data", look);
      done.then(() => reject(new Error(`ended without printing ${pattern}:\n${output.stdout}${output.stderr}`)));
      look();
    });
  const stop = (signal = "SIGTERM") => (child.kill(signal), done);
  return { child, output, done, waitFor, stop };
}

/** Starts the `tablet` command. */
export const startTablet = (args, options) => start(process.execPath, [CLI, ...args], options);

/** Runs the `tablet` command to its end. */
export const tablet = (args, options) => startTablet(args, options).done;
