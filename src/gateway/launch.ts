import { spawn } from "node:child_process";
import { extname, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { RequestError } from "../errors.ts";
import { findRules } from "../files/project.ts";

/** With the wait for a decision, this is within a client's own deadline for a hook. */
const START_TIMEOUT_MS = 18_000;

/**
 * Starts a gateway in the background for a project that has rules, and waits until it is `up`. If several hooks do so
 * at once, one gateway gets the journal and the others end. It has no keys, and contacts no chain.
 */
export async function launchGateway(directory: string, up: () => boolean): Promise<void> {
  if (!findRules(directory, process.cwd())) return;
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
    for (let left = START_TIMEOUT_MS; !up(); left -= child.exitCode === null ? 20 : 100) {
      if (left <= 0) throw new RequestError(503, `the gateway did not start: ${said.trim() || "it took too long"}`);
      await sleep(20);
    }
  } finally {
    child.stderr.destroy();
  }
}
