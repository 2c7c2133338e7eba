import { expect } from "chai";
import { join } from "node:path";
import { bundledTablet, loadTablet, saveTablet } from "../../src/files/tablets.ts";
import { nandCount } from "../../src/netlist/circuit.ts";
import { Graph, variable } from "../../src/workshop/graph.ts";
import { optimizeTablet, proveEquivalent } from "../../src/workshop/index.ts";
import { layOut, toTablet } from "../../src/workshop/layout.ts";
import { randomTablet, randomVector, seeded } from "../support/circuits.ts";
import { scratch, startTablet, tablet as run } from "../support/cli.ts";
import { describeShared, sharedTablet } from "../support/shared.ts";
import { agreeEverywhere, plantFault } from "./support.ts";

/** A full adder as a sum of minterms. Nine NANDs are the fewest that make one. */
function wastefulAdder() {
  const graph = new Graph({ nIn: 3, nState: 0 });
  const minterm = (n) => graph.any([0, 1, 2].map((i) => variable(i) ^ ((n >> i) & 1))) ^ 1;
  const outputs = [
    [1, 2, 4, 7],
    [3, 5, 6, 7],
  ].map((terms) => graph.any(terms.map(minterm)));
  return toTablet(layOut(graph.toLogic({ newState: [], outputs })), "adder", {
    inputs: ["a", "b", "c"],
    outputs: ["sum", "carry"],
  });
}

describe("workshop: optimize", () => {
  it("finds the smallest full adder, and keeps its names", async () => {
    const { tablet } = await optimizeTablet(wastefulAdder(), { steps: 200_000 });
    expect(nandCount(tablet)).to.equal(9);
    expect(agreeEverywhere(tablet, wastefulAdder())).to.equal(true);
    expect([tablet.name, tablet.pins]).to.deep.equal(["adder", wastefulAdder().pins]);
  });

  it("keeps the behaviour of random netlists of every shape, and never grows one", async () => {
    const random = seeded(5);
    for (let seed = 0; seed < 30; seed++) {
      const shape = {
        nIn: random(6),
        nState: random(5),
        nOut: 1 + random(5),
        nand: 5 + random(60),
        reach: 3 + random(20),
      };
      const before = randomTablet(random, shape);
      const { tablet } = await optimizeTablet(before, { seed, steps: 6_000 });
      expect(agreeEverywhere(before, tablet), `netlist ${seed}`).to.equal(true);
      expect(nandCount(tablet)).to.be.at.most(nandCount(before));
    }
  });

  it("keeps a behaviour that shows on a single row, which no sample holds", async () => {
    const random = seeded(6);
    const rare = plantFault(
      bundledTablet("agents-v3"),
      { state: randomVector(random, 23), inputs: randomVector(random, 16) },
      "outputs",
      0,
    );
    const { tablet } = await optimizeTablet(rare, { steps: 60_000 });
    expect(nandCount(tablet)).to.be.below(nandCount(rare));
    expect((await proveEquivalent(rare, tablet)).equivalent).to.equal(true);
  });

  it("stops on time, and repeats a search byte for byte from its seed and steps", async () => {
    const cwd = scratch();
    const before = randomTablet(seeded(7), { nIn: 12, nState: 12, nOut: 12, nand: 250, reach: 60 });
    await saveTablet(join(cwd, "in.json"), before);
    const { json } = await run(
      ["optimize", "in.json", "--out", "out.json", "--seconds", "2", "--seed", "9", "--json"],
      { cwd },
    );
    expect(json.nand).to.be.below(250);
    expect(json.bytes).to.equal(7 * json.nand + 4 * 12);
    expect((await loadTablet(join(cwd, "out.json"))).sha256).to.equal(json.sha256);
    expect((await optimizeTablet(before, { seed: 9, steps: json.steps })).tablet.sha256).to.equal(json.sha256);
  });

  it("writes the smallest so far when it is interrupted", async () => {
    const cwd = scratch();
    await saveTablet(join(cwd, "adder.json"), wastefulAdder());
    const search = startTablet(["optimize", "adder.json", "--out", "adder.json", "--seconds", "3600"], { cwd });
    await search.waitFor(/NAND after/);
    expect((await search.stop("SIGINT")).status).to.equal(0);
    expect(nandCount(await loadTablet(join(cwd, "adder.json")))).to.be.below(nandCount(wastefulAdder()));
  });

  it("refuses an --out that cannot be written before it searches", async () => {
    const { status, stderr } = await run(["optimize", "agents-v3", "--out", ".", "--seconds", "3600"]);
    expect([status, stderr]).to.deep.equal([2, 'error: --out "." is a folder\n']);
  });

  describeShared("on other people's netlists", () => {
    it("shrinks the original #283, and does not pass the result off as the original", async () => {
      const { tablet } = await optimizeTablet(sharedTablet("agents-283"), { steps: 50_000 });
      expect(nandCount(tablet)).to.be.below(140);
      expect(tablet.name).to.equal("TapeOut #283, optimized");
      expect((await proveEquivalent(tablet, sharedTablet("agents-283"), { exhaustive: true })).equivalent).to.equal(
        true,
      );
    });

    it("takes a netlist with a REF record", async () => {
      const life = sharedTablet("life-rule-ref");
      const { tablet } = await optimizeTablet(life, { steps: 20_000 });
      expect(nandCount(tablet)).to.be.below(nandCount(life));
      expect(agreeEverywhere(tablet, life)).to.equal(true);
    });
  });
});
