import { TabletError } from "../../errors.ts";
import type { Literal } from "../../netlist/logic.ts";
import type { Graph } from "../graph.ts";
import type { Source } from "./sources.ts";
import type { Bit, Cell, Module, Wire } from "./yosys.ts";

/** What each kind of gate yields, from the literals on its ports A, B and S. */
const GATES: Partial<Record<string, (graph: Graph, operands: Literal[]) => Literal>> = {
  $_BUF_: (_, [a]) => a,
  $_NOT_: (_, [a]) => a ^ 1,
  $_AND_: (graph, [a, b]) => graph.and(a, b),
  $_NAND_: (graph, [a, b]) => graph.and(a, b) ^ 1,
  $_OR_: (graph, [a, b]) => graph.or(a, b),
  $_XOR_: (graph, [a, b]) => graph.xor(a, b),
  $_XNOR_: (graph, [a, b]) => graph.xor(a, b) ^ 1,
  $_MUX_: (graph, [a, b, select]) => graph.choose(select, b, a),
  $logic_or: (graph, operands) => graph.any(operands),
};

const UNDRIVEN = "is read, but nothing drives it";

/** One bit of a wire. */
export interface Net {
  name: string;
  wire: Wire;
  /** The bit's place in the wire, from the least significant. */
  weight: number;
}

/** The bits on a cell's input or output ports. A flip-flop's clock is left out, since it is no data. */
function bitsOn({ connections, port_directions }: Cell, direction: "input" | "output"): Bit[] {
  const isClock = (port: string): boolean => port === "C" && "Q" in connections;
  return Object.keys(connections).flatMap((port) =>
    port_directions[port] === direction && !isClock(port) ? connections[port] : [],
  );
}

/** The file number, line and column at which yosys says that something was written; empty if it does not know. */
export function positionOf(thing: Cell | Wire): number[] {
  const span = /source(\d+)\.v:([1-9]\d*)\.(\d+)-(\d+)\.(\d+)/.exec(thing.attributes.src ?? "");
  if (!span) return [];
  // The span of an assertion without a label begins at the token before it, so only its end can be trusted.
  const unlabelled = "type" in thing && thing.type === "$check" && thing.hide_name;
  return [span[1], ...(unlabelled ? span.slice(4) : span.slice(2, 4))].map(Number);
}

/** Orders things as they were written. */
export function bySource(a: Cell | Wire, b: Cell | Wire): number {
  const other = positionOf(b);
  return positionOf(a).reduce((order, value, i) => order || value - (other[i] ?? 0), 0);
}

/** The wiring of a flattened module: what drives each bit, what it is called, and where it was written. */
export class Nets {
  readonly module: Module;
  /** What the user calls a wire. */
  readonly shown: (name: string) => string;
  readonly #sources: readonly Source[];
  readonly #drivers = new Map<Bit, Cell>();
  readonly #nets = new Map<Bit, Net>();
  readonly #inputs: Set<Bit>;
  /** Bits with several drivers. Refused only when read: two blocks may share a loop counter. */
  readonly #conflicts = new Set<Bit>();

