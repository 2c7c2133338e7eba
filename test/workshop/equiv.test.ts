import { expect } from "chai";
import { join } from "node:path";
import { bundledTablet, saveTablet } from "../../src/files/tablets.ts";
import { toHex } from "../../src/netlist/bits.ts";
import { toLogic } from "../../src/netlist/logic.ts";
import { encodeFields } from "../../src/netlist/pins.ts";
import { Graph, variable } from "../../src/workshop/graph.ts";
import { proveEquivalent } from "../../src/workshop/index.ts";
import { layOut, toTablet } from "../../src/workshop/layout.ts";
import { randomTablet, randomVector, seeded } from "../support/circuits.ts";
import { scratch, tablet as run } from "../support/cli.ts";
import { agreeEverywhere, differOn, plantFault, refusal } from "./support.ts";

const METHODS = { SAT: {}, "every row": { exhaustive: true } };

/** A multiplier. `otherXor` changes every adder's gates but not its sums; `swap` changes the sums as well. */
function multiplier(bits, { otherXor = false, swap = false } = {}) {
  const graph = new Graph({ nIn: 2 * bits, nState: 0 });
  const xor = (x, y) => (otherXor ? graph.choose(x, y ^ 1, y) : graph.xor(x, y));
  const outputs = Array(2 * bits).fill(0);
  for (let i = 0; i < bits; i++) {
    let carry = 0;
    for (let j = 0; j < bits; j++) {
      const term = swap ? graph.and(variable(j), variable(bits + i)) : graph.and(variable(i), variable(bits + j));
      const half = xor(outputs[i + j], term);
      [outputs[i + j], carry] = [xor(half, carry), graph.choose(half, carry, term)];
    }
    outputs[i + bits] = carry;
  }
  return toTablet(layOut(graph.toLogic({ newState: [], outputs })));
}

