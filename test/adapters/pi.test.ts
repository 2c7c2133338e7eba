import { join } from "node:path";
import { expect } from "chai";
import { cleanUp, startGateway } from "../gateway/support/gateway.ts";
import { startWorld } from "../support/chain.ts";
import { ROOT, scratch } from "../support/cli.ts";
import { batch, call } from "../support/model.ts";
import { installHooks } from "./support/agent.ts";
import { PI, PI_FLAGS, runPi } from "./support/clients.ts";
import { expectPaid, startJob } from "./support/pay.ts";

const bash = (command) => call("bash", { command });

describe("the real pi", () => {
  const later = cleanUp();

  it("runs a session with failing commands and a parallel batch that is paid on chain", async () => {
    const world = await startWorld();
    later(world.stop);
    const work = await startJob(later, world, { deliverable: "answer.txt" });
    const { cwd } = await installHooks(work.gateway.directory, "pi");
    const script = [
      ...Array(5).fill(bash("exit 1")),
      batch(["write", { path: "answer.txt", content: "76127" }], ["bash", { command: "true" }], ["no_such_tool"]),
      "Done",
    ];
    const { stderr } = await runPi(later, cwd, script, { env: { TABLET_JOB: work.job.id } });
    expect(stderr).to.contain("finished with full pay");
    const summary = await work.gateway.client.summary(await expectPaid(world, work));
    expect(summary).to.include({ client: "pi:1", ticks: 14 });
  });

  it("is stopped by the tablet's refusal: the tool does not run and the model is not called again", async () => {
    const { directory, explain } = await startGateway(later, { policy: { budget: { calls: 1 } } });
    const run = await runPi(later, (await installHooks(directory, "pi")).cwd, [
      bash("touch first"),
      bash("touch second"),
      bash("touch third"),
    ]);
    expect(["first", "second", "third"].map(run.made)).to.deep.equal([true, false, false]);
    expect(run.requests).to.have.length(2);
    expect(explain().fuse).to.include({ meaning: "budget spent", call: "call_1_0", tool: "bash" });
    expect(explain().calls.map(({ outcome }) => outcome)).to.deep.equal(["done", "refused"]);
  });

  it("ends a run in which only part of a batch was refused, and counts tokens", async () => {
    const { directory, explain } = await startGateway(later, { policy: { budget: { calls: 1 } } });
    const both = batch(["bash", { command: "touch first" }], ["bash", { command: "touch second" }]);
    const run = await runPi(later, (await installHooks(directory, "pi")).cwd, [both, "Done"]);
    expect([run.made("first"), run.made("second"), run.requests.length, explain().status]).to.deep.equal([
      true,
      false,
      1,
      "aborted",
    ]);

    const thrifty = await startGateway(later, { policy: { budget: { calls: 9, tokens: 30 } } });
    const second = await runPi(later, (await installHooks(thrifty.directory, "pi")).cwd, [
      bash("touch first"),
      bash("touch second"),
    ]);
    expect([second.made("first"), second.made("second")]).to.deep.equal([true, false]);
  });

  it("counts each turn of a model that ends its calls with stop", async () => {
    const { directory, explain } = await startGateway(later);
    await runPi(later, (await installHooks(directory, "pi")).cwd, [
      ...Array(6).fill({ ...bash("true"), finishReason: "stop" }),
      "Done",
    ]);
    expect(explain().counters.turns.value).to.equal(7);
  });

  it("runs no tool when the gateway is down, and still ends", async () => {
    const run = await runPi(later, (await installHooks(scratch(), "pi")).cwd, [bash("touch first"), "Done"]);
    expect([run.made("first"), run.stderr.includes("no gateway is running")]).to.deep.equal([false, true]);
  });

  it("opens a session for each prompt, and governs a pi that it starts as a subagent", async () => {
    const { directory, journal } = await startGateway(later);
    const child = bash(`'${process.execPath}' '${PI}' ${PI_FLAGS.join(" ")} child </dev/null`);
    const script = ["First", child, bash("true"), "Child done", "Second"];
    await runPi(later, (await installHooks(directory, "pi")).cwd, script, { prompts: ["one", "two"] });
    const [sub, second, first] = journal.list();
    expect([sub, second, first].map(({ status }) => status)).to.deep.equal(["finished", "finished", "finished"]);
    expect([sub.parent, second.task, sub.ticks]).to.deep.equal([second.session, first.task, 4]);
  });

  it("satisfies the doctor by being refused", async () => {
    const { directory, cli } = await startGateway(later);
    const { cwd } = await installHooks(directory, "pi");
    const doctor = () =>
      cli(["hooks", "doctor", "--json"], { cwd, env: { PATH: `${join(ROOT, "node_modules/.bin")}:/bin` } });
    const before = await doctor();
    await runPi(later, cwd, [bash(/touch .*/.exec(before.json.clients[0].prompt)[0]), "Done"]);
    const after = await doctor();
    expect([before.status, after.status]).to.deep.equal([1, 0]);
    expect(after.json.clients[0].findings.map(({ result }) => result)).to.deep.equal(["ok", "ok", "ok", "ok"]);
  });
});
