import { expect } from "chai";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { connect, createSigner, deployContracts, getJob, skipTime } from "../../src/chain/index.ts";
import { startChain } from "../../src/devnet/anvil.ts";
import { toHex } from "../../src/netlist/bits.ts";
import { startWorld } from "../support/chain.ts";
import { startHardhat } from "../support/hardhat.ts";
import { gradedSession, tamper } from "../support/sessions.ts";

describe("the hardhat run scripts", () => {
  let world;
  before(async () => (world = await startWorld()));
  after(() => world.stop());

  async function script(name, env, network = "localhost") {
    const settings = { TABLET_RPC: world.url, TABLET_ESCROW: world.contracts.escrow, ...env };
    const result = await startHardhat(["run", `scripts/${name}.ts`, "--network", network, "--no-compile"], settings)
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

  for (const [network, chainId] of Object.entries({ bsc: 56, base: 8453 })) {
    it(`deploy through the ${network} entry, on a local node with its chain id`, async () => {
      const chain = await startChain({
        args: ["--chain-id", String(chainId), "--mixed-mining", "--block-time", "0.2"],
      });
      try {
        const [node, key] = [await connect(chain.url), generatePrivateKey()];
        const owner = createSigner(node, privateKeyToAccount(key), { confirmations: 1 });
        await node.request({ method: "anvil_setBalance", params: [owner.address, "0xffffffffffffffff"] });
        const { contracts } = await deployContracts(owner);
        const env = {
          [`${network.toUpperCase()}_RPC`]: chain.url,
          TABLET_PRIVATE_KEY: key,
          TABLET_ESCROW: contracts.escrow,
        };
        expect(await script("deploy", env, network)).to.contain(`${contracts.registry}:1`);
      } finally {
        await chain.stop();
      }
    });
  }
});
