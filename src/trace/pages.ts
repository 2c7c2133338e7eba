import { keccak_256 } from "@noble/hashes/sha3.js";
import { concatBytes } from "@noble/hashes/utils.js";
import { TabletError } from "../errors.ts";
import { byteLength, getBit, type Hex, toHex, wordLength } from "../netlist/bits.ts";
import type { Circuit, Shape } from "../netlist/circuit.ts";
import { step } from "../netlist/step.ts";
import { allocateTrace, columnBits, runTrace, setTick, sliceTrace, tickAt, type Trace } from "./trace.ts";

/** Ticks in one page: the bits of an EVM word. */
export const PAGE_TICKS = 256;
const FULL_WIDTH = PAGE_TICKS / 8;
/** About what the contracts spend on reading a column, and a list of columns, of the short form. */
const ENTRY_GAS = 130;
const LIST_GAS = 300;
/** And on comparing each column of a challenge, which for whole words the short form spares. */
const COMPARISON_GAS = 50;

/** A claim carries the outputs. A proof leaves them out, since the contract recomputes them. */
export type Encoding = "claim" | "proof";

const ENCODED = { claim: ["inputs", "newState", "outputs"], proof: ["inputs", "newState"] } as const;

/** What a challenge carries: one page, the state carried into it, and its path to the root. */
export interface PageProof {
  page: Hex;
  carry: Hex;
  path: Hex[];
}

function wireCount(shape: Shape, encoding: Encoding): number {
  return ENCODED[encoding].reduce((sum, column) => sum + columnBits(shape, column), 0);
}

/** One wire's column in one page: `count` ticks, from byte `at` of the encoding and word `word` of the trace. */
type VisitWire = (words: Int32Array, word: number, stride: number, shift: number, at: number, count: number) => void;

function eachWire(trace: Trace, encoding: Encoding, visit: VisitWire): void {
  let at = 0;
  for (let first = 0; first < trace.ticks; first += PAGE_TICKS) {
    const count = Math.min(PAGE_TICKS, trace.ticks - first);
    for (const column of ENCODED[encoding]) {
      const bits = columnBits(trace, column);
      const stride = wordLength(bits);
      for (let pin = 0; pin < bits; pin++, at += byteLength(count)) {
        visit(trace[column], first * stride + (pin >>> 5), stride, pin & 31, at, count);
      }
    }
  }
}

/** A trace as the chain takes it: page after page, each with a column for every wire, tick 0 in the top bit. */
export function encodePages(trace: Trace, encoding: Encoding): Uint8Array {
  const bytes = new Uint8Array(wireCount(trace, encoding) * byteLength(trace.ticks));
  eachWire(trace, encoding, (words, word, stride, shift, at, count) => {
    for (let t = 0; t < count; t++) bytes[at + (t >>> 3)] |= ((words[word + t * stride] >>> shift) & 1) << (~t & 7);
  });
  return bytes;
}

/** Each page of the full form: where it starts, the bytes in each column, and whether its columns start from zeros. */
function pageSpans(ticks: number, wires: number): { start: number; width: number; fresh: boolean }[] {
  return Array.from({ length: Math.ceil(ticks / PAGE_TICKS) }, (_, index) => {
    const count = Math.min(PAGE_TICKS, ticks - index * PAGE_TICKS);
    return { start: index * wires * FULL_WIDTH, width: byteLength(count), fresh: index === 0 || count < PAGE_TICKS };
  });
}

const uint16 = (value: number): Uint8Array => Uint8Array.of(value >> 8, value);

/** About what bytes cost as calldata. */
const calldataGas = (bytes: Uint8Array): number => bytes.reduce((sum, byte) => sum + (byte ? 16 : 4), 0);

