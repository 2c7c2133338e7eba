import { expect } from "chai";
import fc from "fast-check";
import { bundledTablet } from "../../src/files/tablets.ts";
import { getBit, setBit } from "../../src/netlist/bits.ts";
import { SMALL_GATES } from "../../src/netlist/kernel.ts";
import { decodePages, decodeProof, encodePages, packPages, traceHash } from "../../src/trace/pages.ts";
import { findPayment } from "../../src/trace/payable.ts";
import { columnBits, recordTrace, sliceTrace, tickAt } from "../../src/trace/trace.ts";
import { createVerifier, describeVerification, verifyTrace } from "../../src/trace/verify.ts";
import { patternTablet } from "../support/awkward.ts";
import { randomSession, randomTablet, referenceStep, seeded } from "../support/circuits.ts";
import { longestSession, session } from "../support/sessions.ts";

const sessions = fc
  .record({
    seed: fc.nat(),
    nIn: fc.nat(40),
    nState: fc.integer({ min: 1, max: 70 }),
    nOut: fc.integer({ min: 1, max: 40 }),
    ticks: fc.integer({ min: 1, max: 600 }),
    // The first is compiled, and the second runs from a table.
    nand: fc.constantFrom(80, SMALL_GATES),
  })
  .map(({ seed, ticks, ...shape }) => {
    const random = seeded(seed);
    const tablet = randomTablet(random, shape);
    return { random, tablet, trace: randomSession(random, tablet, ticks) };
  });
const holds = (property) => fc.assert(fc.property(sessions, property), { seed: 284, numRuns: 100 });

describe("replay", () => {
  const v3 = bundledTablet("agents-v3");

  it("records what the reference loop gives, tick after tick", () => {
    holds(({ tablet, trace }) => {
      let state = new Uint8Array(Math.ceil(tablet.nState / 8));
      for (let index = 0; index < Math.min(trace.ticks, 40); index++) {
        const tick = tickAt(trace, index);
        expect(tick).to.deep.equal({ state, inputs: tick.inputs, ...referenceStep(tablet, state, tick.inputs) });
        state = tick.newState;
      }
    });
  });

  it("finds any flipped state or output bit at its tick, however the trace is cut into parts", () => {
    holds(({ random, tablet, trace }) => {
      expect(verifyTrace(tablet, trace).verdict).to.equal("valid");
      const [bad, column, cut] = [
        random(trace.ticks),
        ["state", "newState", "outputs"][random(3)],
        random(trace.ticks + 1),
      ];
      const [vector, pin] = [tickAt(trace, bad)[column], random(columnBits(trace, column))];
      setBit(vector, pin, 1 - getBit(vector, pin));
      const verifier = createVerifier(tablet);
      for (const part of [sliceTrace(trace, 0, cut), sliceTrace(trace, cut, trace.ticks)]) verifier.push(part);
      const { verdict, firstBadTick, fault } = verifier.result();
      expect({ verdict, firstBadTick }).to.deep.equal({ verdict: "invalid", firstBadTick: bad });
      expect(fault.differences.map((it) => [it.column, it.field])).to.deep.equal([
        [column, `${column === "outputs" ? "out" : "state"}${pin}`],
      ]);
    });
  });

  it("gives the same ticks before and after a middle-sized tablet is compiled, and audits them in small parts", () => {
    const tablet = randomTablet(seeded(1), { nIn: 9, nOut: 35, nState: 70, nand: 3_000, reach: 40 });
    const [early, late] = [700, 5_000].map((ticks) => randomSession(seeded(2), tablet, ticks));
    expect(sliceTrace(late, 0, 700)).to.deep.equal(early);
    tickAt(late, 4_999).outputs[0] ^= 1;
    const verifier = createVerifier(tablet);
    for (let pass = 0; pass < 90; pass++) expect(verifyTrace(tablet, late).firstBadTick).to.equal(4_999);
    for (let from = 0; from < late.ticks; from += 7) verifier.push(sliceTrace(late, from, from + 7));
    expect(verifier.result()).to.include({ ticks: 5_000, firstBadTick: 4_999 });
  });

  it("calls an empty trace and every proper prefix incomplete", () => {
    const trace = session(v3, "", "model_tool,tool_known", "tool_ok", "model_done,judge=1");
    const verdicts = [0, 1, 2, 3, 4].map((ticks) => verifyTrace(v3, sliceTrace(trace, 0, ticks)).verdict);
    expect(verdicts).to.deep.equal(["incomplete", "incomplete", "incomplete", "incomplete", "valid"]);
  });

  it("tells how a session ended", () => {
    const told = (tablet, ...rows) => describeVerification(tablet, verifyTrace(tablet, session(tablet, ...rows)));
    expect(told(v3, "model_done,judge=1", "")).to.contain("finished with partial pay at tick 0");
    expect(told(v3, "model_done,judge=3")).to.contain("reserved pay value 3");
    expect(told(v3, "", "secret_req")).to.contain("aborted with code 5 (vault denied a secret) at tick 1");
    expect(told(bundledTablet("agents-v2"), "model_done,judge_ok")).to.contain("finished with full pay");
  });

  it("refuses a trace of another shape", () => {
    expect(() => verifyTrace(v3, recordTrace(bundledTablet("agents-v2"), []))).to.throw(/pin counts/);
  });
});

