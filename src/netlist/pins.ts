import { quote, TabletError } from "../errors.ts";
import { byteLength, getBit, parseVector, setBit } from "./bits.ts";
import type { Shape } from "./circuit.ts";

/**
 * One name for each bit, from bit 0. The pins of a multi-bit field are `name[k]`, where `k` is the bit's weight.
 * Marks may follow, in this order: `:lsb` on the lowest bit of a field where that is not `[0]`, `:sign` on the highest
 * bit of a signed field, and `:not` on a state bit that is stored inverted, so that it starts at 1.
 */
export interface Pins {
  inputs: readonly string[];
  outputs: readonly string[];
  state: readonly string[];
}

/** The three lists of a tablet's pins. */
export const PIN_KINDS = ["inputs", "outputs", "state"] as const;

/** A named number made of pins. `pins[k]` is the index of the pin with weight `2 ** k`. */
export interface Field {
  name: string;
  pins: number[];
  /** Set if it is in two's complement. */
  signed?: boolean;
  /** The bits that are stored inverted, as a number. */
  inverted?: number;
  /** The indices of its highest and lowest bits, if they are not `[N:0]`. */
  range?: [msb: number, lsb: number];
}

/** Field values by name. Fields that are left out are as a session starts: zero, unless they are stored inverted. */
export type FieldValues = Readonly<Record<string, number | boolean | undefined>>;

/** The widest field that is shown as one number; the pins of a wider one stand alone. */
const MAX_FIELD_BITS = 52;

/** `in0`, `out0`, `state0` and so on, for a netlist that brings no names. */
export function defaultPins({ nIn, nOut, nState }: Shape): Pins {
  const numbered = (prefix: string, length: number): string[] => Array.from({ length }, (_, i) => `${prefix}${i}`);
  return { inputs: numbered("in", nIn), outputs: numbered("out", nOut), state: numbered("state", nState) };
}

/** How a field is declared. */
export interface Declaration {
  width: number;
  signed?: boolean;
  /** Its least index. Default: 0. */
  offset?: number;
  /** Set if its highest bit has the least index, as in `[0:3]`. */
  ascending?: boolean;
}

/**
 * The names of a field's pins, from its lowest bit.
 * @example namePins("word", { width: 2, offset: 2 }) // ["word[2]:lsb", "word[3]"]
 */
export function namePins(name: string, { width, signed, offset = 0, ascending }: Declaration): string[] {
  return Array.from({ length: width }, (_, weight) => {
    const sign = signed && weight === width - 1 ? ":sign" : "";
    const index = offset + (ascending ? width - 1 - weight : weight);
    return width === 1 ? name + sign : `${name}[${index}]${weight === 0 && index !== 0 ? ":lsb" : ""}${sign}`;
  });
}

/**
 * Pin names for a list of fields, each with its high bit first.
 * @example pinNames("finish pay:2") // ["finish", "pay[1]", "pay[0]"]
 */
export function pinNames(fields: string): string[] {
  return fields.split(" ").flatMap((field) => {
    const [name, width = 1] = field.split(":");
    return namePins(name, { width: Number(width) }).reverse();
  });
}

/** The name of a state bit that is stored inverted. */
export const invertedPin = (name: string): string => `${name}:not`;

/** A pin's name, taken apart. */
export interface PinName {
  /** Without its marks. */
  bare: string;
  /** The field, and the pin's index in it. */
  member?: [field: string, index: number];
  lsb: boolean;
  sign: boolean;
  not: boolean;
}

/** Takes a pin's name apart. */
export function parsePinName(name: string): PinName {
  const [, bare = name, lsb, sign, not] = (name.includes(":") && /^(.+?)(:lsb)?(:sign)?(:not)?$/.exec(name)) || [];
  const match = /^(.+)\[(0|-?[1-9]\d{0,8})\]$/.exec(bare);
  return { bare, member: match ? [match[1], Number(match[2])] : undefined, lsb: !!lsb, sign: !!sign, not: !!not };
}

function loneField({ bare, member, sign, not }: PinName, pin: number): Field {
  return { name: bare, pins: [pin], ...(sign && !member && { signed: true }), ...(not && { inverted: 1 }) };
}

/** The field that these pins form, if their indices run without a gap from the lowest bit. */
function wholeField(name: string, members: number[], parsed: readonly PinName[]): Field | undefined {
  if (members.length > MAX_FIELD_BITS) return undefined;
  const index = (pin: number): number => parsed[pin].member?.[1] ?? 0;
  const marked = members.find((pin) => parsed[pin].lsb);
  const lsb = marked === undefined ? 0 : index(marked);
  const pins = members.toSorted((a, b) => Math.abs(index(a) - lsb) - Math.abs(index(b) - lsb));
  const top = pins[pins.length - 1];
  const direction = Math.sign(index(top) - lsb);
  if (pins.some((pin, weight) => index(pin) !== lsb + direction * weight)) return undefined;
  const inverted = pins.reduceRight((bits, pin) => 2 * bits + Number(parsed[pin].not), 0);
  const field: Field = { name, pins };
  if (parsed[top].sign) field.signed = true;
  if (inverted) field.inverted = inverted;
  if (lsb !== 0 || direction < 0) field.range = [index(top), lsb];
  return field;
}

