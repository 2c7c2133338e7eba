import { keccak_256 } from "@noble/hashes/sha3.js";
import { concatBytes } from "@noble/hashes/utils.js";
import { TabletError } from "../errors.ts";
import { byteLength, getBit, type Hex, toHex, wordLength } from "../netlist/bits.ts";
import type { Shape } from "../netlist/circuit.ts";
import { allocateTrace, columnBits, sliceTrace, tickAt, type Trace } from "./trace.ts";

/** Ticks in one page: the bits of an EVM word. */
export const PAGE_TICKS = 256;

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

/** The trace of a claim. Each tick's `state` is the `newState` before it, as it is on chain. */
export function decodePages(shape: Shape, ticks: number, bytes: Uint8Array): Trace {
  const length = wireCount(shape, "claim") * byteLength(ticks);
  if (ticks < 1 || bytes.length !== length) {
    throw new TabletError(`pages of ${ticks} ticks take ${length} bytes, not ${bytes.length}`);
  }
  const trace = allocateTrace(shape, ticks);
  eachWire(trace, "claim", (words, word, stride, shift, at, count) => {
    for (let t = 0; t < count; t++) words[word + t * stride] |= ((bytes[at + (t >>> 3)] >>> (~t & 7)) & 1) << shift;
  });
  trace.state.set(sliceTrace(trace, 0, ticks - 1).newState, wordLength(shape.nState));
  return trace;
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
