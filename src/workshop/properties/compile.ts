import { TabletError } from "../../errors.ts";
import { plural } from "../../format.ts";
import type { Literal } from "../../netlist/logic.ts";
import type { Graph } from "../graph.ts";
import { type DesignOptions, elaborate } from "../verilog/elaborate.ts";
import { bySource, type Nets, positionOf } from "../verilog/nets.ts";
import { type Source, withoutComments } from "../verilog/sources.ts";
import type { Bit, Cell } from "../verilog/yosys.ts";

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
  assertions: Assertion[];
  /** How many `assume` statements narrow the rows. */
  assumptions: number;
  warnings: string[];
}

const WRAPPER = "properties";
const IMPLICATION = /((?:\b\w+\s*:\s*)?\b(?:assert|assume)\s+)property(\s*\([^;]*?)\|->([^;]*)\)(\s*;)/g;

/** yosys has no `|->`, so each becomes an `if`. Lines keep their numbers. */
function rewriteImplications(source: Source): Source {
  const code = withoutComments(source.text);
  const temporal = /\|=>|##|\$(?:past|rose|fell|stable|changed)\b|\bassert\s+property\s*\(\s*@/.exec(code);
  if (temporal) {
    const line = code.slice(0, temporal.index).split("\n").length;
    throw new TabletError(
      `${source.name}:${line}: a property speaks of one tick; write next_NAME for the state after it`,
    );
  }
  const text = code.replace(IMPLICATION, (_, head: string, premise: string, conclusion: string, end: string) => {
    const breaks = premise.replace(/[^\n]/g, "");
    return `always @* if ${premise.replaceAll("\n", " ")}) ${head} (${breaks}${conclusion})${end}`;
  });
  return { ...source, text };
}

/** Makes the first source a module, with a port for each signal that any source mentions. */
function wrap([first, ...rest]: Source[], signals: ReadonlyMap<string, Literal[]>): Source[] {
  const words = new Set([first, ...rest].flatMap(({ text }) => text.match(/\w+/g) ?? []));
  const ports = [...signals].flatMap(([name, bits]) =>
    words.has(name) ? `input [${bits.length - 1}:0] \\${name} ` : [],
  );
  return [{ ...first, text: `module ${WRAPPER}(${ports.join(",")}); ${first.text} endmodule` }, ...rest];
}

/** Ties each input port to the tablet's signal of that name. */
function bind(nets: Nets, signals: ReadonlyMap<string, Literal[]>): Map<Bit, Literal> {
  const bound = new Map<Bit, Literal>();
  for (const [name, { direction, bits }] of Object.entries(nets.module.ports)) {
    if (direction !== "input") continue;
    const literals = signals.get(name) ?? nets.refuse(bits[0], unknownName(signals));
    if (literals.length !== bits.length) {
      nets.refuse(bits[0], `is declared with ${plural(bits.length, "bit")}, but the tablet's has ${literals.length}`);
    }
    bits.forEach((bit, weight) => bound.set(bit, literals[weight]));
  }
  return bound;
}

function unknownName(signals: ReadonlyMap<string, Literal[]>): string {
  const names = [...signals.keys()];
  return `is not a pin of the tablet, which has ${names.slice(0, 64).join(", ")}${names.length > 64 ? ", ..." : ""}`;
}

/** Builds the assertions of a properties file into `graph`. The file is a module, or just the inside of one. */
export async function compileProperties(
  sources: readonly Source[],
  graph: Graph,
  signals: ReadonlyMap<string, Literal[]>,
  options: DesignOptions,
): Promise<Compiled> {
  const rewritten = sources.map(rewriteImplications);
  const bare = rewritten.length > 0 && !/\bendmodule\b/.test(rewritten[0].text);
  const { written, warnings, toGates } = await elaborate(bare ? wrap(rewritten, signals) : rewritten, options, true);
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
  const lower = gates.lowerInto(graph, bind(gates, signals));
  function lowerCheck(label: string): Pick<Assertion, "premise" | "broken"> {
    const { EN, A } = gates.module.cells[label].connections;
    const condition = gates.driver(A[0]);
    const excused = condition?.type === "$logic_or" ? graph.any(condition.connections.A.map(lower)) : 0;
    return { premise: graph.and(lower(EN[0]), excused ^ 1), broken: graph.and(lower(EN[0]), lower(A[0]) ^ 1) };
  }
  const allowed = graph.any(flavored("assume").map(([label]) => lowerCheck(label).broken)) ^ 1;
  const assertions = flavored("assert").map(([label, cell]): Assertion => {
    const { premise, broken } = lowerCheck(label);
    const name = cell.hide_name ? `line ${positionOf(cell)[1]}` : label;
    return {
      name,
      place: written.place(cell),
      premise: graph.and(allowed, premise),
      broken: graph.and(allowed, broken),
    };
  });
  return { assertions, assumptions: flavored("assume").length, warnings };
}
