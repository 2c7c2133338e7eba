import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { bundledTablet } from "../../src/files/tablets.ts";
import { readJournal } from "../../src/journal/reader.ts";
import { openSessionStore, readTask, runTask } from "../../src/harness/index.ts";
import { parseHex } from "../../src/netlist/bits.ts";
import { describeBits } from "../../src/netlist/pins.ts";
import { ROOT, scratch, startTablet } from "../support/cli.ts";
import { startModel } from "../support/model.ts";

export const MCP_SERVER = fileURLToPath(new URL("mcp-server.ts", import.meta.url));
export const PRIMES = join(ROOT, "examples/primes");
export const SERVERS = { test: { command: [process.execPath, MCP_SERVER] } };

export const sh = (script) => ["sh", "-c", script];
export const fn = (name, script, more = {}) => ({ type: "function", name, command: sh(script), ...more });
export const mcp = (name, more = {}) => ({ type: "mcp", server: "test", name, ...more });

/** A tool that leaves a line in the workspace's `effects` file. */
export const effect = (name, then = "", more = {}) => fn(name, `echo ${name} >> effects; ${then}`, more);

/** The text of an agent's prompt, which tells a subagent's requests from its parent's. */
export const promptOf = (request) => request.messages.find(({ role }) => role === "user").content;
export const resultsOf = (request) => request.messages.filter(({ role }) => role === "tool").map((it) => it.content);
export const toolsOf = (request) => (request.tools ?? []).map((tool) => tool.function.name);
export const never = () => new Promise(() => {});

export async function until(condition) {
  for (const deadline = Date.now() + 100_000; !condition(); await sleep(10)) {
    if (Date.now() > deadline) throw new Error(`never came true: ${condition}`);
  }
}

/** The error that a promise is rejected with. */
export const failure = (promise) =>
  promise.then(
    () => Promise.reject(new Error("it did not fail")),
    (error) => error,
  );

/** Refuses what real endpoints refuse: a call with no result, or a result with no call. */
function checkPairing({ messages = [] }) {
  let open = new Set();
  for (const { role, tool_call_id, tool_calls = [] } of [...messages, { role: "end" }]) {
    if (role === "tool" ? !open.delete(tool_call_id) : open.size) throw new Error("calls and results do not pair up");
    if (role !== "tool") open = new Set(tool_calls.map(({ id }) => id));
  }
}

/** Gives a suite `setUp(script, task)`: a task file, its folders and a scripted model, closed after each test. */
export function useTasks() {
  const models = [];
  afterEach(() => Promise.all(models.splice(0).map((model) => model.close())));

  return async function setUp(script, overrides = {}) {
    const folder = scratch();
    const [path, directory, workspace] = ["task.json", "data", "work"].map((name) => join(folder, name));
    const model = await startModel((request, index) => {
      checkPairing(request);
      const next = Array.isArray(script) ? script[index] : script;
      return typeof next === "function" ? next(request, index) : next;
    });
    models.push(model);
    const content = {
      format: "agent-tablet/task",
      version: 1,
      prompt: "main",
      workspace: "work",
      judge: { command: sh("grep -q right && echo 2 || echo 0") },
      ...overrides,
      model: { url: model.url, name: "scripted", ...overrides.model },
    };
    writeFileSync(path, JSON.stringify(content));

    const read = (work) => {
      const journal = readJournal(directory);
      try {
        return work(journal);
      } finally {
        journal.close();
      }
    };
    const start = (args = [], options = {}) =>
      startTablet(["run", path, "--data", directory, ...args], { cwd: folder, ...options });
    return {
      folder,
      path,
      directory,
      workspace,
      model,
      start,
      cli: (args = [], options = {}) => start(["--json", ...args], options).done,
      /** Runs the task in this process. `wrap` may stand between the harness and the journal. */
      async run({ tablet = bundledTablet(content.tablet ?? "agents-v3"), wrap = (it) => it, ...options } = {}) {
        const { sessions, close } = openSessionStore(directory, tablet);
        try {
          return await runTask(await readTask(path), {
            tablet,
            directory,
            sessions: wrap(sessions),
            env: {},
            ...options,
          });
        } finally {
          close();
        }
      },
      effects: (where = workspace) => {
        const file = join(where, "effects");
        return existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : [];
      },
      sessions: () => read((journal) => journal.list({ limit: 1000 })),
      records: (session) => read((journal) => [...journal.records(session)]),
      /** A session's ticks as `inputs -> outputs`, by pin name. */
      ticks: (session) =>
        read((journal) => {
          const { pins } = journal.tablet(journal.summary(session).tablet);
          const show = (tick, column) => describeBits(pins[column], parseHex(tick[column]));
          const ticks = [...journal.records(session)].filter(({ kind }) => kind === "tick");
          return ticks.map((tick) => `${show(tick, "inputs")} -> ${show(tick, "outputs")}`);
        }),
    };
  };
}
