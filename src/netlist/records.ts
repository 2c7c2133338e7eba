import { TabletError } from "../errors.ts";
import { type Hex, parseHex, toHex } from "./bits.ts";

/** `NOT(a AND b)` of two earlier signals. */
export interface Nand {
  op: "nand";
  a: number;
  b: number;
}

/** One bit of state. Yields the stored bit, and stores signal `d` once the tick is over. */
export interface Latch {
  op: "latch";
  d: number;
}

/** One tick of circuit `id` on processor `cpu`. */
export interface Ref {
  op: "ref";
  cpu: Hex;
  id: bigint;
  ins: number[];
  nOuts: number;
}

export type Gate = Nand | Latch;
export type NetlistRecord = Gate | Ref;

/** TAP-02 bytes with the two pin counts that travel beside them. */
export interface Netlist {
  nIn: number;
  nOut: number;
  netlist: Uint8Array;
}

/** Signals 0 and 1 are the constants; input `i` is signal `FIRST_INPUT + i`. */
export const FIRST_INPUT = 2;
/** The standard's bound on inputs and on outputs. */
export const MAX_PINS = 65_536;
/** The most gates, counted through REF records, that the library reads. */
export const MAX_GATES = 1_000_000;

const OPCODES = { nand: 0, latch: 1, ref: 2 } as const;
const NAND_BYTES = 7;
const LATCH_BYTES = 4;
const REF_HEAD_BYTES = 31;
const MAX_SIGNALS = 2 ** 24;

function checkPinCount(name: string, count: number, least: number): void {
  if (!Number.isInteger(count) || count < least || count > MAX_PINS) {
    throw new TabletError(`${name} is ${count}, but it must be a whole number from ${least} to ${MAX_PINS}`);
  }
}

function recordBytes(netlist: Uint8Array, at: number): number {
  const opcode = netlist[at];
  if (opcode === OPCODES.nand) return NAND_BYTES;
  if (opcode === OPCODES.latch) return LATCH_BYTES;
  if (opcode === OPCODES.ref) return REF_HEAD_BYTES + 3 * (netlist[at + 29] ?? 0);
  throw new TabletError(`unknown opcode ${toHex(Uint8Array.of(opcode))} at byte ${at}`);
}

/**
 * Decodes and validates a netlist. REF targets are checked when it is flattened.
 * @example decodeRecords({ nIn: 2, nOut: 1, netlist: parseHex("00000002000003") }) // [{ op: "nand", a: 2, b: 3 }]
 */
export function decodeRecords({ nIn, nOut, netlist }: Netlist): NetlistRecord[] {
  checkPinCount("nIn", nIn, 0);
  checkPinCount("nOut", nOut, 1);
  const records: NetlistRecord[] = [];
  let signals = FIRST_INPUT + nIn;
  let at = 0;
  let highestStored = { signal: 0, at: 0 };
  const u24 = (offset: number): number => (netlist[offset] << 16) | (netlist[offset + 1] << 8) | netlist[offset + 2];
  const earlier = (offset: number): number => {
    if (u24(offset) < signals) return u24(offset);
    throw new TabletError(
      `the record at byte ${at} reads signal ${u24(offset)}, but only signals 0 to ${signals - 1} come before it; ` +
        `is the input count (${nIn}) right?`,
    );
  };

  while (at < netlist.length) {
    const size = recordBytes(netlist, at);
    if (at + size > netlist.length) {
      throw new TabletError(
        `the netlist is truncated: the record at byte ${at} needs ${size} bytes and has ${netlist.length - at}`,
      );
    }
    if (netlist[at] === OPCODES.nand) {
      records.push({ op: "nand", a: earlier(at + 1), b: earlier(at + 4) });
      signals++;
    } else if (netlist[at] === OPCODES.latch) {
      const d = u24(at + 1);
      if (d > highestStored.signal) highestStored = { signal: d, at };
      records.push({ op: "latch", d });
      signals++;
    } else {
      const ins = Array.from({ length: netlist[at + 29] }, (_, i) => earlier(at + REF_HEAD_BYTES + 3 * i));
      const cpu = toHex(netlist.subarray(at + 1, at + 21));
      const id = BigInt(toHex(netlist.subarray(at + 21, at + 29)));
      records.push({ op: "ref", cpu, id, ins, nOuts: netlist[at + 30] });
      signals += netlist[at + 30];
    }
    if (records.length > MAX_GATES) throw new TabletError(`the netlist has more than ${MAX_GATES} records`);
    at += size;
  }

  if (signals > MAX_SIGNALS) throw new TabletError(`the netlist has ${signals} signals; the most is ${MAX_SIGNALS}`);
  if (highestStored.signal >= signals) {
    throw new TabletError(
      `the LATCH at byte ${highestStored.at} stores signal ${highestStored.signal}, but the last signal is ` +
        `${signals - 1}; the netlist is truncated, or the input count (${nIn}) is wrong`,
    );
  }
  const yielded = signals - FIRST_INPUT - nIn;
  if (yielded < nOut) {
    throw new TabletError(`too few signals for ${nOut} outputs: the netlist's records yield only ${yielded}`);
  }
  return records;
}

/** The TAP-02 bytes of `records`: the inverse of {@link decodeRecords}. */
export function encodeRecords(records: readonly NetlistRecord[]): Uint8Array {
  const bytes: number[] = [];
  const u24 = (signal: number): number => bytes.push(signal >>> 16, (signal >>> 8) & 255, signal & 255);
  for (const record of records) {
    bytes.push(OPCODES[record.op]);
    if (record.op === "nand") [record.a, record.b].forEach(u24);
    else if (record.op === "latch") u24(record.d);
    else {
      bytes.push(...parseHex(record.cpu + record.id.toString(16).padStart(16, "0")), record.ins.length, record.nOuts);
      record.ins.forEach(u24);
    }
  }
  return Uint8Array.from(bytes);
}
