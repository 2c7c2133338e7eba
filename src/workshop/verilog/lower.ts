import { TabletError } from "../../errors.ts";
import type { Legend } from "../../netlist/legend.ts";
import type { Literal, Logic } from "../../netlist/logic.ts";
import { invertedPin, namePins, type Pins } from "../../netlist/pins.ts";
import { coneOf, Graph, variable } from "../graph.ts";
import { legendOf } from "./attributes.ts";
import { type DesignOptions, elaborate } from "./elaborate.ts";
import type { Nets } from "./nets.ts";
import { asyncReset, findRegisters, type Flop, type Register, storedBit } from "./registers.ts";
import { setByReset } from "./resets.ts";
import type { Source } from "./sources.ts";
import { type Bit, type Cell, OutOfTimeError, type Wire } from "./yosys.ts";

export interface LowerOptions extends DesignOptions {
  /** Number the pins of each port and register from its low bit, as TapeOut's other compilers do. */
  lowBitFirst?: boolean;
}

/** A design in two-input gates. */
export interface Lowered {
  name: string;
  /** Gate for gate, as it was written. */
  logic: Logic;
  /** After yosys has merged adders and memory ports, and with `share` let branches share operators. It is unproved. */
  merged?: (share: boolean) => Promise<Logic | undefined>;
  pins: Pins;
  legend?: Legend;
  warnings: string[];
}

/** The bits that are pins, in order, in terms that hold in every view of a design. */
interface Interface {
  inputs: [port: string, weight: number][];
  outputs: [port: string, weight: number][];
  /** The first value of each state bit. One that starts at 1 is stored inverted. */
  first: number[];
}

function lower(nets: Nets, { inputs, outputs, first }: Interface, flops: Cell[]): Logic {
  const bitOf = ([port, weight]: [string, number]): Bit => nets.module.ports[port].bits[weight];
  const graph = new Graph({ nIn: inputs.length, nState: flops.length });
  const given = new Map(inputs.map((pin, i) => [bitOf(pin), variable(i)]));
  const held = flops.map((_, i) => variable(inputs.length + i) ^ first[i]);
  flops.forEach(({ connections: { Q } }, i) => given.set(Q[0], held[i]));
  const beforeResets = nets.lowerInto(graph, given);

  // An asynchronous reset sets what is read during the tick as well as what is stored after it.
  const resets = flops.map((cell) => {
    const reset = asyncReset(cell);
    if (!reset) return { active: 0, value: 0 };
    const value = beforeResets(reset.value);
    if (value > 1) nets.refuse(cell.connections.Q[0], "is loaded asynchronously; reset it to a constant", cell);
    return { active: beforeResets(reset.signal) ^ reset.activeLow, value };
  });
  const settled = new Map<Literal, Literal>([[0, 0]]);
  /** A reset comes from the inputs, or straight from a register whose own reset can only turn it on. */
  function settle(active: Literal, { connections: { Q } }: Cell): Literal {
    if (settled.has(active)) return settled.get(active) as Literal;
    settled.set(active, active);
    const source = held.findIndex((literal) => literal >>> 1 === active >>> 1);
    if (
      source < 0 &&
      !coneOf(graph, [active])
        .subarray(1 + inputs.length, graph.first)
        .includes(1)
    )
      return active;
    if (source < 0 || (resets[source].active && resets[source].value === (active ^ held[source]))) {
      nets.refuse(
        Q[0],
        "has an asynchronous reset that could pulse between ticks; drive it from inputs or one register",
      );
    }
    return settled.set(active, graph.or(active, settle(resets[source].active, flops[source]))).get(active) as Literal;
  }
  const afterReset = (i: number, literal: Literal): Literal =>
    graph.choose(settle(resets[i].active, flops[i]), resets[i].value, literal);
  flops.forEach(({ connections: { Q } }, i) => given.set(Q[0], afterReset(i, held[i])));

  const literalOf = nets.lowerInto(graph, given);
  const newState = flops.map((cell, i) => afterReset(i, literalOf(cell.connections.D[0])) ^ first[i]);
  return graph.toLogic({ newState, outputs: outputs.map((pin) => literalOf(bitOf(pin))) });
}

/** The names of a wire's pins, from its lowest bit. */
function pinsOf(name: string, { bits, signed, offset, upto }: Wire): string[] {
  return namePins(name, { width: bits.length, signed: Boolean(signed), offset, ascending: Boolean(upto) });
}

