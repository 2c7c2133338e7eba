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

/** Clock edge, then for an asynchronous reset its active level and its value. */
const PLAIN_FLOP = /^\$_DFF_([PN])(?:([PN])([01]))?_$/;
/** The end of each refusal of a first value. */
export const FROM_ZERO = "but every session starts from all zeros; store it XOR its first value";

/** The bit that a flop holds. */
export const storedBit = ({ cell }: Flop): Bit => cell.connections.Q[0];

/** If the flop has an asynchronous reset, that bit, and 1 if it is active when low. */
export function asyncReset({ type, connections }: Cell): [Bit, number] | undefined {
  return connections.R ? [connections.R[0], Number(PLAIN_FLOP.exec(type)?.[2] === "N")] : undefined;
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
  const { wire, weight } = nets.net(bit);
  if (cell.type.startsWith("$_DLATCH")) {
    nets.refuse(bit, "keeps its value without a clock; assign it on every path through the block", cell);
  }
  const kind = PLAIN_FLOP.exec(cell.type);
  if (!kind) nets.refuse(bit, "is set or loaded asynchronously; only an asynchronous reset to zero can be built", cell);
  if (kind[3] === "1") nets.refuse(bit, `is reset to a value other than zero, ${FROM_ZERO}`, cell);
  if (wire.attributes.init?.at(-1 - weight) === "1")
    nets.refuse(bit, `starts at a value other than zero, ${FROM_ZERO}`);
}

function findClock(nets: Nets, flops: Flop[]): Bit | undefined {
  const edge = ({ cell }: Flop): string => {
    const clock = nets.origin(cell.connections.C[0]);
    return `${PLAIN_FLOP.exec(cell.type)?.[1] === "P" ? "posedge" : "negedge"} ${nets.net(clock).name}`;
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
      const other = `${nets.net(storedBit(flops[0])).name} (${nets.place(flops[0].cell)}) on ${edge(flops[0])}`;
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
  const named = nets.module.ports.clk ?? nets.module.ports.clock;
  const idle = named?.direction === "input" && named.bits.length === 1 && !live.has(named.bits[0]);
  const clock = findClock(nets, flops) ?? (idle ? named.bits[0] : undefined);
  if (clock !== undefined && live.has(clock)) nets.refuse(clock, "is the clock, so logic cannot read it");
  // Loop counters and yosys's own temporaries are no state of the author's.
  const declared = ({ name, wire }: Register): boolean =>
    !name.includes("$") && !(wire.signed && wire.bits.length === 32);
  return { kept, dropped: ordered.filter((register) => !isLive(register) && declared(register)), clock };
}
