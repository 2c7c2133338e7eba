import { messageOf, quote, TabletError, UNPRINTABLE } from "../errors.ts";

export type JsonObject = Record<string, unknown>;

/** Whether a parsed value is an object, rather than an array, a scalar or null. */
export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** How deep lists and objects may nest. Code that walks a value could otherwise run out of stack. */
const MAX_DEPTH = 200;

/** Whether lists and objects nest more than `levels` deep. */
export function nestsDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => nestsDeeper(item, levels - 1));
}

/** The text of a string or a number, and the JSON of anything else. */
export function textOf(value: unknown): string {
  return typeof value === "string" ? value : String(JSON.stringify(value));
}

/** Parses text that must hold one JSON object. */
export function parseObject(text: string): JsonObject {
  if (text.trim() === "") throw new TabletError("it is empty");
  if (text.trimStart().startsWith("[")) throw new TabletError("expected a JSON object, found a list");
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new TabletError(`not valid JSON (${messageOf(error).replace(UNPRINTABLE, " ")})`);
  }
  if (!isObject(value)) throw new TabletError(`expected a JSON object, found ${quote(text.trim())}`);
  if (nestsDeeper(value, MAX_DEPTH)) throw new TabletError(`the JSON nests more than ${MAX_DEPTH} deep`);
  return value;
}

/** The two keys that open every file we write. */
export interface Format {
  format: string;
  version: number;
}

/** Refuses a file of another kind, or from a newer release. */
export function checkFormat(found: JsonObject, expected: Format): void {
  if (found.format !== expected.format) {
    throw new TabletError(`expected "format": "${expected.format}", found ${quote(textOf(found.format))}`);
  }
  if (textOf(found.version) !== String(expected.version)) {
    throw new TabletError(
      `this release reads ${expected.format} version ${expected.version}, but found version ${quote(textOf(found.version))}`,
    );
  }
}