const fieldCache = new WeakMap<readonly string[], Map<string, Field>>();

/** Groups pin names into fields, in order of first appearance. */
export function fieldsOf(names: readonly string[]): ReadonlyMap<string, Field> {
  const cached = fieldCache.get(names);
  if (cached) return cached;
  const parsed = names.map(parsePinName);
  const groups = new Map<string, number[]>();
  parsed.forEach(({ member }, pin) => {
    if (member && !groups.get(member[0])?.push(pin)) groups.set(member[0], [pin]);
  });
  for (const { bare } of parsed) groups.delete(bare);
  const whole = new Map([...groups].map(([name, members]) => [name, wholeField(name, members, parsed)]));
  const fields = new Map<string, Field>();
  parsed.forEach((name, pin) => {
    const field = (name.member && whole.get(name.member[0])) ?? loneField(name, pin);
    fields.set(field.name, field);
  });
  fieldCache.set(names, fields);
  return fields;
}

/** 1 if the field's bit of this weight is stored inverted. */
export function isInverted({ inverted }: Field, weight: number): number {
  return inverted ? Math.floor(inverted / 2 ** weight) % 2 : 0;
}

/** The least and the greatest value of a field. */
export function fieldBounds({ pins, signed }: Field): [least: number, most: number] {
  const size = 2 ** pins.length;
  return signed ? [-size / 2, size / 2 - 1] : [0, size - 1];
}

/** The value of one field in a vector. */
export function readField(field: Field, vector: Uint8Array): number {
  const bits = field.pins.reduceRight((sum, pin, k) => 2 * sum + (getBit(vector, pin) ^ isInverted(field, k)), 0);
  return field.signed && bits > fieldBounds(field)[1] ? bits - 2 ** field.pins.length : bits;
}

/** Sets one field of a vector, in place. */
export function writeField(field: Field, vector: Uint8Array, value: number): void {
  const [least, most] = fieldBounds(field);
  if (!Number.isInteger(value) || value < least || value > most) {
    throw new TabletError(`${field.name} is ${value}, but it takes a whole number from ${least} to ${most}`);
  }
  field.pins.forEach((pin, k) => setBit(vector, pin, (Math.floor(value / 2 ** k) & 1) ^ isInverted(field, k)));
}

/**
 * The value of every field in a vector.
 * @example decodeFields(tablet.pins.outputs, outputs).pay // 2
 */
export function decodeFields(names: readonly string[], vector: Uint8Array): Record<string, number> {
  return Object.fromEntries([...fieldsOf(names).values()].map((field) => [field.name, readField(field, vector)]));
}

/** The field, or the one pin, that a name stands for. Letter case matters only where it tells two apart. */
export function findField(names: readonly string[], name: string): Field {
  const fields = fieldsOf(names);
  const exact = fields.get(name);
  if (exact) return exact;
  const pin = names.findIndex(
    (other) => other === name || (other.startsWith(name) && parsePinName(other).bare === name),
  );
  if (pin >= 0) return loneField(parsePinName(names[pin]), pin);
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
    const field = findField(names, name);
    const { pins } = field;
    if (raw === true && pins.length > 1) throw new TabletError(`${name} has ${pins.length} bits: write ${name}=N`);
    writeField(field, vector, raw === true && field.signed ? -1 : Number(raw ?? 0));
    for (const pin of pins) {
      if (given.has(pin)) throw new TabletError(`${name} is given twice`);
      given.add(pin);
    }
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
      if (!/^(-?\d+|0x[0-9a-f]+|0b[01]+)$/.test(value))
        throw new TabletError(`${quote(item)} needs a number after "="`);
      return [name, Number(value)];
    }),
  );
}

/**
 * The fields that are not zero, or that start at another value, as {@link parseBits} reads them.
 * @example activeFields(tablet.pins.outputs, outputs) // ["finish", "pay=2"]
 */
export function activeFields(names: readonly string[], vector: Uint8Array): string[] {
  return [...fieldsOf(names).values()].flatMap((field) => {
    const value = readField(field, vector);
    if (value === 0 && !field.inverted) return [];
    return [field.pins.length === 1 && value === 1 ? field.name : `${field.name}=${value}`];
  });
}

/** {@link activeFields} for a sentence: `finish, pay=2`, or `none`. */
export function describeBits(names: readonly string[], vector: Uint8Array): string {
  return activeFields(names, vector).join(", ") || "none";
}
