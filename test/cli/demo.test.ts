import { readdirSync } from "node:fs";
import { expect } from "chai";
import { parseEther } from "viem";
import { connect } from "../../src/chain/index.ts";
import { scratch, tablet } from "../support/cli.ts";
import { succeeds } from "../support/expect.ts";
import { startHardhatNode } from "../support/hardhat.ts";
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
