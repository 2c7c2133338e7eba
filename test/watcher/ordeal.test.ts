import { join } from "node:path";
import { expect } from "chai";
import { getAbiItem } from "viem";
import { escrowAbi } from "../../src/chain/generated/abi.ts";
import { listClaims, listJobs } from "../../src/chain/jobs.ts";
import { startChain } from "../../src/devnet/anvil.ts";
import { startWorld } from "../support/chain.ts";
import { scratch, startTablet } from "../support/cli.ts";
import { controls, mixedPlans, postClaims } from "./claims.ts";
import { poorNode, startProxy } from "../support/proxy.ts";
import { approvedToken, eventsOf, named, until } from "./support.ts";

describe("tablet watch, among 200 mixed claims", () => {
  const cleanups = [];
  after(async () => {
    for (const cleanup of cleanups.toReversed()) await cleanup();
  });

  it("catches every bad one and no other, through a poor proxy, a kill, an outage, a reorg and a race", async () => {
    const args = ["--state", join(scratch(), "state.json")];
    const world = await startWorld({ args });
    const { node, contracts } = world;
    const anvil = controls(node);
    const poor = poorNode();
    const proxy = await startProxy(world.url, poor.rule);
    cleanups.push(world.stop, proxy.stop);

    const token = await approvedToken(world);
    const plans = mixedPlans(200, 3).map((plan, i) => ({ ...plan, terms: i % 4 === 0 ? { token } : {} }));
    const wrongTicks = new Map();
    const post = async (count) => {
      const some = plans.splice(0, count);
      for (const [i, id] of (await postClaims(world, some)).entries()) wrongTicks.set(id, some[i].wrong);
    };
    const isBad = (id) => wrongTicks.get(id) !== undefined;
    const standing = async () => (await listClaims(contracts)).filter(({ id }) => isBad(id)).length;
    const allCaught = () => until("no bad claim stands", async () => (await standing()) === 0);
    const runs = [];
    const startWatcher = (account, rpc = proxy.url) => {
      const flags = ["--json", "--account", account, "--rpc", rpc, "--interval", "200ms", "--budget", 1];
      const run = startTablet(["watch", ...flags], { cwd: world.cwd });
      cleanups.push(run.stop);
      runs.push(run);
      return { ...run, saw: (...names) => named(eventsOf(run.output), ...names) };
    };

    // Killed with challenges in the pool and more to send, while further claims arrive.
    await post(70);
    await anvil.setAutomine(false);
    const killed = startWatcher(4);
    await until("some are sent", () => killed.saw("sent").length >= 3);
    await killed.stop("SIGKILL");
    expect(await standing()).to.equal(24);
    const watcher = startWatcher(4);
    await until("it has made a pass", () => watcher.saw("summary").length);
    await post(30);
    await allCaught();

    // The node ends and starts again from its saved state, with claims that the watcher has not seen.
    await until("it has seen them closed", () => watcher.saw("summary").at(-1).bad === 0);
    proxy.rule = () => "drop";
    await post(30);
    expect(await standing()).to.equal(10);
    await world.stop();
    proxy.rule = poor.rule;
    const asked = proxy.calls.length;
    const lastWord = () => watcher.saw("alarm", "recovered").findLast(({ reason }) => reason === "node");
    await until("it raises the alarm", () => proxy.calls.length > asked && lastWord()?.event === "alarm");
    cleanups.push((await startChain({ port: Number(new URL(world.url).port), args })).stop);
    await allCaught();

    // A reorg takes out challenges that the watcher saw mined.
    proxy.rule = () => 503;
    await post(15);
    const [fork, beforeFork] = [await anvil.snapshot(), await standing()];
    proxy.rule = poor.rule;
    const last = [...wrongTicks.keys()].findLast(isBad);
    await until("it sees the last one closed", () => watcher.saw("closed").some(({ job }) => job === last));
    await allCaught();
    expect(beforeFork).to.equal(5);
    await anvil.revert({ id: fork });
    await until("it challenges again", () => watcher.saw("challenged").filter(({ job }) => job === last).length === 2);
    await allCaught();

    // A second watcher, with blocks at intervals so that both have transactions in the pool.
    const rivalsProxy = await startProxy(world.url, poorNode().rule);
    cleanups.push(rivalsProxy.stop);
    const rival = startWatcher(5, rivalsProxy.url);
    await until("the rival has caught up", () => rival.saw("summary").some(({ unchecked }) => unchecked === 0));
    const early = new Set(wrongTicks.keys());
    await post(55);
    await anvil.setIntervalMining({ interval: 1 });
    await allCaught();
    for (const each of [watcher, rival]) {
      const isAtRest = ({ claims, honest, unfinalized }) => claims === 133 && honest === 133 && unfinalized === 0;
      await until("every challenge is final", () => isAtRest(each.saw("summary").at(-1)));
      expect(each.saw("bad").some(({ job }) => !early.has(job))).to.equal(true);
      expect((await each.stop()).status).to.equal(0);
    }

    const jobs = await listJobs(contracts);
    expect(jobs).to.have.length(200);
    for (const { id, status } of jobs) expect(status, id).to.equal(isBad(id) ? "fraud" : "claimed");
    const event = getAbiItem({ abi: escrowAbi, name: "FraudProved" });
    const proofs = await node.getLogs({ address: contracts.escrow, event, fromBlock: 0n });
    expect(proofs).to.have.length(67);
    for (const { args } of proofs) expect(Number(args.tick)).to.equal(wrongTicks.get(args.job));
    const events = runs.flatMap(({ output }) => eventsOf(output));
    expect(named(events, "bad", "sent", "replaced").filter(({ job }) => !isBad(job))).to.deep.equal([]);
    expect(named(events, "skipped")).to.deep.equal([]);
    const { range, ...trouble } = poor.struck;
    expect(range, "log queries over the cap").to.equal(0);
    for (const [kind, count] of Object.entries(trouble)) expect(count, kind).to.be.above(0);
  }).timeout(400_000);
});
