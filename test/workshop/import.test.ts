import { expect } from "chai";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { toLogic } from "../../src/netlist/logic.ts";
import { TabletError } from "../../src/errors.ts";
import { formatAiger, parseAiger } from "../../src/workshop/aiger.ts";
import { buildTablet, readSources } from "../../src/workshop/index.ts";
import { layOut } from "../../src/workshop/layout.ts";
import { randomTablet, seeded } from "../support/circuits.ts";
import { scratch, tablet as run } from "../support/cli.ts";
import { agreeEverywhere, describeWith, refusal, tick } from "./support.ts";

const from = async (name, text, options) => (await buildTablet([{ name, text }], options)).tablet;

const GATE = `# A gate that shuts after two knocks.
.model gate.v1
.inputs 9 knock \\
  2
.outputs open 9 same
.latch knock zeta 0
.latch staying open 1
.latch 2 idle 3
.names knock zeta staying
11 0
.subckt equal b=2 a=9 y=same
.end

.model equal
.inputs a b
.outputs y
.names a b y
00 1
11 1
.end
`;

/** The same gate. Its latches are zeta, open and idle. */
const GATE_AAG = [
  "aag 10 3 3 3 4",
  2,
  4,
  6,
  "8 4",
  "10 15 1",
  "12 6 12",
  10,
  2,
  20,
  "20 17 19",
  "14 4 8",
  "16 2 7",
  "18 3 6",
]
  .concat(
    "i0 9",
    "i1 knock",
    "i2 2",
    "l0 zeta",
    "l1 open other",
    "l2 idle",
    "o0 open",
    "o1 9",
    "o2 same",
    "c",
    "anything\n",
  )
  .join("\n");