describe("pages", () => {
  it("decode to the trace that was encoded", () => {
    holds(
      ({ tablet, trace }) =>
        void expect(decodePages(tablet, trace.ticks, encodePages(trace, "claim"))).to.deep.equal(trace),
    );
  });

  it("decode from their cheaper form, which leaves out columns that are zero or repeat", () => {
    let short = 0;
    holds(({ random, tablet, trace }) => {
      const rows = [0, 1].map(() => tickAt(trace, random(trace.ticks)).inputs);
      const steady = recordTrace(
        tablet,
        Array.from({ length: 3 * trace.ticks }, (_, tick) => rows[Number(tick > 300)]),
      );
      for (const each of [trace, steady]) {
        expect(decodePages(tablet, each.ticks, packPages(each, "claim"))).to.deep.equal(each);
        expect(decodeProof(tablet, each.ticks, packPages(each, "proof"))).to.deep.equal(each);
        if (packPages(each, "proof").length < encodePages(each, "proof").length) short++;
      }
    });
    expect(short).to.be.above(10);
  });

  it("are refused in a short form that is cut, padded or names no column", () => {
    const trace = longestSession(bundledTablet("agents-v3"));
    const short = packPages(trace, "claim");
    for (const bytes of [short.subarray(0, -1), Uint8Array.of(...short, 0), new Uint8Array(0)]) {
      expect(() => decodePages(trace, trace.ticks, bytes)).to.throw(/pages of 2041 ticks take 14336 bytes/);
    }
    expect(() => decodePages(trace, trace.ticks, short.with(3, 56))).to.throw(/none has the number 56/);
  });

  it("hash differently after any change of an input, a state, an output or the length", () => {
    holds(({ random, trace }) => {
      const hash = traceHash(trace);
      if (trace.ticks > 1) expect(traceHash(sliceTrace(trace, 0, trace.ticks - 1))).to.not.equal(hash);
      const column = ["newState", "outputs", "inputs"][random(trace.nIn ? 3 : 2)];
      tickAt(trace, random(trace.ticks))[column][0] ^= 1;
      expect(traceHash(trace)).to.not.equal(hash);
    });
  });
});

describe("the search for a paying session", () => {
  const pins = { finishPin: 0, abortPin: 1, payPins: [2] };
  const outputs = (nIn, finish, pay) =>
    patternTablet(nIn, 3, 3, (i) => ({ op: "nand", a: [finish, 1, pay][i], b: [finish, 1, pay][i] }));

  it("finds one on agents-v3", () => {
    expect(findPayment(bundledTablet("agents-v3"), { finishPin: 10, abortPin: 13, payPins: [11, 12] })).to.equal("yes");
  });

  it("says never only after trying everything", () => {
    expect(findPayment(outputs(2, 2, 3), pins)).to.equal("yes");
    expect(findPayment(outputs(2, 2, 1), pins)).to.equal("never");
    expect(findPayment(outputs(40, 2, 1), pins)).to.equal("unknown");
  });
});
