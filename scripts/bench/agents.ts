import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { gateCommand } from "../../src/adapters/settings.ts";
import { formatCount } from "../../src/format.ts";
import { callGateway, findGateway } from "../../src/gateway/call.ts";
import { readJournal } from "../../src/journal/reader.ts";
import { claudeBinary, claudeEnvironment } from "../../test/support/claude.ts";
import { call, startModel } from "../../test/support/model.ts";
import { inScratch, type Measurement, percentile, timeCall, timeCommand, timeNode } from "./measure.ts";

const TURNS = 60;
const COMMANDS = ["git status --short", "npm test 2>&1 | tail -20", "grep -rn TODO src | head", "cd src && ls -la"];

const payload = (hook: string, cwd: string, session: string, id: number, command: string, bytes = 200): string =>
  JSON.stringify({
    ...{ hook_event_name: hook, session_id: session, cwd, tool_name: "Bash", tool_use_id: `call${id}` },
    ...{ tool_input: { command }, tool_response: "x".repeat(bytes) },
  });

/** The time from one request to the model to the next, in real Claude Code. Each turn runs one command. */
async function turnTimes(binary: string, cwd: string, home: string): Promise<number[]> {
  const stamps: number[] = [];
  const model = await startModel(
    ({ tools }) =>
      tools?.length && stamps.push(performance.now()) <= TURNS
        ? call("Bash", { command: `echo ${stamps.length}` })
        : "Done",
    { record: false },
  );
  try {
    const env = { PATH: process.env.PATH, ...claudeEnvironment(new URL(model.url).origin, home) };
    const running = promisify(execFile)(binary, ["-p", "go", "--allowedTools", "Bash"], { cwd, env });
    running.child.stdin?.end();
    await running;
  } finally {
    await model.close();
  }
  return stamps.slice(1).map((stamp, i) => stamp - stamps[i]);
}

async function addedToATurn(folder: string, project: string): Promise<Measurement[]> {
  const binary = claudeBinary();
  if (!binary) return (console.log(`Claude Code is not measured: run "npm run install:clients"`), []);
  const [plain, governed, empty]: number[][] = [[], [], []];
  // In turns, so that a drift in the machine's speed touches all alike.
  for (let run = 0; run < 3; run++) {
    plain.push(...(await turnTimes(binary, join(folder, "plain"), join(folder, "home"))));
    governed.push(...(await turnTimes(binary, project, join(folder, "home"))));
    empty.push((await timeNode("empty", ["-e", ""], { runs: 9 })).value);
  }
  const journal = readJournal(join(project, ".tablet"));
  if (journal.summary(journal.latest()).ticks < TURNS) throw new Error("Claude Code was not governed");
  journal.close();
  const [before, after, node] = [plain, governed, empty].map((samples) => percentile(samples, 0.5));
  const beside = `${(after - before).toFixed(1)} ms on a turn of ${before.toFixed(1)}; empty Node ${node.toFixed(1)} ms`;
  return [
    {
      name: "added to a turn of Claude Code, over an empty Node",
      value: (after - before) / node,
      unit: "times",
      atMost: 1,
      beside,
    },
  ];
}

async function conversation(project: string, calls: number): Promise<Measurement[]> {
  const [data, session, size] = [join(project, ".tablet"), `of ${calls}`, `${formatCount(calls)} calls`];
  const gateway = findGateway(data);
  const send = (hook: string, id: number, command: string): Promise<string> =>
    callGateway(gateway, "/hooks/claude", payload(hook, project, session, id, command));
  const samples: number[] = [];
  for (let id = 0; id < calls; id++) {
    samples.push(await timeCall(() => send("PreToolUse", id, COMMANDS[id % COMMANDS.length]), 1));
    await send("PostToolUse", id, "");
  }
  const refusal = (): Promise<string> => send("PreToolUse", calls, "git push --force");
  const [trace, last] = [join(project, "trace.jsonl"), ["sessions", "--last", "--data", data]];
  return [
    {
      name: `POST /hooks/claude, the last tenth of ${size}`,
      value: percentile(samples.slice(-calls / 10), 0.5),
      unit: "ms",
      atMost: 20,
    },
    { name: `the first refusal after ${size}`, value: await timeCall(refusal, 1), unit: "ms" },
    { name: `a later refusal`, value: await timeCall(refusal), unit: "ms" },
    await timeCommand(`sessions --last, ${size}`, last, { runs: 2 }),
    await timeCommand(`sessions --last --out, ${size}`, [...last, "--out", trace], { runs: 2 }),
    await timeCommand(`verify, ${size}`, ["verify", trace], {
      runs: 2,
      status: 3,
    }),
  ];
}

/** Connected agents under the starter rules, through the hooks that `tablet hooks install` writes. */
export function bench(): Promise<Measurement[]> {
  return inScratch(async (folder) => {
    const cwd = join(folder, "project");
    for (const name of ["project/src", "plain", "home"]) mkdirSync(join(folder, name), { recursive: true });
    writeFileSync(join(cwd, "src/a.ts"), "");
    const results = [await timeCommand("init", ["init"], { cwd, runs: 1 })];
    results.push(await timeCommand("hooks install", ["hooks", "install", "claude"], { cwd, runs: 3 }));
    const command = gateCommand(readFileSync(join(cwd, ".claude/settings.json"), "utf8")) as string;
    let id = 0;
    const hook = (bytes: number): unknown =>
      execFileSync("sh", ["-c", command], {
        cwd,
        env: { PATH: process.env.PATH },
        input: payload("PreToolUse", cwd, "hook", id++, "ls", bytes),
      });
    results.push({ name: "the hook that starts the gateway", value: await timeCall(() => hook(0), 1), unit: "ms" });
    try {
      for (const bytes of [200, 1 << 20, 10 << 20]) {
        results.push({
          name: `a hook of ${formatCount(bytes)} bytes`,
          value: await timeCall(() => hook(bytes), 9),
          unit: "ms",
        });
      }
      results.push(...(await addedToATurn(folder, cwd)));
      for (const calls of [10, 1_000, 50_000]) results.push(...(await conversation(cwd, calls)));
      const beside = `${Math.round(statSync(join(cwd, ".tablet/journal.db")).size / 2 ** 20)} MiB of journal`;
      results.push({
        ...(await timeCommand("sessions --backup", ["sessions", "--backup", "copy.db"], { cwd, runs: 1 })),
        beside,
      });
      return [...results, await timeCommand("sessions --prune", ["sessions", "--prune", "1s"], { cwd, runs: 1 })];
    } finally {
      process.kill(Number(readFileSync(join(cwd, ".tablet/gateway.pid"), "utf8")));
    }
  });
}
