import { existsSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { TabletError } from "../../errors.ts";
import { readFileWith } from "../../files/io.ts";
import { decodeText } from "../../netlist/text.ts";

/** The most text, and the most files, in one design. */
export const MAX_SOURCE_CHARACTERS = 4 << 20;
export const MAX_SOURCE_FILES = 256;

/** A file of Verilog, BLIF or AIGER. Its name is only ever shown: yosys sees {@link sandboxName} instead. */
export interface Source {
  name: string;
  text: string;
  /** In place of the text, for binary AIGER. */
  bytes?: Uint8Array;
  /** Set for a file that is read through `include` or `$readmemh`, and not by itself. */
  included?: boolean;
}

/** Strings are matched too, since they may hold what looks like a comment. */
const COMMENT = /"(?:[^"\\\n]|\\.)*"|(\/\/[^\n]*|\/\*[^]*?\*\/)/g;
const NAMED_FILE = /(`include\s*|\$readmem[hb]\s*\(\s*)"([^"\n]+)"/g;

/** What a file is written in, by how it opens or else by its name. */
export function languageOf({ name, text, bytes }: Source): "Verilog" | "BLIF" | "AIGER" {
  if (bytes || /^a[ai]g +\d/.test(text)) return "AIGER";
  if (/^[ \t]*[^#\s]/m.exec(text)?.[0].endsWith(".") || /\.e?blif$/i.test(name)) return "BLIF";
  return /\.a[ai]g$/i.test(name) ? "AIGER" : "Verilog";
}

/** Verilog with its comments blanked. Everything else keeps its place. */
export function withoutComments(text: string): string {
  return text.replace(COMMENT, (whole, comment?: string) => comment?.replace(/[^\n]/g, " ") ?? whole);
}

/** What yosys calls source number `index`. */
export function sandboxName(index: number): string {
  return `source${index}.v`;
}

/** Puts the users' file names back into a message from yosys. */
export function withSourceNames(sources: readonly Source[], message: string): string {
  return message.replace(/\bsource(\d+)\.v\b/g, (whole, index: string) => sources[Number(index)]?.name ?? whole);
}

/**
 * Reads the files of a design and those that they name, which are looked for beside the file that names them.
 * @example await buildTablet(await readSources(["rules.v"]))
 */
export async function readSources(paths: readonly string[]): Promise<Source[]> {
  const sources: Source[] = [];
  const indices = new Map<string, number>();
  function enlist(name: string, included: boolean): number {
    if (!indices.has(resolve(name))) indices.set(resolve(name), sources.push({ name, text: "", included }) - 1);
    if (sources.length > MAX_SOURCE_FILES) throw new TabletError(`the design has more than ${MAX_SOURCE_FILES} files`);
    return indices.get(resolve(name)) as number;
  }

  for (const path of paths) enlist(path, false);
  let characters = 0;
  for (const source of sources) {
    const bytes = await readFileWith(source.name, (read) => read);
    if (decodeText(bytes.subarray(0, 4)) === "aig ") source.bytes = bytes;
    const text = source.bytes ? "" : decodeText(bytes);
    if ((characters += source.bytes?.length ?? text.length) > MAX_SOURCE_CHARACTERS) {
      throw new TabletError(`${source.name}: the design has more than ${MAX_SOURCE_CHARACTERS >> 20} MiB of text`);
    }
    const lines = text.replace(/\r\n?/g, "\n");
    // Comments stay in the text, because yosys obeys some of them.
    const code = withoutComments(lines);
    source.text = lines.replace(NAMED_FILE, (whole, opening: string, name: string) => {
      if (!code.includes(whole)) return whole;
      const path = isAbsolute(name) ? name : join(dirname(source.name), name);
      // A missing file is left for yosys to report, since an `ifdef may hide it.
      return existsSync(path) ? `${opening}"${sandboxName(enlist(path, true))}"` : whole;
    });
  }
  return sources;
}
