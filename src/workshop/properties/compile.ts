import { TabletError } from "../../errors.ts";
import { plural } from "../../format.ts";
import type { Literal, Logic } from "../../netlist/logic.ts";
import type { Pins } from "../../netlist/pins.ts";
import { Graph, variable } from "../graph.ts";
import { type DesignOptions, elaborate } from "../verilog/elaborate.ts";
import { bySource, type Nets, positionOf } from "../verilog/nets.ts";
import type { Source } from "../verilog/sources.ts";
import type { Bit, Cell } from "../verilog/yosys.ts";
import { explainNesting, rewriteAssertions } from "./rewrite.ts";
import { namedSignals, type Signal } from "./signals.ts";

/** An assertion, as literals over a row. */
export interface Assertion {
  name: string;
  /** `FILE:LINE`. */
  place: string;
  /** True on the rows that put it to the test. */
  premise: Literal;
  /** True on the rows that break it. */
  broken: Literal;
}

export interface Compiled {
  /** The tablet and the assertions. After the state, its row has a free bit for each `x`. */
  graph: Graph;
  assertions: Assertion[];
  /** How many `assume` statements narrow the rows. */
  assumptions: number;
  warnings: string[];
}

const WRAPPER = "properties";

/** Makes the first source a module, with a port for each signal that any source mentions. */
function wrap([first, ...rest]: Source[], signals: ReadonlyMap<string, Signal>): Source[] {
  const words = new Set([first, ...rest].flatMap(({ text }) => text.match(/\w+/g) ?? []));
  const ports = [...signals].flatMap(([name, { field }]) => {
    const { signed, pins, range = [pins.length - 1, 0] } = field;
    return words.has(name) ? `input ${signed ? "signed " : ""}[${range.join(":")}] \\${name} ` : [];
  });
  return [{ ...first, text: `module ${WRAPPER}(${ports.join(",")}); ${first.text} endmodule` }, ...rest];
}

/** Ties each input port to the tablet's signal of that name. */
function bind(nets: Nets, signals: ReadonlyMap<string, Signal>): Map<Bit, Literal> {
  const bound = new Map<Bit, Literal>();
  for (const [name, { direction, bits }] of Object.entries(nets.module.ports)) {
    if (direction !== "input") continue;
    const { literals } = signals.get(name) ?? nets.refuse(bits[0], unknownName(signals));
    if (literals.length !== bits.length) {
      nets.refuse(bits[0], `is declared with ${plural(bits.length, "bit")}, but the tablet's has ${literals.length}`);
    }
    bits.forEach((bit, weight) => bound.set(bit, literals[weight]));
  }
  return bound;
}

function unknownName(signals: ReadonlyMap<string, Signal>): string {
  const names = [...signals.keys()];
  return `is not a pin of the tablet, which has ${names.slice(0, 64).join(", ")}${names.length > 64 ? ", ..." : ""}`;
}

/** Refuses what would be proved in the tablet's stead: a bit that it lacks, or a signal that only has a pin's name. */
function refuseStandIns(written: Nets, warnings: string[], signals: ReadonlyMap<string, Signal>): void {
  const outside = warnings.find((warning) => warning.includes("out of bounds"));
  if (outside) throw new TabletError(outside.replace(/: Setting .*/, "").replace(/`\\(.*)'/, "$1"));
  const inputs = new Set(written.ports("input"));
  for (const [name, wire] of Object.entries(written.module.netnames)) {
    if (!signals.has(name) || inputs.has(name)) continue;
    throw new TabletError(
      `${written.place(wire)}: ${name} has a pin's name but is not an input; make it one, or rename it`,
    );
  }
}

/** Builds a tablet and the assertions of a properties file into one graph. The file is a module, or just the inside of one. */
export async function compileProperties(
  sources: readonly Source[],
  logic: Logic,
  pins: Pins,
  options: DesignOptions,
): Promise<Compiled> {
  const signals = namedSignals(pins, logic);
  const rewritten = sources.map(rewriteAssertions);
  const bare = rewritten.length > 0 && !/\bendmodule\b/.test(rewritten[0].text);
  const files = bare ? wrap(rewritten, signals) : rewritten;
  const { written, warnings, toGates } = await elaborate(files, options, true).catch(explainNesting);
  refuseStandIns(written, warnings, signals);
  const checks = Object.entries(written.module.cells).filter(([, cell]) => cell.type === "$check");
  checks.sort(([, a], [, b]) => bySource(a, b));
  for (const [, cell] of checks) {
    if (Number(cell.parameters.TRG_ENABLE) !== 0 || !["assert", "assume"].includes(cell.parameters.FLAVOR ?? "")) {
      throw new TabletError(
        `${written.place(cell)}: only assert and assume, without a clock and outside initial, can be checked`,
      );
    }
    written.trace([...cell.connections.EN, ...cell.connections.A], unknownName(signals));
  }
  const flavored = (flavor: string): [string, Cell][] => checks.filter(([, cell]) => cell.parameters.FLAVOR === flavor);
  if (flavored("assert").length === 0) {
    throw new TabletError(`${sources[0].name}: no assertion found, so there is nothing to prove`);
  }

  const gates = await toGates();
  const unknowns = Object.values(gates.module.cells).flatMap(({ type, connections }) =>
    type === "$anyseq" ? connections.Y : [],
  );
  const graph = new Graph({ nIn: logic.nIn, nState: logic.nState + unknowns.length });
  const given = bind(gates, namedSignals(pins, graph.add(logic)));
  unknowns.forEach((bit, i) => given.set(bit, variable(logic.nIn + logic.nState + i)));
  const lower = gates.lowerInto(graph, given);
  function lowerCheck(label: string): Pick<Assertion, "premise" | "broken"> {
    const { EN, A } = gates.module.cells[label].connections;
    const unconditional = written.origin(written.module.cells[label].connections.EN[0]) === "1";
    const condition = unconditional ? gates.driver(A[0]) : undefined;
    const excused = condition?.type === "$logic_or" ? graph.any(condition.connections.A.map(lower)) : 0;
    return { premise: graph.and(lower(EN[0]), excused ^ 1), broken: graph.and(lower(EN[0]), lower(A[0]) ^ 1) };
  }
  const allowed = graph.any(flavored("assume").map(([label]) => lowerCheck(label).broken)) ^ 1;
  const onLine = new Map<number, number>();
  function unlabelled(cell: Cell): string {
    const line = positionOf(cell)[1];
    const count = (onLine.get(line) ?? 0) + 1;
    onLine.set(line, count);
    return count === 1 ? `line ${line}` : `line ${line} #${count}`;
  }
  const assertions = flavored("assert").map(([label, cell]): Assertion => {
    const { premise, broken } = lowerCheck(label);
    const name = cell.hide_name ? unlabelled(cell) : label;
    return {
      name,
      place: written.place(cell),
      premise: graph.and(allowed, premise),
      broken: graph.and(allowed, broken),
    };
  });
  return { graph, assertions, assumptions: flavored("assume").length, warnings };
}
