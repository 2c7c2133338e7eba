import { fromHex, toHex as bytesToHex } from "@exodus/bytes/hex.js";
import { quote, TabletError } from "../errors.ts";

/** A byte string. Never a number: `0x0100` has bit 0 set. */
export type Hex = `0x${string}`;

/** Bytes in a vector of `bits` bits. */
export function byteLength(bits: number): number {
  return (bits + 7) >>> 3;
}

/** 32-bit words in a vector of `bits` bits. */
export function wordLength(bits: number): number {
  return (bits + 31) >>> 5;
}

/** Bit `index` of a vector. Missing bytes read as zero. */
export function getBit(vector: Uint8Array, index: number): number {
  return ((vector[index >>> 3] ?? 0) >>> (index & 7)) & 1;
}

/** Sets bit `index` of a vector, in place. */
export function setBit(vector: Uint8Array, index: number, bit: number): void {
  const mask = 1 << (index & 7);
  vector[index >>> 3] = bit ? vector[index >>> 3] | mask : vector[index >>> 3] & ~mask;
}

/** Lower-case hex with `0x`. */
export function toHex(bytes: Uint8Array): Hex {
  return `0x${bytesToHex(bytes)}`;
}

/**
 * Reads hex as people save it: either case, with or without `0x`, wrapped or spaced.
 * @example parseHex("0X89 AB 14") // Uint8Array [0x89, 0xab, 0x14]
 */
export function parseHex(text: string): Uint8Array {
  const digits = text.replace(/\s+/g, "").replace(/^0x/i, "");
  const stray = /[^0-9a-f]/i.exec(digits);
  if (stray) throw new TabletError(`not hex: ${quote(stray[0])} at digit ${stray.index + 1} of ${quote(digits)}`);
  if (digits.length % 2) {
    throw new TabletError(
      `hex ${quote(digits)} has an odd number of digits (${digits.length}); it must be whole bytes`,
    );
  }
  return fromHex(digits);
}

/** Reads a vector of exactly `bits` bits: the right number of bytes, and zero padding. */
export function parseVector(text: string, bits: number): Uint8Array {
  const vector = parseHex(text);
  if (vector.length !== byteLength(bits)) {
    throw new TabletError(`${quote(text)} has ${vector.length} bytes, but ${bits} bits take ${byteLength(bits)}`);
  }
  if (bits % 8 && vector[vector.length - 1] >>> (bits % 8)) {
    throw new TabletError(`${quote(text)} sets a bit beyond the ${bits} that the tablet has`);
  }
  return vector;
}

/** The standard's lenient reading of a vector: missing bytes are zero and extra bits are ignored. */
export function fitVector(vector: Uint8Array, bits: number): Uint8Array {
  const fitted = new Uint8Array(byteLength(bits));
  fitted.set(vector.subarray(0, fitted.length));
  if (bits % 8) fitted[fitted.length - 1] &= (1 << (bits % 8)) - 1;
  return fitted;
}

/** The bytes of one vector inside a column of packed words. Shares memory with `words`. */
export function vectorView(words: Int32Array, row: number, bits: number): Uint8Array {
  return new Uint8Array(words.buffer, words.byteOffset + row * wordLength(bits) * 4, byteLength(bits));
}