/** The flip-flops of another view, found by the names of their registers. Undefined if any is gone. */
function sameFlops(written: Nets, other: Nets, flops: Flop[]): Cell[] | undefined {
  const cells = flops.map((flop) => {
    const { name, weight } = written.net(storedBit(flop));
    return other.driver(other.module.netnames[name]?.bits[weight] ?? "x");
  });
  return cells.every((cell) => cell?.connections.Q) ? (cells as Cell[]) : undefined;
}

function omissions(nets: Nets, dropped: Register[]): string[] {
  const checks = Object.values(nets.module.cells).filter(({ type }) => type === "$check");
  return [
    ...dropped.map(
      ({ name, wire }) =>
        `${nets.place(wire)}: ${name} cannot affect an output and is left out; mark it (* keep *) to store it`,
    ),
    ...checks.map(
      (cell) => `${nets.place(cell)}: this assertion is not proved here; put it in a file for tablet check`,
    ),
  ];
}

/** Lowers Verilog or BLIF to gates, and names its pins. */
export async function lowerDesign(sources: readonly Source[], options: LowerOptions): Promise<Lowered> {
  const { top, written: nets, warnings, toGates, toMergedGates } = await elaborate(sources, options);
  const { ports, netnames } = nets.module;
  for (const name of nets.ports("inout"))
    nets.refuse(ports[name].bits[0], "is inout, but a pin is an input or an output");
  if (nets.ports("output").length === 0) {
    throw new TabletError(`${sources[0].name}: ${top} has no output, and a tablet needs one`);
  }
  const { kept, dropped, clock } = findRegisters(nets);
  const inOrder = <T>(highFirst: T[]): T[] => (options.lowBitFirst ? highFirst.toReversed() : highFirst);
  const pinsAt = (names: string[]): [string, number][] =>
    names.flatMap((port) => inOrder(ports[port].bits.map((_, weight): [string, number] => [port, weight]).reverse()));
  const [inPorts, outPorts] = [
    nets.ports("input").filter((name) => ports[name].bits[0] !== clock),
    nets.ports("output"),
  ];
  const flops = kept.flatMap((register) => inOrder(register.flops));

  const gates = await toGates();
  const cells = flops.map(({ id }) => gates.module.cells[id]);
  const stated = flops.map((flop, i) => {
    const { wire, weight } = nets.net(storedBit(flop));
    return [wire.attributes.init?.at(-1 - weight), asyncReset(cells[i])?.value].find(
      (bit) => bit === "0" || bit === "1",
    );
  });
  const set = await setByReset(gates, cells, new Set(cells.filter((_, i) => !stated[i])), options);
  const first = cells.map((cell, i) => Number(stated[i] ?? set.has(cell)));
  const face: Interface = { inputs: pinsAt(inPorts), outputs: pinsAt(outPorts), first };
  const logic = lower(gates, face, cells);

  const fields = new Map<Wire, string>(
    kept.map(({ name, wire }) => [wire, wire.attributes.pin?.trim() ?? nets.shown(name)]),
  );
  const stateNames = new Map([...fields].map(([wire, name]) => [wire, pinsOf(name, wire)]));
  const portFields = [...inPorts, ...outPorts].map((port): [string, Wire] => [nets.shown(port), netnames[port]]);
  const portNames = new Map(portFields.map(([name, wire]) => [wire, pinsOf(name, wire)]));
  const portPin = ([port, weight]: [string, number]): string => portNames.get(netnames[port])?.[weight] as string;
  const state = flops.map((flop, i) => {
    const { wire, weight } = nets.net(storedBit(flop));
    const name = stateNames.get(wire)?.[weight] as string;
    return first[i] ? invertedPin(name) : name;
  });
  const pins = { inputs: face.inputs.map(portPin), outputs: face.outputs.map(portPin), state };
  const legend = legendOf(
    nets,
    [...portFields, ...[...fields].map(([wire, name]): [string, Wire] => [name, wire])],
    pins,
  );

  async function merged(share: boolean): Promise<Logic | undefined> {
    try {
      const other = await toMergedGates(share);
      const same = other && sameFlops(nets, other, flops);
      return same && lower(other, face, same);
    } catch (error) {
      // The design is sound, so a refusal here only means that yosys merged its way into a loop or an extra register.
      if (error instanceof TabletError && !(error instanceof OutOfTimeError)) return undefined;
      throw error;
    }
  }
  return { name: top, logic, merged, pins, legend, warnings: [...warnings, ...omissions(nets, dropped)] };
}
