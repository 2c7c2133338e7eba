import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { batch, call } from "../support/model.ts";
import { effect, fn, never, promptOf, resultsOf, toolsOf, until, useTasks } from "./support.ts";

const spawn = (count) =>
  batch(...Array.from({ length: count }, (_, i) => ["spawn_subagent", { prompt: `child ${i + 1}` }]));

/** A script with one list of replies for the main agent, whose last is repeated, and a function for subagents. */
function team(main, child) {
  let turn = 0;
  return (request) => (promptOf(request) === "main" ? main[Math.min(turn++, main.length - 1)] : child(request));
}

describe("harness: subagents", () => {
  const setUp = useTasks();
  const lastOfMain = (task) => JSON.stringify(task.model.requests.findLast((it) => promptOf(it) === "main").messages);

  it("gives each its own session, and grades nothing until all have reported", async () => {
    const child = (request) => (resultsOf(request).length ? `${promptOf(request)} is done` : call("a"));
    const task = await setUp(team([spawn(2), "right"], child), { subagents: {}, tools: [effect("a", "sleep 0.1")] });
    const { summary, spent } = await task.run();
    const root = summary.session;
    expect(task.sessions().map((it) => [it.session, it.parent, it.task, it.ending.pay])).to.have.deep.members([
      [root, undefined, root, 2],
      [`${root}.s1`, root, root, 0],
      [`${root}.s2`, root, root, 0],
    ]);
    const ticks = task.ticks(root);
    expect(ticks.filter((tick) => tick === "sub_done -> call_model")).to.have.length(2);
    expect(ticks.filter((tick) => /wait_sub|model_done/.test(tick))).to.eql([ticks.at(-1)]);
    expect(lastOfMain(task)).to.contain("child 1 is done").and.contain("child 2 is done");
    expect(spent.calls).to.equal(task.model.requests.length);
    expect(toolsOf(task.model.requests.find((it) => promptOf(it) !== "main"))).to.eql(["a"]);
    expect(task.records(`${root}.s2`).find(({ kind }) => kind === "grant").call).to.equal("s2.c1");
  });

  it("holds back a report that arrives while a tool runs", async () => {
    const child = async () => (await until(() => task.effects().length), "found it");
    const task = await setUp(team([spawn(1), call("a"), call("a"), "right"], child), {
      subagents: {},
      tools: [effect("a", "until [ -e go ]; do sleep 0.01; done")],
    });
    const onTick = ({ session, seq }) =>
      session.endsWith("s1") && seq === 1 && writeFileSync(join(task.workspace, "go"), "");
    const { summary } = await task.run({ onTick });
    expect(task.ticks(summary.session).slice(3, 5)).to.eql([
      "tool_ok -> call_model",
      "model_tool, tool_known, sub_done -> run_fn",
    ]);
  });

  for (const [tablet, slots] of [
    ["agents-v3", 7],
    ["agents-v2", 3],
  ]) {
    it(`under ${tablet}, starts one more than ${slots} only when a slot is free`, async () => {
      let full = false;
      const child = async (request) => {
        if (promptOf(request) === "child 1") await until(() => full);
        else if (promptOf(request) !== `child ${slots + 1}`) await until(() => task.model.requests.length > slots + 2);
        return "done";
      };
      const task = await setUp(team([spawn(slots + 1), "right"], child), { tablet, subagents: {} });
      const { summary } = await task.run({ onTick: ({ seq }) => (full ||= seq > slots) });
      expect(task.ticks(summary.session).slice(slots + 1, slots + 4)).to.eql([
        "sub_req -> wait_sub",
        "sub_done -> call_model",
        "sub_req -> call_model, spawn_sub",
      ]);
    });
  }

  it("gives up on one subagent after three idle waits, and aborts on the third", async () => {
    const task = await setUp(team([spawn(10)], never), { subagents: { wait: "20ms" } });
    const { summary } = await task.run();
    expect(task.ticks(summary.session).slice(8, 13)).to.eql([
      "sub_req -> wait_sub",
      "none -> wait_sub",
      "none -> wait_sub",
      "none -> call_model",
      "sub_req -> call_model, spawn_sub",
    ]);
    expect(summary.ending).to.include({ kind: "abort", code: 4 });
    expect(task.sessions().filter((it) => it.status === "open")).to.have.length(9);
  });

  it("counts no wait while a subagent gets on", async () => {
    let turns = 0;
    const child = async () => (await sleep(50), ++turns < 7 * 40 ? call("list_files") : "done");
    const task = await setUp(team([spawn(8), "right"], child), {
      subagents: { wait: "1500ms" },
      tools: [{ type: "builtin", name: "list_files" }],
    });
    const { summary } = await task.run();
    expect(task.ticks(summary.session).filter((tick) => tick.endsWith("wait_sub"))).to.have.length(1);
    expect(summary.ending.pay).to.equal(2);
  });

  it("reports an aborted subagent as a failure; agents-v2 just frees its slot", async () => {
    for (const [tablet, tick] of [
      ["agents-v3", "sub_fail -> call_model"],
      ["agents-v2", "sub_done -> call_model"],
    ]) {
      const child = () => call("request_secret", { name: "OTHER" });
      const task = await setUp(team([spawn(1), "right"], child), { tablet, subagents: {}, vault: { A: { env: "A" } } });
      const { summary } = await task.run({ env: { A: "a-long-secret" } });
      expect(task.ticks(summary.session)).to.include(tick);
      expect(lastOfMain(task)).to.contain("Subagent s1 failed: it aborted");
    }
  });

  it("shares one budget", async () => {
    const task = await setUp(
      team([spawn(3), "waiting"], () => ({})),
      { subagents: {}, budget: { calls: 12 } },
    );
    expect((await task.run()).summary.ending.code).to.equal(1);
    expect(task.model.requests.length).to.be.within(9, 12);
  });

  it("nests only as deep as the task allows", async () => {
    const nest = (request) => (toolsOf(request).length && !resultsOf(request).length ? spawn(1) : "right");
    const task = await setUp(nest, { subagents: { depth: 2 } });
    const { session } = (await task.run()).summary;
    expect(task.sessions().map((it) => it.session)).to.have.members([session, `${session}.s1`, `${session}.s1.s1`]);
  });

  it("holds the main session's pay for a subagent's call of unknown effect, and resumes them both", async () => {
    const child = (request) => (resultsOf(request).length ? "sent" : call("send"));
    const task = await setUp(team([spawn(1), "right"], child), {
      subagents: {},
      tools: [effect("send", "kill -9 $$"), fn("unused", "")],
    });
    const held = await task.run();
    expect(held.error.exitCode).to.equal(3);
    expect(held.summary).to.deep.include({ status: "open", unresolved: ["s1.c1"] });
    const { summary } = await task.run({ resume: held.summary.session, resolutions: new Map([["s1.c1", "done"]]) });
    expect(summary.ending.pay).to.equal(2);
    expect(task.effects()).to.eql(["send"]);
    expect(lastOfMain(task)).to.contain("Subagent s1 reports:\\nsent");
  });
});
