import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { createTestClient, http } from "viem";
import { TabletError } from "../errors.ts";

/** A local node that this process started. */
export interface LocalChain {
  url: string;
  /** Settles when the node has ended, for whatever reason. */
  ended: Promise<void>;
  stop(): Promise<void>;
}

const STATES_KEPT = 256;

/** The platform's own binary. The npm wrapper would stand between us and the process that we must be able to stop. */
function anvilBinary(): string {
  const platform = `${process.platform}-${process.arch === "x64" ? "amd64" : process.arch}`;
  const require = createRequire(createRequire(import.meta.url).resolve("@foundry-rs/anvil/package.json"));
  try {
    return require.resolve(`@foundry-rs/anvil-${platform}/bin/anvil${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    throw new TabletError(`anvil is not installed for ${platform}; install with optional dependencies, or use --rpc`);
  }
}

/**
 * Starts anvil on loopback, on a free port unless one is given. It enforces the gas cap, and finalizes blocks soon.
 * @param args further arguments for anvil
 */
export async function startChain({
  port = 0,
  args = [],
}: { port?: number; args?: string[] } = {}): Promise<LocalChain> {
  const options = ["--host", "127.0.0.1", "--port", String(port), "--enable-tx-gas-limit", "--slots-in-an-epoch", "1"];
  // Without this, anvil writes the state of every old block to disk, and leaves it there when it is stopped.
  const history = ["--prune-history", String(STATES_KEPT)];
  const child = spawn(anvilBinary(), [...options, ...history, ...args], { stdio: ["ignore", "pipe", "pipe"] });
  const kill = (): boolean => child.kill();
  process.once("exit", kill);
  const ended = once(child, "close").then(() => void process.off("exit", kill));
  const complaints = text(child.stderr);

  for await (const line of createInterface({ input: child.stdout })) {
    const listening = /^Listening on (\S+)/.exec(line);
    if (!listening) continue;
    const url = `http://${listening[1]}`;
    // Nobody reads its log from here on, and anvil would block once the pipe is full.
    await createTestClient({ mode: "anvil", transport: http(url) }).setLoggingEnabled(false);
    setImmediate(() => child.stdout.resume());
    return { url, ended, stop: () => (kill(), ended) };
  }
  const reason = await complaints;
  throw new TabletError(
    /in use/i.test(reason)
      ? `port ${port} is in use; is a chain running already?`
      : `anvil did not start: ${reason.trim()}`,
  );
}