/** The columns that differ from those `before`, or else from zero, each behind its number. */
function changedColumns(columns: Uint8Array, width: number, before?: Uint8Array): Uint8Array[] {
  return Array.from({ length: columns.length / width }, (_, wire) => wire).flatMap((wire) => {
    const column = columns.subarray(wire * width, (wire + 1) * width);
    const same = column.every((byte, i) => byte === (before?.[wire * width + i] ?? 0));
    return same ? [] : [concatBytes(uint16(wire), column)];
  });
}

/** The full form, or the short one that these lists of columns make. The contracts tell them apart by length. */
function cheaperOf(full: Uint8Array, lists: Uint8Array[][], gasOfFull = 0): Uint8Array {
  const short = concatBytes(...lists.map((list) => concatBytes(uint16(list.length), ...list)));
  const decoding = lists.reduce((sum, list) => sum + LIST_GAS + list.length * ENTRY_GAS, 0);
  return short.length < full.length && calldataGas(short) + decoding < calldataGas(full) + gasOfFull ? short : full;
}

/**
 * {@link encodePages} or, if that costs less gas, the short form. There each page has a 16-bit count and that many
 * columns, each behind its 16-bit number. A column is left out if it is as in the page before, or if it is zero in the
 * first page or in one of under 256 ticks.
 */
export function packPages(trace: Trace, encoding: Encoding): Uint8Array {
  const [full, wires] = [encodePages(trace, encoding), wireCount(trace, encoding)];
  const lists = pageSpans(trace.ticks, wires).map(({ start, width, fresh }) => {
    const before = fresh ? undefined : full.subarray(start - wires * FULL_WIDTH);
    return changedColumns(full.subarray(start, start + wires * width), width, before);
  });
  return cheaperOf(full, lists);
}

/** The full form of pages in either form. */
function unpackPages(bytes: Uint8Array, ticks: number, wires: number): Uint8Array {
  const length = wires * byteLength(ticks);
  const wrongLength = new TabletError(`pages of ${ticks} ticks take ${length} bytes, not ${bytes.length}`);
  if (ticks < 1 || bytes.length > length || (bytes.length < length && bytes.length < (2 * ticks) / PAGE_TICKS))
    throw wrongLength;
  if (bytes.length === length) return bytes;
  const full = new Uint8Array(length);
  let at = 0;
  const take = (count: number): Uint8Array => {
    if (at + count > bytes.length) throw wrongLength;
    return bytes.subarray(at, (at += count));
  };
  const takeNumber = (): number => take(2).reduce((high, low) => 256 * high + low);
  for (const { start, width, fresh } of pageSpans(ticks, wires)) {
    if (!fresh) full.copyWithin(start, start - wires * FULL_WIDTH, start);
    for (let count = takeNumber(); count > 0; count--) {
      const wire = takeNumber();
      if (wire >= wires) throw new TabletError(`a page has ${wires} columns, so none has the number ${wire}`);
      full.set(take(width), start + wire * width);
    }
  }
  if (at < bytes.length) throw wrongLength;
  return full;
}

function decode(shape: Shape, ticks: number, packed: Uint8Array, encoding: Encoding): Trace {
  const bytes = unpackPages(packed, ticks, wireCount(shape, encoding));
  const trace = allocateTrace(shape, ticks);
  eachWire(trace, encoding, (words, word, stride, shift, at, count) => {
    for (let t = 0; t < count; t++) words[word + t * stride] |= ((bytes[at + (t >>> 3)] >>> (~t & 7)) & 1) << shift;
  });
  trace.state.set(sliceTrace(trace, 0, ticks - 1).newState, wordLength(shape.nState));
  return trace;
}

/** The trace of a claim, in either form. Each tick's `state` is the `newState` before it, as it is on chain. */
export function decodePages(shape: Shape, ticks: number, bytes: Uint8Array): Trace {
  return decode(shape, ticks, bytes, "claim");
}

/** The trace of a proof, in either form. Its states and outputs are computed from its inputs, so check its hash. */
export function decodeProof(circuit: Circuit, ticks: number, bytes: Uint8Array): Trace {
  return runTrace(circuit, decode(circuit, ticks, bytes, "proof"));
}

