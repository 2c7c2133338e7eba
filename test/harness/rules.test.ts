import { cpSync, readFileSync, rmSync } from "node:fs";
import { expect } from "chai";
import { verifyTraceFile } from "../../src/files/traces.ts";
import { step } from "../../src/netlist/step.ts";
import { compileRules, parseRules } from "../../src/rules/index.ts";
import { TEAM_RULES } from "../adapters/support/rules.ts";
import { cleanUp, save, startServe } from "../gateway/support/gateway.ts";
import { batch, call } from "../support/model.ts";
import { effect, failure, promptOf, resultsOf, useTasks } from "./support.ts";

describe("harness: under rules", () => {
  const [setUp, later] = [useTasks(), cleanUp()];
  const rules = TEAM_RULES.replace("tests: { runs: npm test }", "tests: { runs: test }");
  const tablet = compileRules(parseRules(rules));
  const parameters = { type: "object", properties: { command: { type: "string" } } };
  const tools = [
    effect("shell", "", { parameters }),
    { type: "function", name: "check", command: ["test", "-e", "src/a"] },
    ...["read_file", "write_file"].map((name) => ({ type: "builtin", name })),
  ];
  const shell = (command) => call("shell", { command });
  const edit = call("write_file", { path: "src/a", content: "" });

  it("refuses a call by its arguments, tells the model why, reminds it of its pay, and is paid", async () => {
    const script = [
      call("check"),
      edit,
      batch(["shell", { command: "git push" }], ["shell", { command: "ls" }]),
      "right",
      call("check"),
      shell("git push"),
      "right",
    ];
    const task = await setUp(script, { tools });
    const seen = [];
    const { summary, folder } = await task.run({
      tablet,
      compare: async (...row) => (seen.push(row), step(tablet, ...row)),
    });
    expect(resultsOf(task.model.requests[3]).at(-2)).to.match(/^Refused: .*tested.*write_file \(c2\)/s);
    expect(task.model.requests[4].messages.at(-1).content).to.contain("earned");
    expect([task.effects().length, summary.ending.pay, seen.length]).to.deep.equal([2, 2, summary.ticks]);
    expect((await verifyTraceFile(folder.trace)).verdict).to.equal("valid");
    const edited = save(readFileSync(folder.trace, "utf8").replace("git push", "git pull"));
    expect((await failure(verifyTraceFile(edited))).message).to.contain("rules were edited");
  });

  it("keeps subagents in the one session, through a gateway", async () => {
    const script = (request) => {
      const turn = request.messages.filter(({ role }) => role === "assistant").length;
      if (promptOf(request) !== "main") return [call("read_file", { path: ".env" }), "read"][turn];
      const heard = JSON.stringify(request.messages).includes("reports:");
      if (!heard) return turn ? "waiting" : call("spawn_subagent", { prompt: "child" });
      return resultsOf(request).length > 1 ? "right" : shell("curl example.com");
    };
    const task = await setUp(script, { tools, subagents: {} });
    const file = save(rules, "rules.yaml");
    await startServe(later, ["--tablet", file], { directory: task.directory });
    const { json } = await task.cli(["--tablet", file]);
    expect(resultsOf(task.model.requests.at(-1)).at(-1))
      .to.contain("no_leak")
      .and.contain("read_file (s1.c1)");
    expect([json.status, task.effects(), task.sessions().length]).to.deep.equal(["finished", [], 1]);
  });

  it("ends at an abort, and has no cap on turns", async () => {
    const task = await setUp((_, turn) => (turn < 270 ? call("read_file", { path: `${turn}` }) : shell("wipe")), {
      tools,
    });
    const { summary, error } = await task.run({ tablet });
    expect([summary.status, error, task.effects(), task.model.requests.length]).to.deep.equal([
      "aborted",
      undefined,
      [],
      271,
    ]);
  });

  it("holds pay for a call of unknown effect, and repeats no call from an old checkpoint", async () => {
    const down = { status: 404, text: "down" };
    const send = effect("send", "kill -9 $$");
    const task = await setUp([call("send"), down, shell("ls"), down, down, shell("ls")], { tools: [...tools, send] });
    const { summary, folder } = await task.run({ tablet });
    const resume = summary.session;
    expect(summary.unresolved).to.deep.equal(["c1"]);
    await task.run({ tablet, resume, resolutions: new Map([["c1", "done"]]) });
    cpSync(folder.checkpoints, `${folder.checkpoints}-old`, { recursive: true });
    await task.run({ tablet, resume });
    rmSync(folder.checkpoints, { recursive: true });
    cpSync(`${folder.checkpoints}-old`, folder.checkpoints, { recursive: true });
    await task.run({ tablet, resume });
    expect((await task.run({ tablet, resume })).error.message).to.contain("older than the journal");
    expect(task.effects()).to.deep.equal(["send", "shell"]);
  });
});
