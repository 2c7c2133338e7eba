import { expect } from "chai";
import { nandCount } from "../../src/netlist/circuit.ts";
import { toLogic } from "../../src/netlist/logic.ts";
import { Graph, variable } from "../../src/workshop/graph.ts";
import { layOut, toTablet } from "../../src/workshop/layout.ts";
import { randomTablet, seeded } from "../support/circuits.ts";
import { agreeEverywhere } from "./support.ts";

const [a, b, c] = [0, 1, 2].map(variable);

/** The NANDs that a function of two inputs and one state bit is laid out in. */
function cost(results) {
  const graph = new Graph({ nIn: 2, nState: 1 });
  const nand = (x, y) => graph.and(x, y) ^ 1;
  return nandCount(toTablet(layOut(graph.toLogic({ newState: [a], ...results(nand) }))));
}

describe("workshop: layout", () => {
  it("keeps the behaviour of random circuits", () => {
    const random = seeded(1);
    for (let i = 0; i < 400; i++) {
      const nand = 1 + random(12);
      const nState = random(4);
      const shape = { nIn: random(4), nState, nand, nOut: 1 + random(Math.min(6, nand + nState)) };
      const original = randomTablet(random, shape);
      for (const latchesFirst of [false, true]) {
        expect(agreeEverywhere(original, toTablet(layOut(toLogic(original), latchesFirst))), `circuit ${i}`).to.equal(
          true,
        );
      }
    }
  });

  it("copies no output that only later outputs and latches read", () => {
    expect(cost((nand) => ({ outputs: [nand(a, b), nand(nand(a, b), c)], newState: [nand(a, b)] }))).to.equal(2);
  });

  it("copies an output once if an earlier gate reads it", () => {
    expect(cost((nand) => ({ outputs: [nand(nand(a, b), c), nand(a, b)] }))).to.equal(3);
  });

  it("spends one gate on a constant or repeated output, and two on an input", () => {
    expect(cost((nand) => ({ outputs: [0, 1, nand(a, b), nand(a, b)] }))).to.equal(4);
    expect(cost(() => ({ outputs: [a] }))).to.equal(2);
    expect(cost(() => ({ outputs: [a ^ 1, a] }))).to.equal(2);
  });

  it("lets a LATCH stand as an output unless an earlier gate reads it", () => {
    expect(cost((nand) => ({ outputs: [c, nand(a, c)] }))).to.equal(1);
    expect(cost((nand) => ({ outputs: [nand(a, c), c] }))).to.equal(3);
  });
});
