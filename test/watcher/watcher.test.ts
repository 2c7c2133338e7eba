import { expect } from "chai";
import { zeroAddress } from "viem";
import { devAccount, skipTime } from "../../src/chain/dev.ts";
import { creditOf, escrowCall, getJob } from "../../src/chain/jobs.ts";
import { externalSigner, send } from "../../src/chain/send.ts";
import { challengeJob } from "../../src/chain/dispute.ts";
import { exitStatus, watch, watchOnce } from "../../src/watcher/index.ts";
import { rpcError, withoutLogs } from "../support/proxy.ts";
import { BAD, HONEST, named, until, useStage } from "./support.ts";

describe("the watcher", () => {
  const stage = useStage();
  const story = (id) => stage.events.filter(({ job }) => job === id).map(({ event }) => event);

  it("challenges a bad claim on any page, earns the bounty, and follows it to a finalized block", async () => {
    const ids = await stage.post(BAD, HONEST, { calls: 200, wrong: 300 });
    const watcher = stage.watcher();
    await stage.anvil.setAutomine(false);
    expect(await stage.round(watcher)).to.include({ claims: 1, honest: 1, challenged: 2, unfinalized: 2, pending: 0 });
    expect(await stage.statuses(ids)).to.deep.equal(["fraud", "claimed", "fraud"]);
    expect(await creditOf(stage.contracts, zeroAddress, stage.challenger.address)).to.equal(10n ** 17n);
    await stage.anvil.mine({ blocks: 2 });
    expect(await watcher.pass()).to.include({ unfinalized: 0 });
    expect(story(ids[0])).to.deep.equal(["bad", "sent", "challenged", "closed", "final"]);
    expect(story(ids[1])).to.deep.equal(["honest"]);
    expect(named(stage.events, "challenged").map(({ tick }) => tick)).to.have.members([1, 300]);
  });

  it("fetches each trace once, from one block, and nothing for closed jobs", async () => {
    await stage.post(BAD, BAD, HONEST);
    await stage.round(stage.watcher());
    stage.proxy.calls.length = 0;
    const restarted = stage.watcher();
    await stage.round(restarted);
    const [{ params }, ...more] = stage.requests("eth_getLogs");
    expect(more).to.deep.equal([]);
    expect(params[0].fromBlock).to.equal(params[0].toBlock);
  });

  const refusing = ({ method }) =>
    /Logs|Receipt/.test(method) ? rpcError(-32000, "history is not available") : undefined;
  /** Gives the honest claim's trace as the first claim's. */
  const swapping =
    (ids) =>
    async ({ params }, forward) => {
      params[0].topics[1] = ids[2];
      const [log] = (await forward()).result;
      return { result: [{ ...log, topics: log.topics.with(1, ids[0]) }] };
    };
  const forFirst = (ids, rule) => (call, forward) =>
    call.method === "eth_getLogs" && call.params[0].topics[1] === ids[0] ? rule(call, forward) : undefined;
  for (const [what, rule, message] of [
    ["pruned", (ids) => withoutLogs(({ topics }) => topics[1] === ids[0]), /no log of the claim/],
    [
      "refused",
      (ids) => (call, forward) =>
        call.method === "eth_getLogs" || named(stage.events, "sent").some(({ hash }) => hash === call.params?.[0])
          ? forFirst(ids, refusing)(call, forward)
          : refusing(call),
      /history is not available/,
    ],
    ["another claim's", (ids) => forFirst(ids, swapping(ids)), /not the one/],
  ]) {
    it(`raises one alarm for a trace that is ${what}, serves the rest, and tries again`, async () => {
      const ids = await stage.post(BAD, BAD, HONEST);
      stage.proxy.rule = rule(ids);
      const watcher = stage.watcher();
      const summary = await stage.round(watcher);
      expect(summary).to.include({ honest: 1, unchecked: 1, failed: 1, challenged: 1 });
      expect(exitStatus(summary)).to.equal(2);
      const alarms = named(stage.events, "alarm");
      expect(alarms.map(({ job, reason }) => [job, reason])).to.deep.equal([[ids[0], "trace"]]);
      expect(alarms[0].message).to.match(message);
      stage.proxy.rule = () => {};
      expect(exitStatus(await stage.round(watcher))).to.equal(0);
      expect(await stage.statuses(ids)).to.deep.equal(["fraud", "fraud", "claimed"]);
    });
  }

  it("ends a pass early when the node fails in the middle of it", async () => {
    await stage.post(...Array(20).fill(HONEST));
    stage.proxy.rule = () => (stage.requests("eth_getLogs").length ? rpcError(-32000, "gone") : undefined);
    expect(await stage.watcher().pass().catch(String)).to.contain("gone");
    expect(stage.requests("eth_getLogs").length).to.be.at.most(8);
  });

  it("challenges again when a reorg removes its challenge", async () => {
    const [id] = await stage.post(BAD);
    const watcher = stage.watcher();
    const fork = await stage.anvil.snapshot();
    await stage.anvil.setAutomine(false);
    await stage.round(watcher);
    await stage.anvil.revert({ id: fork });
    await stage.round(watcher);
    expect(await stage.statuses([id])).to.deep.equal(["fraud"]);
    expect(story(id).slice(3)).to.deep.equal(["closed", "reopened", "bad", "sent", "challenged", "closed"]);
  });

  it("does not call a job final for a block that was reorganised away", async () => {
    const [id] = await stage.post(BAD);
    const watcher = stage.watcher();
    const fork = await stage.anvil.snapshot();
    await stage.anvil.setAutomine(false);
    await stage.round(watcher);
    await stage.anvil.revert({ id: fork });
    await stage.anvil.mine({ blocks: 5 });
    await stage.anvil.setAutomine(true);
    await challengeJob(stage.contracts, stage.witness, await getJob(stage.contracts, id));
    await watcher.pass();
    expect(await watcher.pass()).to.include({ unfinalized: 1 });
    expect(story(id)).not.to.include("final");
    await stage.anvil.mine({ blocks: 2 });
    await watcher.pass();
    expect(story(id)).to.include("final");
  });

  it("replays a job anew when a reorg swaps its honest claim for a bad one", async () => {
    const terms = { salt: `0x${"11".repeat(32)}`, deadline: Math.floor(Date.now() / 1000) + 86_400 };
    const fork = await stage.anvil.snapshot();
    const [id] = await stage.post({ terms });
    const watcher = stage.watcher();
    expect(await watcher.pass()).to.include({ honest: 1 });
    await stage.anvil.revert({ id: fork });
    expect(await stage.post({ ...BAD, terms })).to.deep.equal([id]);
    expect(await stage.round(watcher)).to.include({ challenged: 1 });
  });

  it("lets go of a bad claim that a reorg removes", async () => {
    const fork = await stage.anvil.snapshot();
    await stage.post(BAD);
    const watcher = stage.watcher({ signer: undefined });
    await watcher.pass();
    await stage.anvil.revert({ id: fork });
    expect(await watcher.pass()).to.include({ claims: 0, unfinalized: 0, lost: 0 });
    expect(stage.events.at(-1).message).to.contain("a reorg removed the claim");
  });

  it("sends nothing when a rival gets in before the simulation", async () => {
    const [id] = await stage.post(BAD);
    const job = await getJob(stage.contracts, id);
    stage.proxy.rule = async ({ method }) => {
      if (method === "eth_getLogs") await challengeJob(stage.contracts, stage.witness, job);
    };
    expect(exitStatus(await watchOnce(stage.watched, stage.options))).to.equal(0);
    expect(stage.requests("eth_sendRawTransaction")).to.deep.equal([]);
    expect(story(id).slice(0, 2)).to.deep.equal(["bad", "closed"]);
  });

  it("loses one transaction, and raises no alarm, when a rival gets in after it", async () => {
    const [id] = await stage.post(BAD);
    const job = await getJob(stage.contracts, id);
    stage.proxy.rule = async ({ method }) => {
      if (method === "eth_sendRawTransaction") await challengeJob(stage.contracts, stage.witness, job);
    };
    const watcher = stage.watcher();
    expect(await stage.round(watcher)).to.include({ challenged: 0, claims: 0 });
    expect(story(id).slice(0, 4)).to.deep.equal(["bad", "sent", "reverted", "closed"]);
    expect(await stage.nonce()).to.equal(1);
  });

  it("does not keep sending a call that simulates well and then reverts", async () => {
    await stage.post(BAD);
    stage.proxy.rule = ({ method }) => (method === "eth_estimateGas" ? { result: "0x1" } : undefined);
    const watcher = stage.watcher({ stuckAfter: 600 });
    await stage.round(watcher);
    expect(await stage.round(watcher)).to.include({ failed: 1 });
    expect(await stage.nonce()).to.equal(1);
  });

  it("settles only honest claims whose window is over, and challenges a bad one however late", async () => {
    const ids = await stage.post(HONEST, BAD, { terms: { window: 86_400 } });
    await skipTime(stage.node, 7200);
    expect(await watchOnce(stage.watched, { ...stage.options, settle: true })).to.include({
      settled: 1,
      challenged: 1,
    });
    expect(await stage.statuses(ids)).to.deep.equal(["paid", "fraud", "claimed"]);
  });

  it("settles nothing unless asked, and never a claim that it could not replay", async () => {
    await stage.post(HONEST);
    await skipTime(stage.node, 7200);
    await stage.round(stage.watcher());
    stage.proxy.rule = withoutLogs();
    await stage.round(stage.watcher({ settle: true }));
    expect(await stage.nonce()).to.equal(0);
  });

  it("raises an alarm when someone settles a bad claim", async () => {
    const [id] = await stage.post(BAD);
    const watcher = stage.watcher({ signer: undefined });
    await watcher.pass();
    await skipTime(stage.node, 7200);
    await send(stage.worker, escrowCall(stage.contracts, "settle", [id]));
    expect(exitStatus(await watcher.pass())).to.equal(1);
    expect(named(stage.events, "alarm")[0]).to.include({ job: id, reason: "paid" });
  });

  it("can be limited to one client, named in any letter case", async () => {
    const client = devAccount(6).address;
    const ids = await stage.post(BAD, { ...BAD, terms: { client } });
    await stage.round(stage.watcher({ clients: [client.toLowerCase()], only: true }));
    expect(await stage.statuses(ids)).to.deep.equal(["claimed", "fraud"]);
    expect(story(ids[0])).to.deep.equal([]);
  });

  it("works on a node that cannot say what is finalized", async () => {
    await stage.post(BAD);
    stage.proxy.rule = ({ params }) => (params?.[0] === "finalized" ? rpcError(-32602, "unknown block") : undefined);
    expect(exitStatus(await watchOnce(stage.watched, stage.options))).to.equal(0);
    expect(named(stage.events, "alarm")[0]).to.include({ reason: "finality" });
  });

  it("does not vouch for a real chain whose node has fallen behind", async () => {
    stage.proxy.rule = async ({ method }, forward) =>
      method === "eth_getBlockByNumber" ? { result: { ...(await forward()).result, timestamp: "0x1" } } : undefined;
    const client = { ...stage.watched.client, chain: { ...stage.node.chain, id: 56 } };
    expect(exitStatus(await watchOnce({ ...stage.contracts, client }, { onEvent: stage.options.onEvent }))).to.equal(2);
    expect(named(stage.events, "alarm")[0]).to.include({ reason: "stale" });
  });

  it("runs until its signal, through failing passes, and logs a summary only when it changes", async () => {
    const stop = new AbortController();
    stage.proxy.rule = () => rpcError(-32000, "syncing");
    const running = watch(stage.watched, { ...stage.options, interval: 0.01, signal: stop.signal });
    await until("it has failed twice", () => stage.requests("eth_getBlockByNumber").length > 2);
    stage.proxy.rule = () => {};
    await until("it has made some passes", () => stage.requests("eth_call").length > 3);
    stop.abort();
    await running;
    expect(stage.events.map(({ event }) => event)).to.deep.equal(["started", "alarm", "recovered", "summary"]);
  });

  it("refuses options that cannot work", () => {
    expect(() => stage.watcher({ signer: undefined, settle: true })).to.throw("cannot settle");
    expect(() => stage.watcher({ signer: undefined, only: true })).to.throw("name the clients");
    expect(() => stage.watcher({ signer: externalSigner(stage.node, zeroAddress) })).to.throw("needs the key");
  });
});
