import { expect } from "chai";
import fc from "fast-check";
import { bundledTablet } from "../../src/files/tablets.ts";
import { MAX_BATCH } from "../../src/govern/gate.ts";
import { describeRecord } from "../../src/journal/describe.ts";
import { parseHex } from "../../src/netlist/bits.ts";
import { createTablet } from "../../src/netlist/tablet.ts";
import { cleanUp, eventually, startGateway } from "../gateway/support/gateway.ts";
import { hookAgent, isDenial, primesJudge } from "./support/agent.ts";
import { BUDGET, SCENARIOS, standings } from "./support/scenarios.ts";

describe("the mapping from events to ticks", () => {
  const later = cleanUp();
  const begin = async (options = {}, client = "claude", context = {}) => {
    const gateway = await startGateway(later, { ...options, policy: { judge: primesJudge(), ...options.policy } });
    return { ...gateway, agent: hookAgent(gateway, client, context) };
  };
  const actions = (journal, { session, tablet }) =>
    [...journal.records(session)]
      .filter(({ kind }) => kind === "tick")
      .map((record) => /-> ([\w=, ]+?)( {2}|$)/.exec(describeRecord(journal.tablet(tablet), record))[1]);

  for (const client of ["claude", "codex"]) {
    for (const [name, { play, expected }] of Object.entries(SCENARIOS)) {
      it(`follows ${client} through ${name}`, async () => {
        const { agent, journal } = await begin({ policy: { budget: BUDGET } }, client);
        await play(agent);
        expect(standings(journal)).to.deep.equal(expected);
      });
    }
  }

  it("asks the tablet anew for each kind of call in a mixed batch, and labels the ticks that it derives", async () => {
    const { agent, journal, explain } = await begin();
    await agent.prompt();
    for (const tool of ["Read", "ToolSearch", "mcp__db__query", "Agent"])
      expect(await agent.pre(tool, tool)).to.deep.equal({});
    expect(actions(journal, explain())).to.deep.equal([
      "call_model",
      "run_builtin, tool_parallel",
      "call_model",
      "run_mcp, tool_parallel",
      "call_model",
      "call_model, spawn_sub",
    ]);
    expect(journal.tick(explain().session, 2).bits).to.deep.equal({ tool_ok: "derived" });
  });

  it("counts turns when no batch ever ends and no receipt ever comes", async () => {
    const { agent, explain } = await begin();
    await agent.prompt();
    await Promise.all(Array.from({ length: 3 * MAX_BATCH }, (_, i) => agent.pre(`c${i}`)));
    expect(explain().counters.turns.value).to.equal(3);
  });

  it("warns before the turn cap, halts at it, and lets only a person open the next session", async () => {
    const { agent, journal } = await begin();
    await agent.prompt();
    let granted = 0;
    while (granted < 300 && !isDenial(await agent.tool())) granted++;
    expect(granted).to.equal(254);
    const replies = agent.transcript.map(({ reply }) => reply);
    expect(replies.filter(({ systemMessage }) => /25 turns are left/.test(systemMessage))).to.have.length(1);
    expect(replies.at(-1).continue).to.equal(false);
    for (const machine of [{ source: "loop_wakeup" }, { prompt: "<task-notification>done" }]) {
      await agent.prompt(machine);
      expect(isDenial(await agent.tool())).to.equal(true);
    }
    await agent.prompt();
    expect(await agent.tool()).to.deep.equal({});
    expect(standings(journal)).to.deep.equal(["abort 2", "open"]);
  });

  it("keeps one budget for every prompt and subagent of a conversation, within a batch too", async () => {
    const gateway = await begin({ policy: { budget: { calls: 4 } } });
    const { agent } = gateway;
    await agent.prompt();
    await (await agent.spawn("child")).tool();
    await agent.prompt();
    expect((await Promise.all(["a", "b", "c"].map((call) => agent.pre(call)))).map(isDenial)).to.deep.equal([
      false,
      false,
      true,
    ]);
    await agent.prompt();
    expect(isDenial(await agent.tool())).to.equal(true);
    expect(await hookAgent(gateway, "claude", {}, "another").tool()).to.deep.equal({});
  });

  it("refuses an eighth subagent however often it is asked for, while the parent works on", async () => {
    const { agent, explain } = await begin();
    await agent.prompt();
    const children = [];
    for (let i = 0; i < 7; i++) children.push(await agent.spawn(`child${i}`));
    for (let i = 0; i < 12; i++) expect(await agent.spawn("extra")).to.equal(undefined);
    expect(isDenial(await agent.as("uninvited").tool())).to.equal(true);
    expect(await agent.tool()).to.deep.equal({});
    await children[0].stop();
    expect(await agent.spawn("extra")).not.to.equal(undefined);
    expect(explain()).to.include({ status: "open" });
    expect(explain().counters).to.have.keys("subs", "turns");
  });

  it("holds a subagent's report back while the parent's tools run", async () => {
    const { agent, explain } = await begin();
    await agent.prompt();
    const child = await agent.spawn("child");
    await agent.pre("a");
    await child.stop();
    await agent.post("a");
    await agent.stop();
    expect(explain().ending).to.include({ kind: "finish", pay: 2 });
    expect(explain().counters).to.have.keys("turns");
  });

  it("counts a subagent that its own tablet stopped as failed, and halts nobody else", async () => {
    const { agent, explain } = await begin();
    await agent.prompt();
    const child = await agent.spawn("child");
    for (let i = 0; i < 4; i++) await child.send("PreCompact", { trigger: "auto" });
    expect(await child.pre("a")).to.have.keys("hookSpecificOutput");
    await child.stop();
    expect(await agent.tool()).to.deep.equal({});
    expect(explain().counters.sub_fails.value).to.equal(1);
  });

  it("frees the slot of a subagent that the user did not permit", async () => {
    const { agent, explain } = await begin();
    await agent.prompt();
    await agent.pre("a", "Agent");
    await agent.endBatch("a");
    await agent.tool();
    expect(explain().counters).to.have.keys("turns", "sub_fails");
  });

  it("grades nothing while a workflow runs, nor while a command does until the client closes", async () => {
    const { agent, journal, explain } = await begin();
    const stop = (type) =>
      agent.send("Stop", { last_assistant_message: "76127", background_tasks: [{ id: "x", type }] });
    await agent.prompt();
    await agent.as("worker").tool();
    await stop("workflow");
    await agent.as("worker").stop();
    expect((await stop("shell")).systemMessage).to.contain("not graded while a command runs in the background");
    expect(explain()).to.include({ status: "open", paused: true }).and.not.have.property("deliverable");
    await agent.send("SessionEnd");
    await eventually(() => standings(journal)[0] === "finish 2");
  });

  it("grades the answer that follows a background command, and waits only so long for one that never ends", async () => {
    const waiting = (answer) => ({ last_assistant_message: answer, background_tasks: [{ id: "x", type: "shell" }] });
    const { agent, journal } = await begin();
    await agent.prompt();
    await agent.send("Stop", waiting("Waiting for the build"));
    await agent.prompt({ prompt: "<task-notification>done" });
    await agent.stop();
    expect(standings(journal)).to.deep.equal(["finish 2"]);

    const server = await begin({ policy: { backgroundTimeoutMs: 1 } });
    await server.agent.prompt();
    await server.agent.send("Stop", waiting("76127"));
    await eventually(() => standings(server.journal)[0] === "finish 2");
  });

  it("never blocks compaction, and lets a long session compact many times", async () => {
    const { agent, journal } = await begin();
    await agent.prompt();
    for (let i = 0; i < 6; i++) {
      for (const trigger of ["auto", "manual"]) expect(await agent.send("PreCompact", { trigger })).to.deep.equal({});
      await agent.tool();
    }
    await agent.stop();
    await agent.send("PreCompact", { trigger: "auto" });
    expect(standings(journal)).to.deep.equal(["finish 2"]);
    expect(actions(journal, journal.list()[0]).filter((action) => action === "compact")).to.have.length(6);
  });

  it("keeps a job's session over questions, interrupts and conversations, until it has earned all it can", async () => {
    const job = `0x${"ab".repeat(32)}`;
    const gateway = await begin({}, "claude", { job });
    const { agent, journal } = gateway;
    await agent.prompt();
    expect((await agent.stop("Which primes?")).systemMessage).to.contain("stands at grade 0");
    await agent.prompt();
    await agent.interrupt();
    const second = hookAgent(gateway, "claude", { job }, "another");
    await SCENARIOS["a parallel batch"].play(second);
    await SCENARIOS["a parallel batch"].play(second);
    expect(journal.list().map((session) => session.job)).to.deep.equal([undefined, job]);
    expect(standings(journal)).to.deep.equal(["finish 2", "finish 2"]);
  });

  it("ends a job's session at a partial grade only when a person submits it", async () => {
    const { agent, cli, explain } = await begin({}, "claude", { job: `0x${"ab".repeat(32)}` });
    await agent.prompt();
    await agent.stop("17");
    expect(explain()).to.include({ paused: true });
    expect((await cli(["sessions", explain().session, "--grade"])).stdout).to.contain("finished with partial pay");
  });

  it("holds no pay for a patch or an MCP call of Codex that fails, but does for a command that may still run", async () => {
    const { agent, explain } = await begin({}, "codex");
    await agent.prompt();
    await agent.pre("miss", "apply_patch");
    await agent.pre("error", "mcp__db__query");
    await agent.pre("shell");
    await agent.send("PreToolUse", { tool_use_id: "inner", tool_name: "apply_patch", parent_tool_use_id: "shell" });
    await agent.stop();
    expect(explain().ending.pay).to.equal(2);
    await agent.prompt();
    await agent.pre("running");
    await agent.stop();
    expect(explain().unresolved).to.deep.equal(["running"]);
  });

  it("refuses at the prompt a budget that the client cannot feed, and an input that nothing feeds", async () => {
    const v3 = bundledTablet("agents-v3");
    const inputs = v3.pins.inputs.with(v3.pins.inputs.indexOf("vault_ok"), "moon_phase");
    const netlist = Uint8Array.from(v3.netlist).fill(0, -6);
    for (const [options, words] of [
      [{ policy: { budget: { tokens: 9 } } }, "budget.tokens cannot be applied"],
      [
        { tablet: createTablet({ nIn: v3.nIn, nOut: v3.nOut, netlist, pins: { ...v3.pins, inputs } }) },
        "nothing feeds its input moon_phase",
      ],
    ]) {
      const { agent, journal } = await begin(options);
      const { decision, reason } = await agent.prompt();
      expect([decision, isDenial(await agent.tool()), journal.list()]).to.deep.equal(["block", true, []]);
      expect(reason).to.contain(words);
    }
  });

  it("refuses nothing and pays nothing in shadow mode", async () => {
    const context = { shadow: true, job: `0x${"ab".repeat(32)}` };
    const { agent, journal, explain } = await begin({ policy: { budget: { calls: 2 } } }, "claude", context);
    await SCENARIOS["several prompts"].play(agent);
    await SCENARIOS["failing commands"].play(agent);
    expect(agent.transcript.filter(({ reply }) => Object.keys(reply).length)).to.deep.equal([]);
    expect(standings(journal)).to.deep.equal(["finish 0", "finish 0", "abort 1"]);
    expect(journal.list().map(({ shadow, job }) => [shadow, job])).to.deep.equal(Array(3).fill([true, undefined]));
    expect(explain().events.filter(({ kind }) => kind === "objection")).to.have.length(11);
  });

  it("drives agents-v2 by its pin names", async () => {
    const { agent, journal } = await begin({ tablet: "agents-v2" });
    await SCENARIOS["a background subagent"].play(agent);
    await SCENARIOS["failing commands"].play(agent);
    expect(standings(journal)).to.deep.equal(["finish 2", "abort 0"]);
  });

  it("denies every call under a tablet that lacks the pins, and says why", async () => {
    const { agent } = await begin({ tablet: createTablet({ nIn: 2, nOut: 1, netlist: parseHex("0x00000002000003") }) });
    expect((await agent.pre("a")).hookSpecificOutput.permissionDecisionReason).to.contain(
      "it has no model_done, model_tool",
    );
  });

  it("answers events in any order, keeps its records whole, and works at the next prompt", async () => {
    const gateway = await startGateway(later);
    const move = fc.tuple(
      fc.constantFrom(undefined, undefined, "x", "y"),
      fc.constantFrom("prompt", "pre", "pre", "post", "fail", "endBatch", "spawn", "stop", "interrupt"),
      fc.constantFrom("x", "y", "z"),
    );
    let count = 0;
    const property = fc.asyncProperty(
      fc.constantFrom("claude", "codex"),
      fc.array(move, { maxLength: 30, size: "max" }),
      async (client, moves) => {
        const agent = hookAgent(gateway, client, {}, `c${count++}`);
        for (const [who, name, id] of moves) await agent.as(who)[name](name === "prompt" ? {} : id);
        await agent.prompt();
        await agent.tool();
        await agent.stop();
        expect(JSON.stringify(agent.transcript)).not.to.contain("no decision could be recorded");
        const [last] = gateway.journal.list({ limit: 1 });
        expect(last.status).to.equal("finished");
        for (const { session } of gateway.journal.list({ task: last.task }))
          expect(gateway.explain(session).intact).to.equal(true);
      },
    );
    await fc.assert(property, { seed: 5, numRuns: 60 });
  });
});
