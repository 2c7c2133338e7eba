import { basename, extname } from "node:path";
import { checkStorable } from "../chain/registry.ts";
import { messageOf, TabletError, within } from "../errors.ts";
import { nandCount } from "../netlist/circuit.ts";
import { type Logic, toLogic } from "../netlist/logic.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { parseAiger } from "./aiger.ts";
import { assertEquivalent, provesEqual } from "./equiv.ts";
import { layOut, toTablet } from "./layout.ts";
import { DEFAULT_TIMEOUT, describeSeconds, type Timeout } from "./time.ts";
import { type Lowered, lowerDesign, type LowerOptions } from "./verilog/lower.ts";
import { languageOf, type Source } from "./verilog/sources.ts";
import { remap } from "./yosys/abc.ts";

export interface BuildOptions extends LowerOptions {
  /** Default: the name of the top module, or of an AIGER file. */
  name?: string;
}

export interface Build {
  tablet: Tablet;
  /** The NAND count gate for gate, and the tablet's, after yosys and ABC. */
  lowerings: { structural: number; abc: number };
  warnings: string[];
}

async function lowerSources(sources: readonly Source[], options: BuildOptions): Promise<Lowered> {
  const netlist = sources.find((source) => !source.included && languageOf(source) !== "Verilog");
  if (!netlist) return lowerDesign(sources, options);
  const [{ name, text, bytes }, language] = [netlist, languageOf(netlist)];
  function refuse(problem: string): never {
    throw new TabletError(`${name}: ${language} ${problem}`);
  }
  if (sources.length > 1) refuse("is built from one file alone");
  if (Object.keys(options.parameters ?? {}).length > 0) refuse("has no parameters");
  if (options.lowBitFirst) refuse("lists its pins one by one, and they keep that order");
  if (language === "BLIF") return lowerDesign(sources, options);
  if (options.top !== undefined) refuse("has no modules to choose from");
  const aiger = within(name, () => parseAiger(bytes ?? Buffer.from(text)));
  if (aiger.logic.nOut === 0) throw new TabletError(`${name}: it has no output, and a tablet needs one`);
  return { ...aiger, name: basename(name, extname(name)), warnings: [] };
}

const sizeOf = (logic: Logic): number => nandCount(layOut(logic));

/** The design after yosys's merging, if that is smaller and can be proved equal to it. */
async function bestStart({ logic, merged }: Lowered, timeout: number): Promise<Logic> {
  // A multiplier behind a shared port is beyond the provers, so the second try shares none.
  for (const share of [true, false]) {
    const other = await merged?.(share);
    if (!merged || (other && sizeOf(other) >= sizeOf(logic))) break;
    if (other && (await provesEqual(logic, other, timeout))) return other;
  }
  return logic;
}

/** The smallest of what yosys and ABC make of a design that can be proved equal to it. */
async function shrink(design: Lowered, { timeout = DEFAULT_TIMEOUT }: Timeout): Promise<Logic> {
  const start = await bestStart(design, timeout);
  const mapped = await remap(start, timeout);
  if (!mapped) throw new TabletError(`ABC did not finish in ${describeSeconds(timeout)}; raise the timeout`);
  const smaller = mapped.filter((each) => sizeOf(each) < sizeOf(start)).sort((a, b) => sizeOf(a) - sizeOf(b));
  for (const each of smaller) if (await provesEqual(start, each, timeout)) return each;
  return start;
}

function sizeWarnings(tablet: Tablet): string[] {
  try {
    checkStorable(tablet);
    return [];
  } catch (error) {
    return [`too large to store: ${messageOf(error)}`];
  }
}

/**
 * Builds a tablet from Verilog, BLIF or AIGER. The design is lowered gate for gate, and then shrunk by yosys and ABC.
 * Each step is proved equal to the one before, down to the tablet's bytes.
 * @example const { tablet } = await buildTablet(await readSources(["rules.v"]), { parameters: { TURN_CAP: 1023 } })
 */
export async function buildTablet(sources: readonly Source[], options: BuildOptions = {}): Promise<Build> {
  const design = await lowerSources(sources, options);
  const best = await shrink(design, options);
  const { name, pins, legend, warnings } = design;
  const tablet = within(sources[0].name, () => toTablet(layOut(best), options.name ?? name, pins, legend));
  await assertEquivalent(best, toLogic(tablet), "the design and its bytes", options);
  const lowerings = { structural: sizeOf(design.logic), abc: nandCount(tablet) };
  return { tablet, lowerings, warnings: [...warnings, ...sizeWarnings(tablet)] };
}
