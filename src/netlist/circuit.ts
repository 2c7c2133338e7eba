import { TabletError } from "../errors.ts";
import type { Hex } from "./bits.ts";
import {
  decodeRecords,
  FIRST_INPUT,
  type Gate,
  MAX_GATES,
  type Netlist,
  type NetlistRecord,
  type Ref,
} from "./records.ts";

/** How many input, output and state bits a circuit has. */
export interface Shape {
  nIn: number;
  nOut: number;
  nState: number;
}

/** A netlist with no REF records. Gate `g` yields signal `2 + nIn + g`; the last `nOut` gates are the outputs. */
export interface Circuit extends Shape {
  gates: readonly Gate[];
}

/** Names a circuit on a processor. */
export interface CircuitLocation {
  cpu: Hex;
  id: bigint;
}

/** The circuit that a REF record points at. */
export interface RefTarget extends Netlist, CircuitLocation {}

/** How deep REF records may nest. */
export const MAX_REF_DEPTH = 32;

/** `ADDRESS:ID`, in lower case. */
export function formatLocation({ cpu, id }: CircuitLocation): string {
  return `${cpu.toLowerCase()}:${id}`;
}

/** Reads `ADDRESS:ID`, or gives undefined for text of another form. */
export function parseLocation(text: string): CircuitLocation | undefined {
  const match = /^(?:0x)?([0-9a-f]{40}):#?(\d{1,77})$/i.exec(text.trim());
  return match ? { cpu: `0x${match[1]}`, id: BigInt(match[2]) } : undefined;
}

/** A REF record points at a circuit that was not supplied. */
export class MissingRefError extends TabletError {
  override name = "MissingRefError";
  readonly location: CircuitLocation;

  constructor(location: CircuitLocation) {
    super(`a REF record points at ${formatLocation(location)}, which is not under "refs"; add it, or name an RPC`);
    this.location = location;
  }
}

interface Measured {
  nIn: number;
  nOut: number;
  records: NetlistRecord[];
  targets: Map<Ref, Measured>;
  gateCount: number;
  depth: number;
}

/** Sizes the whole tree before any of it is expanded, since 31 bytes can stand for any number of gates. */
function measure(top: Netlist, refs: readonly RefTarget[]): Measured {
  const supplied = new Map(refs.map((ref) => [formatLocation(ref), ref]));
  const done = new Map<string, Measured>();
  const tooDeep = (): TabletError => new TabletError(`REF records nest more than ${MAX_REF_DEPTH} deep, or in a loop`);

  function visit(source: Netlist, level: number): Measured {
    if (level > MAX_REF_DEPTH) throw tooDeep();
    const records = decodeRecords(source);
    const self: Measured = { nIn: source.nIn, nOut: source.nOut, records, targets: new Map(), gateCount: 0, depth: 0 };
    for (const record of records) {
      if (record.op === "ref") {
        const target = visitTarget(record, level + 1);
        self.targets.set(record, target);
        self.gateCount += target.gateCount;
        self.depth = Math.max(self.depth, target.depth + 1);
      } else self.gateCount++;
      if (self.depth > MAX_REF_DEPTH) throw tooDeep();
      if (self.gateCount > MAX_GATES) throw new TabletError(`the netlist expands to more than ${MAX_GATES} gates`);
    }
    return self;
  }

  function visitTarget(ref: Ref, level: number): Measured {
    const key = formatLocation(ref);
    const source = supplied.get(key);
    if (!source) throw new MissingRefError(ref);
    if (source.nIn !== ref.ins.length || source.nOut !== ref.nOuts) {
      throw new TabletError(
        `a REF record gives ${key} ${ref.ins.length} inputs and ${ref.nOuts} outputs, ` +
          `but it has ${source.nIn} and ${source.nOut}`,
      );
    }
    const target = done.get(key) ?? visit(source, level);
    done.set(key, target);
    return target;
  }

  return visit(top, 0);
}

/** Appends the gates of `source` to `gates`, in record order, and returns the signals of its outputs. */
function expand(source: Measured, inputs: number[], firstGate: number, gates: Gate[]): number[] {
  const signals = [0, 1, ...inputs];
  const latches: { d: number }[] = [];
  for (const record of source.records) {
    if (record.op === "ref") {
      const ins = record.ins.map((signal) => signals[signal]);
      signals.push(...expand(source.targets.get(record) as Measured, ins, firstGate, gates));
      continue;
    }
    const gate: Gate =
      record.op === "nand" ? { op: "nand", a: signals[record.a], b: signals[record.b] } : { ...record };
    if (gate.op === "latch") latches.push(gate);
    signals.push(firstGate + gates.push(gate) - 1);
  }
  for (const latch of latches) latch.d = signals[latch.d];
  return signals.slice(-source.nOut);
}

/**
 * Validates a netlist and inlines its REF records. State bits keep their order. Outputs that inlining leaves
 * short of the end are copied there; a netlist without REF records comes back gate for gate.
 */
export function flatten(source: Netlist, refs: readonly RefTarget[] = []): Circuit {
  const { nIn, nOut } = source;
  const top = measure(source, refs);
  const gates = top.targets.size === 0 ? (top.records as Gate[]) : inline(top);
  return { nIn, nOut, nState: gates.reduce((count, gate) => count + Number(gate.op === "latch"), 0), gates };
}

function inline(top: Measured): Gate[] {
  const { nIn, nOut } = top;
  const firstGate = FIRST_INPUT + nIn;
  const gates: Gate[] = [];
  const inputs = Array.from({ length: nIn }, (_, i) => FIRST_INPUT + i);
  const outputs = expand(top, inputs, firstGate, gates);
  const end = firstGate + gates.length;
  if (outputs.some((signal, i) => signal !== end - nOut + i)) {
    for (const signal of outputs) gates.push({ op: "nand", a: signal, b: signal });
    for (let i = 0; i < nOut; i++) gates.push({ op: "nand", a: end + i, b: end + i });
  }
  return gates;
}

/** The number of NAND gates. */
export function nandCount(circuit: Circuit): number {
  return circuit.gates.length - circuit.nState;
}
