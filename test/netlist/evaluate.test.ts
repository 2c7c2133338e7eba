import { expect } from "chai";
import fc from "fast-check";
import { getBit, parseHex, setBit, toHex } from "../../src/netlist/bits.ts";
import { parseTabletJson } from "../../src/netlist/file.ts";
import { activeFields } from "../../src/netlist/pins.ts";
import { step } from "../../src/netlist/step.ts";
import { createTablet } from "../../src/netlist/tablet.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { recordTrace, tickAt, traceFromTicks } from "../../src/trace/trace.ts";
import { verifyTrace } from "../../src/trace/verify.ts";
import { AWKWARD_TABLETS, LARGEST_TABLETS } from "../support/awkward.ts";
import { randomTablet, randomVector, referenceStep, seeded } from "../support/circuits.ts";
import { describeShared, sharedJson, sharedLines, sharedTablet } from "../support/shared.ts";

function expectReference(tablet, random) {
  const rows = Array.from({ length: 32 }, () => [
    randomVector(random, tablet.nState),
    randomVector(random, tablet.nIn),
  ]);
  const expected = rows.map((row) => referenceStep(tablet, ...row));
  expect(rows.map((row) => step(tablet, ...row))).to.deep.equal(expected);

  // The code that audits 32 ticks at once accepts the reference's session, and finds its last output flipped.
  let state = new Uint8Array(0);
  const ticks = [...rows, ...rows].map(([, inputs]) => {
    const tick = { state, inputs, ...referenceStep(tablet, state, inputs) };
    state = tick.newState;
    return tick;
  });
  expect(verifyTrace(tablet, traceFromTicks(tablet, ticks)).verdict).to.equal("valid");
  setBit(ticks[40].outputs, tablet.nOut - 1, 1 - getBit(ticks[40].outputs, tablet.nOut - 1));
  expect(verifyTrace(tablet, traceFromTicks(tablet, ticks)).firstBadTick).to.equal(40);
}

function expectVectors(tablet, vectors) {
  expect(vectors).to.not.have.length(0);
  for (const { state = "", inputs, newState = "", outputs } of vectors) {
    const result = step(tablet, parseHex(state), parseHex(inputs));
    expect([toHex(result.newState), toHex(result.outputs)]).to.deep.equal(
      [newState, outputs].map((hex) => toHex(parseHex(hex))),
    );
  }
}

describe("the generated evaluator agrees with the reference loop", () => {
  for (const [name, make] of Object.entries({ ...AWKWARD_TABLETS, ...LARGEST_TABLETS })) {
    it(`on ${name}`, () => expectReference(make(seeded(1)), seeded(2)));
  }

  it("on random netlists", () => {
    const shape = fc.record({
      nIn: fc.nat(70),
      nState: fc.nat(70),
      nand: fc.integer({ min: 40, max: 300 }),
      nOut: fc.integer({ min: 1, max: 40 }),
    });
    fc.assert(
      fc.property(shape, fc.nat(), (sizes, seed) =>
        expectReference(randomTablet(seeded(seed), sizes), seeded(seed + 1)),
      ),
      { seed: 284, numRuns: 60 },
    );
  });

  it("on 40,000 gates", () => {
    expectReference(randomTablet(seeded(3), { nIn: 50, nOut: 50, nState: 50, nand: 40_000, reach: 30 }), seeded(4));
  });
});

describeShared("the evaluator on other people's vectors", () => {
  it("passes the standard's valid cases", () => {
    for (const json of sharedJson("tap02-vectors.json").valid) {
      const tablet = createTablet(parseTabletJson(json));
      expect(tablet.nState).to.equal(json.nState);
      expectVectors(tablet, json.truthTable ?? json.beats);
    }
  });

  it("refuses each of the standard's ill-formed cases for its own reason", () => {
    const reasons = {
      unknown_opcode: /unknown opcode 0x03 at byte 0/,
      truncated_record: /truncated/,
      nand_forward_reference: /reads signal 5/,
      nOut_zero: /nOut is 0/,
      output_is_an_input: /too few signals/,
      more_outputs_than_elements: /too few signals/,
      ref_arity_mismatch: /2 inputs and 1 outputs, but it has 1 and 1/,
      ref_target_not_registered: /aa:9/,
    };
    const { illFormed } = sharedJson("tap02-vectors.json");
    expect(illFormed.map(({ name }) => name)).to.have.members(Object.keys(reasons));
    for (const json of illFormed) expect(() => createTablet(parseTabletJson(json))).to.throw(reasons[json.name]);
  });

  it("reads padding leniently", () => {
    const { valid, packingEdgeCases } = sharedJson("tap02-vectors.json");
    const json = valid.find(({ name }) => name === packingEdgeCases.circuit);
    expectVectors(createTablet(parseTabletJson(json)), packingEdgeCases.cases);
  });

  for (const name of ["agents-283", "agents-284", "shift-toggle", "random-3128"]) {
    it(`gives the recorded vectors of ${name}`, () =>
      expectVectors(sharedTablet(name), sharedJson(`circuits/${name}.json`).vectors));
  }

  it("computes Conway's rule through a REF record", () => {
    const life = sharedTablet("life-rule-ref");
    for (let row = 0; row < 1024; row++) {
      const neighbours = [...(row & 255).toString(2)].filter((bit) => bit === "1").length;
      const alive = row >> 9 === 1 || neighbours === 3 || (neighbours === 2 && ((row >> 8) & 1) === 1);
      expect(step(life, new Uint8Array(), Uint8Array.of(row & 255, row >> 8)).outputs[0]).to.equal(Number(alive));
    }
  });

  it("takes the published actions on the sample session of #283, as does agents-v2", () => {
    const rows = sharedLines("sessions/283-sample.jsonl");
    for (const tablet of [sharedTablet("agents-283"), bundledTablet("agents-v2")]) {
      const trace = recordTrace(
        tablet,
        rows.map(({ inputs }) => parseHex(inputs)),
      );
      // The sample names pins, and "env_sel1" is the high bit of its field.
      const actions = rows.map((_, tick) => activeFields(tablet.pins.outputs, tickAt(trace, tick).outputs));
      expect(actions).to.deep.equal(
        rows.map((row) => row.actions.map((name) => name.replace("env_sel1", "env_sel=2"))),
      );
    }
  });
});
