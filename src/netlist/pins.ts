import { quote, TabletError } from "../errors.ts";
import { byteLength, getBit, parseVector, setBit } from "./bits.ts";
import type { Shape } from "./circuit.ts";

/** One name for each bit, from bit 0. The pins of a multi-bit field are `name[k]`, where `k` is the bit's weight. */
export interface Pins {
  inputs: readonly string[];
  outputs: readonly string[];
  state: readonly string[];
}

/** A named number made of pins. `pins[k]` is the index of the pin with weight `2 ** k`. */
export interface Field {
  name: string;
  pins: number[];
}

/** Field values by name. Fields that are left out are zero. */
export type FieldValues = Readonly<Record<string, number | boolean | undefined>>;

/** The widest field that is shown as one number; the pins of a wider one stand alone. */
const MAX_FIELD_BITS = 52;

/** `in0`, `out0`, `state0` and so on, for a netlist that brings no names. */
export function defaultPins({ nIn, nOut, nState }: Shape): Pins {
  const numbered = (prefix: string, length: number): string[] => Array.from({ length }, (_, i) => `${prefix}${i}`);
  return { inputs: numbered("in", nIn), outputs: numbered("out", nOut), state: numbered("state", nState) };
}

/**
 * Pin names for a list of fields, each with its high bit first.
 * @example pinNames("finish pay:2") // ["finish", "pay[1]", "pay[0]"]
 */
export function pinNames(fields: string): string[] {
  return fields.split(" ").flatMap((field) => {
    const [name, width] = field.split(":");
    return width ? Array.from({ length: Number(width) }, (_, i) => `${name}[${Number(width) - 1 - i}]`) : [name];
  });
}

const fieldCache = new WeakMap<readonly string[], Map<string, Field>>();

/** Groups pin names into fields, in order of first appearance. */
export function fieldsOf(names: readonly string[]): ReadonlyMap<string, Field> {
  const cached = fieldCache.get(names);
  if (cached) return cached;
  const parsed = names.map((name) => /^(.+)\[(0|[1-9]\d?)\]$/.exec(name));
  const groups = new Map<string, number[]>();
  parsed.forEach((match, pin) => {
    if (!match) return;
    const pins = groups.get(match[1]) ?? [];
    pins[Number(match[2])] = pin;
    groups.set(match[1], pins);
  });
  for (const name of names) groups.delete(name);
  const fields = new Map<string, Field>();
  parsed.forEach((match, pin) => {
    const pins = match && groups.get(match[1]);
    const whole = pins && pins.length <= MAX_FIELD_BITS && Object.keys(pins).length === pins.length;
    const field = whole ? { name: match[1], pins } : { name: names[pin], pins: [pin] };
    fields.set(field.name, field);
  });
  fieldCache.set(names, fields);
  return fields;
}

/** The value of one field in a vector. */
export function readField(field: Field, vector: Uint8Array): number {
  return field.pins.reduceRight((value, pin) => value * 2 + getBit(vector, pin), 0);
}

/**
 * The value of every field in a vector.
 * @example decodeFields(tablet.pins.outputs, outputs).pay // 2
 */
export function decodeFields(names: readonly string[], vector: Uint8Array): Record<string, number> {
  return Object.fromEntries([...fieldsOf(names).values()].map((field) => [field.name, readField(field, vector)]));
}

function findField(names: readonly string[], name: string): Field {
  const fields = fieldsOf(names);
  const exact = fields.get(name) ?? (names.includes(name) ? { name, pins: [names.indexOf(name)] } : undefined);
  if (exact) return exact;
  const similar = [...fields.values()].filter((field) => field.name.toLowerCase() === name.toLowerCase());
  if (similar.length === 1) return similar[0];
  const known = [...fields.keys()];
  throw new TabletError(
    `no pin is named ${quote(name)}; the names are ${known.slice(0, 24).join(", ")}${known.length > 24 ? ", ..." : ""}`,
  );
}

function encodeEntries(names: readonly string[], entries: [string, number | boolean | undefined][]): Uint8Array {
  const vector = new Uint8Array(byteLength(names.length));
  const given = new Set<number>();
  for (const [name, raw] of entries) {
    const { pins } = findField(names, name);
    if (raw === true && pins.length > 1) throw new TabletError(`${name} has ${pins.length} bits: write ${name}=N`);
    const value = typeof raw === "number" ? raw : Number(raw ?? 0);
    if (!Number.isInteger(value) || value < 0 || value >= 2 ** pins.length) {
      throw new TabletError(`${name} is ${value}, but it takes a whole number from 0 to ${2 ** pins.length - 1}`);
    }
    pins.forEach((pin, weight) => {
      if (given.has(pin)) throw new TabletError(`${name} is given twice`);
      given.add(pin);
      setBit(vector, pin, Math.floor(value / 2 ** weight) % 2);
    });
  }
  return vector;
}

/**
 * The vector with the given fields set.
 * @example encodeFields(tablet.pins.inputs, { model_done: true, judge: 2 }) // 0x0140
 */
export function encodeFields(names: readonly string[], values: FieldValues): Uint8Array {
  return encodeEntries(names, Object.entries(values));
}

/** Reads a vector given as hex of the exact length, or as names: `model_done,judge=2`. Empty or `none` is all zeros. */
export function parseBits(names: readonly string[], text: string, readHex = parseVector): Uint8Array {
  const trimmed = text.trim();
  const isName = fieldsOf(names).has(trimmed);
  if (!isName && /^(0x\w*|[0-9a-f]+)$/i.test(trimmed)) return readHex(trimmed, names.length);
  if (!isName && trimmed.toLowerCase() === "none") return encodeEntries(names, []);
  const items = trimmed.replace(/\s+/g, " ").replace(/ ?= ?/g, "=").split(/[, ]/);
  return encodeEntries(
    names,
    items.filter(Boolean).map((item): [string, number | boolean] => {
      const [name, ...rest] = item.split("=");
      const value = rest.join("=").toLowerCase();
      if (rest.length === 0 || value === "true" || value === "false") return [name, value !== "false"];
      if (!/^(\d+|0x[0-9a-f]+|0b[01]+)$/.test(value)) throw new TabletError(`${quote(item)} needs a number after "="`);
      return [name, Number(value)];
    }),
  );
}

/**
 * The fields that are not zero, as {@link parseBits} reads them.
 * @example activeFields(tablet.pins.outputs, outputs) // ["finish", "pay=2"]
 */
export function activeFields(names: readonly string[], vector: Uint8Array): string[] {
  return [...fieldsOf(names).values()].flatMap((field) => {
    const value = readField(field, vector);
    return value === 0 ? [] : [field.pins.length === 1 ? field.name : `${field.name}=${value}`];
  });
}

/** {@link activeFields} for a sentence: `finish, pay=2`, or `none`. */
export function describeBits(names: readonly string[], vector: Uint8Array): string {
  return activeFields(names, vector).join(", ") || "none";
}
