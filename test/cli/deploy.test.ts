import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { Wallet } from "ethers";
import { parseEther } from "viem";
import { connect, devSigner, sendCreation } from "../../src/chain/index.ts";
import { startChain } from "../../src/devnet/anvil.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { toHex } from "../../src/netlist/bits.ts";
import { encodeRecords } from "../../src/netlist/records.ts";
import { startWorld } from "../support/chain.ts";
import { scratch, startTablet, tablet } from "../support/cli.ts";
import { fails, succeeds } from "../support/expect.ts";
import { describeShared, sharedTablet } from "../support/shared.ts";
import { deployMock } from "../support/tokens.ts";

const v3 = bundledTablet("agents-v3");

describe("tablet chain and tablet deploy", () => {
  it("store a tablet, notice a restart of the chain, and start afresh", async () => {
    const cwd = scratch();
    const first = startTablet(["chain", "--port", "0"]);
    const [url, port] = await first.waitFor(/http:\/\/127\.0\.0\.1:(\d+)/);
    const run = (line) => tablet([...line.split(" "), "--rpc", url], { cwd });
    await fails(run("job list"), 2, /no contracts at the standard address.*; run "tablet deploy"/);
    await fails(tablet(["chain", "--port", port]), 2, /port \d+ is in use/);

    const deployed = await succeeds(run("deploy agents-v3 --json"));
    expect(deployed).to.include({ id: 1, bytes: v3.netlist.length, sha256: v3.sha256 });
    expect(await succeeds(run("deploy agents-v3 --json"))).to.include({
      id: 1,
      hash: deployed.hash,
      escrow: deployed.escrow,
      gas: 0,
    });
    expect(await succeeds(run("step agents-v3 --inputs budget_low --on-chain --json"))).to.deep.include({
      actions: ["abort", "code=1"],
    });
    await fails(run("step agents-v2 --inputs none --on-chain"), 2, /not in the registry/);
    const { time } = await succeeds(run("chain skip 2d --json"));
    expect(time - Date.now() / 1000).to.be.within(47 * 3600, 49 * 3600);

    expect((await first.stop()).status).to.equal(0);
    await fails(run("job list"), 2, /no node answers at http:\/\/127.0.0.1/);
    const second = await startChain({ port: Number(port) });
    try {
      await fails(run("job list"), 2, /deployments.31337.json is stale/);
      expect(await succeeds(run("deploy agents-v2 --json"))).to.include({ id: 1 });
    } finally {
      await second.stop();
    }
  });

  describe("on a chain that is not a development chain", () => {
    let chain;
    const owner = Wallet.createRandom();
    const cwd = scratch();
    const run = (line, env) => tablet([...line.split(" "), "--rpc", `${chain.url}/?key=SECRET`], { cwd, env });
    before(async () => {
      chain = await startChain({ args: ["--chain-id", "56", "--mixed-mining", "--block-time", "0.2"] });
      writeFileSync(join(cwd, "key.json"), await owner.encrypt("open sesame"));
      writeFileSync(join(cwd, "password"), "open sesame\r\n");
    });
    after(() => chain.stop());

    it("refuse well-known accounts and bad keys, and repeat no secret", async () => {
      await fails(run("deploy"), 2, /chain 56 needs a signer/);
      await fails(run("deploy --account 0"), 2, /only on a development chain/);
      await fails(run("demo"), 2, /only on a development chain/);
      await fails(run("deploy --keystore key.json", { TABLET_KEYSTORE_PASSWORD: "no" }), 2, /password is wrong/);
      for (const [key, message] of [
        [`${owner.privateKey}0`, /not a private key/],
        [owner.privateKey, /not have enough/],
      ]) {
        const { stderr } = await fails(run("deploy", { TABLET_PRIVATE_KEY: key }), 2, message);
        expect(stderr).to.not.contain(owner.privateKey.slice(2, 20)).and.not.contain("SECRET");
      }
    });

    it("sign from a keystore, wait for confirmations, and never replace a record", async () => {
      const node = await connect(chain.url);
      await node.request({ method: "anvil_setBalance", params: [owner.address, `0x${parseEther("9").toString(16)}`] });
      const { hash, escrow } = await succeeds(run("deploy --keystore key.json --password-file password --json"));
      expect(await node.getTransactionConfirmations({ hash })).to.be.at.least(3n);

      const record = readFileSync(join(cwd, "deployments/56.json"), "utf8");
      await node.request({ method: "anvil_setCode", params: [escrow, "0x"] });
      await fails(run("deploy", { TABLET_PRIVATE_KEY: owner.privateKey.slice(2) }), 2, /56.json is stale/);
      expect(readFileSync(join(cwd, "deployments/56.json"), "utf8")).to.equal(record);
    });
  });
});

