import { existsSync, statSync } from "node:fs";
import { access, constants, mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { quote, TabletError } from "../errors.ts";
import { withFile } from "../files/io.ts";
import { toHex } from "../netlist/bits.ts";
import { describeBits, type Pins } from "../netlist/pins.ts";
import type { Tick } from "../trace/trace.ts";
import type { Row } from "../workshop/graph.ts";
import { duration } from "./options.ts";
import { note, table } from "./output.ts";

/** What {@link withTimeout} and {@link withDesign} give an action. */
export interface WorkshopOptions {
  timeout?: number;
  top?: string;
  param?: Record<string, string>;
}

/** Adds `--timeout`. */
export function withTimeout(command: Command, otherwise = "2m"): Command {
  return command.option("--timeout <duration>", `give up after this long (default: ${otherwise})`, duration);
}

function addParameter(text: string, given: Record<string, string> = {}): Record<string, string> {
  const match = /^\s*([^=\s]+)\s*=(.*)$/s.exec(text);
  if (!match) throw new InvalidArgumentError("Expected NAME=VALUE, such as TURN_CAP=1023.");
  if (Object.hasOwn(given, match[1])) throw new InvalidArgumentError(`${quote(match[1])} is given twice.`);
  return { ...given, [match[1]]: match[2] };
}

/** Adds the flags that choose a Verilog module and set its parameters. */
export function withDesign(command: Command): Command {
  return command
    .addOption(new Option("-P, --param <name=value>", "set a parameter; may be repeated").argParser(addParameter))
    .option("--top <module>", "the top module (default: the one that no other instantiates)");
}

/** A counterexample for `--json`. */
export function rowJson(row: Row | undefined): { state: string; inputs: string } | null {
  return row ? { state: toHex(row.state), inputs: toHex(row.inputs) } : null;
}

/** The vectors of a row or a tick, in hex and by pin name. */
export function vectorLines(pins: Pins, vectors: Partial<Tick>, indent: string): string[] {
  const columns = [
    ["state", vectors.state, pins.state],
    ["inputs", vectors.inputs, pins.inputs],
    ["outputs", vectors.outputs, pins.outputs],
    ["next state", vectors.newState, pins.state],
  ] as const;
  const rows = columns.flatMap(([label, vector, names]) =>
    vector?.length ? [[label, toHex(vector), describeBits(names, vector)]] : [],
  );
  return table(rows, indent);
}

/** Gives a function that tells of progress, but not in the first second and no more often than is useful. */
export function progressNotes(): (text: () => string) => void {
  const interval = process.stderr.isTTY ? 2_000 : 10_000;
  let next = performance.now() + 1_000;
  return (text) => {
    if (performance.now() < next) return;
    next = performance.now() + interval;
    note(text());
  };
}

/** Fails now if `out` could not be written later, so that no long search is lost to a typing mistake. */
export async function assertWritable(out: string): Promise<void> {
  if (existsSync(out) && statSync(out).isDirectory()) throw new TabletError(`--out ${quote(out)} is a folder`);
  await withFile(out, async () => {
    await mkdir(dirname(out), { recursive: true });
    await access(dirname(out), constants.W_OK);
  });
}
