/** TAP-02 netlists: bytes, pins and evaluation. No I/O, so it also runs in a browser. */
export { IncompleteError, RefusedError, TabletError } from "../errors.ts";
export { getBit, type Hex, parseHex, parseVector, setBit, toHex } from "./bits.ts";
export {
  type Circuit,
  type CircuitLocation,
  flatten,
  formatLocation,
  MissingRefError,
  nandCount,
  parseLocation,
  type RefTarget,
  type Shape,
} from "./circuit.ts";
export { type AbortCause, abortCause, describeEnding, type Ending, endingOf } from "./ending.ts";
export { formatTabletFile, parseTabletFile, parseTabletJson, type PinCounts } from "./file.ts";
export { BUNDLED_NAMES, type BundledName, DEFAULT_TABLET, GRADES } from "./known.ts";
export type { Legend } from "./legend.ts";
export { parsePinFile, type PinFile } from "./pin-file.ts";
export {
  activeFields,
  decodeFields,
  describeBits,
  encodeFields,
  type Field,
  fieldsOf,
  type FieldValues,
  parseBits,
  type Pins,
  readField,
  writeField,
} from "./pins.ts";
export { decodeRecords, encodeRecords, type Gate, type Netlist, type NetlistRecord } from "./records.ts";
export { step, type StepResult, zeroState } from "./step.ts";
export { createTablet, type Tablet, tabletHash, type TabletSource } from "./tablet.ts";
