/** TAP-02 netlists: bytes, pins and evaluation. No I/O, so it also runs in a browser. */
export { IncompleteError, RefusedError, TabletError } from "../errors.ts";
export { getBit, type Hex, parseHex, parseVector, setBit, toHex } from "./bits.ts";
export * from "./circuit.ts";
export * from "./ending.ts";
export * from "./file.ts";
export * from "./known.ts";
export type { Legend } from "./legend.ts";
export * from "./pins.ts";
export * from "./records.ts";
export * from "./step.ts";
export * from "./tablet.ts";