describe("workshop: BLIF and AIGER", () => {
  for (const [name, text] of [
    ["gate.blif", GATE],
    ["gate.txt", GATE.replaceAll("\n", "\r\n")],
    ["gate.aag", GATE_AAG],
    ["gate.net", GATE_AAG.replaceAll("\n", "\r\n")],
  ]) {
    it(`builds ${name}, with its pins as declared and its latches as they start`, async () => {
      const tablet = await from(name, text);
      expect(tablet.pins).to.deep.equal({
        inputs: ["9", "knock", "2"],
        outputs: ["open", "9", "same"],
        state: ["zeta", "open:not", "idle"],
      });
      expect(tick(tablet, {}, { knock: 1, 9: 1 })).to.deep.equal({
        next: { zeta: 1, open: 1, idle: 0 },
        outputs: { open: 1, 9: 1, same: 0 },
      });
      expect(tick(tablet, { zeta: 1 }, { knock: 1, 9: 1, 2: 1 })).to.deep.equal({
        next: { zeta: 1, open: 0, idle: 1 },
        outputs: { open: 1, 9: 1, same: 1 },
      });
    });
  }

  it("reads constants, wide tables and a clock in BLIF", async () => {
    const wide = Array.from({ length: 20 }, (_, i) => `x[${i}]`).join(" ");
    const tablet = await from(
      "k.blif",
      `.model k\n.inputs ck ${wide}\n.outputs one none all q\n.names one\n1\n.names x[0] none\n` +
        `.names ${wide} all\n${"1".repeat(19)}- 1\n.latch all q re ck 0\n.end`,
    );
    expect(tick(tablet, {}, { x: 2 ** 19 - 1 })).to.deep.equal({
      next: { q: 1 },
      outputs: { one: 1, none: 0, all: 1, q: 0 },
    });
    expect(tablet.nIn).to.equal(20);
  });

  const blif = (body) => ["x.blif", `.model x\n.inputs a b\n.outputs y\n${body}\n.end\n`];
  for (const [what, [name, text, options], message] of [
    ["a cut BLIF file", ["x.blif", GATE.slice(0, 170)], /^x\.blif: the file is truncated/],
    ["an empty BLIF file", ["x.blif", ""], /^x\.blif: no model found/],
    ["a short row", blif(".names a b y\n1 1"), /^x\.blif:5: expected a row for 2 inputs/],
    ["rows of both kinds", blif(".names a b y\n11 1\n00 0"), /^x\.blif:6: a table's rows/],
    ["an undriven net", blif(".names a c y\n11 1"), /^x\.blif: c is read, but nothing drives it/],
    ["two drivers", blif(".names a b y\n11 1\n.names a y\n0 1"), /^x\.blif: y is driven from more than one/],
    ["a loop", blif(".names a y y\n11 1"), /^x\.blif: y depends on itself/],
    ["a model inside itself", blif(".subckt x a=a b=b y=y"), /^x\.blif:4: "x" holds itself/],
    ["a missing model", blif(".gate NAND2 A=a"), /^x\.blif:4: the file has no model named "NAND2"/],
    ["a level-sensitive latch", blif(".latch a y ah b 0"), /^x\.blif:4: "y" keeps its value without a clock edge/],
    ["another order of pins", ["x.blif", GATE, { lowBitFirst: true }], /keep that order/],
    ["a cut AIGER file", ["x.aag", GATE_AAG.slice(0, 33)], /^x\.aag: the file is truncated: it ends before latch 2/],
    [
      "a cut binary AIGER file",
      ["x.aig", "aig 3 2 0 1 1\n6\n\x02"],
      /^x\.aig: the file is truncated: it ends inside gate 0/,
    ],
    ["a huge AIGER file", ["x.aig", "aig 4000000000 1 0 1 3999999999\n2\n"], /declares 4000000000 variables/],
    ["no AIGER header", ["x.aig", "hello"], /expected an AIGER header/],
    ["an AIGER loop", ["x.aag", "aag 2 0 0 1 2\n2\n2 4 1\n4 2 1\n"], /in a loop/],
    ["an undefined literal", ["x.aag", "aag 2 1 0 1 0\n2\n4\n"], /literal 4 is read, but nothing defines it/],
    ["constraints", ["x.aag", "aag 1 1 0 1 0 0 1\n2\n2\n2\n"], /constraints/],
  ]) {
    it(`refuses ${what}`, async () => expect(await refusal(() => from(name, text, options))).to.match(message));
  }

  it("reads back the binary AIGER that it writes, and refuses it wherever it is cut", () => {
    const circuit = randomTablet(seeded(3), { nIn: 6, nOut: 40, nState: 0, nand: 400 });
    const bytes = formatAiger(toLogic(circuit));
    expect(agreeEverywhere(layOut(parseAiger(bytes).logic), circuit)).to.equal(true);
    for (let end = 0; end < bytes.length; end++) expect(() => parseAiger(bytes.subarray(0, end))).to.throw(TabletError);
  });
});

describeWith("yosys", "workshop: what plain yosys writes", () => {
  const DESIGN = `module m(input clk, input rst, input en, input [1:0] by, output reg [2:0] n = 5, output big);
    assign big = n > by; always @(posedge clk) if (rst) n <= 5; else if (en) n <= n + by;
  endmodule`;

  it("builds as BLIF and as AIGER, to the behaviour of the Verilog", async () => {
    const cwd = scratch();
    writeFileSync(join(cwd, "m.v"), DESIGN);
    const writes = "write_blif m.blif; aigmap; write_aiger -symbols m.aig; write_aiger -ascii -symbols m.aag";
    execFileSync("yosys", ["-q", "-p", `read_verilog m.v; synth; dffunmap; ${writes}`], { cwd });
    for (const file of ["m.blif", "m.aig", "m.aag"]) {
      const { tablet } = await buildTablet(await readSources([join(cwd, file)]));
      expect(tick(tablet, {}, {}).outputs, file).to.deep.equal({ n: 5, big: 1 });
      for (let n = 0; n < 8; n++) {
        expect(tick(tablet, { n }, { en: 1, by: 3 }), file).to.deep.equal({
          next: { n: (n + 3) % 8 },
          outputs: { n, big: +(n > 3) },
        });
      }
    }
    expect((await run(["build", "m.aig", "--out", "m.json", "--json"], { cwd })).json).to.include({
      name: "m",
      nState: 3,
    });
  });

  it("builds BLIF that holds yosys's own gates and flip-flops", async () => {
    const cwd = scratch();
    writeFileSync(join(cwd, "m.v"), DESIGN.replace(" = 5,", ","));
    execFileSync("yosys", ["-q", "-p", "read_verilog m.v; synth; write_blif -icells m.blif"], { cwd });
    const { tablet } = await buildTablet(await readSources([join(cwd, "m.blif")]));
    expect(tick(tablet, {}, { en: 1, by: 2 })).to.deep.equal({ next: { n: 7 }, outputs: { n: 5, big: 1 } });
  });
});