  constructor(module: Module, sources: readonly Source[], shown: (name: string) => string) {
    this.module = module;
    this.shown = shown;
    this.#sources = sources;
    for (const [name, wire] of Object.entries(module.netnames)) {
      wire.bits.forEach((bit, weight) => {
        if (!wire.hide_name || !this.#nets.has(bit)) this.#nets.set(bit, { name, wire, weight });
      });
    }
    this.#inputs = new Set(this.portBits("input"));
    for (const cell of Object.values(module.cells)) {
      for (const bit of bitsOn(cell, "output")) {
        if (this.#drivers.has(bit) || this.#inputs.has(bit)) this.#conflicts.add(bit);
        this.#drivers.set(bit, cell);
      }
    }
  }

  /** The names of the ports of one direction, as declared. */
  ports(direction: "input" | "output" | "inout"): string[] {
    return Object.keys(this.module.ports).filter((name) => this.module.ports[name].direction === direction);
  }

  portBits(direction: "input" | "output"): Bit[] {
    return this.ports(direction).flatMap((name) => this.module.ports[name].bits);
  }

  driver(bit: Bit): Cell | undefined {
    if (this.#conflicts.has(bit)) this.refuse(bit, "is driven from more than one place");
    return this.#drivers.get(bit);
  }

  net(bit: Bit): Net {
    return this.#nets.get(bit) as Net;
  }

  /** Follows plain connections back to where a bit comes from. */
  origin(bit: Bit): Bit {
    const seen = new Set<Bit>();
    for (let cell = this.driver(bit); cell?.type === "$_BUF_" && !seen.has(bit); cell = this.driver(bit)) {
      seen.add(bit);
      bit = cell.connections.A[0];
    }
    return bit;
  }

  /** `FILE:LINE`, of the first of these that has one. */
  place(...things: (Cell | Wire)[]): string {
    const [file = 0, line] = things.map(positionOf).find((position) => position.length > 0) ?? [];
    return this.#sources[file].name + (line === undefined ? "" : `:${line}`);
  }

  /** Refuses the design, naming a bit's wire and the line of `cell` or else of the wire. */
  refuse(bit: Bit, problem: string, cell?: Cell): never {
    const { name, wire } = this.net(bit);
    const subject = wire.hide_name ? "an expression" : this.shown(name);
    throw new TabletError(`${this.place(...(cell ? [cell, wire] : [wire]))}: ${subject} ${problem}`);
  }

  /**
   * Every bit that can affect `roots`, at once or on a later tick; a register counts whole, so that its pins still
   * spell its value. Refuses any that is not always 0 or 1. `undriven` explains a wire that nothing drives.
   */
  trace(roots: readonly Bit[], undriven = UNDRIVEN): Set<Bit> {
    const live = new Set(roots);
    const visited = new Set<Cell | Wire>();
    const isNew = (thing: Cell | Wire): boolean => !visited.has(thing) && Boolean(visited.add(thing));
    for (const bit of live) {
      if (typeof bit !== "number" || (this.#inputs.has(bit) && !this.driver(bit))) continue;
      const cell = this.driver(bit) ?? this.refuse(bit, undriven);
      if (!isNew(cell)) continue;
      const reads = bitsOn(cell, "input");
      if (reads.includes("z")) this.refuse(bit, "can float (z), but every signal of a tablet is 0 or 1", cell);
      const { wire } = this.net(bit);
      const siblings =
        cell.connections.Q && isNew(wire) ? wire.bits.filter((other) => this.driver(other)?.connections.Q) : [];
      for (const next of [...reads, ...siblings]) live.add(next);
    }
    return live;
  }

  /** Gives a function that builds the gates behind any bit into `graph`, down to the bits that `given` knows. */
  lowerInto(graph: Graph, given: ReadonlyMap<Bit, Literal>): (bit: Bit) => Literal {
    const literals = new Map<Bit, Literal>([["0", 0], ["1", 1], ...given]);
    // The path is a list and not the call stack, because logic can be thousands of gates deep.
    const path: Bit[] = [];
    const onPath = new Set<Bit>();
    const named = (bits: Bit[]): Bit => bits.find((bit) => !this.net(bit).wire.hide_name) ?? bits[0];

    return (root) => {
      for (path.push(root); path.length > 0;) {
        const bit = path[path.length - 1];
        const cell = this.driver(bit);
        if (!literals.has(bit)) {
          if (!cell) this.refuse(bit, UNDRIVEN);
          const gate = GATES[cell.type];
          if (cell.connections.Q) this.refuse(bit, "is a register, and none can be read here", cell);
          if (!gate) this.refuse(bit, `comes from a ${cell.type} cell, which NAND and LATCH cannot express`, cell);
          const { A = [], B = [], S = [] } = cell.connections;
          const operands = [...A, ...B, ...S];
          const missing = operands.find((operand) => !literals.has(operand));
          onPath.add(bit);
          if (missing !== undefined) {
            if (onPath.has(missing)) {
              this.refuse(named(path.slice(path.indexOf(missing))), "depends on itself with no register in the loop");
            }
            path.push(missing);
            continue;
          }
          const value = gate(
            graph,
            operands.map((operand) => literals.get(operand) as Literal),
          );
          cell.connections.Y.forEach((output, i) => literals.set(output, i === 0 ? value : 0));
        }
        onPath.delete(path.pop() as Bit);
      }
      return literals.get(root) as Literal;
    };
  }
}
