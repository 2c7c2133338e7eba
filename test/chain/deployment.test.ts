import { rejects } from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import * as at from "../../src/index.ts";
import { startWorld } from "../support/chain.ts";
import { scratch } from "../support/cli.ts";

async function onChain(args, work) {
  const chain = await at.startChain({ args });
  try {
    const node = await at.connect(chain.url);
    await work(node, (index) => at.createSigner(node, at.devAccount(index), { confirmations: 1 }));
  } finally {
    await chain.stop();
  }
}

describe("deploying the contracts", () => {
  const NO_PROXY = "--disable-default-create2-deployer";

  for (const args of [["--chain-id", "56"], [NO_PROXY]]) {
    it(`gives the standard addresses, once, on anvil ${args.join(" ")}`, () =>
      onChain(args, async (node, account) => {
        expect(await at.standardContracts(node)).to.equal(undefined);
        const first = await at.deployContracts(account(3));
        expect(first.contracts).to.include(at.standardAddresses());
        expect(first.transactions).to.have.length(3);
        expect(await at.deployContracts(account(4))).to.deep.equal({ ...first, transactions: [], gas: 0 });
        expect(await at.findContracts(node, { cwd: scratch() })).to.deep.equal(first.contracts);
      }));
  }

  // Any change to the contracts moves them, and tools that forget an address lose sight of the money there.
  it("gives the addresses that the guide publishes", () => {
    const guide = readFileSync(new URL("../../docs/deployment.md", import.meta.url), "utf8");
    for (const address of Object.values(at.standardAddresses())) expect(guide).to.contain(address);
  });

  it("gives addresses of their own, which are recognised, on a real chain without the proxy", () =>
    onChain(["--chain-id", "56", NO_PROXY], async (node, account) => {
      const cwd = scratch();
      const { contracts } = await at.deployTablet(account(0), at.bundledTablet("agents-v2"), { cwd });
      expect(contracts.escrow).to.not.equal(at.standardAddresses().escrow);
      expect(await at.findAllContracts(node, { cwd })).to.deep.equal([contracts]);
    }));

  it("keeps the first release in the record, and finds its jobs", async () => {
    const world = await startWorld({ release: 1 });
    try {
      const { cwd, node, client, tablet } = world;
      const job = await world.open();
      const { contracts } = await at.deployTablet(client, tablet, { cwd });
      await at.deployTablet(client, tablet, { cwd });
      const record = JSON.parse(readFileSync(join(cwd, "deployments/31337.json"), "utf8"));
      expect(record).to.include({ version: 2, escrow: at.standardAddresses().escrow });
      expect(record.earlier.map(({ escrow }) => escrow)).to.deep.equal([world.contracts.escrow]);

      const all = await at.findAllContracts(node, { cwd });
      expect(all.map(({ escrow }) => escrow)).to.deep.equal([contracts.escrow, world.contracts.escrow]);
      expect(await at.findJob(all, job.id)).to.deep.equal({ contracts: all[1], job });

      await at.fundJob(contracts, client, { id: job.id, terms: job.terms, fee: 0n });
      await rejects(at.findJob(all, job.id), /two jobs have the id .* name the escrow/);
    } finally {
      await world.stop();
    }
  });
});
