import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { keccak256, toBytes } from "viem";
import { getJob } from "../../src/chain/jobs.ts";
import { deliverablePath } from "../../src/files/folder.ts";
import { hookAgent } from "../adapters/support/agent.ts";
import { SCENARIOS } from "../adapters/support/scenarios.ts";
import { cleanUp, save, startGateway } from "../gateway/support/gateway.ts";
import { useTasks } from "../harness/support.ts";
import { createWitness } from "../../src/gateway/witness.ts";
import { startWorld } from "../support/chain.ts";
import { scratch, tablet } from "../support/cli.ts";

describe("a judge who is elsewhere", () => {
  const [later, setUp] = [cleanUp(), useTasks()];
  let world;
  before(async () => (world = await startWorld()));
  after(() => world?.stop());

  /** A command from a folder of its own, with no deployment record. */
  const apart = (args, options) => tablet([...args, "--json"], { env: { TABLET_RPC: world.url }, ...options });
  const paid = async ({ id }) => (await getJob(world.contracts, id)).pay;

  async function pausedAgent(terms) {
    const [job, gateway] = [await world.open(terms), await startGateway(later)];
    await SCENARIOS["a parallel batch"].play(hookAgent(gateway, "claude", { job: job.id }));
    const { session } = gateway.explain();
    const [trace, verdict] = [save(await gateway.client.trace(session)), join(scratch(), "verdict.json")];
    const grade = (grade) =>
      apart([
        "job",
        "grade",
        job.id,
        trace,
        "--grade",
        grade,
        "--deliverable",
        deliverablePath(gateway.directory, session),
        "--out",
        verdict,
        "--account",
        2,
      ]);
    return { ...gateway, job, session, trace, verdict, grade };
  }

  it("gives the grade that is paid, to a session whose gateway has no judge, and only one from any folder", async () => {
    const { job, trace, verdict, grade } = await pausedAgent();
    const signed = await grade(2);
    expect(signed.stderr).to.contain(`the client ${world.client.address} pays`).and.contain("1 ETH");
    expect((await grade(1)).json.error).to.contain("has signed another verdict for this job");
    expect((await apart(["job", "prove", job.id, trace, "--verdict", verdict, "--account", 1])).status).to.equal(0);
    expect(await paid(job)).to.equal(2);
  });

  it("is witnessed by the gateway, whose session then ends with that grade", async () => {
    const { job, session, trace, verdict, grade, journal, client } = await pausedAgent({
      witness: world.witness.address,
    });
    await grade(1);
    const witness = createWitness(journal, async () => ({ contracts: world.contracts, signer: world.witness }));
    writeFileSync(verdict, JSON.stringify(await witness(session, JSON.parse(readFileSync(verdict, "utf8")))));
    expect(journal.summary(session).ending).to.include({ kind: "finish", pay: 1 });
    const whole = save(await client.trace(session));
    for (const file of [trace, whole]) {
      expect((await apart(["job", "cosign", job.id, file, "--verdict", verdict, "--account", 3])).status).to.equal(0);
    }
    await apart(["job", "prove", job.id, whole, "--verdict", verdict, "--account", 1]);
    expect(await paid(job)).to.equal(1);
  });

  it("is witnessed and paid although the agent went on after the trace was handed over", async () => {
    const gateway = await pausedAgent({ witness: world.witness.address });
    const { job, session, verdict, grade, journal, client } = gateway;
    await grade(2);
    await SCENARIOS["a parallel batch"].play(hookAgent(gateway, "claude", { job: job.id }, "later"));
    const witness = createWitness(journal, async () => ({ contracts: world.contracts, signer: world.witness }));
    writeFileSync(verdict, JSON.stringify(await witness(session, JSON.parse(readFileSync(verdict, "utf8")))));
    await apart(["job", "prove", job.id, save(await client.trace(session)), "--verdict", verdict, "--account", 1]);
    expect(await paid(job)).to.equal(2);
  });

  it("signs nothing for a paused session that holds a call of unknown effect", async () => {
    const { job, session, client, verdict } = await pausedAgent();
    await client.event(session, { kind: "unknown", call: "c" });
    const { status } = await apart([
      "job",
      "grade",
      job.id,
      save(await client.trace(session)),
      "--grade",
      2,
      "--out",
      verdict,
      "--account",
      2,
    ]);
    expect([status, existsSync(verdict)]).to.deep.equal([3, false]);
  });

  it("runs the very commands that a worker with no copy of the judge is given", async () => {
    const [job, worker] = [await world.open(), await setUp(["1"], { judge: undefined })];
    const judge = await setUp([], { judge: { command: ["cat"] } });
    const options = { cwd: worker.folder, env: { TABLET_RPC: world.url } };
    const { status, stdout } = await worker.start(["--job", job.id, "--account", 1], options).done;
    expect([status, worker.sessions()[0].paused]).to.deep.equal([3, true]);
    const command = /tablet (judge .*)/.exec(stdout)[1].replace("TASK", judge.path).split(" ");
    expect((await tablet([...command, "--account", 2], options)).status).to.equal(0);
    const { json } = await worker.cli(
      ["--job", job.id, "--account", 1, "--resume", worker.sessions()[0].session],
      options,
    );
    expect([json.status, json.pay, json.payment?.status, await paid(job)], json.error).to.deep.equal([
      "finished",
      1,
      "paid",
      1,
    ]);
    expect(worker.model.requests).to.have.length(1);
  });

  it("neither works nor signs for a job whose brief is another task's", async () => {
    const task = await setUp(() => "2", { judge: { command: ["cat"] } });
    const other = save("Write a web server", "brief.md");
    const [wrong, right] = [
      await world.open({ brief: keccak256(readFileSync(other)) }),
      await world.open({ brief: keccak256(toBytes("main\n")) }),
    ];
    const run = (job, ...more) =>
      task.cli(["--job", job.id, "--account", 1, ...more], { env: { TABLET_RPC: world.url } });
    expect((await run(wrong)).json.error).to.contain("the job is for other work");
    for (const [job, status, more] of [
      [wrong, 1, ["--brief", other]],
      [right, 0, []],
    ]) {
      const { json } = await run(job, ...more);
      const out = join(scratch(), "verdict.json");
      const signing = await apart([
        "judge",
        task.path,
        json.deliverable.path,
        "--job",
        job.id,
        "--trace",
        json.trace,
        "--out",
        out,
        "--account",
        2,
      ]);
      expect([signing.status, existsSync(out)]).to.deep.equal([status, !status]);
    }
  });
});
