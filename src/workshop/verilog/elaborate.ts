import { quote, TabletError } from "../../errors.ts";
import type { Timeout } from "../time.ts";
import { checkArrayIndices } from "./arrays.ts";
import { Nets } from "./nets.ts";
import type { Source } from "./sources.ts";
import { type Module, runYosys } from "./yosys.ts";

/** Which module of a design to take, and how. */
export interface DesignOptions extends Timeout {
  /** Default: the one module that no other instantiates. */
  top?: string;
  /** Values for its parameters: whole numbers, or Verilog numbers such as `8'hff`. */
  parameters?: Readonly<Record<string, string | number | bigint>>;
}

/** A design with its hierarchy flattened. Flip-flops and assertions have the same cell names in every view of it. */
export interface Design {
  top: string;
  /** As it was written, with nothing simplified: the view in which faults are looked for. */
  written: Nets;
  warnings: string[];
  /** In single-bit gates, after any further yosys commands. */
  toGates: (commands?: readonly string[]) => Promise<Nets>;
}

/**
 * Narrows arithmetic first: Verilog makes it 32 bits wide, which would cost tens of thousands of dead gates.
 * `||` stays whole, so that the premise of an assertion `!p || q` can be told from its conclusion.
 * Each `x` is settled before anything can be simplified on the strength of it: to 0, or to a free `$anyseq` bit.
 */
const gateCommands = (unknown: "zero" | "anyseq"): string[] => [
  "techmap -max_iter 1 -map unknowns.v t:$shiftx t:$div t:$mod",
  `setundef -${unknown}`,
  "opt_expr -keepdc; opt_clean; wreduce -keepdc; opt_clean",
  "techmap -map division.v t:$div t:$mod",
  `techmap -dont_map $logic_or; setundef -${unknown}; opt_clean`,
];

/** A select past the end and a division by zero are `x`. Left to itself, yosys would make up a value. */
const UNKNOWNS = `(* techmap_celltype = "$shiftx" *)
module bounded(A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A; input [B_WIDTH-1:0] B; output [Y_WIDTH-1:0] Y;
  wire [Y_WIDTH-1:0] value, present;
  \\$shift #(.A_SIGNED(0), .B_SIGNED(B_SIGNED), .A_WIDTH(A_WIDTH), .B_WIDTH(B_WIDTH), .Y_WIDTH(Y_WIDTH))
    bits(.A(A), .B(B), .Y(value)), mask(.A({A_WIDTH{1'b1}}), .B(B), .Y(present));
  assign Y = value | ~present & {Y_WIDTH{1'bx}};
endmodule
(* techmap_celltype = "$div $mod" *)
module guarded(A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1, _TECHMAP_CELLTYPE_ = "";
  input [A_WIDTH-1:0] A; input [B_WIDTH-1:0] B; output [Y_WIDTH-1:0] Y;
  wire [Y_WIDTH-1:0] value;
  if (A_SIGNED) assign value = _TECHMAP_CELLTYPE_ == "$div" ? $signed(A) / $signed(B) : $signed(A) % $signed(B);
  else assign value = _TECHMAP_CELLTYPE_ == "$div" ? A / B : A % B;
  assign Y = |B ? value : {Y_WIDTH{1'bx}};
endmodule`;

/** `wreduce` leaves the result of a division at full width, and the divider is built to match. */
const NARROW_DIVISION = `(* techmap_celltype = "$div $mod" *)
module narrow(A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1, _TECHMAP_CELLTYPE_ = "";
  localparam WIDTH = (A_WIDTH > B_WIDTH ? A_WIDTH : B_WIDTH) + 1;
  input [A_WIDTH-1:0] A; input [B_WIDTH-1:0] B; output [Y_WIDTH-1:0] Y;
  wire _TECHMAP_FAIL_ = Y_WIDTH <= WIDTH;
  wire signed [WIDTH-1:0] a = {{WIDTH{A_SIGNED && A[A_WIDTH-1]}}, A}, b = {{WIDTH{B_SIGNED && B[B_WIDTH-1]}}, B};
  wire signed [WIDTH-1:0] y = _TECHMAP_CELLTYPE_ == "$div" ? a / b : a % b;
  assign Y = y;
endmodule`;

