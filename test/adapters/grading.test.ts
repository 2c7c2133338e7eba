import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { readPolicy } from "../../src/gateway/policy.ts";
import { cleanUp, failure, save, startGateway } from "../gateway/support/gateway.ts";
import { scratch } from "../support/cli.ts";
import { hookAgent, isDenial, judgeBy, primesJudge } from "./support/agent.ts";

describe("what a connected agent is paid for", () => {
  const later = cleanUp();
  const begin = async (policy, context = {}, client = "claude") => {
    const gateway = await startGateway(later, { policy: { judge: primesJudge(), ...policy } });
    return { ...gateway, agent: hookAgent(gateway, client, context) };
  };

  it("not a link that leads out, a pipe or an empty folder", async () => {
    const { agent, explain } = await begin({ deliverable: "answer.txt" });
    const makers = [(path) => symlinkSync(save("76127"), path), (path) => execFileSync("mkfifo", [path]), mkdirSync];
    for (const make of makers) {
      execFileSync("rm", ["-f", join(agent.cwd, "answer.txt")]);
      await agent.prompt();
      make(join(agent.cwd, "answer.txt"));
      await agent.stop();
      expect(explain().ending).to.include({ kind: "finish", pay: 0 });
    }
  });

  it("the file in the first workspace, wherever the shell has gone since", async () => {
    const { agent, explain } = await begin({ deliverable: "answer.txt" });
    writeFileSync(join(agent.cwd, "answer.txt"), "76127");
    await agent.prompt();
    await agent.prompt({ cwd: scratch() });
    await agent.stop();
    expect(explain().ending.pay).to.equal(2);
  });

  it("nothing under a judge that runs in the workspace, which is said at once and costs no job", async () => {
    const cwd = scratch();
    const judge = { command: ["sh", "-c", "echo 2"], cwd };
    const { agent, explain } = await begin({ judge }, { job: `0x${"ab".repeat(32)}` });
    expect((await agent.prompt({ cwd })).systemMessage).to.contain("cannot be graded or paid: the judge's folder");
    expect((await agent.stop()).systemMessage).to.contain("is ungraded");
    expect([explain().job, explain().ending]).to.deep.equal([undefined, undefined]);
  });

  it("not while a call is unknown, whichever other calls have its id", async () => {
    for (const play of [
      async (agent) => [await agent.pre("c"), await agent.endBatch(), await agent.pre("c"), await agent.post("c")],
      async (agent) => [await agent.pre("c"), await agent.pre("c"), await agent.post("c")],
      async (agent) => {
        const child = await agent.spawn("child");
        return [await child.pre("c"), await child.stop(), await agent.pre("c"), await agent.post("c")];
      },
    ]) {
      const { agent, explain } = await begin();
      await agent.prompt();
      expect((await play(agent)).some(isDenial)).to.equal(false);
      expect((await agent.stop()).systemMessage).to.contain("the effect of 1 call is unknown");
      expect(explain().unresolved).to.deep.equal(["c"]);
    }
  });

  it("calls that share an id and all come back", async () => {
    const { agent, explain } = await begin();
    for (const hook of ["pre", "pre", "post", "post", "pre", "post"]) await agent[hook]("c");
    await agent.stop();
    expect(explain().calls.map((it) => `${it.call} ${it.outcome}`)).to.deep.equal(["c done", "c#2 done", "c#3 done"]);
    expect(explain().ending.pay).to.equal(2);
  });

  it("nothing after a stop, which refuses subagents' calls and still takes their ends", async () => {
    const { agent, explain, client } = await begin();
    const child = await agent.spawn("child");
    await client.event(explain().session, { kind: "stop" });
    expect((await child.pre("c")).hookSpecificOutput.permissionDecisionReason).to.contain("was stopped");
    expect(await child.stop()).to.deep.equal({});
  });

  it("what a background command has written by the time that it is graded", async () => {
    const { agent, explain, governor } = await begin({ deliverable: "answer.txt" });
    await agent.prompt();
    await agent.send("Stop", { background_tasks: [{ id: "x", type: "shell" }] });
    writeFileSync(join(agent.cwd, "answer.txt"), "76127");
    expect(await governor.regrade(explain().session)).to.contain("finished with full pay");
  });

  it("its work, after the judge's time-out has been raised", async () => {
    const judge = judgeBy("sleep 0.2; echo 2");
    const first = await begin({ judge: { ...judge, timeoutMs: 1 } });
    await first.agent.prompt();
    await first.agent.stop();
    await first.close();
    const second = await startGateway(later, { directory: first.directory, policy: { judge } });
    await hookAgent(second).send("SessionEnd");
    expect(await second.governor.regrade(second.explain().session)).to.contain("finished with full pay");
  });

  it("nothing while a job's session is held, which is said when it stops", async () => {
    const { agent } = await begin({ judge: undefined }, { job: `0x${"ab".repeat(32)}` });
    expect((await agent.prompt()).systemMessage).to.contain("is paid only if agents-v3");
    await agent.pre("a");
    expect((await agent.stop()).systemMessage).to.contain("cannot be graded: the effect of 1 call is unknown");
  });

  it("no job that is given by its number", async () => {
    const { agent } = await begin({}, { job: "1" });
    expect((await agent.pre("c")).hookSpecificOutput.permissionDecisionReason).to.contain(
      "TABLET_JOB needs the job's full id",
    );
  });

  it("no policy whose judge is missing or whose deliverable lies outside", async () => {
    const read = (keys) => readPolicy(save(JSON.stringify({ format: "agent-tablet/policy", version: 1, ...keys })));
    expect((await failure(read({ judge: { command: ["sh", "./gone"] } }))).message).to.contain('names "./gone"');
    expect((await failure(read({ deliverable: "a/../../b" }))).message).to.contain("inside the workspace");
  });
});
