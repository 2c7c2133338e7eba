import { quote, TabletError } from "../../errors.ts";
import type { Timeout } from "../time.ts";
import {
  checkBounds,
  enforceOnMemories,
  enforceOnRegisters,
  guardIndices,
  hasVariableIndex,
  markIndices,
} from "./arrays.ts";
import { prepareBlif } from "./blif.ts";
import { withoutCaseHints } from "./hints.ts";
import { MAPS } from "./maps.ts";
import { Nets } from "./nets.ts";
import { languageOf, sandboxName, type Source, withSourceNames } from "./sources.ts";
import { type Module, parseModules, runYosys, type YosysResult } from "./yosys.ts";

/** Which module of a design to take, and how. */
export interface DesignOptions extends Timeout {
  /** Default: the one module that no other instantiates. */
  top?: string;
  /** Values for its parameters: whole numbers, or Verilog numbers such as `8'hff`. */
  parameters?: Readonly<Record<string, string | number | bigint>>;
}

/** A design with its hierarchy flattened. Flip-flops and assertions have the same cell names as written and in gates. */
export interface Design {
  top: string;
  /** As it was written, with nothing simplified: the view in which faults are looked for. */
  written: Nets;
  warnings: string[];
  /** In single-bit gates. */
  toGates: () => Promise<Nets>;
  /** The same after yosys has merged what it can, and with `share` let branches share their operators. Its flip-flops have other cell names. */
  toMergedGates: (share: boolean) => Promise<Nets | undefined>;
}

const FLATTEN = [
  "proc -norom -noopt",
  "setattr -unset keep_hierarchy; setattr -mod -unset keep_hierarchy; flatten -wb",
];
const KEEP_FLOPS = "simplemap t:$*dff* t:$*dlatch* t:$ff; setattr -set keep 1 t:$_*FF*";
const TO_GATES = "techmap -map +/techmap.v -map arithmetic.v -dont_map $logic_or";

const boundResults = (unknown: string): string =>
  `techmap -max_iter 1 -D UNKNOWN=${unknown} -map unknowns.v t:$shiftx t:$div t:$mod`;
/** After {@link zeroUnknowns}, an `x` stands only for a branch's values while it is not taken, which nothing reads. */
const DROP_IDLE_CHOICES = `${boundResults("1'b0")}; opt_expr -mux_undef`;

/**
 * Narrows arithmetic first: Verilog makes it 32 bits wide, which would cost tens of thousands of dead gates.
 * `||` stays whole, so that the premise of an assertion `!p || q` can be told from its conclusion.
 * Each `x` is settled before anything can be simplified on the strength of it: to 0, or to a free `$anyseq` bit.
 */
const gateCommands = (unknown: "zero" | "anyseq"): string[] => [
  unknown === "zero" ? DROP_IDLE_CHOICES : boundResults("1'bx"),
  `setundef -${unknown}`,
  "opt_expr -keepdc; opt_clean; wreduce -keepdc; opt_clean",
  "techmap -map division.v t:$div t:$mod",
  `${TO_GATES}; setundef -${unknown}; opt_clean`,
];

/** The word-level steps of yosys's `synth`, less those that would drop, merge or recode a register. */
const mergeCommands = (share: boolean): string[] => [
  DROP_IDLE_CHOICES,
  "opt -noff -mux_undef; wreduce -memx; peepopt; opt_clean",
  "techmap -map division.v t:$div t:$mod",
  // A product that is merged with a sum can seldom be proved equal to the two apart.
  `alumacc t:* t:$mul %d; ${share ? "share" : "techmap -map arithmetic.v t:$mul"}; opt -noff -mux_undef`,
  "opt_mem_priority; opt_mem_feedback; memory_share; opt -noff -mux_undef; memory_collect; memory_map; setundef -zero",
  `${KEEP_FLOPS}; opt -noff -full; ${TO_GATES}; setundef -zero; opt_clean`,
];

/** Settles each `x` of the source to 0. Those left are yosys's own, on ports that are idle, and may be anything. */
function zeroUnknowns(rtlil: string): string {
  return rtlil.replace(/^ *(?:assign|connect|update) (?!\S*\$memwr\$\S* \d+'x$|\\(?:CLK|EN) 1'x$).*/gm, (line) =>
    line.replace(
      / (\d+)'([01x]*x[01x]*)(?= |$)/g,
      (_, width: string, bits: string) => ` ${width}'${bits.replaceAll("x", "0")}`,
    ),
  );
}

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
    const problem = asked === undefined ? "name the top module" : `no module is named ${quote(asked)}`;
    throw new TabletError(`${file}: ${problem}; the modules are ${names.map(quote).join(", ")}`);
  }
  if (!IDENTIFIER.test(candidates[0]))
    throw new TabletError(`the top module needs a plain name, not ${quote(candidates[0])}`);
  return candidates[0];
}

