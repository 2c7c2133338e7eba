import { messageOf, TabletError } from "../errors.ts";

/** The `--json` flag. */
export interface OutputOptions {
  json?: boolean;
}

/** One line of JSON. Big integers become decimal strings. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, (_, item: unknown) => (typeof item === "bigint" ? String(item) : item));
}

/** Prints a command's result: the object under `--json`, otherwise the text for people. */
export function report(options: OutputOptions, result: object, text: string | readonly string[]): void {
  console.log(options.json ? toJson(result) : [text].flat().join("\n"));
}

/** Tells of progress or warns, on standard error so that it never mixes with a result. */
export function note(text: string): void {
  console.error(text);
}

/** The flags that put an error of the library right, by its name. */
const FLAG_HINTS: Partial<Record<string, string>> = { PinCountsError: "; give --n-in and --n-out" };

/** Prints a failure and sets the exit status. Only a fault of our own shows its stack. */
export function reportError(error: unknown, json: boolean): void {
  const expected = error instanceof TabletError;
  const message = messageOf(error) + ((expected && FLAG_HINTS[error.name]) || "");
  console.error(`error: ${!expected && error instanceof Error ? error.stack : message}`);
  if (json) console.log(toJson({ error: message }));
  process.exitCode = expected ? error.exitCode : 2;
}

/** Rows with their columns aligned. */
export function table(rows: readonly (readonly string[])[], indent = ""): string[] {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, i) => (widths[i] = Math.max(widths[i] ?? 0, cell.length)));
  return rows.map((row) => (indent + row.map((cell, i) => cell.padEnd(widths[i])).join("  ")).trimEnd());
}
