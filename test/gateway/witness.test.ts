import { expect } from "chai";
import { chainStepper } from "../../src/chain/compare.ts";
import { getJob } from "../../src/chain/jobs.ts";
import { locateTablet, storeTablet } from "../../src/chain/registry.ts";
import { proveJob } from "../../src/chain/submit.ts";
import { gradeJob } from "../../src/chain/verdict.ts";
import { parseVerdict, verdictJson } from "../../src/chain/verdict-file.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { startSpotChecks } from "../../src/gateway/spot-checks.ts";
import { createWitness } from "../../src/gateway/witness.ts";
import { session, startWorld } from "../support/chain.ts";
import { cleanUp, eventually, failure, PAID, play, startGateway, startServe } from "./support/gateway.ts";

describe("the gateway and the chain", () => {
  const later = cleanUp();
  let world;
  before(async () => (world = await startWorld()));
  after(() => world.stop());

  const serve = (args, options) => startServe(later, ["--rpc", world.url, ...args], { cwd: world.cwd, ...options });
  const at = (hash) => async () => chainStepper(world.node, await locateTablet(world.contracts, hash));

  /** A session on a new job, and a way to have the judge sign for it. */
  async function work(client, name, rows = PAID) {
    const job = await world.open({ witness: world.witness.address });
    await play(client, name, rows, { job: job.id });
    const { evidenceHead: evidence } = await client.summary(name);
    const trace = session(world.tablet, ...PAID);
    const verdict = async (change = {}) =>
      verdictJson(
        await gradeJob(world.contracts, world.judge, job, change.trace ?? trace, { grade: 2, evidence, ...change }),
      );
    return { job, trace, verdict };
  }

  describe("spot checks", () => {
    it("stay unchecked while they cannot run, and match after a restart", async () => {
      const lost = await serve(["--spot-check", 1, "--escrow", world.worker.address]);
      await play(lost.client, "a", PAID);
      await lost.waitFor(/spot checks stay unchecked/);
      expect((await lost.client.summary("a")).spotChecks).to.deep.equal({ matched: 0, mismatched: 0, unchecked: 4 });
      await lost.stop();
      const { client } = await serve([], { directory: lost.directory });
      await eventually(async () => (await client.summary("a")).spotChecks.matched === 4);
      expect((await client.summary("a")).status).to.equal("finished");
    });

    it("use the processor that the tablet was read from", async () => {
      const tablet = `${world.contracts.registry}:${world.deployment.id}`;
      const { client } = await serve(["--tablet", tablet, "--spot-check", 1], { cwd: undefined });
      await play(client, "a", PAID);
      await eventually(async () => (await client.summary("a")).spotChecks.matched === 4);
    });

    it("sample about one tick in N, and other ticks each time", async () => {
      const { journal } = await startGateway(later, { sampleOneIn: 4 });
      await journal.write((draft) => {
        for (const session of ["a", "b"]) {
          draft.open({ session });
          for (let i = 0; i < 1_000; i++) draft.tick(session, { inputs: new Uint8Array(2) });
        }
      });
      const all = journal.unchecked({ session: "", seq: -1 }, 2_000);
      const [a, b] = ["a", "b"].map((name) => all.filter(({ session }) => session === name).map(({ seq }) => seq));
      expect(all.length).to.be.within(350, 650);
      expect(a).not.to.deep.equal(b);
    });

    it("do not hold up a tick when the node hangs", async () => {
      const { journal, client } = await startGateway(later, { sampleOneIn: 1 });
      let asked = false;
      later(startSpotChecks(journal, () => new Promise(() => (asked = true)), expect.fail).close);
      await play(client, "a", [""]);
      await eventually(() => asked);
      await play(client, "a", PAID);
      expect((await client.summary("a")).spotChecks).to.deep.equal({ matched: 0, mismatched: 0, unchecked: 4 });
    });

    it("stop the session when the chain disagrees", async () => {
      const other = bundledTablet("agents-v2");
      await storeTablet(world.contracts, world.client, other);
      const { journal, client } = await startGateway(later, { sampleOneIn: 1 });
      const warnings = [];
      later(startSpotChecks(journal, at(other.hash), (text) => warnings.push(text)).close);
      await play(client, "a", [""]);
      await eventually(() => warnings.length);
      expect(await client.summary("a")).to.deep.include({
        status: "stopped",
        spotChecks: { matched: 0, mismatched: 1, unchecked: 0 },
      });
      expect((await failure(play(client, "a", PAID))).message).to.contain("the chain disagrees with tick 0");
    });
  });

  describe("as witness", () => {
    it("signs one verdict for a job, after a restart too, and the escrow pays on it", async () => {
      const gateway = await serve(["--account", 3, "--spot-check", 1]);
      const { job, trace, verdict } = await work(gateway.client, "a");
      const signed = await gateway.client.cosign("a", await verdict());
      expect((await gateway.client.summary("a")).spotChecks.matched).to.equal(4);
      await gateway.stop("SIGKILL");

      const { client } = await serve(["--account", 3], { directory: gateway.directory });
      expect(await client.cosign("a", await verdict())).to.deep.equal(signed);
      const second = await failure(client.cosign("a", await verdict({ deliverable: `0x${"11".repeat(32)}` })));
      expect([second.status, second.message.includes("already signed")]).to.deep.equal([409, true]);
      await proveJob(world.contracts, world.worker, job, { trace, verdict: parseVerdict(signed) });
      expect(await getJob(world.contracts, job.id)).to.include({ status: "paid", pay: 2 });
    });

    it("signs nothing but a verdict that matches a sound, ended session", async () => {
      const { journal, client } = await startGateway(later);
      const witness = createWitness(journal, async () => ({ contracts: world.contracts, signer: world.witness }));
      const refusal = async (name, verdict) => (await failure(witness(name, await verdict))).message;
      const { verdict } = await work(client, "a");
      expect(await refusal("a", verdict({ evidence: undefined }))).to.contain("evidence head");
      expect(await refusal("a", verdict({ trace: session(world.tablet, "model_done,judge=2") }))).to.contain(
        "another trace",
      );
      expect(await refusal("a", { ...(await verdict()), judgeSignature: undefined })).to.contain("judge did not sign");

      await play(client, "jobless", PAID);
      expect(await refusal("jobless", verdict())).to.contain("did not open with a job");
      await client.open({ session: "shadow", shadow: true });
      expect(await refusal("shadow", verdict())).to.contain("shadow");
      const open = await work(client, "open", [""]);
      expect(await refusal("open", open.verdict())).to.contain("has not ended");
      expect(await refusal("open", verdict())).to.contain("belongs to job");
      for (const [kind, words] of [
        ["stop", "stopped"],
        ["violation", "violated"],
        ["unknown", "unknown"],
      ]) {
        const spoiled = await work(client, kind);
        await client.event(kind, { kind, call: "c" });
        expect(await refusal(kind, spoiled.verdict())).to.contain(words);
      }
      expect(await witness("a", await verdict()))
        .to.have.property("witnessSignature")
        .that.matches(/^0x.{130}$/);
    });

    it("does not sign while a spot check cannot run, nor when the last one fails", async () => {
      const other = bundledTablet("agents-v2");
      await storeTablet(world.contracts, world.client, other);
      const { journal, client } = await startGateway(later, { sampleOneIn: 1 });
      const { verdict } = await work(client, "a");
      const key = async () => ({ contracts: world.contracts, signer: world.witness });
      for (const [locate, words] of [
        [async () => chainStepper(world.node, { cpu: world.contracts.registry, id: 99n }), "no circuit 99"],
        [at(other.hash), "the chain disagrees"],
      ]) {
        const signed = await verdict();
        const checker = startSpotChecks(journal, locate, () => {});
        checker.close();
        expect((await failure(createWitness(journal, key, checker)("a", signed))).message).to.contain(words);
      }
    });
  });
});
