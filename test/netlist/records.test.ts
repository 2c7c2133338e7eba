import { expect } from "chai";
import fc from "fast-check";
import { TabletError } from "../../src/errors.ts";
import { parseHex, toHex } from "../../src/netlist/bits.ts";
import { flatten, MAX_REF_DEPTH } from "../../src/netlist/circuit.ts";
import { decodeRecords, encodeRecords } from "../../src/netlist/records.ts";
import { step } from "../../src/netlist/step.ts";
import { createTablet } from "../../src/netlist/tablet.ts";
import { randomTablet, randomVector, referenceStep, seeded } from "../support/circuits.ts";

const CPU = `0x${"aa".repeat(20)}`;
const ref = (id, ins, nOuts = 1) => ({ op: "ref", cpu: CPU, id: BigInt(id), ins, nOuts });
const circuit = (id, records, nIn = 1, nOut = 1) => ({
  cpu: CPU,
  id: BigInt(id),
  nIn,
  nOut,
  netlist: encodeRecords(records),
});
const NOT = { op: "nand", a: 2, b: 2 };

describe("netlist records", () => {
  it("encode to the standard's bytes, and decode again", () => {
    const records = [{ op: "latch", d: 5 }, { op: "nand", a: 2, b: 3 }, ref(0x0102030405060708n, [2, 4])];
    const netlist = encodeRecords(records);
    expect(toHex(netlist)).to.equal(
      `0x01000005${"00000002000003"}02${"aa".repeat(20)}01020304050607080201000002000004`,
    );
    expect(decodeRecords({ nIn: 1, nOut: 1, netlist })).to.deep.equal(records);
  });

  for (const [name, nIn, nOut, hex, message] of [
    ["a cut NAND", 2, 1, "000000020000", /truncated: the record at byte 0 needs 7 bytes and has 6/],
    ["a cut REF", 2, 1, "02aa", /truncated/],
    ["a NAND that reads itself", 2, 1, "00000002000004", /reads signal 4/],
    ["a LATCH of a signal past the end", 2, 1, "01000005", /stores signal 5, but the last signal is 4/],
    ["too many inputs", 65_537, 1, "00000002000003", /nIn is 65537/],
    ["a fractional count", 2, 1.5, "00000002000003", /nOut is 1.5/],
  ]) {
    it(`refuse ${name}`, () =>
      expect(() => createTablet({ nIn, nOut, netlist: parseHex(hex) })).to.throw(TabletError, message));
  }

  it("give a tablet another identity under another pin count", () => {
    const { nIn, netlist, hash, sha256 } = randomTablet(seeded(1), { nIn: 3, nOut: 2, nState: 1, nand: 9 });
    expect(createTablet({ nIn, nOut: 3, netlist }))
      .to.include({ sha256 })
      .and.not.include({ hash });
  });

  it("are either refused clearly or evaluate like the reference, however they are damaged", () => {
    const { nIn, nOut, netlist } = randomTablet(seeded(5), { nIn: 4, nOut: 3, nState: 3, nand: 12 });
    const seen = { read: 0, refused: 0 };
    fc.assert(
      fc.property(
        fc.array(fc.tuple(fc.nat(netlist.length - 1), fc.nat(20)), { maxLength: 3 }),
        fc.nat(3),
        (edits, cut) => {
          const damaged = netlist.slice(0, netlist.length - (cut === 3 ? 2 : 0));
          for (const [at, value] of edits) damaged[at] = value;
          let tablet;
          try {
            tablet = createTablet({ nIn, nOut, netlist: damaged });
          } catch (error) {
            seen.refused++;
            return void expect(error).to.be.instanceOf(TabletError);
          }
          seen.read++;
          const row = [Uint8Array.of(5), Uint8Array.of(9)];
          expect(step(tablet, ...row)).to.deep.equal(referenceStep(tablet, ...row));
        },
      ),
      { seed: 284, numRuns: 2000 },
    );
    expect(Math.min(seen.read, seen.refused)).to.be.above(100);
  });
});

describe("flattening REF records", () => {
  it("keeps the behaviour and state order of the target, with outputs that need copying", () => {
    const random = seeded(7);
    const inner = randomTablet(random, { nIn: 3, nOut: 2, nState: 4, nand: 20 });
    const refs = [{ cpu: CPU, id: 1n, nIn: 3, nOut: 2, netlist: inner.netlist }];
    const twice = createTablet({ ...circuit(0, [ref(1, [2, 3, 4], 2), ref(1, [4, 3, 2], 2)], 3, 4), refs });
    expect(twice.nState).to.equal(8);
    for (let row = 0; row < 200; row++) {
      const [[state], [x]] = [randomVector(random, 8), randomVector(random, 3)];
      const first = step(inner, Uint8Array.of(state & 15), Uint8Array.of(x));
      const second = step(inner, Uint8Array.of(state >> 4), Uint8Array.of((x >> 2) | (x & 2) | ((x & 1) << 2)));
      expect(step(twice, Uint8Array.of(state), Uint8Array.of(x))).to.deep.equal({
        newState: Uint8Array.of(first.newState[0] | (second.newState[0] << 4)),
        outputs: Uint8Array.of(first.outputs[0] | (second.outputs[0] << 2)),
      });
    }
    expect(createTablet({ nIn: 3, nOut: 4, netlist: twice.flatNetlist }).hash).to.equal(twice.hash);
  });

  const tower = (height, level) => [
    circuit(0, [NOT]),
    ...Array.from({ length: height }, (_, i) => circuit(i + 1, level(i))),
  ];

  it("nests to its stated depth and no further", () => {
    const refs = tower(MAX_REF_DEPTH + 1, (below) => [ref(below, [2])]);
    expect(flatten(refs[MAX_REF_DEPTH], refs).gates).to.have.length(1);
    expect(() => flatten(refs[MAX_REF_DEPTH + 1], refs)).to.throw(/nest more than 32/);
  });

  it("refuses a loop", () => {
    const refs = [circuit(1, [ref(2, [2])]), circuit(2, [ref(1, [2])])];
    expect(() => flatten(refs[0], refs)).to.throw(/in a loop/);
  });

  it("refuses 2^30 gates without expanding them", () => {
    const refs = tower(30, (below) => [ref(below, [2]), ref(below, [3])]);
    expect(() => flatten(refs[30], refs)).to.throw(/expands to more than 1000000 gates/);
  });
});
