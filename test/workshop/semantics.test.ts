import { expect } from "chai";
import { buildTablet } from "../../src/workshop/index.ts";
import { build, refusal, tick } from "./support.ts";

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

  const array = (body) => `module m(input clk, input [2:0] i, input d, output y); reg mem [0:3];\n${body}\nendmodule`;
  const fill = "always @(posedge clk) mem[i[1:0]] <= d;";
  const wraps = /^design\.v:2: mem has an index that is signed or wider .* 2 bits/;
  const port = (declared) => `module m(\n${declared} a, output y); assign y = ^a; endmodule`;
  const register = (declared) =>
    `module m(input clk, output y);\n${declared} r; assign y = ^r; always @(posedge clk) r <= r + 1; endmodule`;
  const REFUSED = {
    "a wide index in a read": [array(`assign y = mem[i];\n${fill}`), wraps],
    "a wide index in a write": [array("always @(posedge clk) if (d) mem[i] <= d;\nassign y = mem[0];"), wraps],
    "a sum as an index": [array(`assign y = mem[i[1:0] + 1];\n${fill}`), wraps],
    "a signed index": [array(`assign y = mem[$signed(i[1:0])];\n${fill}`), wraps],
    "a variable index in two dimensions": [
      array("reg grid [0:1][0:1]; always @(posedge clk) grid[0][i[1:0]] <= d; assign y = grid[1][0];"),
      /^design\.v:2: grid has several dimensions/,
    ],
    "a variable index into an array that starts at 1": [
      array("reg from1 [1:3]; always @(posedge clk) from1[i[1:0]] <= d; assign y = from1[i[2:1]];"),
      /^design\.v:2: from1 has a variable index, so its range must start or end at 0/,
    ],
    "a signed input": [port("input signed [3:0]"), /^design\.v:2: a is signed.* \[3:0\].*\$signed/],
    "a signed output": [
      "module m(input a,\noutput signed [3:0] y); assign y = -a; endmodule",
      /^design\.v:2: y is signed/,
    ],
    "a port that does not end at 0": [port("input [4:1]"), /^design\.v:2: a must be declared \[3:0\]/],
    "a port that counts up": [port("input [0:3]"), /^design\.v:2: a must be declared \[3:0\]/],
    "a signed register": [register("reg signed [1:0]"), /^design\.v:2: r is signed/],
    "a register that does not end at 0": [register("reg [2:1]"), /^design\.v:2: r must be declared \[1:0\]/],
  };
  for (const [what, [text, message]] of Object.entries(REFUSED)) {
    it(`refuses ${what}`, async () => expect(await refusal(() => build(text))).to.match(message));
  }

  const counter = (name, statement) => `module m(input clk, input ${name}, input en, output reg [1:0] left);
    always @(posedge clk) ${statement}
  endmodule`;

  it("knows a reset to 3 by any usual name, and under an enable", async () => {
    for (const condition of ["!rst_l", "reset_in", "sync_rst", "!core_reset_sync_n", "!nrst", "!rst_ni"]) {
      const name = condition.replace("!", "");
      const text = counter(name, `if (en) begin if (${condition}) left <= 3; else left <= left - 1; end`);
      expect(await refusal(() => build(text))).to.contain(`design.v:2: left is reset by ${name} to a value other`);
    }
  });

  it("takes a register that a reset clears, holds or leaves alone, and names that only look like a reset", async () => {
    for (const [name, statement] of [
      ["reset_in", "if (reset_in) left <= 0; else left <= 3;"],
      ["rst_l", "if (en) left <= rst_l ? 3 : 0;"],
      ["rst", "begin if (!rst) left[0] <= en; left[1] <= en; end"],
      ["first_burst", "if (first_burst) left <= 3;"],
    ]) {
      expect((await build(counter(name, statement))).tablet.nState, statement).to.equal(2);
    }
  });
});