/** Only names and numbers of these forms reach a yosys script. */
const IDENTIFIER = /^[A-Za-z_][\w$]*$/;
const SIZED_NUMBER = /^(?:[1-9]\d{0,2})?'s?(?:b[01_]+|o[0-7_]+|d[\d_]+|h[\da-f_]+)$/i;
const WHOLE_NUMBER = /^(-?)(\d+|0x[\da-f]+|0b[01]+)$/i;

function verilogNumber(name: string, given: string | number | bigint): string {
  const text = String(given).trim();
  if (SIZED_NUMBER.test(text)) return text.toLowerCase();
  const match = WHOLE_NUMBER.exec(text.replaceAll("_", ""));
  if (!match) throw new TabletError(`${name} is ${quote(text)}, but it takes a number such as 1023, 0x3ff or 10'h3ff`);
  const magnitude = BigInt(match[2]);
  // Signed and at least 32 bits wide, as the same digits are in Verilog.
  const width = Math.max(32, magnitude.toString(2).length + 1);
  return `${width}'sh${BigInt.asUintN(width, match[1] ? -magnitude : magnitude).toString(16)}`;
}

function chooseTop(modules: Record<string, Module>, asked: string | undefined, file: string): string {
  const names = Object.keys(modules);
  if (names.length === 0) throw new TabletError(`${file}: no module found`);
  const used = new Set(Object.values(modules).flatMap(({ cells }) => Object.values(cells).map(({ type }) => type)));
  const candidates = names.filter((name) => (asked === undefined ? !used.has(name) : name === asked));
  if (candidates.length !== 1) {
    const problem = asked === undefined ? "name the top module with --top" : `no module is named ${quote(asked)}`;
    throw new TabletError(`${file}: ${problem}; the modules are ${names.map(quote).join(", ")}`);
  }
  if (!IDENTIFIER.test(candidates[0]))
    throw new TabletError(`the top module needs a plain name, not ${quote(candidates[0])}`);
  return candidates[0];
}

/** Settles the top module and its parameters, and flattens it. */
export async function elaborate(
  sources: readonly Source[],
  { top: asked, parameters = {}, timeout }: DesignOptions,
  formal = false,
): Promise<Design> {
  if (sources.length === 0) throw new TabletError("no Verilog was given");
  const { modules } = await runYosys(sources, ["delete */p:* */t:$*"], { timeout });
  const top = chooseTop(modules, asked, sources[0].name);
  const known = Object.keys(modules[top].parameter_default_values ?? {}).filter((name) => IDENTIFIER.test(name));
  const settings = Object.entries(parameters).map(([name, value]) => {
    if (known.includes(name)) return `-chparam ${name} ${verilogNumber(name, value)}`;
    const others = known.length ? `the parameters are ${known.join(", ")}` : "it has none";
    throw new TabletError(`${sources[0].name} has no parameter ${quote(name)}; ${others}`);
  });
  const flattening = [
    `hierarchy -check -top ${top} ${settings.join(" ")}`,
    "proc -norom -noopt",
    "setattr -unset keep_hierarchy; setattr -mod -unset keep_hierarchy; flatten -wb",
    "simplemap t:$*dff* t:$*dlatch*; setattr -set keep 1 t:$_*DFF*",
  ];
  async function view(commands: readonly string[], files = sources): Promise<[Nets, string[]]> {
    const result = await runYosys(files, [...flattening, ...commands], {
      timeout,
      formal,
      helpers: { "division.v": NARROW_DIVISION, "unknowns.v": UNKNOWNS },
    });
    const module = Object.values(result.modules).find(({ attributes }) => attributes.top) as Module;
    return [new Nets(module, sources), result.warnings];
  }
  // A buffer for each connection gives every wire nets of its own, so that faults can be named.
  const [written, warnings] = await view(["insbuf"]);
  await checkArrayIndices(written, sources, async (marked) => (await view(["insbuf"], marked))[0]);
  const lowering = gateCommands(formal ? "anyseq" : "zero");
  return { top, written, warnings, toGates: async (commands = []) => (await view([...lowering, ...commands]))[0] };
}
