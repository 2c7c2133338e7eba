import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { extname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { RequestError } from "../errors.ts";
import { DEFAULT_DATA, HOOK_FILE } from "../files/data.ts";
import { callGateway, DECISION_TIMEOUT_MS, findGateway, isRunning, processOf } from "./call.ts";

/** With the wait for a decision, this is within a client's own deadline for a hook. */
const START_TIMEOUT_MS = 15_000;

/**
 * Starts a gateway in the background for a project that has rules, and waits until it is up. If several hooks do so
 * at once, one gateway gets the journal and the others end. It has no keys, and contacts no chain.
 */
export async function launchGateway(directory: string): Promise<void> {
  const stale = processOf(directory);
  const { findRules } = await import("../files/project.ts");
  if (!findRules(directory, process.cwd())) return;
  const up = (): boolean => processOf(directory) !== stale && isRunning(directory);
  const command = fileURLToPath(new URL(`../cli/main${extname(import.meta.url)}`, import.meta.url));
  const { PATH, HOME, TABLET_TOKEN, NODE_COMPILE_CACHE } = process.env;
  const child = spawn(process.execPath, [command, "serve", "--auto", "--port", "0", "--data", resolve(directory)], {
    cwd: "/",
    detached: true,
    env: { PATH, HOME, TABLET_TOKEN, NODE_COMPILE_CACHE },
    stdio: ["ignore", "ignore", "pipe"],
  });
  let said = "";
  child.on("error", (error) => (said = error.message)).unref();
  child.stderr.setEncoding("utf8").on("data", (text: string) => (said += text));
  try {
    for (const started = Date.now(); !up(); await sleep(20)) {
      // One that has ended may have lost the journal to another, which is then about to listen.
      if (Date.now() - started < (child.exitCode === null ? START_TIMEOUT_MS : START_TIMEOUT_MS / 3)) continue;
      throw new RequestError(503, `the gateway did not start: ${said.trim() || "it took too long"}`);
    }
  } finally {
    child.stderr.destroy();
  }
}

/** A journal has one writer. In a project with hooks that must be their gateway, or a run would lock them out. */
export async function shareWithHooks(directory: string): Promise<void> {
  if (existsSync(join(directory, HOOK_FILE)) && !isRunning(directory)) await launchGateway(directory);
}

/** An agent's request to the gateway of a folder. If none is running and the project has rules, one is started first. */
export async function askGateway(
  directory: string = process.env.TABLET_DATA || DEFAULT_DATA,
  path: string,
  body?: string | Uint8Array,
  timeoutMs = DECISION_TIMEOUT_MS,
): Promise<string> {
  const ask = async (): Promise<string> => callGateway(findGateway(directory), path, body, timeoutMs);
  const launchAndAsk = (): Promise<string> => launchGateway(directory).then(ask);
  if (!isRunning(directory)) return launchAndAsk();
  // After a reboot the number can be another program's.
  return ask().catch((error: Error) =>
    error.message.endsWith("(ECONNREFUSED)") ? launchAndAsk() : Promise.reject(error),
  );
}
