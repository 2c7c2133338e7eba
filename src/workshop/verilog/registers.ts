import { bySource, type Nets } from "./nets.ts";
import type { Bit, Cell, Wire } from "./yosys.ts";

/** One bit of a register. */
export interface Flop {
  cell: Cell;
  /** The cell's name, by which the other lowering finds it. */
  id: string;
}

/** A Verilog variable that holds state, with its stored bits from the highest down. */
export interface Register {
  name: string;
  wire: Wire;
  flops: Flop[];
}

/** The state of a design. */
export interface Registers {
  kept: Register[];
  /** Registers that cannot affect an output. */
  dropped: Register[];
  /** The input that clocks them. It is no pin: a tick is one edge of it. */
  clock?: Bit;
}

/** The clock edge, if there is a clock; then for an asynchronous reset its active level, and its value if constant. */
const PLAIN_FLOP = /^\$_(?:FF|(?:AL)?DFF_([PN])(?:([PN])([01])?)?)_$/;

/** The bit that a flop holds. */
export const storedBit = ({ cell }: Flop): Bit => cell.connections.Q[0];

/** A flop's asynchronous reset, if it has one. */
export function asyncReset({ type, connections }: Cell): { signal: Bit; activeLow: number; value: Bit } | undefined {
  const [, , level, constant] = PLAIN_FLOP.exec(type) ?? [];
  if (!level) return undefined;
  const [signal] = connections.R ?? connections.L;
  return { signal, activeLow: Number(level === "N"), value: (constant as Bit | undefined) ?? connections.AD[0] };
}

/** The top module's registers as they were declared, then those of each instance. */
function declarationOrder(a: Register, b: Register): number {
  const instance = ({ wire }: Register): string => wire.attributes.hdlname?.replace(/ [^ ]*$/, "") ?? "";
  const natural = (x: string, y: string): number => (x === y ? 0 : x.localeCompare(y, "en", { numeric: true }));
  return natural(instance(a), instance(b)) || bySource(a.wire, b.wire) || natural(a.name, b.name);
}

function allRegisters(nets: Nets): Map<Wire, Register> {
  const registers = new Map<Wire, Register>();
  for (const [id, cell] of Object.entries(nets.module.cells)) {
    if (!cell.connections.Q) continue;
    const { name, wire } = nets.net(cell.connections.Q[0]);
    if (!registers.has(wire)) registers.set(wire, { name, wire, flops: [] });
    registers.get(wire)?.flops.push({ cell, id });
  }
  const weight = (flop: Flop): number => nets.net(storedBit(flop)).weight;
  for (const { flops } of registers.values()) flops.sort((a, b) => weight(b) - weight(a));
  return registers;
}

function checkFlop(nets: Nets, flop: Flop): void {
  const { cell } = flop;
  const bit = storedBit(flop);
  if (cell.type.startsWith("$_DLATCH")) {
    nets.refuse(bit, "keeps its value without a clock; assign it on every path through the block", cell);
  }
  if (!PLAIN_FLOP.test(cell.type)) {
    nets.refuse(bit, "has more than one asynchronous control, whose order within a tick is unknown", cell);
  }
}

function findClock(nets: Nets, flops: Flop[]): Bit | undefined {
  const edge = ({ cell }: Flop): string => {
    const clock = nets.origin(cell.connections.C[0]);
    return `${PLAIN_FLOP.exec(cell.type)?.[1] === "P" ? "posedge" : "negedge"} ${nets.shown(nets.net(clock).name)}`;
  };
  for (const flop of flops) {
    const clock = nets.origin(flop.cell.connections.C[0]);
    const port = typeof clock === "number" ? nets.module.ports[nets.net(clock).name] : undefined;
    if (port?.direction !== "input" || port.bits.length !== 1) {
      nets.refuse(
        storedBit(flop),
        "has a clock that is not a one-bit input; use that input, and `if` for an enable",
        flop.cell,
      );
    }
    if (edge(flop) !== edge(flops[0])) {
      const other = `${nets.shown(nets.net(storedBit(flops[0])).name)} (${nets.place(flops[0].cell)}) on ${edge(flops[0])}`;
      nets.refuse(storedBit(flop), `changes on ${edge(flop)} and ${other}, but a tablet has one clock`, flop.cell);
    }
  }
  return flops.length ? nets.origin(flops[0].cell.connections.C[0]) : undefined;
}

/** Finds a design's registers and clock, and refuses what a LATCH cannot express. */
export function findRegisters(nets: Nets): Registers {
  const all = allRegisters(nets);
  const marked = [...all.values()].filter(({ wire }) => wire.attributes.keep).map(({ flops }) => storedBit(flops[0]));
  const live = nets.trace([...nets.portBits("output"), ...marked]);
  const ordered = [...all.values()].sort(declarationOrder);
  const isLive = ({ flops }: Register): boolean => live.has(storedBit(flops[0]));
  const kept = ordered.filter(isLive);
  const flops = kept.flatMap((register) => register.flops);
  for (const flop of flops) checkFlop(nets, flop);
  const idle = nets
    .ports("input")
    .filter((name) => ["clk", "clock"].includes(nets.shown(name)))
    .map((name) => nets.module.ports[name].bits)
    .find((bits) => bits.length === 1 && !live.has(bits[0]));
  const clock =
    findClock(
      nets,
      flops.filter(({ cell }) => cell.connections.C),
    ) ?? idle?.[0];
  if (clock !== undefined && live.has(clock)) nets.refuse(clock, "is the clock, so logic cannot read it");
  // Loop counters and yosys's own temporaries are no state of the author's.
  const declared = ({ name, wire }: Register): boolean =>
    !name.includes("$") && !(wire.signed && wire.bits.length === 32);
  return { kept, dropped: ordered.filter((register) => !isLive(register) && declared(register)), clock };
}
