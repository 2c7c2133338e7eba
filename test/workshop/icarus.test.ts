import { expect } from "chai";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { zeroState } from "../../src/netlist/step.ts";
import { decodeFields, encodeFields } from "../../src/netlist/pins.ts";
import { referenceStep, seeded } from "../support/circuits.ts";
import { scratch } from "../support/cli.ts";
import { build, describeWith } from "./support.ts";

const DESIGNS = Number(process.env.ICARUS_DESIGNS ?? 6);
const TICKS = 200;

/** A design with odd ranges, signs, first values, resets of both kinds, and arrays whose indices stray. */
function randomDesign(random) {
  const pick = (choices) => choices[random(choices.length)];
  function signal(name, least = 1) {
    const [width, low, signed] = [least + random(5 - least), pick([0, 0, 1, 5, -2]), random(3) === 0];
    const range = random(4) ? [low + width - 1, low] : [low, low + width - 1];
    return { name, width, low, signed, type: `${signed ? "signed " : ""}[${range.join(":")}]` };
  }
  const many = (prefix, count, least) => Array.from({ length: count }, (_, i) => signal(`${prefix}${i}`, least));
  const [inputs, registers, outputs] = [many("i", 3), many("r", 4), many("o", 3)];
  const readable = [...inputs, ...registers];
  function leaf() {
    const { name, width, low } = pick(readable);
    // Icarus takes the one bit of a signed scalar to be signed, which the standard does not.
    const bit = `${name}[${low + random(width)}]`;
    return pick([name, name, name, width > 1 ? bit : name, `$signed(${name})`]);
  }
  const constant = () => pick([`3'd${random(8)}`, `3'sd${random(4)}`, `(-3'sd${random(4)})`, `${random(4)}`]);
  const operators = ["+", "-", "*", "^", "&", "|", "<", ">=", "==", ">>>"];
  function value(depth = 2) {
    if (depth === 0) return random(5) ? leaf() : constant();
    if (random(6) === 0) return `(${leaf()} ? ${value(depth - 1)} : ${value(depth - 1)})`;
    return `(${value(depth - 1)} ${pick(operators)} ${value(random(depth))})`;
  }
  // Icarus widens a narrow sum between brackets, which the standard does not, so each is given its width first.
  const sum = (other) => `${leaf()} ${pick("+-")} ${other}`;
  const index = () => pick([leaf(), leaf(), sum(random(4)), `${pick(["$signed", "$unsigned"])}(${sum(leaf())})`]);

  const [declarations, statements, pokes] = [[], [], []];
  const watched = [...registers, ...outputs].map(({ name }) => name);
  for (const { name, type } of many("m", 2, 2)) {
    const sizes = random(3) ? [2 + random(4)] : [2, 2 + random(2)];
    const lows = sizes.map(() => pick([0, 0, 1, 3]));
    const ranges = sizes
      .map((size, k) => [lows[k], lows[k] + size - 1])
      .map((ends) => (random(3) ? ends : ends.reverse()));
    const element = () =>
      name + sizes.map((size, k) => `[${k ? `\`COLUMN(${index()}, ${lows[k]}, ${size})` : index()}]`).join("");
    declarations.push(`(* keep *) reg ${type} ${name} ${ranges.map((ends) => `[${ends.join(":")}]`).join("")};`);
    for (let row = 0; row < sizes[0]; row++) {
      for (let column = 0; column < (sizes[1] ?? 1); column++) {
        const place =
          name +
          [row, column]
            .slice(0, sizes.length)
            .map((at, k) => `[${lows[k] + at}]`)
            .join("");
        if (random(2)) declarations.push(`initial ${place} = ${random(16)};`);
        else pokes.push(`dut.${place} = 0;`);
        if (sizes.length === 1) watched.push(place);
      }
    }
    statements.push(
      `always @(posedge clk) if (${value(1)}) ${element()} <= ${value()}; else ${element()} <= ${leaf()};`,
    );
    // A two-state variable turns the simulator's x, past the end of the array, into the tablet's 0.
    declarations.push(`bit [3:0] from_${name};`);
    statements.push(`always_comb from_${name} = ${element()};`);
    readable.push({ name: `from_${name}`, width: 4, low: 0 });
  }
  for (const { name, type } of registers) {
    const [reset, to, declared] = [pick(["", "rst", "!arst_n"]), random(16), random(2)];
    declarations.push(`(* keep *) reg ${type} ${name}${declared ? ` = ${random(16)}` : ""};`);
    if (!declared) pokes.push(`dut.${name} = ${reset ? to : 0};`);
    const next = `if (${leaf()}) ${name} <= ${value()};`;
    const edges = `posedge clk${reset === "!arst_n" ? " or negedge arst_n" : ""}`;
    statements.push(`always @(${edges}) ${reset ? `if (${reset}) ${name} <= ${to}; else ` : ""}${next}`);
  }
  outputs.forEach(({ name }, i) => statements.push(`assign ${name} = ${i < 2 ? `from_m${i}` : value()};`));
  const ports = [
    ...inputs.map((it) => `input ${it.type} ${it.name}`),
    ...outputs.map((it) => `output ${it.type} ${it.name}`),
  ];
  const text = [
    `module top(input clk, input rst, input arst_n, ${ports.join(", ")});`,
    ...declarations,
    ...statements,
    "endmodule\n",
  ];
  return { text: text.join("\n"), inputs, pokes, watched };
}

/** The value of each watched name before each edge of the clock. */
function simulate({ text, inputs, pokes, watched }, rows) {
  const names = ["clk", "rst", "arst_n", ...inputs.map(({ name }) => name)];
  const show = `$display("${watched.map(() => "%0d").join(" ")}", ${watched.map((name) => `dut.${name}`).join()});`;
  const ticks = rows.map((row) => {
    const sets = Object.entries(row).map(([name, value]) => `${name} = ${value};`);
    return `${sets.join(" ")} #1 ${show} clk = 1; #1 clk = 0; #1;`;
  });
  const bench = `module bench; reg clk = 0, rst = 0, arst_n = 1; ${inputs.map((it) => `reg ${it.type} ${it.name};`).join(" ")}
    top dut(${names.map((name) => `.${name}(${name})`).join()});
    initial begin #1 ${pokes.join(" ")} #1\n${ticks.join("\n")}\nend endmodule`;
  const cwd = scratch();
  // Icarus lets a column past the end reach the next row, where the standard gives x.
  const column = "`define COLUMN(i, low, size) ((i) >= low && (i) < low + size ? (i) : 32'bx)\n";
  writeFileSync(join(cwd, "all.sv"), column + text + bench);
  execFileSync("iverilog", ["-g2012", "-gstrict-expr-width", "-o", "all.vvp", "all.sv"], { cwd, stdio: "pipe" });
  const lines = execFileSync("vvp", ["-n", "all.vvp"], { cwd, encoding: "utf8" }).trim().split("\n");
  return lines.map((line) => Object.fromEntries(line.split(" ").map((value, i) => [watched[i], Number(value)])));
}

