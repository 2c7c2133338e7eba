import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { bundledTablet } from "../../src/files/tablets.ts";
import { formatCount } from "../../src/format.ts";
import { openSession, runLoop } from "../../src/harness/loop.ts";
import { runTask } from "../../src/harness/run.ts";
import { openSessionStore } from "../../src/gateway/store.ts";
import { TASK_FORMAT } from "../../src/task/schema.ts";
import { parseTask } from "../../src/task/task.ts";
import type { JsonObject } from "../../src/netlist/json.ts";
import { call, type ModelReply, type ModelScript, startModel } from "../../test/support/model.ts";
import { inScratch, type Measurement, timeCommand, timeNode } from "./measure.ts";

const SELF = fileURLToPath(import.meta.url);
const PRIMES = fileURLToPath(new URL("../../examples/primes/", import.meta.url));
const MCP_SERVER = fileURLToPath(new URL("../../test/harness/mcp-server.ts", import.meta.url));

const times = <T>(length: number, make: (index: number) => T): T[] => Array.from({ length }, (_, i) => make(i));
const command = (name: string, ...words: string[]): JsonObject => ({ type: "function", name, command: words });

/** Runs a task to full pay in the working directory, against a model that answers at once. */
async function runScript(script: ModelScript, more: JsonObject): Promise<void> {
  const tablet = bundledTablet("agents-v3");
  const model = await startModel(script, { record: false });
  const { sessions, close } = openSessionStore("data", tablet);
  const judge = { command: ["echo", "2"] };
  const task = parseTask({ ...TASK_FORMAT, prompt: "main", model: { url: model.url, name: "m" }, judge, ...more }, ".");
  const { summary, error } = await runTask(task, { tablet, sessions, directory: "data" });
  close();
  await model.close();
  if (summary.ending?.pay !== 2) throw error ?? new Error(`the session is ${summary.status}`);
}

const turns = (count: number, reply: ModelReply): ModelScript => [...times(count, () => reply), "done"];

/** Each runs in a process of its own, so that its peak memory is its own. */
const SCENARIOS: Record<string, { sizes: number[]; run: (size: number) => Promise<void> }> = {
  "turns of a command tool": {
    sizes: [2, 25, 250],
    run: (size) => runScript(turns(size, call("a")), { tools: [command("a", "true")] }),
  },
  "turns of an MCP tool": {
    sizes: [2, 25, 250],
    run: (size) =>
      runScript(turns(size, call("sum", { numbers: [1, 2] })), {
        servers: { test: { command: [process.execPath, MCP_SERVER] } },
        tools: [{ type: "mcp", server: "test", name: "sum" }],
      }),
  },
  "turns that each add 4 KB to the context": {
    sizes: [2, 25, 250],
    run: (size) => runScript(turns(size, call("a")), { tools: [command("a", "seq", "1000")] }),
  },
  "calls in one batch": {
    sizes: [2, 25, 250],
    run: (size) =>
      runScript([{ calls: times(size, () => ({ name: "a" })) }, "done"], { tools: [command("a", "true")] }),
  },
  "deferred tools, searched once": {
    sizes: [10, 1000, 10_000],
    run: (size) =>
      runScript([call("search_tools", { query: "record 7" }), "done"], {
        tools: times(size, (i) => ({ ...command(`get${i}`, "true"), description: `Get record ${i}`, deferred: true })),
      }),
  },
  subagents: {
    sizes: [1, 7, 70],
    run: (size) => {
      const calls = times(size, () => ({ name: "spawn_subagent", args: { prompt: "child" } }));
      return runScript((_, index) => (index ? "done" : { calls }), { subagents: {} });
    },
  },
  "ticks of a hand-written loop": {
    sizes: [10, 1000, 10_000],
    async run(size) {
      const tablet = bundledTablet("agents-v2");
      const { sessions, close } = openSessionStore("data", tablet);
      const session = await openSession(sessions, tablet);
      const observe = (): { inputs: Record<string, boolean> } => ({
        inputs: session.position.seq < size - 1 ? { ctx_high: true } : { model_done: true },
      });
      await runLoop(session, { observe, act: () => {} });
      close();
    },
  },
};

async function measureIn(cwd: string): Promise<Measurement[]> {
  const model = spawn(process.execPath, [join(PRIMES, "model.mjs"), "0"], { stdio: ["ignore", "pipe", "inherit"] });
  try {
    const url = String(await once(model.stdout, "data"))
      .trim()
      .split(" ")
      .at(-1) as string;
    const results = [
      await timeCommand("run: the primes example", ["run", PRIMES, "--model-url", url, "--model", "m"], { cwd }),
    ];
    writeFileSync(
      join(cwd, "task.json"),
      JSON.stringify({ ...TASK_FORMAT, prompt: "-", judge: { command: ["echo", "2"] } }),
    );
    for (const kib of [1, 3_000, 30_000]) {
      writeFileSync(join(cwd, "work"), Buffer.alloc(kib << 10, "work "));
      results.push(await timeCommand(`judge: ${formatCount(kib)} KiB`, ["judge", ".", "work"], { cwd, runs: 3 }));
    }
    for (const [name, { sizes }] of Object.entries(SCENARIOS)) {
      for (const size of sizes) {
        results.push(
          await timeNode(`harness: ${formatCount(size)} ${name}`, [SELF, name, String(size)], { cwd, runs: 1 }),
        );
      }
    }
    return results;
  } finally {
    model.kill();
  }
}

export function bench(): Promise<Measurement[]> {
  return inScratch(measureIn);
}

if (process.argv[1] === SELF) await SCENARIOS[process.argv[2]].run(Number(process.argv[3]));
