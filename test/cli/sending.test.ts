import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { getAddress, numberToHex, pad, parseEther } from "viem";
import { challengeJob, getJob, listJobs, refundJob } from "../../src/chain/index.ts";
import { connect } from "../../src/chain/connect.ts";
import { displayTokens } from "../../src/chain/tokens.ts";
import { formatTraceFile } from "../../src/trace/file.ts";
import { startWorld } from "../support/chain.ts";
import { scratch, startTablet } from "../support/cli.ts";
import { fails, succeeds } from "../support/expect.ts";
import { rpcError, startProxy } from "../support/proxy.ts";
import { gradedSession, tamper } from "../support/sessions.ts";
import { deployToken } from "../support/tokens.ts";
import { controls } from "../watcher/claims.ts";
import { until } from "../watcher/support.ts";

const OPEN = "open --worker 1 --judge 2 --amount 1";
const SEND = "eth_sendRawTransaction";

describe("tablet job, cut short or behind a poor node", () => {
  let world, proxy, anvil, env;
  const start = (line) => startTablet(["job", ...line.split(" "), "--rpc", proxy.url], { cwd: world.cwd, env });
  const run = (line) => start(line).done;
  const ok = (line) => succeeds(run(`${line} --json`));
  const jobs = async () => (await listJobs(world.contracts)).map(({ id }) => id);
  const nonce = ({ address }) => world.node.getTransactionCount({ address });
  const bad = () => tamper(gradedSession(world.tablet, 2), 3);

  /** Kills a command at its `nth` request of a method, before or after the node has it, and gives its output. */
  async function killed(line, { method, nth = 1, delivered = true, signal = "SIGKILL" }) {
    const command = start(line);
    let seen = 0;
    proxy.rule = async (call, forward) => {
      if (!method(call) || ++seen !== nth) return undefined;
      if (delivered) await forward();
      await command.stop(signal);
      return "drop";
    };
    const result = await command.done;
    expect(result.status, "it was killed").to.equal(null);
    proxy.rule = () => {};
    return result;
  }
  const is = (name) => (call) => call.method === name;

  beforeEach(async () => {
    world = await startWorld();
    proxy = await startProxy(world.url);
    [anvil, env] = [controls(world.node), { TABLET_HOME: scratch() }];
  });
  afterEach(() => Promise.all([proxy.stop(), world.stop()]));

  it("opens one job wherever it is killed, and says the hash and the id first", async () => {
    const afterReceipt = (call) => call.params?.[0]?.to && proxy.calls.some(is("eth_getTransactionReceipt"));
    const steps = [
      { method: is(SEND), delivered: false },
      { method: is(SEND) },
      { method: is("eth_getTransactionReceipt"), signal: "SIGINT" },
      { method: afterReceipt },
    ];
    for (const [before, step] of steps.entries()) {
      proxy.calls.length = 0;
      const { stderr } = await killed(OPEN, step);
      const { job, hash } = await ok(OPEN);
      expect(stderr).to.contain(hash).and.contain(job);
      expect((await jobs()).slice(before)).to.deep.equal([job]);
    }
  });

  it("opens one token job, killed at its approval and again while it waits in the pool", async () => {
    const token = await deployToken(world.client, { holders: [world.client.address], amount: 1_000_000n });
    const line = `${OPEN} --token ${token.address}`;
    await killed(line, { method: is(SEND) });
    await anvil.setAutomine(false);
    await killed(line, { method: is(SEND) });
    const again = start(line);
    await again.waitFor(/an earlier run was cut short/);
    await anvil.mine({ blocks: 1 });
    expect((await again.done).status).to.equal(0);
    expect(await jobs()).to.have.length(1);
    expect(await token.read("balanceOf", world.contracts.escrow)).to.equal(1_000_000n);
  });

  it("opens eight jobs for eight commands that all wait at once", async () => {
    await anvil.setAutomine(false);
    const opening = Promise.all(Array.from({ length: 8 }, () => ok(OPEN)));
    await until(
      "eight are pooled",
      async () => Number((await world.node.request({ method: "txpool_status" })).pending) === 8,
    );
    await anvil.mine({ blocks: 1 });
    expect((await opening).map(({ job }) => job)).to.have.members(await jobs());
    expect(await world.node.getBalance({ address: world.contracts.escrow })).to.equal(parseEther("8"));
  });

  it("reports the proof of a run that was killed, and sends no second", async () => {
    const { id } = await world.open();
    writeFileSync(join(world.cwd, "full"), formatTraceFile(world.tablet, gradedSession(world.tablet, 2)));
    const typed = await ok(`grade ${id} full --grade 2 --out v --typed-data`);
    expect(typed.types.EIP712Domain.map(({ name }) => name)).to.deep.equal(Object.keys(typed.domain));
    const params = [world.judge.address, typed];
    const signature = await world.node.request({ method: "eth_signTypedData_v4", params });
    await ok(`grade ${id} full --grade 2 --out v --signature ${signature}`);
    const line = `prove ${id} full --verdict v --account 1`;
    await killed(line, { method: is(SEND) });
    expect(await ok(line)).to.include({ status: "paid", pay: 2 });
    expect(await nonce(world.worker)).to.equal(1);
  });

  for (const missing of [/eth_getLogs/, /eth_get(Logs|BlockReceipts)/]) {
    it(`challenges a claim on a node that refuses ${missing.source}`, async () => {
      const { id } = await world.claim(bad());
      proxy.rule = ({ method }) => (missing.test(method) ? rpcError(-32005, "limit exceeded") : undefined);
      const { status } = await world.cli(["watch", "--once", "--rpc", proxy.url]);
      expect([status, (await getJob(world.contracts, id)).status]).to.deep.equal([0, "fraud"]);
    });
  }

  it("advises a watch that protects the job from another key, though gas has outgrown its bounty", async () => {
    const offer = { window: 7200, bond: parseEther("0.01") };
    const { stdout } = await run(`${OPEN} --window 2h --bond 0.01`);
    const { id } = await world.claim(bad(), offer);
    await anvil.setNextBlockBaseFeePerGas({ baseFeePerGas: 10n ** 12n });
    await anvil.mine({ blocks: 1 });
    const advised = /"tablet (watch.*)"/.exec(stdout)[1].split(" ");
    await world.cli([...advised, "--once", "--account", 4], { cwd: scratch() });
    expect(await getJob(world.contracts, id)).to.include({ status: "fraud" });
  });

  it("withdraws a stranger's token only when it is named", async () => {
    const token = await deployToken(world.client, { holders: [world.client.address, world.worker.address] });
    await challengeJob(
      world.contracts,
      world.challenger,
      await world.claim(bad(), { token: token.address, bond: 10n }),
    );
    await fails(run("withdraw --account 4"), 2, new RegExp(`${token.address}, which someone else chose`));
    expect(await nonce(world.challenger)).to.equal(1);
    await ok(`withdraw --account 4 --token ${token.address}`);
    expect(await token.read("balanceOf", world.challenger.address)).to.equal(5n);
  });

  it("advises a withdrawal only while there is credit", async () => {
    const { id } = await world.open();
    await refundJob(world.contracts, world.worker, id);
    expect((await ok(`show ${id}`)).next.map(({ action }) => action)).to.deep.equal(["withdraw"]);
    await ok("withdraw");
    expect((await run(`show ${id}`)).stdout).not.to.match(/withdraw\b/);
  });

  it("reads 200 tokens in a few requests, and one that burns all gas spoils no other", async () => {
    const { address } = await deployToken(world.client);
    const code = await world.node.getCode({ address });
    const addresses = Array.from({ length: 200 }, (_, i) => getAddress(pad(numberToHex(0x10000 + i), { size: 20 })));
    const slots = await Promise.all(
      [0, 1, 2, 3, 4, 5].map((slot) => world.node.getStorageAt({ address, slot: numberToHex(slot) })),
    );
    for (const copy of addresses) {
      await anvil.setCode({ address: copy, bytecode: code });
      for (const [index, value] of slots.entries())
        if (BigInt(value)) await anvil.setStorageAt({ address: copy, index, value });
    }
    const client = await connect(proxy.url);
    const decimals = async () =>
      [...(await displayTokens(client, addresses)).values()].slice(1).map((it) => it.decimals);
    expect(await decimals()).to.deep.equal(Array(200).fill(6));
    expect(proxy.calls.length).to.be.below(10);
    await anvil.setCode({ address: addresses[3], bytecode: "0xfe" });
    expect((await decimals()).toSorted()).to.deep.equal([0, ...Array(199).fill(6)]);
    expect(proxy.calls.length).to.be.below(40);
  });
});
