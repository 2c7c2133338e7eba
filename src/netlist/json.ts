import { messageOf, quote, TabletError, UNPRINTABLE } from "../errors.ts";

export type JsonObject = Record<string, unknown>;

/** Whether a parsed value is an object, rather than an array, a scalar or null. */
export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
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
    throw new TabletError(`expected "format": "${expected.format}", found ${quote(String(found.format))}`);
  }
  if (String(found.version) !== String(expected.version)) {
    throw new TabletError(
      `this release reads ${expected.format} version ${expected.version}, but found version ${quote(String(found.version))}`,
    );
  }
}
