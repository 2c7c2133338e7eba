import { join } from "node:path";
import { ROOT, start } from "./cli.ts";

/** Starts Hardhat in this project. It gets the real home folder, where it caches what it knows of compilers. */
export const startHardhat = (args, env = {}) =>
  start(process.execPath, [join(ROOT, "node_modules/.bin/hardhat"), ...args], {
    cwd: ROOT,
    env: { HOME: process.env.HOME, HARDHAT_DISABLE_TELEMETRY: "true", ...env },
  });

/** `hardhat node` on a free port. */
export async function startHardhatNode(args = []) {
  const node = startHardhat(["node", ...args, "--hostname", "127.0.0.1", "--port", "0"]);
  const [url] = await node.waitFor(/http:\/\/127\.0\.0\.1:\d+/);
  return { url, stop: node.stop };
}