describe("tablet read", () => {
  let world;
  before(async () => (world = await startWorld()));
  after(() => world.stop());

  const foreign = async (id, { netlist, nIn, nOut, nState }) =>
    (await deployMock(world.client, "BareProcessor", [id, toHex(netlist), [nIn, nOut, nState, 0]])).address;
  const NOT = { netlist: encodeRecords([{ op: "nand", a: 2, b: 2 }]), nIn: 1, nOut: 1, nState: 0 };

  it("reads from our registry, in each file form", async () => {
    for (const file of ["t.json", "t.hex", "t.tap"]) {
      const read = await succeeds(
        world.cli(["read", `${world.contracts.registry.toLowerCase()}:1`, "--out", file, "--json"]),
      );
      expect(read).to.include({ netlist: toHex(v3.netlist), nIn: 16, nOut: 17, nState: 23, sha256: v3.sha256 });
      expect(await succeeds(world.cli(["info", file, "--json"]))).to.include({ name: "agents-v3" });
    }
  });

  it("follows REF records across processors that offer only the standard's read functions", async () => {
    const ref = { op: "ref", cpu: await foreign(7, NOT), id: 7n, ins: [2], nOuts: 1 };
    const outer = { ...NOT, netlist: encodeRecords([ref, { ...ref, ins: [3] }]) };
    const spec = `${await foreign(1, outer)}:1`;
    expect(await succeeds(world.cli(["read", spec, "--out", "ref.json", "--json"]))).to.include({
      netlist: toHex(outer.netlist),
      nand: 2,
    });
    expect(await succeeds(tablet(["step", "ref.json", "--inputs", "in0", "--json"], { cwd: world.cwd }))).to.include({
      outputs: "0x01",
    });

    writeFileSync(join(world.cwd, "bare.json"), JSON.stringify({ ...outer, netlist: toHex(outer.netlist) }));
    await fails(tablet(["info", "bare.json"], { cwd: world.cwd }), 2, /not under "refs"/);
    expect(await succeeds(world.cli(["deploy", "bare.json", "--json"]))).to.include({ bytes: 14 });
  });

  it("gives one message for an address with no code, an unknown id, another contract and a processor that lies", async () => {
    await fails(world.cli(["read", `${world.worker.address}:1`]), 2, /there is no contract at/);
    await fails(world.cli(["read", `${world.contracts.registry}:99`]), 2, /has no circuit 99/);
    await fails(world.cli(["read", `${world.contracts.escrow}:1`]), 2, /does not answer as a TAP-02 processor/);
    await fails(
      world.cli(["read", `${await foreign(1, { ...NOT, nState: 2 })}:1`]),
      2,
      /reports 2 state bits, but its bytes have 0/,
    );
    await fails(world.cli(["read", "agents-v3"]), 2, /expected ADDRESS:ID/);
  });

  it("the tools find the contracts by flag, and refuse a copy of our code that another constructor deployed", async () => {
    const elsewhere = { cwd: scratch() };
    for (const flag of ["escrow", "registry"]) {
      expect(
        await succeeds(world.cli(["job", "list", `--${flag}`, world.contracts[flag], "--json"], elsewhere)),
      ).to.deep.equal({ jobs: [] });
    }
    const code = (await world.node.getCode({ address: world.contracts.escrow })).slice(2);
    const copier = `0x61${(code.length / 2).toString(16).padStart(4, "0")}80600a5f395ff3${code}`;
    const { receipt } = await sendCreation(devSigner(world.node, 5), copier);
    expect(await world.node.getCode({ address: receipt.contractAddress })).to.equal(`0x${code}`);
    await fails(
      world.cli(["job", "list", "--escrow", receipt.contractAddress], elsewhere),
      2,
      /is not this release's escrow/,
    );
  });

  describeShared("of the original #284", () => {
    it("gets it from another processor, ready to deploy locally", async () => {
      const original = sharedTablet("agents-284");
      const read = await succeeds(
        world.cli(["read", `${await foreign(284, original)}:284`, "--out", "284.json", "--json"]),
      );
      expect(read).to.include({ name: "TapeOut #284", sha256: original.sha256 });
      expect(await succeeds(world.cli(["deploy", "284.json", "--json"]))).to.include({
        bytes: 2157,
        sha256: original.sha256,
      });
    });
  });
});
