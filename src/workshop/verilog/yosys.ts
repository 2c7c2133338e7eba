import { locate, TabletError } from "../../errors.ts";
import { DEFAULT_TIMEOUT, describeSeconds } from "../time.ts";
import { askYosys } from "../yosys/thread.ts";
import { type Source, withSourceNames } from "./sources.ts";

/** A net's number, or a constant. */
export type Bit = number | "0" | "1" | "x" | "z";
type Attributes = Partial<Record<string, string>>;

export interface Cell {
  type: string;
  hide_name: number;
  parameters: Attributes;
  attributes: Attributes;
  port_directions: Attributes;
  connections: Record<string, Bit[]>;
}

/** Bits are listed from the least significant. */
export interface Wire {
  signed?: number;
  /** The lowest index, if it is not 0. */
  offset?: number;
  /** Set if the range is written from low to high. */
  upto?: number;
  bits: Bit[];
  hide_name: number;
  attributes: Attributes;
}

/** A module as yosys's `write_json` gives it. */
export interface Module {
  attributes: Attributes;
  parameter_default_values?: Attributes;
  ports: Record<string, { direction: "input" | "output" | "inout"; bits: Bit[] }>;
  cells: Record<string, Cell>;
  netnames: Record<string, Wire>;
}

/** What a script wrote, and what yosys warned of. */
export interface YosysResult {
  text: string;
  warnings: string[];
}

/** yosys was stopped by the clock, which says nothing of the design. */
export class OutOfTimeError extends TabletError {}

/** Keeps a message from moving the cursor, whatever the source held. */
const printable = (line: string): string => line.replace(/[\p{Cc}\p{Bidi_Control}]/gu, " ").slice(0, 400);

/** The modules in the text of `write_json`, which spells each byte above 127 as a negative number. */
export function parseModules(json: string): Record<string, Module> {
  const repaired = json.replace(/\\\\|(?:\\uFFFFFF[\dA-F]{2})+/g, (run) =>
    run === "\\\\" ? run : Buffer.from(run.replaceAll("\\uFFFFFF", ""), "hex").toString(),
  );
  return (JSON.parse(repaired) as { modules: Record<string, Module> }).modules;
}

/**
 * Runs `commands` on `files`. Messages speak of the sources. The last command writes to standard output, because
 * writing a file in the sandbox takes time in the square of its size.
 */
export async function runYosys(
  sources: readonly Source[],
  files: Record<string, string>,
  commands: readonly string[],
  timeout = DEFAULT_TIMEOUT,
  restore = (message: string): string => withSourceNames(sources, message),
): Promise<YosysResult> {
  const [{ name }, script] = [sources[0], commands.join("; ")];
  const reply = await askYosys({ script, files, results: [] }, timeout).catch((error: unknown) => {
    throw locate(error, name);
  });
  if (!reply) {
    throw new OutOfTimeError(
      `${name}: yosys did not finish in ${describeSeconds(timeout)}; look for an endless loop or wide arithmetic, or raise the timeout`,
    );
  }
  const messages = (kind: string): string[] =>
    restore(reply.log)
      .split("\n")
      .filter((line) => line.includes(kind))
      .map((line) => printable(line.replace(kind, "")));
  if (reply.output === undefined) throw new TabletError(messages("ERROR: ")[0] ?? `${name}: yosys failed`);
  return { text: reply.output, warnings: [...new Set(messages("Warning: "))] };
}
