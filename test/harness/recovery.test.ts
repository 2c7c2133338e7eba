import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { TabletError } from "../../src/errors.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { verifyTraceFile } from "../../src/files/traces.ts";
import { readTask, runTask } from "../../src/harness/index.ts";
import { tablet } from "../support/cli.ts";
import { batch, call } from "../support/model.ts";
import { effect, failure, mcp, never, promptOf, resultsOf, SERVERS, until, useTasks } from "./support.ts";

/** Sessions that fail the writes that `fails` picks, before the write or, as when an answer is lost, after it. */
const failing =
  (fails, after = false) =>
  (sessions) => {
    const guard =
      (name) =>
      async (...args) => {
        if (!fails(args.at(-1))) return sessions[name](...args);
        if (after) await sessions[name](...args);
        throw new TabletError("the disk is full");
      };
    return { ...sessions, step: guard("step"), event: guard("event") };
  };

describe("harness: failures and recovery", () => {
  const setUp = useTasks();
  const WAIT = "until [ -e go ]; do sleep 0.01; done";

  it("runs no tool whose tick or grant could not be journalled", async () => {
    for (const fails of [({ seq }) => seq === 1, ({ kind }) => kind === "grant"]) {
      const task = await setUp([call("a"), "right"], { tools: [effect("a")] });
      const { error, calls } = await task.run({ wrap: failing(fails) });
      expect(error.message).to.equal("the disk is full");
      expect(calls).to.eql([{ id: "c1", tool: "a", status: "not started", blocks: false }]);
      expect(task.effects()).to.eql([]);
    }
  });

  it("asks no model before its tick is journalled", async () => {
    const task = await setUp(["right"]);
    await task.run({ wrap: failing(({ seq }) => seq === 0) });
    expect(task.model.requests).to.eql([]);
  });

  it("comes to the same end with each effect once, whichever write fails or loses its answer", async () => {
    const replies = [call("a"), batch(["b"], ["spawn_subagent", { prompt: "child" }]), "right"];
    const script = (request) => {
      const turn = request.messages.filter(({ role }) => role === "assistant").length;
      return promptOf(request) === "main" ? replies[Math.min(turn, 2)] : [call("c"), "done"][turn];
    };
    let broken = 0;
    for (let nth = 1; nth === broken + 1; nth++) {
      for (const after of [false, true]) {
        const task = await setUp(script, { subagents: {}, tools: ["a", "b", "c"].map((name) => effect(name)) });
        let writes = 0;
        let result = await task.run({ wrap: failing(({ kind }) => kind !== "started" && ++writes === nth, after) });
        if (result.error) [broken, result] = [nth, await task.run({ resume: result.summary.session })];
        expect(result.summary.ending?.pay, `write ${nth}`).to.equal(2);
        expect(task.effects().sort(), `write ${nth}`).to.eql(["a", "b", "c"]);
      }
    }
    expect(broken).to.be.above(20);
  });

  for (const [name, tool] of [
    ["a command that times out", effect("send", "sleep 60", { timeout: "500ms" })],
    ["an MCP server that dies, whatever it hints", mcp("send", { tool: "crash" })],
    ["an MCP call that times out", mcp("send", { tool: "hang", timeout: "500ms" })],
  ]) {
    it(`never repeats a call of unknown effect, and holds pay: ${name}`, async () => {
      const task = await setUp([call("send"), "right"], { servers: SERVERS, tools: [tool] });
      const { summary, error, calls, folder } = await task.run();
      expect(error).to.include({ exitCode: 3 });
      expect(calls).to.eql([{ id: "c1", tool: "send", status: "unknown", blocks: true }]);
      expect((await verifyTraceFile(folder.trace)).verdict).to.equal("incomplete");
      expect((await task.run({ resume: summary.session })).summary).to.deep.include({
        status: "open",
        unresolved: ["c1"],
      });
      expect([task.effects().length, task.model.requests.length]).to.eql([1, 1]);
    });
  }

  it("makes a call again when a person says that it did not run, and records their word", async () => {
    const task = await setUp([call("send"), "right"], {
      tools: [effect("send", "[ -e tried ] || { touch tried; kill -9 $$; }; echo sent")],
    });
    const resume = (await task.run()).summary.session;
    const stray = await failure(task.run({ resume, resolutions: new Map([["c2", "done"]]) }));
    expect(stray.message).to.equal('"c2" is not a call of unknown effect; those are: c1');
    const { summary } = await task.run({ resume, resolutions: new Map([["c1", "not-run"]]) });
    expect(summary.ending.pay).to.equal(2);
    expect(resultsOf(task.model.requests[1])).to.eql(["sent\n"]);
    const events = task.records(resume).filter(({ kind, call }) => kind === "resumed" || (call && kind !== "tick"));
    expect(events.map(({ kind }) => kind)).to.eql(["grant", "unknown", "resolved", "resumed", "grant", "receipt"]);
    expect(events[2].outcome).to.equal("unstarted");
  });

  it("goes on after kill -9 from the same state, repeating only what is idempotent", async () => {
    const task = await setUp([call("first"), batch(["send"], ["read"]), "right"], {
      tools: [effect("first", "echo kept"), effect("send", WAIT), effect("read", WAIT, { idempotent: true })],
    });
    const run = task.start();
    await until(() => task.effects().length === 3);
    await run.stop("SIGKILL");
    writeFileSync(join(task.workspace, "go"), "");
    const [{ session }] = task.sessions();
    const before = task.ticks(session);
    expect(statSync(join(task.directory, "runs", session)).mode & 0o777).to.equal(0o700);

    const held = await task.start(["--resume", session]).done;
    expect(held.stdout).to.contain(`--resume ${session} --resolve c2=done`);
    expect(held.status).to.equal(3);
    const { json } = await task.cli(["--resume", session, "--resolve", "c2=done"]);
    expect(json).to.include({ pay: 2, ticks: 6 });
    expect(json.spent.calls).to.equal(3);
    expect(task.ticks(session).slice(0, 4)).to.eql(before);
    expect(task.effects().sort()).to.eql(["first", "read", "read", "send"]);
    expect(resultsOf(task.model.requests[2])[0]).to.equal("kept\n");
    expect(existsSync(join(task.directory, "runs", session, "checkpoints"))).to.equal(false);
  });

  it("on Ctrl-C, kills running tools and lists each call as done, not started or unknown", async () => {
    const task = await setUp([batch(["quick"], ["slow"], ["list_files"])], {
      tools: [effect("quick"), effect("slow", "echo $$ > pid; exec sleep 60"), { type: "builtin", name: "list_files" }],
    });
    const run = task.start(["--json"]);
    const [, session] = await run.waitFor(/Session (\S+) on/);
    await until(
      () => existsSync(join(task.workspace, "pid")) && task.records(session).some((it) => it.kind === "receipt"),
    );
    const { status, json } = await run.stop("SIGINT");
    expect([status, json.status, json.error]).to.eql([3, "incomplete", "the run was cancelled"]);
    expect(json.calls.map((it) => `${it.tool}: ${it.status}`)).to.eql([
      "quick: done",
      "slow: unknown",
      "list_files: not started",
    ]);
    expect(() => process.kill(Number(readFileSync(join(task.workspace, "pid"), "utf8")), 0)).to.throw("ESRCH");
    expect(task.records(session).at(-1).kind).to.equal("cancelled");
  });

  it("goes on after the endpoint fails, but not with another task", async () => {
    const task = await setUp([call("a"), { status: 404, text: "no such model" }, "right"], { tools: [effect("a")] });
    const { summary, error } = await task.run();
    expect(error.message).to.match(/answered 404: .*no such model/);
    const original = readFileSync(task.path, "utf8");
    writeFileSync(task.path, original.replace('"prompt"', '"budget":{"calls":9999},"prompt"'));
    expect((await failure(task.run({ resume: summary.session }))).message).to.match(/not the one that session/);
    writeFileSync(task.path, original);
    expect((await task.run({ resume: summary.session, model: { name: "other" } })).summary.ending.pay).to.equal(2);
    expect(task.effects()).to.eql(["a"]);
  });

  it("lets one process at a time drive a session, and names a run that does not exist", async () => {
    const task = await setUp([never]);
    const controller = new AbortController();
    let shared, resume;
    const first = task.run({ wrap: (it) => (shared = it), signal: controller.signal, onStart: (id) => (resume = id) });
    await until(() => task.model.requests.length);
    const again = async (id) =>
      failure(
        runTask(await readTask(task.path), {
          tablet: bundledTablet("agents-v3"),
          sessions: shared,
          directory: task.directory,
          resume: id,
        }),
      );
    expect((await again(resume)).message).to.contain("another process is running this session");
    expect((await again("run-0")).message).to.contain('there is no run "run-0"');
    expect((await again("../x")).message).to.contain("is not the id of a run");
    controller.abort();
    expect((await first).error.message).to.equal("the run was cancelled");
  });

  it("does not go on without the checkpoint of every agent that has ticks", async () => {
    const script = (request) => {
      if (promptOf(request) !== "main") return call("send");
      return resultsOf(request).length ? "right" : call("spawn_subagent", { prompt: "child" });
    };
    for (const lost of [() => "", (id) => `${id}.json`, (id) => `${id}.s1.json`]) {
      const task = await setUp(script, { subagents: {}, tools: [effect("send", "kill -9 $$")] });
      const { summary, folder } = await task.run();
      rmSync(join(folder.checkpoints, lost(summary.session)), { recursive: true });
      expect((await failure(task.run({ resume: summary.session }))).message).to.contain("missing or older");
      expect(task.effects()).to.eql(["send"]);
    }
  });

  it("starts no more calls, in a batch or a subagent, once the session is stopped", async () => {
    const calls = batch(...Array(100).fill(["a"]));
    const delegate = (request) => {
      if (promptOf(request) !== "main") return calls;
      return resultsOf(request).length ? "right" : call("spawn_subagent", { prompt: "child" });
    };
    for (const script of [[calls], delegate]) {
      const task = await setUp(script, { subagents: {}, tools: [effect("a", WAIT)] });
      let sessions, id;
      const running = task.run({ wrap: (it) => (sessions = it), onStart: (it) => (id = it) });
      await until(() => task.effects().length === 16);
      await sessions.event(id, { kind: "stop" });
      writeFileSync(join(task.workspace, "go"), "");
      expect([(await running).summary.status, task.effects().length]).to.eql(["stopped", 16]);
    }
  });

  it("is explained with its own way to resolve, and with calls that never ran as not started", async () => {
    const task = await setUp([call("send"), "right"], {
      tools: [effect("send", "[ -e tried ] || { touch tried; kill -9 $$; }; exit 75")],
    });
    const resume = (await task.run()).summary.session;
    const explained = async () => (await tablet(["sessions", resume, "--data", task.directory])).stdout;
    expect(await explained()).to.contain(`tablet run TASK --resume ${resume} --resolve c1=done`);
    await task.run({ resume, resolutions: new Map([["c1", "not-run"]]) });
    expect(await explained()).to.match(/^Calls: \d not started$/m);
  });
});