describeWith("iverilog", "workshop: build against Icarus Verilog", () => {
  for (let seed = 0; seed < DESIGNS; seed++) {
    it(`matches random design ${seed} on every tick`, async () => {
      const random = seeded(seed);
      const design = randomDesign(random);
      const rows = Array.from({ length: TICKS }, (_, tick) => ({
        rst: Number(tick > 3 && random(20) === 0),
        arst_n: Number(tick <= 3 || random(20) > 0),
        ...Object.fromEntries(
          design.inputs.map(({ name, width, signed }) => [name, random(2 ** width) - (signed ? 2 ** (width - 1) : 0)]),
        ),
      }));
      const expected = simulate(design, rows);
      expect(expected).to.have.length(TICKS);
      const { tablet } = await build(design.text.replace(/`COLUMN\(([^,]*), \d, \d\)/g, "$1"));
      let state = zeroState(tablet);
      rows.forEach((row, tick) => {
        const { newState, outputs } = referenceStep(tablet, state, encodeFields(tablet.pins.inputs, row));
        const seen = { ...decodeFields(tablet.pins.state, state), ...decodeFields(tablet.pins.outputs, outputs) };
        // While an asynchronous reset is on, the simulator's registers have changed already, and a tablet's have not.
        const names = design.watched.filter((name) => row.arst_n || !name.startsWith("r"));
        const only = (values) => Object.fromEntries(names.map((name) => [name, values[name]]));
        expect(only(seen), `tick ${tick}, ${JSON.stringify(row)}, of\n${design.text}`).to.deep.equal(
          only(expected[tick]),
        );
        state = newState;
      });
    });
  }
});