/** A design in yosys's intermediate text, with its top module and parameters settled. */
interface Elaborated {
  top: string;
  rtlil: string;
  warnings: string[];
  /** Commands that its views need once it is flat. */
  tidy: string[];
  /** Puts the user's names back into one of yosys's. */
  restore: (name: string) => string;
  /** The same design with its arrays as memories, if there is anything to gain by merging. */
  withMemories?: string;
}

async function readVerilog(sources: readonly Source[], options: DesignOptions, formal: boolean): Promise<Elaborated> {
  const { top: asked, parameters = {}, timeout } = options;
  const flags = `-sv -noblackbox${formal ? " -formal -noopt -pwires" : ""}`;
  const names = sources.flatMap(({ included }, i) => (included ? [] : sandboxName(i))).join(" ");
  function read(texts: readonly Source[], more: string, commands: string[]): Promise<YosysResult> {
    const files = Object.fromEntries(texts.map(({ text }, i) => [sandboxName(i), `${withoutCaseHints(text)}\n`]));
    return runYosys(sources, files, [`read_verilog ${flags} ${more} ${names}`, ...commands], timeout);
  }

  const modules = parseModules((await read(sources, "-mem2reg", ["delete */p:* */t:$*", "write_json"])).text);
  const top = chooseTop(modules, asked, sources[0].name);
  const known = Object.keys(modules[top].parameter_default_values ?? {}).filter((name) => IDENTIFIER.test(name));
  const settings = Object.entries(parameters).map(([name, value]) => {
    if (known.includes(name)) return `-chparam ${name} ${verilogNumber(name, value)}`;
    const others = known.length ? `the parameters are ${known.join(", ")}` : "it has none";
    throw new TabletError(`${sources[0].name} has no parameter ${quote(name)}; ${others}`);
  });
  const settle = [`hierarchy -check -top ${top} ${settings.join(" ")}`, "write_rtlil"];
  const { text, warnings } = await read(sources, "-mem2reg", settle);
  const design = { top, warnings, tidy: [], restore: (name: string) => withSourceNames(sources, name) };
  if (!hasVariableIndex(text)) return { ...design, rtlil: text, withMemories: text };

  const guarded = guardIndices(sources, (await read(markIndices(sources), "-mem2reg", settle)).text);
  const rtlil = enforceOnRegisters((await read(guarded, "-mem2reg", settle)).text);
  const { text: memories } = await read(guarded, "", settle);
  checkBounds(memories, design.restore);
  return { ...design, rtlil, withMemories: enforceOnMemories(memories) };
}

async function readBlif(source: Source, { top: asked, timeout }: DesignOptions): Promise<Elaborated> {
  const { text, top, restore } = prepareBlif(source, asked);
  const commands = ["read_blif -sop design.blif", `hierarchy -check -top ${top[0]}`, "write_rtlil"];
  const read = await runYosys([source], { "design.blif": text }, commands, timeout, restore);
  // Every latch is a pin, whether or not an output depends on it.
  const tidy = ["dffunmap; aigmap t:$_*", "setattr -set keep 1 t:$*ff t:$_*FF* %u %co:+[Q] w:* %i"];
  return { top: top[1], rtlil: read.text, warnings: read.warnings, tidy, restore };
}

/** Settles the top module and its parameters, and flattens it. */
export async function elaborate(sources: readonly Source[], options: DesignOptions, formal = false): Promise<Design> {
  if (sources.length === 0) throw new TabletError("no Verilog was given");
  const isBlif = !formal && languageOf(sources[0]) === "BLIF";
  const { top, rtlil, warnings, tidy, restore, withMemories } = await (isBlif
    ? readBlif(sources[0], options)
    : readVerilog(sources, options, formal));
  async function view(design: string, commands: readonly string[]): Promise<[Nets, string[]]> {
    const script = ["read_rtlil design.il", ...FLATTEN, ...tidy, KEEP_FLOPS, ...commands, "write_json"];
    const result = await runYosys(sources, { ...MAPS, "design.il": design }, script, options.timeout, restore);
    const module = Object.values(parseModules(result.text)).find(({ attributes }) => attributes.top) as Module;
    return [new Nets(module, sources, restore), result.warnings];
  }
  // A buffer for each connection gives every wire nets of its own, so that faults can be named.
  const [written, more] = await view(rtlil, ["insbuf"]);
  return {
    top,
    written,
    warnings: [...new Set([...warnings, ...more])],
    toGates: async () =>
      (await (formal ? view(rtlil, gateCommands("anyseq")) : view(zeroUnknowns(rtlil), gateCommands("zero"))))[0],
    toMergedGates: async (share) =>
      withMemories ? (await view(zeroUnknowns(withMemories), mergeCommands(share)))[0] : undefined,
  };
}
