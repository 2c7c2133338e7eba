import { type Address, getAddress, type Hex, isAddress } from "viem";
import { quote, TabletError } from "../errors.ts";

/** Reads an address in any letter case, with or without `0x`. Mixed case must be a right checksum. */
export function parseAddress(text: string): Address {
  const digits = text.trim().replace(/^0x/i, "");
  if (!/^[0-9a-f]{40}$/i.test(digits)) {
    // Text of a key's length is not echoed, in case it is one.
    throw new TabletError(`${digits.length > 50 ? "that" : quote(text)} is not an address: expected 40 hex digits`);
  }
  if (digits !== digits.toUpperCase() && !isAddress(`0x${digits}`)) {
    throw new TabletError(`the address ${quote(text)} fails its checksum; look for a typing error`);
  }
  return getAddress(`0x${digits.toLowerCase()}`);
}

/** Reads a 32-byte hash, such as a job id, in any letter case, with or without `0x`. */
export function parseHash(text: string): Hex {
  const digits = text.trim().replace(/^0x/i, "").toLowerCase();
  if (!/^[0-9a-f]{64}$/.test(digits)) throw new TabletError(`${quote(text)} is not a hash: expected 64 hex digits`);
  return `0x${digits}`;
}
