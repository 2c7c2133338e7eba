import fc from "fast-check";
import { hookAgent, primesJudge } from "../adapters/support/agent.ts";
import { BUDGET, SCENARIOS } from "../adapters/support/scenarios.ts";
import { startGateway } from "../gateway/support/gateway.ts";
import { effect, fn, promptOf, resultsOf } from "../harness/support.ts";
import { batch, call } from "../support/model.ts";

const row = ({ inputs, outputs }) => `${inputs.slice(2)}>${outputs.slice(2)}`;
const ticksOf = (records) =>
  [...records]
    .filter(({ kind }) => kind === "tick")
    .map(row)
    .join(" ");

const EVENTS = ["prompt", "pre", "pre", "post", "fail", "endBatch", "tool", "tool", "spawn", "stop", "interrupt"];
const event = fc.tuple(
  fc.constantFrom(undefined, undefined, undefined, "x", "y"),
  fc.constantFrom(...EVENTS),
  fc.constantFrom("x", "y", "z"),
);
const RANDOM = fc.sample(fc.array(event, { minLength: 10, maxLength: 40, size: "max" }), { seed: 10, numRuns: 12 });

/** The ticks of every session that ordinary and disordered hooks give, by scenario. */
export async function playHooks(later, tablet, client) {
  const { journal, ...gateway } = await startGateway(later, {
    tablet,
    policy: { judge: primesJudge(), budget: BUDGET },
  });
  const plays = Object.entries(SCENARIOS).map(([name, { play }]) => [name, play]);
  RANDOM.forEach((events, i) =>
    plays.push([
      `random ${i}`,
      async (agent) => {
        await agent.prompt();
        for (const [who, name, id] of events) await agent.as(who)[name](name === "prompt" ? {} : id);
      },
    ]),
  );
  const played = {};
  for (const [name, play] of plays) {
    await play(hookAgent(gateway, client, {}, name));
    const sessions = journal.list({ task: journal.list()[0].task, limit: 1_000 }).reverse();
    played[name] = sessions.map(({ session }) => ticksOf(journal.records(session)));
  }
  return played;
}

const delegate = (request) => {
  if (promptOf(request) !== "main") return resultsOf(request).length ? "done" : call("a");
  return resultsOf(request).length ? "right" : call("spawn_subagent", { prompt: "child" });
};
const TASKS = {
  "an answer": [["right"]],
  "a wrong answer": [[{}, "wrong"]],
  "a mixed batch": [
    [batch(["a"], ["a"], ["list_files"]), "right"],
    { tools: [effect("a"), { type: "builtin", name: "list_files" }] },
  ],
  retries: [[call("a")], { tools: [fn("a", "exit 75")] }],
  "a search": [[call("a"), call("a"), "right"], { tools: [effect("a", "", { deferred: true })] }],
  "a secret": [[call("a"), "right"], { vault: { A: { env: "A" } }, tools: [effect("a", "", { secrets: ["A"] })] }],
  "a denied secret": [[call("request_secret", { name: "B" })], { vault: { A: { env: "A" } } }],
  "a spent budget": [() => call("a"), { tools: [effect("a")], budget: { calls: 2 } }],
  "a full context": [
    [{ ...call("a"), usage: { prompt: 900 } }, "summary", "right"],
    { tools: [effect("a")], model: { contextTokens: 1_000 } },
  ],
  "another environment": [["right"], { environment: "own", environments: { own: {} } }],
  "a subagent": [delegate, { subagents: {}, tools: [effect("a", "sleep 0.5")] }],
};

/** The ticks of every session that the harness gives, by task. */
export async function playTasks(setUp, tablet) {
  const played = {};
  for (const [name, [script, more]] of Object.entries(TASKS)) {
    const task = await setUp(script, { ...more, tablet });
    await task.run({ env: { A: "a-long-secret" } });
    const sessions = task.sessions().reverse();
    played[name] = sessions.map(({ session }) => ticksOf(task.records(session)));
  }
  return played;
}
