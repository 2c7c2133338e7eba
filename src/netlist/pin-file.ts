import { keccak_256 } from "@noble/hashes/sha3.js";
import { quote, TabletError, UNPRINTABLE, within } from "../errors.ts";
import { toHex } from "./bits.ts";
import type { Shape } from "./circuit.ts";
import { isObject, type JsonObject, textOf } from "./json.ts";
import { type Legend, MAX_LEGEND_TEXT } from "./legend.ts";
import { defaultPins, fieldsOf, namePins, PIN_KINDS, type Pins } from "./pins.ts";
import { MAX_GATES } from "./records.ts";

/** A run of pins, low bit first. */
interface Span {
  name: string;
  start: number;
  width: number;
  signed: boolean;
  description?: string;
}

/** What a pin file of TapeOut's other tools says: `tapc-pins/1`, `tapc-manifest/1` or a `tapepins` manifest. */
export interface PinFile {
  spans: Record<keyof Pins, Span[]>;
  /** The counts that it states. */
  shape: Partial<Shape>;
  /** The keccak-256 of the netlist that it was written for, if it says. */
  netlistHash?: string;
}

const FORMATS = ["tapc-pins/1", "tapc-manifest/1"];
const COUNTS = { inputs: "nIn", outputs: "nOut", state: "nState" } as const;

function count(key: string, value: unknown, least: number): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= least && value <= MAX_GATES) return value;
  throw new TabletError(`"${key}" must be a whole number from ${least} to ${MAX_GATES}`);
}

function parseSpan(json: unknown): Span {
  if (!isObject(json) || typeof json.name !== "string") throw new TabletError("expected {name, lsb, width}");
  const description = typeof json.description === "string" ? json.description : "";
  return {
    name: json.name,
    start: "offset" in json ? count("offset", json.offset, 0) : count("lsb", json.lsb, 0),
    width: count("width", json.width ?? 1, 1),
    signed: json.encoding === "int",
    description: description.replace(UNPRINTABLE, " ").trim().slice(0, MAX_LEGEND_TEXT),
  };
}

/** Reads the JSON of a pin file. */
export function parsePinFile(json: JsonObject): PinFile {
  if (json.format !== undefined && !FORMATS.includes(json.format as string)) {
    throw new TabletError(
      `expected a pin file (${FORMATS.join(", ")} or tapepins), found ${quote(textOf(json.format))}`,
    );
  }
  const lists = isObject(json.fields) ? json.fields : json;
  const file: PinFile = { spans: { inputs: [], outputs: [], state: [] }, shape: {} };
  if (PIN_KINDS.every((kind) => lists[kind] === undefined)) throw new TabletError(`it has no "inputs" or "outputs"`);
  for (const kind of PIN_KINDS) {
    const list = lists[kind] ?? [];
    if (!Array.isArray(list)) throw new TabletError(`"${kind}" must be a list`);
    file.spans[kind] = list.map((span, i) => within(`${kind}[${i}]`, () => parseSpan(span)));
    if (COUNTS[kind] in json) file.shape[COUNTS[kind]] = count(COUNTS[kind], json[COUNTS[kind]], 0);
  }
  const hash = isObject(json.circuit) ? json.circuit.netlistHash : json.keccak256;
  return { ...file, netlistHash: typeof hash === "string" ? hash.toLowerCase() : undefined };
}

/** How many pins of one kind a pin file states, or else reaches. */
export function pinCountOf({ spans, shape }: PinFile, kind: keyof Pins): number {
  return shape[COUNTS[kind]] ?? spans[kind].reduce((most, { start, width }) => Math.max(most, start + width), 0);
}

/** The names and meanings that a pin file gives to a netlist. Pins that it leaves out are numbered. */
export function applyPinFile(file: PinFile, shape: Shape, netlist: Uint8Array): [Pins, Partial<Legend>] {
  if (file.netlistHash !== undefined && file.netlistHash !== toHex(keccak_256(netlist))) {
    throw new TabletError("the pin file was written for another netlist: its hash differs");
  }
  const pins = defaultPins(shape);
  const meanings: [string, string][] = [];
  for (const kind of PIN_KINDS) {
    const [names, taken] = [[...pins[kind]], new Set<number>()];
    const wanted = pinCountOf(file, kind);
    if (COUNTS[kind] in file.shape && wanted !== names.length) {
      throw new TabletError(`the pin file has ${COUNTS[kind]} ${wanted}, but the netlist has ${names.length}`);
    }
    for (const { name, start, width, signed } of file.spans[kind]) {
      if (start + width > names.length) {
        throw new TabletError(`the pin file puts ${quote(name)} beyond the ${names.length} pins of the ${kind}`);
      }
      namePins(name, { width, signed }).forEach((pinName, weight) => {
        if (taken.has(start + weight)) throw new TabletError(`the pin file has ${quote(name)} overlap another field`);
        taken.add(start + weight);
        names[start + weight] = pinName;
      });
    }
    pins[kind] = names;
    for (const { name, description } of file.spans[kind]) {
      if (description && fieldsOf(names).has(name)) meanings.push([name, description]);
    }
  }
  return [pins, { pins: Object.fromEntries(meanings) }];
}
