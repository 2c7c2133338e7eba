import { expect } from "chai";
import { buildTablet, checkProperties } from "../../src/workshop/index.ts";
import { build, tick } from "./support.ts";

const column = (tablet, input, rows, output) =>
  Array.from({ length: rows }, (_, value) => tick(tablet, {}, { [input]: value }).outputs[output]);

describe("workshop: build does what a simulator does", () => {
  it("keeps defaults and priority, whatever a case promises", async () => {
    const hints = [
      ["unique", ""],
      ["unique0", ""],
      ["priority /* why */", ""],
      ["`PROMISE", ""],
      ["(* full_case, parallel_case *)", ""],
      ["", "// synopsys full_case parallel_case\n"],
      ["", "/* synthesis parallel_case full_case */"],
    ];
    const blocks = hints.map(
      ([before, after], i) => `
        always @(*) begin abort${i} = 1; ${before} case (judge) ${after} 1, 2: abort${i} = 0; endcase end
        always_comb ${before} case (1'b1) ${after} judge[0]: pay${i} = 1; judge[1]: pay${i} = 2; default: pay${i} = 0; endcase`,
    );
    const ports = hints.map((_, i) => `output logic abort${i}, output logic [1:0] pay${i}`);
    const { tablet } = await buildTablet([
      {
        name: "design.v",
        text: `\`define PROMISE unique
          module m(input [1:0] judge, ${ports.join()}, output logic full_case, output \\priority );
            \`include "source1.v"
            always_comb begin full_case = 1; unique if (judge == 1) full_case = 0; else if (judge == 2) full_case = 0; end
            assign \\priority = judge[0];
          endmodule`,
      },
      { name: "blocks.vh", text: blocks.join(""), included: true },
    ]);
    hints.forEach((hint, i) => {
      expect(column(tablet, "judge", 4, `abort${i}`), hint.join()).to.deep.equal([1, 0, 0, 1]);
      expect(column(tablet, "judge", 4, `pay${i}`), hint.join()).to.deep.equal([0, 1, 2, 1]);
    });
    expect(column(tablet, "judge", 4, "full_case")).to.deep.equal([1, 0, 0, 1]);
    expect(column(tablet, "judge", 4, "priority")).to.deep.equal([0, 1, 0, 1]);
  });

  it("reads 0 past either end of a vector, and writes nothing there", async () => {
    const { tablet } = await build(`
      module m(input [2:0] tool, output ok, output minus, output offset, output rising, output [1:0] pair, output reg [3:0] set);
        localparam [3:0] ALLOWED = 4'b0011;
        wire signed [3:0] negative = -1; wire [4:1] from1 = 15; wire [0:3] up = 4'b1101;
        assign ok = ALLOWED[tool], minus = negative[tool], offset = from1[tool], rising = up[tool], pair = negative[tool +: 2];
        always @* begin set = 0; set[tool] = 1; end
      endmodule`);
    const expected = {
      ok: [1, 1, 0, 0, 0, 0, 0, 0],
      minus: [1, 1, 1, 1, 0, 0, 0, 0],
      offset: [0, 1, 1, 1, 1, 0, 0, 0],
      rising: [1, 1, 0, 1, 0, 0, 0, 0],
      pair: [3, 3, 3, 1, 0, 0, 0, 0],
      set: [1, 2, 4, 8, 0, 0, 0, 0],
    };
    for (const [name, values] of Object.entries(expected))
      expect(column(tablet, "tool", 8, name), name).to.deep.equal(values);
  });

  it("reads 0 from a function that assigns nothing, a default of x, and a constant division by zero", async () => {
    const { tablet } = await build(`module m(input [1:0] s, output unset, output reg open, output broken);
      function pick(input on); if (on) pick = 1; endfunction
      wire none = 0;
      assign unset = pick(s[0]), broken = s[0] ? 1'b1 : 1'b1 / none;
      always @* case (s) 1, 3: open = 1; default: open = 'x; endcase
    endmodule`);
    for (const name of ["unset", "open", "broken"])
      expect(column(tablet, "s", 4, name), name).to.deep.equal([0, 1, 0, 1]);
  });

  it("reads a division by zero as 0", async () => {
    const { tablet } = await build(`module m(input [1:0] by, output [2:0] share, output [2:0] rest);
      assign share = 3'd7 / by, rest = 3'd7 % by;
    endmodule`);
    expect(column(tablet, "by", 4, "share")).to.deep.equal([0, 7, 3, 2]);
    expect(column(tablet, "by", 4, "rest")).to.deep.equal([0, 0, 1, 1]);
  });

  it("takes an array's index that fits its address, and reads 0 where there is no element", async () => {
    const { tablet } = await build(`module m(input clk, input [2:0] i, input d, output y, output reg z);
      reg mem [3];
      wire [1:0] at = i;
      always @(posedge clk) if (d) case (i[2]) 0: mem[i[1:0]] <= 1; 1: for (int k = 0; k < 3; k++) mem[k] <= 0; endcase
      assign y = mem[d ? at : 2'd0];
      always @* if (i < 3) z = mem[2'(i + 1)]; else z = 0;
    endmodule`);
    const state = { mem: 0b101 };
    expect(tick(tablet, state, { i: 3, d: 1 })).to.deep.equal({ next: state, outputs: { y: 0, z: 0 } });
    expect(tick(tablet, state, { i: 1, d: 1 })).to.deep.equal({
      next: { mem: 0b111 },
      outputs: { y: 0, z: 1 },
    });
  });

  it("reads 0 and writes nothing at an index that is too wide, negative, or in another row", async () => {
    const { tablet } = await build(`module m(input clk, input signed [3:0] i, output [1:0] y, output z);
      reg [1:0] from2 [2:3]; reg grid [0:1][0:1];
      assign y = from2[i], z = grid[0][i] ^ grid[1][0];
      always @(posedge clk) begin from2[i] <= 1; grid[0][i] <= 1; grid[1][0] <= grid[1][0]; end
    endmodule`);
    const state = { "from2[2]": 2, "from2[3]": 3, grid: 0 };
    for (let i = -8; i < 8; i++) {
      const next = { ...state, ...([2, 3].includes(i) && { [`from2[${i}]`]: 1 }), grid: { 0: 1, 1: 2 }[i] ?? 0 };
      expect(tick(tablet, state, { i }), `i = ${i}`).to.deep.equal({
        next,
        outputs: { y: state[`from2[${i}]`] ?? 0, z: 0 },
      });
    }
  });

  it("gives properties the signs, indices and first values of the source", async () => {
    const { tablet } =
      await build(`module m(input clk, input signed [3:0] t, input [0:2] up, output cold, output top, output lit);
      reg [5:4] lamp = 2;
      assign cold = t < -2, top = up[0], lit = lamp[5];
      always @(posedge clk) lamp <= lamp + 1;
    endmodule`);
    const text = `assert property (cold == (t < -2)); assert property (top == up[0]); assert property (top == (up >= 4));
      assert property (lit == lamp[5]); assert property (lamp == 1 |-> next_lamp == 2); assert property (top == up[2]);`;
    const { properties } = await checkProperties(tablet, { properties: [{ name: "p.v", text }] });
    expect(properties.map(({ holds }) => holds)).to.deep.equal([true, true, true, true, true, false]);
    expect(tick(tablet, {}, { t: -3 })).to.deep.equal({ next: { lamp: 3 }, outputs: { cold: 1, top: 0, lit: 1 } });
  });

  it("takes an asynchronous reset from a register that brings one in step with the clock", async () => {
    const { tablet } = await build(`module m(input clk, input rst_n, output reg [1:0] n);
      reg calm;
      always @(posedge clk or negedge rst_n) if (!rst_n) calm <= 0; else calm <= 1;
      always @(posedge clk or negedge calm) if (!calm) n <= 2; else n <= n + 1;
    endmodule`);
    expect(tick(tablet, {}, { rst_n: 1 })).to.deep.equal({ next: { n: 2, calm: 1 }, outputs: { n: 2 } });
    expect(tick(tablet, { calm: 1, n: 0 }, { rst_n: 1 }).next).to.deep.equal({ n: 1, calm: 1 });
    expect(tick(tablet, { calm: 1, n: 0 }, { rst_n: 0 })).to.deep.equal({ next: { n: 2, calm: 0 }, outputs: { n: 2 } });
  });

  const counter = (name, statement) => `module m(input clk, input ${name}, input en, output reg [1:0] left);
    always @(posedge clk) ${statement}
  endmodule`;

  it("starts a register where its reset puts it, by any usual name, and under an enable", async () => {
    for (const condition of ["!rst_l", "reset_in", "sync_rst", "!core_reset_sync_n", "!nrst", "!rst_ni"]) {
      const name = condition.replace("!", "");
      const text = counter(name, `if (en) begin if (${condition}) left <= 3; else left <= left - 1; end`);
      expect(tick((await build(text)).tablet, {}, {}).outputs, name).to.deep.equal({ left: 3 });
    }
  });

  it("starts at zero where a reset clears, holds or loads a register, or a name only looks like a reset", async () => {
    for (const [name, statement] of [
      ["reset_in", "if (reset_in) left <= 0; else left <= 3;"],
      ["rst_l", "if (en) left <= rst_l ? 3 : 0;"],
      ["rst", "begin if (!rst) left[0] <= en; left[1] <= en; end"],
      ["rst", "left <= rst ? {en, !en} : left + 1;"],
      ["first_burst", "if (first_burst) left <= 3;"],
    ]) {
      expect((await build(counter(name, statement))).tablet.pins.state, statement).to.deep.equal([
        "left[1]",
        "left[0]",
      ]);
    }
  });
});