describe("workshop: equiv", () => {
  for (const [method, options] of Object.entries(METHODS)) {
    it(`by ${method}, agrees with brute force on random circuits and their mutants`, async () => {
      const random = seeded(2);
      const verdicts = new Set();
      for (let i = 0; i < (options.exhaustive ? 12 : 60); i++) {
        const a = randomTablet(random, { nIn: random(7), nState: random(5), nOut: 1 + random(4), nand: 30, reach: 12 });
        const gates = a.gates.map((gate) => ({ ...gate }));
        const changed = gates.filter(({ op }) => op === "nand")[random(30)];
        changed.a = changed.b;
        const b = toTablet({ ...a, gates });
        const { equivalent, counterexample } = await proveEquivalent(a, b, options);
        expect(equivalent, `circuit ${i}`).to.equal(agreeEverywhere(a, b));
        if (!equivalent) expect(differOn(a, b, counterexample)).to.equal(true);
        verdicts.add(equivalent);
      }
      expect(verdicts.size).to.equal(2);
    });

    it(`by ${method}, finds a fault on any single row of the 2^26, in any result`, async () => {
      const random = seeded(3);
      const good = bundledTablet("agents-v2");
      const ones = { state: Uint8Array.of(255, 3), inputs: Uint8Array.of(255, 255) };
      for (let i = 0; i < 8; i++) {
        const row = i ? { state: randomVector(random, good.nState), inputs: randomVector(random, good.nIn) } : ones;
        const bad =
          i % 2 ? plantFault(good, row, "outputs", random(15)) : plantFault(good, row, "newState", random(10));
        expect(await proveEquivalent(good, bad, options)).to.deep.equal({ equivalent: false, counterexample: row });
      }
    });
  }

  it("finds a fault on a single row of the 2^39, and shows it by pin name", async () => {
    const good = bundledTablet("agents-v3");
    const row = {
      state: encodeFields(good.pins.state, { phase: 1, retries: 3, subs: 5, turns: 173, waits: 2 }),
      inputs: encodeFields(good.pins.inputs, { tool_type: 1, sub_req: 1, judge: 2 }),
    };
    const file = join(scratch(), "bad.json");
    await saveTablet(file, plantFault(good, row, "outputs", good.pins.outputs.indexOf("pay[1]")));
    const { status, json } = await run(["equiv", file, "agents-v3", "--json"]);
    expect(status).to.equal(1);
    expect(json).to.deep.include({
      equivalent: false,
      counterexample: { state: toHex(row.state), inputs: toHex(row.inputs) },
      differences: [{ name: "pay", a: 2, b: 0 }],
    });
    const { stdout } = await run(["equiv", file, "agents-v3"]);
    expect(stdout)
      .to.contain("phase=1, retries=3, subs=5, turns=173, waits=2")
      .and.match(/pay +2 +0/);
  });

  it("proves arithmetic that has too many rows to run, and is too hard as one question", async () => {
    const [a, b] = [multiplier(32), multiplier(32, { otherXor: true })];
    expect(await proveEquivalent(a, b)).to.deep.equal({ equivalent: true });
    const row = { state: new Uint8Array(0), inputs: Uint8Array.of(1, 2, 3, 4, 5, 6, 7, 8) };
    const bad = plantFault(multiplier(32), row, "outputs", 0);
    expect(await proveEquivalent(a, bad)).to.deep.equal({ equivalent: false, counterexample: row });
  });

  it("runs every row, unasked, where no solver would finish", async () => {
    const cwd = scratch();
    for (const swap of [false, true]) await saveTablet(join(cwd, `${swap}.json`), multiplier(11, { swap }));
    const { json } = await run(["equiv", "true.json", "false.json", "--json"], { cwd });
    expect(json).to.include({ equivalent: true, method: "exhaustive" });
  });

  it("never calls an unfinished proof a yes", async () => {
    const [a, b] = [multiplier(16), multiplier(16, { swap: true })];
    expect(await refusal(() => proveEquivalent(a, b, { timeout: 0.5 }))).to.match(
      /could not compare .* raise the timeout/,
    );
    expect(await refusal(() => proveEquivalent(a, b, { timeout: 0.01, exhaustive: true }))).to.match(
      /2\^32 rows would take/,
    );
  });

  it("tells how far an enumeration has come and how long is left, until it is stopped", async () => {
    const stop = new AbortController();
    let told;
    const onProgress = (progress) => {
      told = progress;
      stop.abort();
    };
    const options = { exhaustive: true, threads: 1, signal: stop.signal, onProgress };
    expect(await refusal(() => proveEquivalent(multiplier(18), multiplier(18), options))).to.match(
      /^undecided after \d+%/,
    );
    expect(told.fraction).to.be.above(0).and.below(1);
    expect(told.secondsLeft).to.be.above(1);
  });

  it("refuses at once to enumerate what could not finish", async () => {
    for (const [bits, message] of [
      [30, /2\^60 rows would take \d+ days/],
      [32, /2\^64 rows are too many/],
    ]) {
      expect(await refusal(() => proveEquivalent(multiplier(bits), multiplier(bits), { exhaustive: true }))).to.match(
        message,
      );
    }
  });

  it("answers no for tablets of different shapes, and says why", async () => {
    const { status, json } = await run(["equiv", "agents-v3", "agents-v2", "--json"]);
    expect(status).to.equal(1);
    expect(json).to.include({
      equivalent: false,
      counterexample: null,
      mismatch: "17 outputs against 15, 23 state bits against 10",
    });
  });

  it("warns when the same position has different names", async () => {
    const cwd = scratch();
    const circuit = layOut(toLogic(multiplier(1)));
    for (const [file, inputs] of [
      ["a.json", ["x", "y"]],
      ["b.json", ["x", "z"]],
    ]) {
      await saveTablet(join(cwd, file), toTablet(circuit, file, { inputs }));
    }
    const { status, stdout, stderr } = await run(["equiv", "a.json", "b.json", "--exhaustive"], { cwd });
    expect(status).to.equal(0);
    expect(stdout).to.contain("agree on all 2^2 rows");
    expect(stderr).to.contain("matched by position");
    const { json } = await run(["equiv", "a.json", "b.json", "--json"], { cwd });
    expect(json.warnings).to.have.length(1);
    expect(json.warnings[0]).to.contain("y in one tablet and z in the other");
  });

  it("answers no when a name has moved, though the gates are the same", async () => {
    const cwd = scratch();
    const a = toTablet(multiplier(1), "a", { outputs: ["finish", "abort"] });
    const b = toTablet(multiplier(1), "b", { outputs: ["abort", "finish"] });
    const mismatch = '"finish" is pin 0 of the outputs against pin 1';
    expect(await proveEquivalent(a, b)).to.deep.equal({ equivalent: false, mismatch });
    for (const each of [a, b]) await saveTablet(join(cwd, `${each.name}.json`), each);
    const { status, json } = await run(["equiv", "a.json", "b.json", "--json"], { cwd });
    expect(status).to.equal(1);
    expect(json).to.include({ equivalent: false, mismatch });
  });
});
