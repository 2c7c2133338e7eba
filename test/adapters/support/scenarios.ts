import { isDenial } from "./agent.ts";

/** Ordinary sessions, each with how its top-level sessions must stand afterwards, oldest first. */
export const SCENARIOS = {
  "a parallel batch": {
    async play(agent) {
      const calls = ["a", "b", "c", "d", "e"];
      await agent.prompt();
      await Promise.all(calls.map((call) => agent.pre(call)));
      await Promise.all(calls.map((call) => agent.post(call)));
      await agent.endBatch(...calls);
      await agent.stop();
    },
    expected: ["finish 2"],
  },
  "failing commands": {
    async play(agent) {
      await agent.prompt();
      for (let run = 0; run < 10; run++) await agent.tool("Bash", "fail");
      await agent.tool();
      await agent.stop();
    },
    expected: ["finish 2"],
  },
  "a background subagent": {
    async play(agent) {
      await agent.prompt();
      const child = await agent.spawn("child");
      await Promise.all([child.tool(), agent.tool()]);
      await agent.stop("waiting", ["child"]);
      await child.stop();
      await agent.stop();
    },
    expected: ["finish 2"],
  },
  "an interrupt": {
    async play(agent) {
      await agent.prompt();
      await agent.pre("a");
      await agent.interrupt();
      await agent.prompt();
      await agent.tool();
      await agent.stop("17");
    },
    expected: ["open", "finish 1"],
  },
  "several prompts": {
    async play(agent) {
      for (const answer of ["Which primes?", "76127"]) {
        await agent.prompt();
        await agent.tool();
        await agent.stop(answer);
      }
    },
    expected: ["finish 0", "finish 2"],
  },
  "a spent budget": {
    async play(agent) {
      await agent.prompt();
      for (let call = 0; call < 50 && !isDenial(await agent.tool()); call++);
      await agent.stop();
    },
    expected: ["abort 1"],
  },
};

/** The policy that the scenarios are played under, besides a judge. */
export const BUDGET = { calls: 12 };

/** The top-level sessions of a journal, in the words of `expected`. */
export const standings = (journal) =>
  journal
    .list({ limit: 1_000 })
    .filter(({ parent }) => !parent)
    .reverse()
    .map(({ status, ending }) =>
      /ished|aborted/.test(status) ? `${ending.kind} ${ending.pay || ending.code}` : status,
    );
