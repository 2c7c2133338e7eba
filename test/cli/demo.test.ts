import { readdirSync } from "node:fs";
import { expect } from "chai";
import { parseEther } from "viem";
import { connect, getJob, skipTime } from "../../src/chain/index.ts";
import { toHex } from "../../src/netlist/bits.ts";
import { startWorld } from "../support/chain.ts";
import { scratch, tablet } from "../support/cli.ts";
import { succeeds } from "../support/expect.ts";
import { startHardhat, startHardhatNode } from "../support/hardhat.ts";
import { gradedSession, tamper } from "../support/sessions.ts";
import { describeShared, sharedPath } from "../support/shared.ts";

const BALANCES = {
  client: String(parseEther("-2.3")),
  worker: String(parseEther("2.2")),
  challenger: String(parseEther("0.1")),
};

describe("tablet demo", () => {
  it("tells the whole story on a chain of its own, and leaves no file", async () => {
    const cwd = scratch();
    const { status, stdout } = await tablet(["demo"], { cwd });
    expect(status).to.equal(0);
    const story = [
      "our equivalent of the 2,157 bytes",
      "tablet read 0x6Fb4089e7Cbaa9660Fd11056274Cbd8117EE5B38:284",
      "Read back from the chain",
      "paid in full",
      "paid in part",
      "not paid",
      "fourth retry",
      "tick 5 breaks",
      "holds 0 ETH",
      "Gas of each step",
    ];
    const places = story.map((text) => stdout.indexOf(text));
    expect(places).to.not.include(-1);
    expect(places).to.deep.equal(places.toSorted((a, b) => a - b));
    expect(readdirSync(cwd)).to.deep.equal([]);
  });

  it("runs on agents-v2, which allows one retry", async () => {
    expect(await succeeds(tablet(["demo", "--tablet", "agents-v2", "--json"]))).to.include({ badTick: 3 });
  });

  it("runs against hardhat node, and reports the gas of real transactions", async () => {
    const node = await startHardhatNode();
    try {
      const { transactions, balances } = await succeeds(tablet(["demo", "--rpc", node.url, "--json"]));
      expect(balances).to.deep.equal(BALANCES);
      const client = await connect(node.url);
      for (const { hash, gas } of transactions)
        expect((await client.getTransactionReceipt({ hash })).gasUsed).to.equal(BigInt(gas));
    } finally {
      await node.stop();
    }
  });

  describeShared("with the original #284", () => {
    it("pays the same and catches the same tick", async () => {
      const result = await succeeds(tablet(["demo", "--tablet", sharedPath("circuits/agents-284.json"), "--json"]));
      expect(result).to.deep.include({ tablet: "TapeOut #284", badTick: 5, balances: BALANCES });
    });
  });
});

describe("the hardhat run scripts", () => {
  let world;
  before(async () => (world = await startWorld()));
  after(() => world.stop());

  async function script(name, env) {
    const settings = { TABLET_RPC: world.url, TABLET_ESCROW: world.contracts.escrow, ...env };
    const result = await startHardhat(["run", `scripts/${name}.ts`, "--network", "localhost", "--no-compile"], settings)
      .done;
    expect(result.status, result.stderr).to.equal(0);
    return result.stdout;
  }

  it("deploy and read", async () => {
    expect(await script("deploy", { TABLET: "agents-v2" })).to.contain(`${world.contracts.registry}:2`);
    const read = JSON.parse(await script("read", { TABLET: `${world.contracts.registry}:1` }));
    expect(read.netlist).to.equal(toHex(world.tablet.netlist));
  });

  it("challenge and settle", async () => {
    const bad = await world.claim(tamper(gradedSession(world.tablet, 2), 1));
    const honest = await world.claim(gradedSession(world.tablet, 1));
    expect(await script("challenge", { JOB: bad.id })).to.contain("tick 1");
    await skipTime(world.node, 7200);
    await script("settle", { JOB: honest.id });
    expect(await getJob(world.contracts, honest.id)).to.include({ status: "paid", pay: 1 });
  });
});
