import { quote, TabletError, UNPRINTABLE } from "../errors.ts";
import { isObject } from "./json.ts";
import { type Field, fieldsOf, type Pins } from "./pins.ts";

/** What a tablet's pins, caps and abort codes mean. It is its author's word: the hash does not cover it. */
export interface Legend {
  /** What each field means, in a plain sentence. */
  pins: Record<string, string>;
  /** The name of each value of a field, from 0. The list may stop short of the field's largest value. */
  values: Record<string, string[]>;
  /** For a state field that counts something, the count at which the tablet allows no more of it. */
  caps: Record<string, number>;
  /** Why the tablet aborted, by the value of the `code` output. */
  codes: Record<number, string>;
}

/** The longest text in a legend. */
export const MAX_LEGEND_TEXT = 1_000;
/** The most texts and caps in a legend. */
export const MAX_LEGEND_ENTRIES = 65_536;

const PARTS = ["pins", "values", "caps", "codes"];

const sizeOf = (field: Field): number => 2 ** field.pins.length;

/** Whether a legend says nothing. */
export function isEmptyLegend(legend: Legend): boolean {
  return Object.values(legend).every((part: object) => Object.keys(part).length === 0);
}

/**
 * Checks a legend against a tablet's pins, and fills in the parts that it leaves out.
 * The parts have no prototype, so a field named `constructor` is looked up like any other.
 */
export function checkLegend(given: unknown, pins: Pins): Legend {
  if (!isObject(given)) throw new TabletError(`"legend" must be an object`);
  const stray = Object.keys(given).find((key) => !PARTS.includes(key));
  if (stray !== undefined) throw new TabletError(`"legend" has ${quote(stray)}; its keys are ${PARTS.join(", ")}`);

  let entries = 0;
  let place = "";
  function refuse(problem: string): never {
    throw new TabletError(`${place} ${problem}`);
  }
  function count(): void {
    if (++entries > MAX_LEGEND_ENTRIES) throw new TabletError(`"legend" has more than ${MAX_LEGEND_ENTRIES} entries`);
  }
  function text(value: unknown): string {
    count();
    const fits = typeof value === "string" && value !== "" && value.length <= MAX_LEGEND_TEXT;
    return fits && value.search(UNPRINTABLE) < 0
      ? value
      : refuse(`must be 1 to ${MAX_LEGEND_TEXT} printable characters`);
  }
  const part = <T>(name: string, read: (key: string, value: unknown) => T): Record<string, T> => {
    const items = given[name] ?? {};
    if (!isObject(items)) throw new TabletError(`legend.${name} must be an object`);
    const checked = Object.create(null) as Record<string, T>;
    for (const [key, value] of Object.entries(items)) {
      place = `legend.${name}: ${quote(key)}`;
      checked[key] = read(key, value);
    }
    return checked;
  };
  function sizeNamed(name: string): number {
    const fields = [pins.inputs, pins.outputs, pins.state].flatMap((names) => fieldsOf(names).get(name) ?? []);
    return fields.length ? Math.max(...fields.map(sizeOf)) : refuse("is not a field of the tablet");
  }

  return {
    pins: part("pins", (name, meaning) => {
      sizeNamed(name);
      return text(meaning);
    }),
    values: part("values", (name, names) => {
      const size = sizeNamed(name);
      if (!Array.isArray(names) || names.length > size) refuse(`must be a list of at most ${size} names`);
      return names.map(text);
    }),
    caps: part("caps", (name, cap) => {
      count();
      const size = sizeOf(fieldsOf(pins.state).get(name) ?? refuse("is not a state field of the tablet"));
      const fits = typeof cap === "number" && Number.isInteger(cap) && cap >= 0 && cap <= size;
      return fits ? cap : refuse(`must be a whole number from 0 to ${size}`);
    }),
    codes: part("codes", (code, reason) => {
      const size = sizeOf(fieldsOf(pins.outputs).get("code") ?? refuse("needs an output named code"));
      if (!/^(0|[1-9]\d*)$/.test(code) || Number(code) >= size) refuse(`is not a code from 0 to ${size - 1}`);
      return text(reason);
    }),
  };
}
