import { setTimeout as delay } from "node:timers/promises";
import { expect } from "chai";
import { parseEther, parseGwei, parseTransaction } from "viem";
import { devAccount } from "../../src/chain/dev.ts";
import { exitStatus, watchOnce } from "../../src/watcher/index.ts";
import { rpcError, withoutLogs } from "../support/proxy.ts";
import { BAD, named, until, useStage } from "./support.ts";

describe("the watcher's transactions", () => {
  const stage = useStage();
  const AT_ONCE = { stuckAfter: 0 };
  const friend = devAccount(6).address;
  const bids = () => stage.requests("eth_sendRawTransaction").map(({ params }) => parseTransaction(params[0]));
  const post = async (...plans) => {
    const ids = await stage.post(...plans);
    await stage.anvil.setAutomine(false);
    return ids;
  };
  /** Raises the base fee over every bid in the pool. */
  const spike = async (gwei = "50") => {
    await stage.anvil.setNextBlockBaseFeePerGas({ baseFeePerGas: parseGwei(gwei) });
    await stage.anvil.mine({ blocks: 1 });
  };
  /** Simulates on the latest block, as geth does. anvil counts in what is in its pool. */
  const simulateOnLatest = () => {
    stage.proxy.rule = ({ method, params }) => void (method === "eth_estimateGas" && (params[1] = "latest"));
  };
  beforeEach(simulateOnLatest);

  it("sends a challenge once while it waits in the pool", async () => {
    await post(BAD);
    const watcher = stage.watcher({ stuckAfter: 600 });
    for (let i = 0; i < 3; i++) expect(await watcher.pass()).to.include({ pending: 1 });
    expect(bids()).to.have.length(1);
  });

  it("replaces those that a rise in fees has stranded", async () => {
    const ids = await post(BAD, BAD);
    const watcher = stage.watcher(AT_ONCE);
    await watcher.pass();
    await spike();
    expect(await stage.statuses(ids)).to.deep.equal(["claimed", "claimed"]);
    expect(await stage.round(watcher)).to.include({ challenged: 2 });
    expect(named(stage.events, "replaced").map(({ nonce }) => nonce)).to.have.members([0, 1]);
    expect(await stage.nonce()).to.equal(2);
  });

  it("sends again one that the node dropped", async () => {
    await post(BAD);
    const watcher = stage.watcher(AT_ONCE);
    await watcher.pass();
    await stage.anvil.dropTransaction({ hash: named(stage.events, "sent")[0].hash });
    expect(await stage.round(watcher)).to.include({ challenged: 1 });
  });

  it("stops raising its bid on a halted chain, and raises an alarm", async () => {
    await post(BAD);
    const watcher = stage.watcher(AT_ONCE);
    for (let i = 0; i < 16; i++) await watcher.pass();
    const fees = bids().map(({ maxFeePerGas }) => maxFeePerGas);
    expect(Number(fees.at(-1) / fees[0])).to.be.within(8, 10);
    expect(fees.at(-1)).to.equal(fees.at(-3));
    expect(named(stage.events, "alarm").map(({ reason }) => reason)).to.deep.equal(["stuck"]);
    expect(await stage.round(watcher)).to.include({ challenged: 1 });
  });

  it("after a restart waits for what the earlier run left in the pool", async () => {
    await post(BAD, BAD);
    await stage.watcher().pass();
    expect(await stage.round(stage.watcher({ stuckAfter: 600 }))).to.include({ claims: 0 });
    expect(bids()).to.have.length(2);
  });

  it("after a restart outbids what the earlier run left stuck, without knowing its bid", async () => {
    await post(BAD);
    const earlier = stage.watcher(AT_ONCE);
    for (let i = 0; i < 4; i++) await earlier.pass();
    stage.events.length = 0;
    const watcher = stage.watcher(AT_ONCE);
    for (let i = 0; i < 6; i++) await watcher.pass();
    expect(named(stage.events, "replaced")[0]).to.include({ nonce: 0 });
    expect(await stage.round(watcher)).to.include({ challenged: 1 });
    expect(await stage.nonce()).to.equal(1);
  });

  for (const words of [
    "could not replace existing tx",
    "ReplacementNotAllowed",
    "replacement transaction underpriced",
  ]) {
    it(`bids higher when the node says "${words}"`, async () => {
      await post(BAD);
      const watcher = stage.watcher(AT_ONCE);
      stage.proxy.rule = ({ method }) =>
        method === "eth_sendRawTransaction" && bids().length < 3 ? rpcError(-32000, words) : undefined;
      for (let i = 0; i < 3; i++) await watcher.pass();
      const [first, second, third] = bids().map(({ maxFeePerGas }) => maxFeePerGas);
      expect([first < second, second < third, named(stage.events, "alarm")]).to.deep.equal([true, true, []]);
      expect(await stage.round(watcher)).to.include({ challenged: 1 });
    });
  }

  it("cancels a stranded challenge that no longer pays, when it holds up a named client's", async () => {
    const terms = { client: friend, bond: 1n };
    const ids = await post({ ...BAD, terms: { bond: parseEther("0.002") } }, { ...BAD, terms });
    const watcher = stage.watcher({ ...AT_ONCE, clients: [friend] });
    stage.proxy.rule = withoutLogs(({ topics }) => topics[1] === ids[1]);
    await watcher.pass();
    simulateOnLatest();
    await watcher.pass();
    await spike();
    await stage.round(watcher);
    expect(await stage.statuses(ids)).to.deep.equal(["claimed", "fraud"]);
    expect(named(stage.events, "cancelled").map(({ nonce }) => nonce)).to.deep.equal([0]);
  });

  it("keeps few of others' challenges in the pool, and gets through them all", async () => {
    await post(...Array(20).fill(BAD));
    const watcher = stage.watcher({ stuckAfter: 600 });
    await watcher.pass();
    expect(bids()).to.have.length(16);
    expect(await stage.round(watcher)).to.include({ challenged: 16, pending: 4 });
    expect(await stage.round(watcher)).to.include({ challenged: 20 });
  });

  it("moves on when another program uses its nonce", async () => {
    await stage.post(BAD);
    stage.proxy.rule = async ({ method }) => {
      if (method !== "eth_sendRawTransaction" || bids().length > 1) return;
      await stage.challenger.wallet.sendTransaction({ to: friend, value: 1n });
      await stage.anvil.mine({ blocks: 1 });
    };
    expect(await stage.round(stage.watcher())).to.include({ challenged: 1 });
    expect(named(stage.events, "alarm")).to.deep.equal([]);
  });

  it("reports a challenge whose receipt comes later than its nonce", async () => {
    await post(BAD);
    const watcher = stage.watcher();
    stage.proxy.rule = ({ method }) => (method === "eth_getTransactionReceipt" ? { result: null } : undefined);
    expect(await stage.round(watcher)).to.include({ claims: 0, challenged: 0 });
    stage.proxy.rule = () => {};
    expect(await watcher.pass()).to.include({ challenged: 1 });
  });

  it("raises an alarm when the node refuses its transaction", async () => {
    await post(BAD);
    stage.proxy.rule = ({ method }) => (method === "eth_sendRawTransaction" ? rpcError(-32000, "no") : undefined);
    expect(exitStatus(await watchOnce(stage.watched, { ...stage.options, interval: 0.01 }))).to.equal(2);
    expect(named(stage.events, "alarm").map(({ reason }) => reason)).to.deep.equal(["send"]);
  });

  it("in one go, waits for confirmations", async () => {
    await stage.post(BAD);
    const signer = { ...stage.options.signer, confirmations: 3 };
    let summary;
    const running = watchOnce(stage.watched, { ...stage.options, signer, interval: 0.01, timeout: 100 });
    void running.then((result) => (summary = result));
    await until("it is mined", () => named(stage.events, "closed").length);
    await delay(200);
    expect(summary).to.equal(undefined);
    await stage.anvil.mine({ blocks: 2 });
    expect(await running).to.include({ challenged: 1, pending: 0 });
  });

  it("in one go, gives up when nothing is mined", async () => {
    await post(BAD);
    const summary = await watchOnce(stage.watched, { ...stage.options, timeout: 0.3 });
    expect([summary.pending, exitStatus(summary)]).to.deep.equal([1, 2]);
  });
});
