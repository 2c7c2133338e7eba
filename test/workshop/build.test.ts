import { expect } from "chai";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { REGISTRY_LIMITS } from "../../src/chain/registry.ts";
import { nandCount } from "../../src/netlist/circuit.ts";
import { buildTablet, optimizeTablet, readSources } from "../../src/workshop/index.ts";
import { scratch, tablet as run } from "../support/cli.ts";
import { build, bundledSource, refusal, tick } from "./support.ts";

const COUNTER = `module counter #(parameter WIDTH = 2, parameter STEP = 1) (input clk, input go, output full);
  reg [WIDTH-1:0] count;
  assign full = &count;
  always @(posedge clk) if (go) count <= count + STEP;
endmodule`;

describe("workshop: build", () => {
  it("names pins after ports and registers, as declared and high bit first", async () => {
    const { tablet, warnings } = await build(`
      module flag(input clk, input d, output reg q); always @(posedge clk) q <= d; endmodule
      module top(input [1:0] b, input tick, input a, output [1:0] y, output z);
        reg [1:0] second; reg first;
        (* pin = "a" *) reg held;
        flag inner(.clk(tick), .d(first ^ held), .q(z));
        assign y = second;
        always @(posedge tick) begin held <= a; first <= !a; second <= b; end
      endmodule`);
    expect(tablet.name).to.equal("top");
    expect(tablet.pins).to.deep.equal({
      inputs: ["b[1]", "b[0]", "a"],
      outputs: ["y[1]", "y[0]", "z"],
      state: ["second[1]", "second[0]", "first", "a", "inner.q"],
    });
    expect(tick(tablet, { second: 1, first: 1 }, { b: 2, a: 1 })).to.deep.equal({
      next: { second: 2, first: 0, a: 1, "inner.q": 1 },
      outputs: { y: 1, z: 0 },
    });
    expect(warnings).to.deep.equal([]);
  });

  it("computes what Verilog's operators compute, on every row", async () => {
    const { tablet } = await build(`
      module alu(input [2:0] a, input [2:0] b, output [5:0] product, output [3:0] sum, output less, output [2:0] shifted,
                 output either, output [2:0] rest, output [3:0] negated, output [2:0] third, output logic [1:0] highest);
        assign product = a * b, sum = a + b, less = $signed(a) < $signed(b), shifted = a >> b, either = a || b;
        assign rest = a % 3, negated = $signed(a) / -4'sd1, third = a / 3;
        function automatic [1:0] top(input [2:0] v); top = 0; for (int i = 0; i < 3; i++) if (v[i]) top = i + 1; endfunction
        always_comb highest = top(a);
      endmodule`);
    const signed = (n) => (n << 29) >> 29;
    for (let a = 0; a < 8; a++) {
      for (let b = 0; b < 8; b++) {
        expect(tick(tablet, {}, { a, b }).outputs).to.deep.equal({
          product: a * b,
          sum: a + b,
          less: Number(signed(a) < signed(b)),
          shifted: a >> b,
          either: Number(a + b > 0),
          rest: a % 3,
          negated: -signed(a) & 15,
          third: Math.floor(a / 3),
          highest: 32 - Math.clz32(a),
        });
      }
    }
  });

  it("multiplies signed numbers and constants of any width", async () => {
    const { tablet } = await build(`module m(input signed [2:0] a, input signed [3:0] b, input signed c,
      output signed [8:0] wide, output [2:0] cut, output signed [6:0] fixed, output signed [4:0] one, output [7:0] plain);
      assign wide = a * b, cut = b * a, fixed = -3 * b, one = b * c, plain = 5 * $unsigned(b);
    endmodule`);
    for (let a = -4; a < 4; a++) {
      for (let b = -8; b < 8; b++) {
        const c = a >> 2;
        const expected = {
          wide: (a * b) | 0,
          cut: (a * b) & 7,
          fixed: (-3 * b) | 0,
          one: (b * c) | 0,
          plain: 5 * (b & 15),
        };
        expect(tick(tablet, {}, { a, b, c }).outputs).to.deep.equal(expected);
      }
    }
  });

  it("stores arrays and reads tables", async () => {
    const { tablet } = await build(`
      module m(input clk, input at, input [1:0] d, output [1:0] y, output [1:0] z);
        reg [1:0] slot [0:1]; reg [1:0] fixed [0:1];
        initial begin fixed[0] = 2; fixed[1] = 1; end
        always @(posedge clk) slot[at] <= d;
        assign y = slot[!at], z = fixed[at];
      endmodule`);
    expect(tick(tablet, { "slot[0]": 3 }, { at: 1, d: 2 })).to.deep.equal({
      next: { "slot[0]": 3, "slot[1]": 2 },
      outputs: { y: 3, z: 1 },
    });
  });

  it("takes the legend from attributes, which follow parameters, and optimize keeps it", async () => {
    const parameters = { MAX_RETRIES: 5 };
    const { tablet } = await buildTablet(await readSources([bundledSource("agents-v3")]), { parameters });
    expect(tablet.legend.caps).to.include({ retries: 5, turns: 255 });
    expect(tablet.legend.codes[3]).to.equal("too many tool retries");
    const { tablet: smaller } = await optimizeTablet(tablet, { steps: 100_000 });
    expect(smaller.hash).to.not.equal(tablet.hash);
    expect(smaller.legend).to.deep.equal(tablet.legend);
  });

  it("reads a legend in any language, and names the line of a wrong one", async () => {
    const design = (attribute) => `module m(input a,\n(* ${attribute} *) output y); assign y = !a; endmodule`;
    const { legend } = (await build(design('means = "Déjà vu \\\\u 完", values = "0, 1"'))).tablet;
    expect([legend.pins.y, legend.values.y]).to.deep.equal(["Déjà vu \\u 完", ["0", "1"]]);
    expect(await refusal(() => build(design("cap = 1")))).to.match(/^design\.v:2: .*"y" is not a state field/);
  });

  it("numbers pins from the low bit when asked", async () => {
    const text = "module m(input clk, input [1:0] x, output reg [1:0] y); always @(posedge clk) y <= x + 1; endmodule";
    const { tablet } = await build(text, { lowBitFirst: true });
    expect(tablet.pins).to.deep.equal({ inputs: ["x[0]", "x[1]"], outputs: ["y[0]", "y[1]"], state: ["y[0]", "y[1]"] });
    expect(tick(tablet, { y: 1 }, { x: 1 })).to.deep.equal({ next: { y: 2 }, outputs: { y: 1 } });
  });

  it("gives an array one write port, however many statements write it", async () => {
    const head = `module m(input clk, input [2:0] op, input [3:0] at, input [3:0] v, output [3:0] q);
      reg [3:0] cell_ [0:10]; assign q = cell_[at];`;
    const values = ["v", "~v", "q & v", "q | v", "q ^ v", "q + 4'd1", "q >> 1", "4'd9"];
    const cases = (target) => `case (op) ${values.map((value, op) => `${op}: ${target} ${value};`).join(" ")} endcase`;
    const many = await build(`${head} always @(posedge clk) ${cases("cell_[at] <=")} endmodule`);
    const one = await build(
      `${head} reg [3:0] n; always @* ${cases("n =")} always @(posedge clk) cell_[at] <= n; endmodule`,
    );
    expect(nandCount(many.tablet)).to.be.at.most(1.1 * nandCount(one.tablet));
    expect(many.lowerings.structural).to.be.above(2 * nandCount(many.tablet));
  });

  it("warns of a tablet that is too large to store", async () => {
    const wide = (bits) => `aag 1 1 0 ${bits} 0\n2\n${"3\n".repeat(bits)}`;
    expect((await build(wide(REGISTRY_LIMITS.gates))).warnings).to.deep.equal([]);
    expect((await build(wide(REGISTRY_LIMITS.gates + 1))).warnings.join()).to.match(/^too large to store: .* gates/);
  });

  it("sets parameters, in any notation", async () => {
    const { tablet } = await build(COUNTER, { parameters: { WIDTH: "0x4", STEP: -3 } });
    expect(tick(tablet, { count: 1 }, { go: 1 }).next).to.deep.equal({ count: 14 });
    expect((await build(COUNTER, { parameters: { WIDTH: "4'B0101" } })).tablet.nState).to.equal(5);
  });

  it("takes a falling edge, and an asynchronous reset to zero", async () => {
    const { tablet } = await build(`
      module m(input clk, input rst_n, input d, output reg q);
        always @(negedge clk or negedge rst_n) if (!rst_n) q <= 0; else q <= d;
      endmodule`);
    expect(tick(tablet, { q: 1 }, { rst_n: 0, d: 1 })).to.deep.equal({ next: { q: 0 }, outputs: { q: 0 } });
    expect(tick(tablet, { q: 1 }, { rst_n: 1, d: 0 })).to.deep.equal({ next: { q: 0 }, outputs: { q: 1 } });
    expect(tick(tablet, { q: 0 }, { rst_n: 1, d: 1 }).next).to.deep.equal({ q: 1 });
  });

  it("says which registers and assertions it leaves out, and stores a register marked keep", async () => {
    const { tablet, warnings } = await build(`module m(input clk, input a, output y);
      reg unused;
      (* keep *) reg audit;
      integer i;
      assign y = !a;
      always @(posedge clk) begin unused <= a; for (i = 0; i < 1; i = i + 1) audit <= a; end
      always @* assert (y != a);
    endmodule`);
    expect(tablet.pins.state).to.deep.equal(["audit"]);
    expect(nandCount(tablet)).to.equal(1);
    expect(warnings).to.have.length(2);
    expect(warnings[0]).to.match(/^design\.v:2: unused cannot affect an output/);
    expect(warnings[1]).to.match(/^design\.v:7: this assertion is not proved/);
  });

  it("reads x as 0 in both lowerings", async () => {
    const { tablet } = await build("module m(input s, input a, output y); assign y = s ? a : 1'bx; endmodule");
    expect(tick(tablet, {}, { a: 1 }).outputs).to.deep.equal({ y: 0 });
  });

  const inside = (body) => `module m(input clk, input other, input rst, input a, output y);\n${body}\nendmodule`;
  const q = "reg q; assign y = q;";
  const REFUSED = {
    "two clocks": [
      inside(`reg p, q; assign y = p ^ q;\nalways @(posedge clk) p <= a;\nalways @(posedge other) q <= a;`),
      /^design\.v:4: q changes on posedge other and p \(design\.v:3\) on posedge clk/,
    ],
    "both edges": [
      inside(`reg p, q; assign y = p ^ q;\nalways @(posedge clk) p <= a;\nalways @(negedge clk) q <= a;`),
      /^design\.v:4: q changes on negedge clk/,
    ],
    "a gated clock": [
      inside(`${q} wire g = clk & a;\nalways @(posedge g) q <= other;`),
      /^design\.v:3: q has a clock that/,
    ],
    "a clock read as data": [inside(`${q}\nalways @(posedge clk) q <= a & clk;`), /^design\.v:1: clk is the clock/],
    "a loop": [inside("wire w;\nassign w = ~(w & a); assign y = w ^ other;"), /^design\.v:2: w depends on itself/],
    "a loop of bare wires": [
      inside("wire v, w;\nassign w = v, v = w, y = w & a;"),
      /^design\.v:2: [vw] is read, but nothing drives it/,
    ],
    "a latch": [inside(`${q}\nalways @* if (a) q = other;`), /^design\.v:3: q keeps its value without a clock/],
    "an asynchronous set and reset": [
      inside(
        `${q}\nalways @(posedge clk or posedge rst or posedge other) if (rst) q <= 0; else if (other) q <= 1; else q <= a;`,
      ),
      /^design\.v:3: q has more than one asynchronous control/,
    ],
    "a reset that could pulse between ticks": [
      inside(
        `${q} reg p; wire both = p & rst; always @(posedge clk) p <= other;\nalways @(posedge clk or posedge both) if (both) q <= 0; else q <= a;`,
      ),
      /^design\.v:\d: [qy] has an asynchronous reset that could pulse/,
    ],
    "an asynchronous load": [
      inside(`${q}\nalways @(posedge clk or posedge rst) if (rst) q <= other; else q <= a;`),
      /^design\.v:3: [qy] is loaded asynchronously/,
    ],
    "an array with a negative bound": [
      inside("reg mem [-1:1]; always @(posedge clk) mem[$signed({a, other})] <= rst; assign y = mem[1];"),
      /^design\.v:2: mem has a negative bound/,
    ],
    "two drivers": [inside("assign y = a;\nassign y = other;"), /^design\.v:1: y is driven from more than one place/],
    "a misspelt name": [inside("assign y = a &\nohter;"), /^design\.v:3: ohter is read, but nothing drives it/],
    "an output that nothing drives": [inside(""), /^design\.v:1: y is read, but nothing drives it/],
    "a floating signal": [inside("assign y = a ? other : 1'bz;"), /^design\.v:2: .* can float/],
    "an inout port": ["module m(input a,\ninout p, output y); assign y = a; endmodule", /^design\.v:2: p is inout/],
    "no output": ["module m(input a); endmodule", /m has no output/],
    "a syntax error": [inside("assign y = ;"), /^design\.v:2: syntax error/],
    "a missing module": [inside("absent u(a, y);"), /absent.* is not part of the design/],
    "an empty file": ["", /^design\.v: no module found/],
    "two top modules": [`${inside("assign y = a;")} ${COUNTER}`, /name the top module; the modules are/],
  };
  for (const [what, [text, message]] of Object.entries(REFUSED)) {
    it(`refuses ${what}`, async () => expect(await refusal(() => build(text))).to.match(message));
  }

  it("stops a loop that never ends, and builds again afterwards", async () => {
    const endless = inside("integer i; reg r; assign y = r; always @* for (i = 0; i >= 0; i = i) r = a;");
    expect(await refusal(() => build(endless, { timeout: 1 }))).to.match(
      /^design\.v: yosys did not finish in 1 second/,
    );
    expect((await build(COUNTER)).tablet.nState).to.equal(2);
  });

  it("lets a reset load other values into a register that is declared to start at zero", async () => {
    const { tablet } = await build(inside("reg q = 0; assign y = q; always @(posedge clk) q <= rst ? 1 : a;"));
    expect(tick(tablet, {}, { rst: 1 }).next).to.deep.equal({ q: 1 });
  });

  it("keeps parameters and module names out of the yosys script", async () => {
    const attempts = [
      [{ parameters: { WIDTH: "2; delete" } }, /WIDTH is "2; delete", but it takes a number/],
      [{ parameters: { WIDTH: "2\ndelete" } }, /it takes a number/],
      [{ parameters: { "WIDTH 2; delete; #": 1 } }, /has no parameter .*the parameters are STEP, WIDTH/],
      [{ top: "counter; delete" }, /no module is named "counter; delete"/],
    ];
    for (const [options, message] of attempts) expect(await refusal(() => build(COUNTER, options))).to.match(message);
    expect(await refusal(() => build(COUNTER.replace("counter", "\\a;delete ")))).to.match(/needs a plain name/);
  });

  it("reads files under any name and as editors save them, with what they include", async () => {
    const folder = scratch();
    mkdirSync(join(folder, "inc"));
    const path = join(folder, '-p "a; delete" $&.v');
    const text = '// `include "design.v"\n`include "inc/width.vh"\n' + COUNTER.replace("WIDTH = 2", "WIDTH = `BITS");
    writeFileSync(path, `\ufeff${text.replaceAll("\n", "\r\n")}`);
    writeFileSync(join(folder, "inc/width.vh"), '`include "bits.vh"');
    writeFileSync(join(folder, "inc/bits.vh"), "`define BITS 3");
    expect((await buildTablet(await readSources([path]))).tablet.nState).to.equal(3);
    writeFileSync(join(folder, "inc/bits.vh"), "\nwire wire;");
    expect(await refusal(async () => buildTablet(await readSources([path])))).to.contain("inc/bits.vh:2: syntax error");
  });

  it("writes the tablet from the command line, and never over its source", async () => {
    const cwd = scratch();
    writeFileSync(join(cwd, "c.v"), COUNTER);
    const { status, json } = await run(["build", "c.v", "-P", "WIDTH=3", "--out", "c.json", "--json"], { cwd });
    expect(status).to.equal(0);
    expect(json.bytes).to.equal(7 * json.nand + 4 * 3);
    expect(json.nand).to.equal(Math.min(json.lowerings.structural, json.lowerings.abc));
    expect(JSON.parse(readFileSync(join(cwd, "c.json"), "utf8")).netlist).to.equal(json.netlist);
    for (const args of [
      ["--out", "./c.v"],
      ["--out", "d.json", "-P", "WIDTH"],
    ]) {
      expect((await run(["build", "c.v", ...args], { cwd })).status).to.equal(2);
    }
    expect(readFileSync(join(cwd, "c.v"), "utf8")).to.equal(COUNTER);
    expect(existsSync(join(cwd, "d.json"))).to.equal(false);
  });
});
