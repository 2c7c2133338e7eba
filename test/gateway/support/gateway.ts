import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createGovernor } from "../../../src/gateway/governor.ts";
import { DEFAULT_POLICY } from "../../../src/gateway/policy.ts";
import { adapterRoutes } from "../../../src/adapters/routes.ts";
import { bundledTablet } from "../../../src/files/tablets.ts";
import { findGateway } from "../../../src/gateway/call.ts";
import { gatewayClient } from "../../../src/gateway/client.ts";
import { explainSession } from "../../../src/journal/explain.ts";
import { openJournal } from "../../../src/journal/journal.ts";
import { serveJournal } from "../../../src/gateway/server.ts";
import { CLI, scratch, start, startTablet, tablet as runTablet } from "../../support/cli.ts";

/** Gives the suite a `later(close)` that runs `close` when the current test ends. */
export function cleanUp() {
  const pending = [];
  afterEach(async () => {
    for (const close of pending.splice(0).reverse()) await close();
  });
  return (close) => void pending.push(close);
}

/** The error that a promise rejects with. */
export const failure = (promise) =>
  promise.then(
    (value) => Promise.reject(new Error(`expected a failure, got ${JSON.stringify(value)}`)),
    (error) => error,
  );

/** Resolves with the first truthy value of `look`. */
export async function eventually(look) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline;) {
    const value = await look();
    if (value) return value;
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  throw new Error(`never true: ${look}`);
}

/** A gateway in this process, with the adapters' routes. */
export async function startGateway(later, { tablet = "agents-v3", directory = scratch(), policy, ...rest } = {}) {
  const journal = openJournal({
    directory,
    tablet: typeof tablet === "string" ? bundledTablet(tablet) : tablet,
    ...rest,
  });
  const governor = createGovernor(journal, policy && { ...DEFAULT_POLICY, ...policy });
  const server = await serveJournal(journal, { routes: adapterRoutes(governor, directory), warn: console.error });
  const close = async () => {
    await server.close();
    await governor.close();
    journal.close();
  };
  later(close);
  const explain = (id = journal.list().find(({ parent }) => !parent).session) => explainSession(journal, id);
  const cli = (args, options) => runTablet([...args, "--data", directory], options);
  return { ...server, directory, journal, governor, client: gatewayClient(server), explain, cli, close };
}

/** `tablet serve` in a process of its own. */
export async function startServe(later, args = [], { directory = scratch(), launch = startTablet, ...options } = {}) {
  const serving = launch(["serve", "--port", 0, "--data", directory, ...args], options);
  later(() => serving.stop());
  const [url] = await serving.waitFor(/http:\/\/127\.0\.0\.1:\d+(?=\n)/);
  const address = options.env?.TABLET_TOKEN ? { url, token: options.env.TABLET_TOKEN } : findGateway(directory);
  return { ...serving, ...address, directory, client: gatewayClient(address) };
}

/** Sends each row of inputs as the next tick, and gives the last reply. */
export async function play(client, session, rows, extra = {}) {
  let reply;
  for (const [seq, inputs] of rows.entries()) reply = await client.step({ session, seq, inputs, ...extra });
  return reply;
}

/** One tool call, and full pay. */
export const PAID = ["", "model_tool,tool_known", "tool_ok", "model_done,judge=2"];

/** Saves text in a new scratch file. */
export function save(text, name = "trace.jsonl") {
  const path = join(scratch(), name);
  writeFileSync(path, text);
  return path;
}

/** Starts the command with a limit on the size of its files, at which the system fails its writes. */
export const onSmallDisk = (args, options) =>
  start("sh", ["-c", 'ulimit -f 600 && exec "$@"', "sh", process.execPath, CLI, ...args], options);
