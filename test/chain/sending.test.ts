import { readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { keccak256, numberToHex, parseEther, parseGwei } from "viem";
import { connect, createSigner, creditOf, devAccount, listJobs, NATIVE } from "../../src/chain/index.ts";
import { openJob, refundJob, waitForTransaction, withdraw } from "../../src/chain/index.ts";
import { sendRecordsOnDisk } from "../../src/files/sending.ts";
import { startWorld } from "../support/chain.ts";
import { scratch } from "../support/cli.ts";
import { rpcError, startProxy } from "../support/proxy.ts";
import { deployToken } from "../support/tokens.ts";
import { controls } from "../watcher/claims.ts";
import { until } from "../watcher/support.ts";

const SEND = "eth_sendRawTransaction";

describe("sending a transaction through a faulty node", () => {
  let world, proxy, anvil, contracts, home, notices;
  /** Account 0, as a new run of a program has it. */
  const signer = ({ onDisk = true, onSend = (notice) => notices.push(notice) } = {}) => {
    const records = onDisk ? sendRecordsOnDisk(contracts.client, world.client.address, home) : undefined;
    return createSigner(contracts.client, devAccount(0), { records, onSend });
  };
  const open = (offer = {}, from = signer()) => {
    const { tablet, worker, judge } = world;
    return openJob(contracts, from, { tablet, worker: worker.address, judge: judge.address, amount: 1000n, ...offer });
  };
  const jobs = async () => (await listJobs(world.contracts)).map(({ id }) => id);
  const sends = () => proxy.calls.filter(({ method }) => method === SEND);
  const onSend = (rule) => (proxy.rule = (call, forward) => (call.method === SEND ? rule(forward, call) : undefined));
  const pooled = () => world.node.request({ method: "txpool_status" }).then(({ pending }) => Number(pending));
  const records = () => readdirSync(home, { recursive: true }).filter((name) => name.endsWith(".json"));
  /** A run that ends once it has recorded its transaction, before sending it. */
  const dying = () =>
    signer({
      onSend: (notice) => {
        throw new Error(notice.message);
      },
    });

  beforeEach(async () => {
    world = await startWorld();
    proxy = await startProxy(world.url);
    contracts = { ...world.contracts, client: await connect(proxy.url) };
    [anvil, home, notices] = [controls(world.node), scratch(), []];
  });
  afterEach(() => Promise.all([proxy.stop(), world.stop()]));

  for (const [what, answer] of [
    ["geth's time-out", rpcError(-32002, "request timed out")],
    ["HTTP 504 with a code of its own", { status: 504, ...rpcError(-32015, "gateway error") }],
    ["nonce too low", rpcError(-32000, "nonce too low")],
  ]) {
    it(`opens one job when the node takes it, answers ${what}, and then denies knowing it`, async () => {
      proxy.rule = async ({ method }, forward) => {
        if (method === "eth_getTransactionByHash") return { result: null };
        if (method === SEND) return sends().length === 1 ? (await forward(), answer) : undefined;
      };
      const { id, hash } = await open();
      expect(await jobs()).to.deep.equal([id]);
      expect(notices[0].message).to.contain(hash).and.contain(id);
      expect(records()).to.deep.equal([]);
    });
  }

  for (const [what, answer, words] of [
    ["HTTP 403", 403, /HTTP 403.*try later/],
    ["HTTP 403 with an error", { status: 403, ...rpcError(-32603, "method is not on your plan") }, /not on your plan/],
    ["an internal error that is a refusal", rpcError(-32603, "transaction underpriced"), /transaction underpriced/],
  ]) {
    it(`gives the node's words after one attempt for ${what}`, async () => {
      onSend(() => answer);
      expect(await open().catch(String)).to.match(words);
      expect([sends().length, records(), await jobs()]).to.deep.equal([1, [], []]);
    });
  }

  it("says at once that the node fails, gives up with the hash, and lets the next run finish", async () => {
    onSend(() => rpcError(-32603, "database is closed"));
    const failure = open().catch(String);
    await until("it tries again", () => sends().length > 1);
    expect(notices[1].message).to.contain("database is closed");
    expect(await failure)
      .to.contain(notices[0].hash)
      .and.contain("will not pay twice");
    proxy.rule = () => {};
    expect(await open()).to.include({ hash: notices[0].hash });
    expect(await jobs()).to.have.length(1);
  });

  it("does not take a used nonce and a late receipt for a replacement", async () => {
    let asked = 0;
    proxy.rule = ({ method }) =>
      method === "eth_getTransactionReceipt" && asked++ < 15 ? { result: null } : undefined;
    const { id } = await open();
    expect([await jobs(), sends().length]).to.deep.equal([[id], 1]);
  });

  it("gives eight jobs for eight at once from programs that share nothing", async () => {
    const opened = await Promise.all(Array.from({ length: 8 }, () => open({}, signer({ onDisk: false }))));
    expect(await jobs()).to.have.members(opened.map(({ id }) => id));
  });

  it("gives eight jobs for eight at once that each need an approval", async () => {
    const token = await deployToken(world.client, { holders: [world.client.address] });
    const opened = await Promise.all(Array.from({ length: 8 }, () => open({ token: token.address })));
    expect(await jobs()).to.have.members(opened.map(({ id }) => id));
    expect(await token.read("balanceOf", contracts.escrow)).to.equal(8000n);
  });

  it("takes the next nonce when the node's count leaves out its pool", async () => {
    await anvil.setAutomine(false);
    await world.client.wallet.sendTransaction({ to: world.worker.address, maxFeePerGas: parseGwei("100") });
    proxy.rule = ({ method, params }) =>
      void (method === "eth_getTransactionCount" && params[1] === "pending" && (params[1] = "latest"));
    const opening = open();
    await until("both are pooled", async () => (await pooled()) === 2);
    await anvil.mine({ blocks: 1 });
    expect([(await opening).id]).to.deep.equal(await jobs());
  });

  it("sends a dropped transaction again, and bids more when fees leave it behind", async () => {
    await anvil.setAutomine(false);
    const opening = open();
    await until("it is pooled", pooled);
    await anvil.dropTransaction({ hash: notices[0].hash });
    await until("it is pooled again", pooled);
    await anvil.setNextBlockBaseFeePerGas({ baseFeePerGas: parseGwei("500") });
    await anvil.mine({ blocks: 1 });
    await until("it bids more", () => sends().some(({ params }) => keccak256(params[0]) !== notices[0].hash));
    await anvil.setIntervalMining({ interval: 1 });
    const { id, hash } = await opening;
    expect(hash).not.to.equal(notices[0].hash);
    expect(await jobs()).to.deep.equal([id]);
  });

  it("does not send again what its owner cancelled", async () => {
    await anvil.setAutomine(false);
    const { address, wallet } = world.client;
    const nonce = await world.node.getTransactionCount({ address });
    const opening = open().catch(String);
    await until("it is pooled", pooled);
    const fee = parseGwei("100");
    const cancel = await wallet.sendTransaction({
      to: address,
      nonce,
      gas: 21_000n,
      maxFeePerGas: fee,
      maxPriorityFeePerGas: fee,
    });
    await anvil.mine({ blocks: 6 });
    expect(await opening).to.contain(`had no effect: it was replaced by ${cancel}`);
    expect([await jobs(), records()]).to.deep.equal([[], []]);
  });

  it("follows a hash to the transaction that a wallet sped it up with", async () => {
    await anvil.setAutomine(false);
    const { address, wallet } = world.client;
    const transfer = { to: world.worker.address, value: 1n, nonce: await world.node.getTransactionCount({ address }) };
    const waiting = waitForTransaction(signer(), await wallet.sendTransaction(transfer));
    await until("it looks at the nonce", () => proxy.calls.some(({ method }) => method === "eth_getTransactionCount"));
    const fee = parseGwei("100");
    const hash = await wallet.sendTransaction({ ...transfer, maxFeePerGas: fee, maxPriorityFeePerGas: fee });
    await anvil.mine({ blocks: 1 });
    expect(await waiting).to.include({ hash });
  });

  for (const blocks of [1, 100]) {
    it(`starts anew when an earlier run never sent, and its nonce was used ${blocks} blocks ago`, async () => {
      await open({}, dying()).catch(String);
      const other = await open({ amount: 7n });
      await anvil.mine({ blocks });
      const { id } = await open();
      expect([await jobs(), records()]).to.deep.equal([[other.id, id], []]);
    });
  }

  it("withdraws a part once, though the escrow would pay it twice", async () => {
    await refundJob(world.contracts, world.worker, (await open()).id);
    const part = (from) => withdraw(contracts, from, { amount: 100n });
    const cutShort = signer();
    await cutShort.records.keepDuring(() => part(cutShort).then(() => Promise.reject(new Error()))).catch(String);
    await part(signer());
    expect(await creditOf(contracts, NATIVE, world.client.address)).to.equal(900n);
    await part(signer());
    expect(await creditOf(contracts, NATIVE, world.client.address)).to.equal(800n);
  });

  it("sends nothing from a record that holds another account's transaction", async () => {
    await open({}, dying()).catch(String);
    const path = join(home, records()[0]);
    const forged = await devAccount(1).signTransaction({ chainId: 31337, to: world.worker.address, maxFeePerGas: 1n });
    writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), signed: [forged] }));
    utimesSync(path, 0, 0);
    expect(await open().catch(String)).to.contain("is not this account's");
    expect(sends()).to.deep.equal([]);
  });

  for (const [what, lags] of [
    ["every call", () => true],
    ["only an estimate", (method) => method === "eth_estimateGas"],
  ]) {
    it(`opens a token job when ${what} sees the chain three blocks late`, async () => {
      const token = await deployToken(world.client, { holders: [world.client.address] });
      await anvil.mine({ blocks: 3 });
      proxy.rule = async ({ method, params }) => {
        if (!/^eth_(call|estimateGas)$/.test(method) || !lags(method) || params[1]?.startsWith("0x")) return;
        params[1] = numberToHex((await world.node.getBlockNumber()) - 3n);
        if (lags()) await anvil.mine({ blocks: 1 });
      };
      const { id } = await open({ token: token.address });
      expect(await jobs()).to.deep.equal([id]);
    });
  }

  it("asks again for a block that the node does not have yet", async () => {
    const answers = [rpcError(-32000, "header not found"), { result: null }];
    proxy.rule = () => answers.shift();
    expect(await contracts.client.getBlock({ blockNumber: 1n })).to.include({ number: 1n });
  });

  it("names the cause when it cannot connect", async () => {
    proxy.rule = () => 401;
    expect(await connect(`${proxy.url}/secret-key`).catch(String)).to.match(
      /no node answers at http:[/\d.:]+ .*HTTP 401/,
    );
  });

  it("refuses a bond that would not pay for a challenge, at the price of gas now", async () => {
    const claimable = (bond) => open({ window: 7200, bond: parseEther(bond) });
    expect(await claimable("0.0002").catch(String)).to.contain("must be at least");
    await claimable("0.01");
    await anvil.setNextBlockBaseFeePerGas({ baseFeePerGas: parseGwei("100") });
    await anvil.mine({ blocks: 1 });
    expect(await claimable("0.01").catch(String)).to.contain("must be at least");
    expect(await jobs()).to.have.length(1);
  });
});
