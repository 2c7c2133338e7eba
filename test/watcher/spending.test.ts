import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { parseEther } from "viem";
import { devAccount, skipTime } from "../../src/chain/dev.ts";
import { readToken } from "../../src/chain/tokens.ts";
import { accountFolder } from "../../src/files/sending.ts";
import { exitStatus, watchOnce } from "../../src/watcher/index.ts";
import { approvedToken, BAD, HONEST, named, useStage } from "./support.ts";

describe("the watcher's spending", () => {
  const stage = useStage();
  const friend = devAccount(6).address;
  const bad = (terms, count = 1) => Array(count).fill({ ...BAD, terms });
  const once = (options) => watchOnce(stage.watched, { ...stage.options, ...options });
  const reasons = () => [...new Set(named(stage.events, "skipped").map(({ reason }) => reason))];
  const balance = () => stage.node.getBalance({ address: stage.challenger.address });
  const fund = (value) => stage.anvil.setBalance({ address: stage.challenger.address, value });

  it("reports each dust claim once, and spends neither gas nor a simulation on it", async () => {
    const token = await approvedToken(stage);
    const ids = await stage.post(...bad({ bond: 1000n }, 3), ...bad({ token, bond: 1n }));
    const summary = await stage.round(stage.watcher());
    expect([summary.skipped, exitStatus(summary), reasons()]).to.deep.equal([4, 1, ["bounty"]]);
    expect(named(stage.events, "skipped").map(({ job }) => job)).to.have.members(ids);
    expect(stage.requests("eth_estimateGas")).to.deep.equal([]);
    expect(await stage.nonce()).to.equal(0);
  });

  it("takes up a skipped claim when gas becomes cheap enough for its bounty", async () => {
    await stage.post(...bad({ bond: parseEther("0.01") }));
    await stage.anvil.setNextBlockBaseFeePerGas({ baseFeePerGas: 60n * 10n ** 9n });
    await stage.anvil.mine({ blocks: 1 });
    const watcher = stage.watcher();
    expect(await stage.round(watcher)).to.include({ skipped: 1 });
    expect(stage.requests("eth_estimateGas")).to.have.length(1);
    await stage.anvil.mine({ blocks: 30 });
    expect(await stage.round(watcher)).to.include({ skipped: 0, challenged: 1 });
  });

  it("serves named clients and its own account first, whatever their bounty", async () => {
    const own = stage.challenger.address;
    const ids = await stage.post(BAD, BAD, ...bad({ client: friend, bond: 1n }), ...bad({ client: own, bond: 1n }));
    expect(await once({ clients: [friend] })).to.include({ challenged: 4 });
    const order = named(stage.events, "sent").map(({ job }) => job);
    expect(order.slice(0, 2)).to.have.members(ids.slice(2));
  });

  it("keeps the reserve for a named client, however often it restarts in a flood of worthless tokens", async () => {
    const token = await approvedToken(stage);
    await stage.post(...bad({ token }, 20));
    const reserve = parseEther("0.002");
    await fund(reserve + reserve / 2n);
    for (let run = 0; run < 3; run++) await once({ clients: [friend], reserve, budget: parseEther("1") });
    expect(await stage.nonce()).to.be.within(1, 19);
    expect((await balance()) >= reserve).to.equal(true);
    expect(reasons()).to.deep.equal(["reserve"]);

    const ids = await stage.post(BAD, ...bad({ client: friend, bond: 1n }, 4));
    await once({ clients: [friend], reserve });
    expect(await stage.statuses(ids)).to.deep.equal(["claimed", "fraud", "fraud", "fraud", "fraud"]);
  });

  it("spends nothing on a stranger's token unless it has a price or a budget", async () => {
    await stage.post(...bad({ token: await approvedToken(stage) }));
    expect(await once()).to.include({ skipped: 1 });
    expect([reasons(), await stage.nonce()]).to.deep.equal([["token"], 0]);
  });

  it("keeps to one day's budget however often it starts, and has a new one the next day", async () => {
    await stage.post(...bad({ token: await approvedToken(stage) }, 12));
    const [funds, budget] = [await balance(), parseEther("0.001")];
    await once({ budget });
    const first = await stage.nonce();
    expect(first).to.be.within(1, 11);
    for (let run = 0; run < 3; run++) await once({ budget });
    expect(await stage.nonce()).to.be.within(first, first + 1);
    expect(funds - (await balance()) <= budget).to.equal(true);
    expect(reasons()).to.deep.equal(["budget"]);

    const ids = await stage.post(BAD);
    await once({ budget });
    expect(await stage.statuses(ids), "a paying claim needs no budget").to.deep.equal(["fraud"]);

    const path = join(await accountFolder(stage.node, stage.challenger.address, stage.options.home), "budget.json");
    const file = JSON.parse(readFileSync(path, "utf8"));
    for (const charge of file.charges) charge.time -= 86_400_000;
    writeFileSync(path, JSON.stringify(file));
    expect((await once({ budget })).challenged).to.be.above(0);
  });

  it("serves a named client when the budget's file is damaged, and spends none of the budget", async () => {
    const ids = await stage.post(...bad({ token: await approvedToken(stage) }), ...bad({ client: friend }));
    writeFileSync(
      join(await accountFolder(stage.node, stage.challenger.address, stage.options.home), "budget.json"),
      "{",
    );
    expect(exitStatus(await once({ clients: [friend], budget: parseEther("1"), interval: 0.01 }))).to.equal(0);
    expect(await stage.statuses(ids)).to.deep.equal(["claimed", "fraud"]);
    expect(named(stage.events, "alarm")[0].message).to.contain("budget.json");
  });

  it("leaves a flood of dust on the node when it serves a client, and still takes a bounty that pays", async () => {
    const token = await approvedToken(stage);
    const dust = (count) => Array(count).fill({ ...BAD, calls: 0, terms: { bond: 1000n } });
    const wanted = [...bad({ client: friend, bond: 1n }), BAD, ...bad({ token, bond: 10n ** 7n })];
    const ids = await stage.post(wanted[0], ...dust(205), ...bad({ token, bond: 100n }), ...wanted.slice(1));
    let bytes = 0;
    stage.proxy.rule = async (call, forward) => {
      const answer = await forward();
      bytes += JSON.stringify(answer).length;
      return answer;
    };
    const prices = [{ token: await readToken(stage.node, token), wei: parseEther("0.001") }];
    const options = { clients: [friend], prices };
    expect(await stage.watcher({ ...options, signer: undefined, only: true }).pass()).to.include({ claims: 1, bad: 1 });
    const summary = await once(options);
    expect([summary.challenged, exitStatus(summary)]).to.deep.equal([3, 0]);
    expect(await stage.statuses([ids[0], ...ids.slice(-3)])).to.deep.equal(["fraud", "claimed", "fraud", "fraud"]);
    expect(stage.requests("eth_getLogs")).to.have.length(4);
    bytes = 0;
    await stage.watcher(options).pass();
    expect(bytes).to.be.below(20_000);
  });

  it("has a reserve by default, and raises an alarm below it", async () => {
    await stage.post(BAD, ...bad({ client: friend }));
    await fund(parseEther("0.005"));
    expect(await once({ clients: [friend] })).to.include({ challenged: 1, skipped: 1 });
    expect(reasons()).to.deep.equal(["reserve"]);
    expect(named(stage.events, "alarm").map(({ reason }) => reason)).to.deep.equal(["funds"]);
  });

  it("weighs a token's bounty by its price and decimals", async () => {
    const token = await approvedToken(stage);
    const ids = await stage.post(...bad({ token, bond: 10_000_000n }), ...bad({ token, bond: 10_000n }));
    await once({ budget: 0n, prices: [{ token: await readToken(stage.node, token), wei: parseEther("0.001") }] });
    expect(await stage.statuses(ids)).to.deep.equal(["fraud", "claimed"]);
    expect(reasons()).to.deep.equal(["bounty"]);
  });

  it("reports a named client's claim that it cannot pay for", async () => {
    await stage.post(...bad({ client: friend }));
    await fund(1n);
    expect(exitStatus(await once({ clients: [friend] }))).to.equal(1);
    expect(reasons()).to.deep.equal(["funds"]);
  });

  it("settles others' claims only from the budget", async () => {
    const ids = await stage.post(
      HONEST,
      { terms: { client: friend } },
      { terms: { worker: stage.challenger.address } },
    );
    await skipTime(stage.node, 7200);
    expect(exitStatus(await once({ clients: [friend], settle: true, budget: 0n }))).to.equal(0);
    expect(await stage.statuses(ids)).to.deep.equal(["claimed", "paid", "paid"]);
  });
});
