import { expect } from "chai";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { bundledTablet } from "../../src/files/tablets.ts";
import { byteLength, getBit, toHex } from "../../src/netlist/bits.ts";
import { decodeFields } from "../../src/netlist/pins.ts";
import { tickAt } from "../../src/trace/trace.ts";
import { verifyTrace } from "../../src/trace/verify.ts";
import { Graph, variable } from "../../src/workshop/graph.ts";
import { exploreTablet, shortestSession } from "../../src/workshop/index.ts";
import { layOut, toTablet } from "../../src/workshop/layout.ts";
import { randomTablet, referenceStep, seeded } from "../support/circuits.ts";
import { scratch, tablet as run } from "../support/cli.ts";
import { allVectors, refusal } from "./support.ts";

/** The same questions by visiting every state and input. Output 0 ends a session and output 1 is the goal. */
function byBruteForce(tablet) {
  const ticksFrom = (state) => allVectors(tablet.nIn).map((inputs) => referenceStep(tablet, state, inputs));
  const goesOn = ({ outputs }) => !getBit(outputs, 0);
  const start = new Uint8Array(byteLength(tablet.nState));
  function spread(follow) {
    const seen = new Map([[toHex(start), { state: start, depth: 0 }]]);
    for (const { state, depth } of seen.values()) {
      for (const { newState } of ticksFrom(state).filter(follow)) {
        if (!seen.has(toHex(newState))) seen.set(toHex(newState), { state: newState, depth: depth + 1 });
      }
    }
    return [...seen.values()];
  }
  const lengths = new Map();
  function longestFrom(state) {
    if (!lengths.has(toHex(state))) {
      lengths.set(toHex(state), Infinity);
      lengths.set(
        toHex(state),
        1 +
          Math.max(
            0,
            ...ticksFrom(state)
              .filter(goesOn)
              .map((tick) => longestFrom(tick.newState)),
          ),
      );
    }
    return lengths.get(toHex(state));
  }
  const running = spread(goesOn);
  const hit = running.find(({ state }) => ticksFrom(state).some(({ outputs }) => getBit(outputs, 1)));
  const longest = longestFrom(start) === Infinity ? null : longestFrom(start);
  return {
    reachable: BigInt(spread(() => true).length),
    running: BigInt(running.length),
    longest,
    shortest: hit && hit.depth + 1,
  };
}

/** A counter that finishes when it is full, beside a register that loads `width` inputs on every tick. */
function counter(bits, width = 0) {
  const graph = new Graph({ nIn: width, nState: bits + width });
  let carry = 1;
  const newState = Array.from({ length: bits }, (_, i) => {
    const sum = graph.xor(variable(width + i), carry);
    carry = graph.and(variable(width + i), carry);
    return sum;
  });
  newState.push(...Array.from({ length: width }, (_, i) => variable(i)));
  return toTablet(layOut(graph.toLogic({ newState, outputs: [carry] })), "counter", { outputs: ["finish"] });
}

function expectLoop(tablet, { trace, loopStart }) {
  expect(verifyTrace(tablet, trace).verdict).to.equal("incomplete");
  expect(tickAt(trace, trace.ticks - 1).newState).to.deep.equal(tickAt(trace, loopStart).state);
}

describe("workshop: explore", () => {
  it("agrees with brute force on random tablets", () => {
    const random = seeded(4);
    const seen = { long: 0, stem: 0, lap: 0, unreached: 0 };
    for (let i = 0; i < 600; i++) {
      const circuit = randomTablet(random, { nIn: random(3), nState: random(8), nOut: 2, nand: 25, reach: 14 });
      const tablet = toTablet(circuit, "random", { outputs: ["abort", "goal"] });
      const found = exploreTablet(tablet);
      const { reachable, running, longest, trace, loopStart } = found;
      const shortest = shortestSession(tablet, "goal");
      expect({ reachable, running, longest, shortest: shortest?.ticks }, `tablet ${i}`).to.deep.equal(
        byBruteForce(tablet),
      );
      if (shortest) expect(getBit(tickAt(shortest, shortest.ticks - 1).outputs, 1)).to.equal(1);
      if (longest === null) expectLoop(tablet, found);
      else expect(verifyTrace(tablet, trace).ending.tick).to.equal(longest - 1);
      seen.long += longest > 2;
      seen.stem += loopStart > 1;
      seen.lap += trace.ticks - loopStart > 1;
      seen.unreached += !shortest;
    }
    for (const [kind, count] of Object.entries(seen)) expect(count, kind).to.be.above(2);
  });

  it("counts more states than could be listed, and follows long sessions", () => {
    const { reachable, longest } = exploreTablet(counter(14, 64));
    expect([reachable, longest]).to.deep.equal([2n ** 78n, 2 ** 14]);
  });

  it("gives up on time, and on size, with a reason", async () => {
    expect(await refusal(() => exploreTablet(counter(40), { timeout: 0.05 }))).to.match(/not explored in 50 ms/);
    expect(await refusal(() => exploreTablet(counter(1, 600)))).to.match(/more than 1,024 inputs and state bits/);
  });

  it("finds an endless session of agents-v2", () => {
    const found = exploreTablet(bundledTablet("agents-v2"));
    expect(found.longest).to.equal(null);
    expectLoop(bundledTablet("agents-v2"), found);
  });

  it("finds the shortest session to named outputs, zeros included", async () => {
    const tablet = bundledTablet("agents-v3");
    const last = (trace) => decodeFields(tablet.pins.outputs, tickAt(trace, trace.ticks - 1).outputs);
    expect([1, 2, 3, 4, 5, 6, 7].map((code) => shortestSession(tablet, `code=${code}`).ticks)).to.deep.equal([
      1, 256, 5, 3, 1, 4, 4,
    ]);
    expect(last(shortestSession(tablet, "Finish, PAY = 2"))).to.include({ finish: 1, pay: 2 });
    expect(shortestSession(tablet, "abort,code=0")).to.equal(undefined);
    expect(await refusal(() => shortestSession(tablet, "paid"))).to.match(/no pin is named "paid"/);
    expect(await refusal(() => shortestSession(tablet, "none"))).to.match(/names no output/);
  });

  it("gives the figures of agents-v3, and saves sessions that verify", async () => {
    const cwd = scratch();
    const { json } = await run(["explore", "--out", "longest.jsonl", "--json"], { cwd });
    expect(json).to.include({ reachable: 269_009, running: 138_284, longest: 2041, endless: false });
    expect((await run(["explore", "--reach", "code=3", "--out", "short.jsonl"], { cwd })).status).to.equal(0);
    const { traces } = (await run(["verify", "longest.jsonl", "short.jsonl", "--json"], { cwd })).json;
    expect(traces.map(({ verdict, ticks }) => [verdict, ticks])).to.deep.equal([
      ["valid", 2041],
      ["valid", 5],
    ]);
    expect((await run(["explore", "--reach", "abort,finish", "--out", "never.jsonl"], { cwd })).status).to.equal(1);
    expect(existsSync(join(cwd, "never.jsonl"))).to.equal(false);
  });
});
