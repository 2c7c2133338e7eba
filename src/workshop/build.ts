import { TabletError } from "../errors.ts";
import { nandCount } from "../netlist/circuit.ts";
import { type Literal, type Logic, toLogic } from "../netlist/logic.ts";
import type { Pins } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { assertEquivalent } from "./equiv.ts";
import { Graph, variable } from "./graph.ts";
import { layOut, toTablet } from "./layout.ts";
import { legendOf } from "./verilog/attributes.ts";
import { type DesignOptions, elaborate } from "./verilog/elaborate.ts";
import type { Nets } from "./verilog/nets.ts";
import { asyncReset, findRegisters, type Register } from "./verilog/registers.ts";
import { checkSynchronousResets } from "./verilog/resets.ts";
import type { Source } from "./verilog/sources.ts";
import type { Bit, Wire } from "./verilog/yosys.ts";

export interface BuildOptions extends DesignOptions {
  /** Default: the top module's name. */
  name?: string;
}

export interface Build {
  tablet: Tablet;
  /** The NAND count that each lowering came to. The tablet is the smaller. */
  lowerings: { structural: number; abc: number };
  warnings: string[];
}

const WITH_ABC = ["techmap; opt_expr; opt_clean; abc -g NAND; opt_clean"];

/** The ports that are pins, and the flops that are state, in order. */
interface Interface {
  inputs: string[];
  outputs: string[];
  flops: string[];
}

function bitName(name: string, weight: number, width: number): string {
  return width === 1 ? name : `${name}[${weight}]`;
}

/** A pin's name keeps only a weight, so properties and traces would misread any other range, or a sign. */
function checkDeclaration(nets: Nets, { bits, signed, offset, upto }: Wire): void {
  const range = `[${bits.length - 1}:0]`;
  if (signed) nets.refuse(bits[0], `is signed, but pins are not; declare it ${range}, and read it through $signed()`);
  if (offset || upto) nets.refuse(bits[0], `must be declared ${range}, since pins are numbered down to 0`);
}

function pinsOf(nets: Nets, { inputs, outputs }: Interface, registers: Register[]): Pins {
  const portPins = (port: string): string[] =>
    nets.module.ports[port].bits.map((_, weight, all) => bitName(port, weight, all.length)).reverse();
  const state = registers.flatMap(({ name, wire, flops }) =>
    flops.map(({ cell }) =>
      bitName(wire.attributes.pin?.trim() ?? name, nets.net(cell.connections.Q[0]).weight, wire.bits.length),
    ),
  );
  return { inputs: inputs.flatMap(portPins), outputs: outputs.flatMap(portPins), state };
}

function lower(nets: Nets, face: Interface): Logic {
  const { ports, cells } = nets.module;
  const bitsOf = (names: string[]): Bit[] => names.flatMap((name) => ports[name].bits.toReversed());
  const inputs = bitsOf(face.inputs);
  const flops = face.flops.map((id) => cells[id]);
  const graph = new Graph({ nIn: inputs.length, nState: flops.length });
  const stored = new Map(
    [...inputs, ...flops.map((cell) => cell.connections.Q[0])].map((bit, i) => [bit, variable(i)]),
  );

  // An asynchronous reset clears what is read during the tick as well as what is stored after it.
  const fromInputs = nets.lowerInto(graph, new Map(inputs.map((bit, i) => [bit, variable(i)])));
  const running = flops.map((cell): Literal => {
    const reset = asyncReset(cell);
    return reset ? fromInputs(reset[0]) ^ reset[1] ^ 1 : 1;
  });
  flops.forEach(({ connections: { Q } }, i) => stored.set(Q[0], graph.and(stored.get(Q[0]) as Literal, running[i])));

  const literalOf = nets.lowerInto(graph, stored);
  const newState = flops.map((cell, i) => graph.and(literalOf(cell.connections.D[0]), running[i]));
  return graph.toLogic({ newState, outputs: bitsOf(face.outputs).map(literalOf) });
}

/**
 * Builds a tablet from Verilog. The design is lowered twice, gate for gate and through ABC; the two are proved equal,
 * and the bytes of the smaller are decoded and proved again.
 * @example const { tablet } = await buildTablet(await readSources(["rules.v"]), { parameters: { TURN_CAP: 1023 } })
 */
export async function buildTablet(sources: readonly Source[], options: BuildOptions = {}): Promise<Build> {
  const { top, written: nets, warnings, toGates } = await elaborate(sources, options);
  const { module } = nets;
  for (const name of nets.ports("inout"))
    nets.refuse(module.ports[name].bits[0], "is inout, but a pin is an input or an output");
  if (nets.ports("output").length === 0)
    throw new TabletError(`${sources[0].name}: ${top} has no output, and a tablet needs one`);

  const { kept, dropped, clock } = findRegisters(nets);
  const face: Interface = {
    inputs: nets.ports("input").filter((name) => module.ports[name].bits[0] !== clock),
    outputs: nets.ports("output"),
    flops: kept.flatMap(({ flops }) => flops.map(({ id }) => id)),
  };
  for (const port of [...face.inputs, ...face.outputs]) checkDeclaration(nets, module.netnames[port]);
  for (const { wire } of kept) checkDeclaration(nets, wire);
  const gates = await toGates();
  const structural = lower(gates, face);
  await checkSynchronousResets(
    nets,
    gates,
    kept.flatMap(({ flops }) => flops),
    options,
  );
  const abc = lower(await toGates(WITH_ABC), face);
  await assertEquivalent(structural, abc, "the two lowerings of the design", options);

  const [plain, mapped] = [layOut(structural), layOut(abc)];
  const smaller = nandCount(mapped) <= nandCount(plain) ? mapped : plain;
  const pins = pinsOf(nets, face, kept);
  const fields: [string, Wire][] = [
    ...[...face.inputs, ...face.outputs].map((port): [string, Wire] => [port, module.netnames[port]]),
    ...kept.map(({ name, wire }): [string, Wire] => [wire.attributes.pin?.trim() ?? name, wire]),
  ];
  const tablet = toTablet(smaller, options.name ?? top, pins, legendOf(nets, fields, pins));
  await assertEquivalent(structural, toLogic(tablet), "the design and its bytes", options);

  for (const { name, wire } of dropped) {
    warnings.push(
      `${nets.place(wire)}: ${name} cannot affect an output and is left out; mark it (* keep *) to store it`,
    );
  }
  for (const cell of Object.values(module.cells).filter(({ type }) => type === "$check")) {
    warnings.push(`${nets.place(cell)}: this assertion is not proved here; put it in a file for tablet check`);
  }
  return { tablet, lowerings: { structural: nandCount(plain), abc: nandCount(mapped) }, warnings };
}
