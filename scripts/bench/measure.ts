import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** One figure of the benchmark. */
export interface Measurement {
  name: string;
  value: number;
  unit: string;
  /** Peak resident memory of the process that was measured. */
  peakMiB?: number;
  atMost?: number;
  atLeast?: number;
  /** What the figure stands beside, such as a peer's. */
  beside?: string;
}

/** Whether a figure is within its target, if it has one. */
export function meetsTarget({ value, atMost = Infinity, atLeast = -Infinity }: Measurement): boolean {
  return value <= atMost && value >= atLeast;
}

/** Runs `work` in an empty folder, which is removed afterwards. */
export async function inScratch<T>(work: (folder: string) => T | Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "tablet-bench-"));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The built command, as users run it. `npm run bench` builds it first. */
export const BUILT_CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/**
 * Makes a Node process report its status on descriptor 3 as it exits. Its `VmHWM` is the peak memory of that program;
 * `maxRSS` would be at least that of the process that started it.
 */
const REPORT_MEMORY = `const fs=process.getBuiltinModule("fs");process.on("exit",()=>fs.writeSync(3,fs.readFileSync("/proc/self/status")))`;

/** The value below which `fraction` of the samples lie. */
export function percentile(samples: readonly number[], fraction: number): number {
  return samples.toSorted((a, b) => a - b)[Math.min(samples.length - 1, Math.floor(samples.length * fraction))];
}

/** The median time of `work` in milliseconds. */
export async function timeCall(work: () => unknown, runs = 5): Promise<number> {
  const samples: number[] = [];
  for (let run = 0; run < runs; run++) {
    const start = performance.now();
    await work();
    samples.push(performance.now() - start);
  }
  return percentile(samples, 0.5);
}

/** How to run a process under {@link timeNode}. */
export interface RunOptions {
  runs?: number;
  cwd?: string;
  env?: Record<string, string>;
  input?: string;
  /** The exit status that counts as success. */
  status?: number;
}

/** The median wall time and the peak memory of a Node process. It blocks, so servers must run elsewhere. */
export async function timeNode(name: string, args: readonly string[], options: RunOptions = {}): Promise<Measurement> {
  const { runs = 5, cwd, env, input, status = 0 } = options;
  let peakMiB: number | undefined;
  const run = (withMemory: boolean): void => {
    const hook =
      withMemory && process.platform === "linux" ? ["--import", `data:text/javascript,${REPORT_MEMORY}`] : [];
    const done = spawnSync(process.execPath, [...hook, ...args], {
      cwd,
      input,
      env: { PATH: process.env.PATH, ...env },
      stdio: ["pipe", "ignore", "pipe", "pipe"],
    });
    if (done.status !== status) throw new Error(`${name} exited with ${done.status}: ${String(done.stderr)}`);
    if (hook.length) peakMiB = Number(/VmHWM:\s*(\d+)/.exec(String(done.output[3]))?.[1]) / 1024;
  };
  // The hook slows start-up, so it is on for one run only, which the median leaves out.
  let count = 0;
  const value = await timeCall(() => run(count++ === 0), runs);
  return { name, value, unit: "ms", peakMiB };
}

/** {@link timeNode} for the `tablet` command. */
export function timeCommand(name: string, args: readonly string[], options: RunOptions = {}): Promise<Measurement> {
  return timeNode(name, [BUILT_CLI, ...args], options);
}
