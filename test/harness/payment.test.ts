import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect } from "chai";
import { keccak256, parseEther, toBytes, toFunctionSelector, toHex } from "viem";
import { devAccount } from "../../src/chain/dev.ts";
import { getJob } from "../../src/chain/jobs.ts";
import { proveJob } from "../../src/chain/submit.ts";
import { parseVerdict } from "../../src/chain/verdict-file.ts";
import { deployTablet } from "../../src/files/deployments.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { readTraceFile } from "../../src/files/traces.ts";
import { chainStepper, payRun } from "../../src/harness/index.ts";
import { startWorld } from "../support/chain.ts";
import { startTablet, tablet } from "../support/cli.ts";
import { call } from "../support/model.ts";
import { effect, failure, sh, useTasks } from "./support.ts";

describe("tablet run and tablet judge, on a chain", () => {
  const setUp = useTasks();
  let world;
  before(async () => (world = await startWorld()));
  after(() => world?.stop());

  const BOTH = ["--account", 1, "--judge-account", 2];
  const echoJudge = { judge: { command: ["cat"] } };
  const keyOf = (index) => toHex(devAccount(index).getHdKey().privateKey);
  const run = (task, args, env = {}) => task.cli(args, { cwd: world.cwd, env: { TABLET_RPC: world.url, ...env } });
  const statusOf = async (job) => (await getJob(world.contracts, job.id)).status;
  const held = () => world.node.getBalance({ address: world.contracts.escrow });
  const readVerdict = (path) => parseVerdict(JSON.parse(readFileSync(path, "utf8")));

  ["0", "0.5", "1"].forEach((amount, grade) => {
    it(`pays ${amount} for grade ${grade}, comparing every tick with the chain`, async () => {
      const [job, before] = [await world.open(), await held()];
      const task = await setUp([call("a"), `${grade}`], { ...echoJudge, tools: [effect("a")] });
      const { status, json } = await run(task, ["--job", job.id, "--on-chain", ...BOTH]);
      expect(json.payment).to.include({ status: "paid", earned: String(parseEther(amount)) });
      expect([status, await statusOf(job), before - (await held())]).to.eql([
        grade ? 0 : 1,
        "paid",
        parseEther(amount),
      ]);
      expect(readVerdict(join(json.trace, "../verdict.json"))).to.include({
        grade,
        deliverable: keccak256(toBytes(`${grade}`)),
        evidence: task.sessions()[0].evidenceHead,
      });
    });
  });

  it("takes the job's own tablet and keys from the environment, and pays once however often it is resumed", async () => {
    const v2 = bundledTablet("agents-v2");
    await deployTablet(world.client, v2, { cwd: world.cwd });
    const [job, before] = [await world.open({ tablet: v2 }), await held()];
    const task = await setUp(["2"], echoJudge);
    const keys = { TABLET_PRIVATE_KEY: keyOf(1), TABLET_JUDGE_PRIVATE_KEY: keyOf(2) };
    const { json } = await run(task, ["--job", job.id], keys);
    expect(task.ticks(json.session)[1]).to.equal("model_done, judge_ok -> finish, pay");
    const again = await run(task, ["--job", job.id, "--resume", json.session], keys);
    expect([again.status, again.json.payment.hash, before - (await held())]).to.eql([0, undefined, parseEther("1")]);
  });

  it("refuses a job that it could not be paid for, before it asks the model", async () => {
    const job = await world.open();
    const task = await setUp(["2"], echoJudge);
    for (const [args, message] of [
      [["--account", 4], /the job's worker is/],
      [["--account", 1, "--judge-account", 1], /the job's judge is/],
      [[...BOTH, "--tablet", "agents-v2"], /the job's tablet is 0x\w+, not agents-v2/],
    ]) {
      const { status, json } = await run(task, ["--job", job.id, ...args]);
      expect(json.error).to.match(message);
      expect(status).to.equal(1);
    }
    expect(task.model.requests).to.eql([]);
  });

  it("signs and pays nothing for an ungraded or aborted session, and gives a job one session", async () => {
    for (const [more, expected] of [
      [{ judge: { command: ["false"] } }, 3],
      [{ budget: { tokens: 1 } }, 1],
    ]) {
      const [job, task] = [await world.open(), await setUp(() => "right", more)];
      expect((await run(task, ["--job", job.id, ...BOTH])).status).to.equal(expected);
      expect([await statusOf(job), existsSync(join(task.directory, "verdicts"))]).to.eql(["open", false]);
      expect((await failure(task.run({ job: job.id }))).message).to.match(/already has its session/);
    }
  });

  it("voids the grade when the deliverable is edited between judging and signing", async () => {
    for (const edited of ["work/out", "frozen"]) {
      const job = await world.open();
      const task = await setUp([call("a"), "done"], { deliverable: "out", tools: [effect("a", "echo right > out")] });
      const result = await task.run({ job: job.id });
      writeFileSync(edited === "frozen" ? result.folder.deliverable : join(task.folder, edited), "other");
      const error = await failure(payRun({ ...world, job }, result, task));
      expect(error.message).to.equal("the deliverable has changed since it was graded, so the grade is void");
      expect([await statusOf(job), existsSync(result.folder.verdict)]).to.eql(["open", false]);
    }
  });

  it("hands over to a judge elsewhere, who signs once", async () => {
    const [job, task] = [await world.open(), await setUp(["2"], echoJudge)];
    const { status, json } = await run(task, ["--job", job.id, "--account", 1]);
    expect([status, json.payment]).to.eql([3, { status: "awaiting judge" }]);
    const out = join(task.folder, "verdict.json");
    const judge = (deliverable, input) =>
      world.cli(
        [
          "judge",
          task.path,
          deliverable,
          "--job",
          job.id,
          "--trace",
          json.trace,
          "--out",
          out,
          "--account",
          2,
          "--json",
        ],
        { input },
      );

    expect(await judge("-", "rubbish")).to.include({ status: 3 });
    expect(existsSync(out)).to.equal(false);
    expect((await judge(json.deliverable.path)).json).to.include({ grade: 2, deliverable: json.deliverable.hash });
    expect((await judge("-", "1")).json.error).to.match(/has signed another verdict for this job/);
    expect((await judge("-", "2")).status).to.equal(0);
    await proveJob(world.contracts, world.worker, job, {
      ...(await readTraceFile(json.trace)),
      verdict: readVerdict(out),
    });
    expect(await statusOf(job)).to.equal("paid");
  });

  it("does not sign again for a job that was graded by hand", async () => {
    const [job, task] = [await world.open(), await setUp(["2"], echoJudge)];
    const { folder } = await task.run({ job: job.id });
    const signing = ["--out", join(task.folder, "verdict.json"), "--account", 2, "--json"];
    expect((await world.cli(["job", "grade", job.id, folder.trace, "--grade", 2, ...signing])).status).to.equal(0);
    const { json } = await world.cli([
      "judge",
      task.path,
      folder.deliverable,
      "--job",
      job.id,
      "--trace",
      folder.trace,
      ...signing,
    ]);
    expect(json.error).to.match(/has signed another verdict/);
  });

  it("does not sign for another job's session", async () => {
    const [job, other, task] = [await world.open(), await world.open(), await setUp(["2"], echoJudge)];
    const error = await failure(payRun({ ...world, job: other }, await task.run({ job: job.id }), task));
    expect(error.message).to.match(/trace.jsonl: the session was opened for another job$/);
  });

  it("grades without a chain", async () => {
    const task = await setUp([], { judge: { command: sh("echo why >&2; echo 1") } });
    const { status, stdout, stderr } = await tablet(["judge", task.path, "-"], { input: "work" });
    expect([status, stderr]).to.eql([0, "  judge: why\n"]);
    expect(stdout).to.equal(`Grade 1 (partial) for deliverable ${keccak256(toBytes("work"))}.\n`);
  });

  it("waits for a witness, and is paid once the gateway that holds its session cosigns", async () => {
    const [job, task] = [await world.open({ witness: world.witness.address }), await setUp(["2"], echoJudge)];
    const { status, json } = await run(task, ["--job", job.id, ...BOTH]);
    expect([status, json.payment]).to.eql([3, { status: "awaiting witness" }]);
    const env = { TABLET_RPC: world.url, TABLET_PRIVATE_KEY: keyOf(3) };
    const gateway = startTablet(["serve", "--port", 0, "--data", task.directory], { cwd: world.cwd, env });
    try {
      await gateway.waitFor(/http:\/\/127/);
      const resumed = await run(task, ["--job", job.id, "--resume", json.session, ...BOTH]);
      expect(resumed.json).to.have.nested.property("payment.status", "paid");
    } finally {
      await gateway.stop();
    }
  });

  it("with --on-chain, acts on no tick that the node did not answer, and goes on when it does", async () => {
    const selector = toFunctionSelector("step(uint256,bytes,bytes)");
    let steps = 0;
    const relay = createServer(async (request, response) => {
      const [body, headers] = [await text(request), { "content-type": "application/json" }];
      if (body.includes(`"${selector}`) && ++steps === 2) return response.writeHead(400).end();
      response.writeHead(200, headers).end(await (await fetch(world.url, { method: "POST", headers, body })).text());
    });
    await once(relay.listen(0, "127.0.0.1"), "listening");
    try {
      const args = ["--on-chain", "--rpc", `http://127.0.0.1:${relay.address().port}`];
      const task = await setUp([call("a"), "right"], { tools: [effect("a")] });
      const { status, json } = await run(task, args);
      expect([status, json.status, json.ticks, task.effects()]).to.eql([2, "incomplete", 1, []]);
      expect((await run(task, [...args, "--resume", json.session])).json).to.include({ pay: 2, ticks: 4 });
      expect([steps, task.effects()]).to.eql([5, ["a"]]);
    } finally {
      relay.close();
    }
  });

  it("runs no tool and pays nothing when the chain's step differs", async () => {
    const { id } = await deployTablet(world.client, bundledTablet("agents-v2"), { cwd: world.cwd });
    const [job, task] = [await world.open(), await setUp([call("a"), "right"], { tools: [effect("a")] })];
    const result = await task.run({
      job: job.id,
      compare: chainStepper(world.node, { cpu: world.contracts.registry, id }),
    });
    expect(result.error.message).to.match(/^tick 0 gives .* on chain; the session is stopped$/);
    expect(task.model.requests).to.eql([]);
    expect((await failure(payRun({ ...world, job }, result, task))).message).to.match(/cannot be paid: it was stopped/);
  });
});