function uint256(value: number): Uint8Array {
  const word = new Uint8Array(32);
  new DataView(word.buffer).setUint32(28, value);
  return word;
}

function pageAt(trace: Trace, index: number): { page: Uint8Array; carry: Uint8Array } {
  const first = index * PAGE_TICKS;
  const before = first ? tickAt(trace, first - 1).newState : new Uint8Array(0);
  return {
    page: encodePages(sliceTrace(trace, first, first + PAGE_TICKS), "claim"),
    carry: Uint8Array.from({ length: trace.nState }, (_, pin) => getBit(before, pin)),
  };
}

/** The Merkle tree over the pages, leaves first. Pairs are hashed in order of value; an odd node moves up as it is. */
function merkleLevels(trace: Trace): Uint8Array[][] {
  let level = Array.from({ length: Math.ceil(trace.ticks / PAGE_TICKS) }, (_, index): Uint8Array => {
    const { page, carry } = pageAt(trace, index);
    return keccak_256(concatBytes(uint256(index), keccak_256(carry), keccak_256(page)));
  });
  const levels = [level];
  while (level.length > 1) {
    const nodes = level;
    level = Array.from({ length: Math.ceil(nodes.length / 2) }, (_, i) => {
      const pair = nodes.slice(2 * i, 2 * i + 2).sort((a, b) => (toHex(a) < toHex(b) ? -1 : 1));
      return pair.length === 1 ? pair[0] : keccak_256(concatBytes(...pair));
    });
    levels.push(level);
  }
  return levels;
}

/** The hash that a verdict signs. It covers the tick count, inputs, states and outputs. */
export function traceHash(trace: Trace): Hex {
  if (trace.ticks === 0) throw new TabletError("an empty trace has no hash");
  const levels = merkleLevels(trace);
  return toHex(keccak_256(concatBytes(uint256(trace.ticks), levels[levels.length - 1][0])));
}

/** What the escrow needs to re-evaluate `tick` of a claimed trace. */
export function pageProof(trace: Trace, tick: number): PageProof {
  const index = Math.floor(tick / PAGE_TICKS);
  const { page, carry } = pageAt(trace, index);
  const siblings = merkleLevels(trace).flatMap((level, height) => level.at((index >>> height) ^ 1) ?? []);
  return { page: toHex(page), carry: toHex(carry), path: siblings.map(toHex) };
}

/** The longest session that a job admits. */
export const MAX_JOB_TICKS = 16_384;

/**
 * The `page` of a {@link pageProof} or, if that costs less gas, its short form: a list of the input and state columns
 * that are not zero, and a list of the output columns that are not what the tablet gives.
 */
export function packPage(circuit: Circuit, trace: Trace, tick: number): Hex {
  const first = tick - (tick % PAGE_TICKS);
  const claimed = sliceTrace(trace, first, first + PAGE_TICKS);
  const right = { ...claimed, outputs: new Int32Array(claimed.outputs.length) };
  for (let t = 0; t < claimed.ticks; t++) {
    // On chain the state before a tick is the state after the one before, whatever the trace says.
    const state = first + t === 0 ? new Uint8Array(0) : tickAt(trace, first + t - 1).newState;
    setTick(right, t, { outputs: step(circuit, state, tickAt(claimed, t).inputs).outputs });
  }
  const [page, width] = [encodePages(claimed, "claim"), byteLength(claimed.ticks)];
  const outputsAt = wireCount(trace, "proof") * width;
  const given = changedColumns(page.subarray(0, outputsAt), width);
  const wrong = changedColumns(page.subarray(outputsAt), width, encodePages(right, "claim").subarray(outputsAt));
  const comparing = width === FULL_WIDTH ? COMPARISON_GAS * wireCount(trace, "claim") : 0;
  return toHex(cheaperOf(page, [given, wrong], comparing));
}
