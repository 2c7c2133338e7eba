// yosys cuts an array's index to the width of its address, so an index past the end would reach another element.
// Each variable index is therefore rewritten to carry a range test in its high bits, and the tests are wired in
// afterwards, in yosys's intermediate text (RTLIL). Outside the range, a read gives `x` and a write does nothing.
import { TabletError } from "../../errors.ts";
import { type Source, withoutComments } from "./sources.ts";

/** A line that gives one variable index to the wire that yosys makes for it: the wire, the array and the index. */
const ADDRESS = /^ *(?:assign|connect) (\S*\$mem2reg_(?:rd|wr)\$(\\\S+?)\$source\d+\.v:\d+\$\d+_ADDR\S*) ([^{\s].*)$/gm;
const CELL = /((?:^ {2}attribute .*\n)*)^ {2}cell (\S+) .*\n((?: {4}.*\n)*)/gm;
const TOKEN = /"(?:[^"\\\n]|\\.)*"|\\\S+\s|::|`?[\w$]+|\S/g;
/** An index out of range: a bit for the test, and one that keeps a constant index out of range when it is cut. */
const MISS = "64'h100_4000_0000";
const MISS_BITS = "[63:32]";

/** A pair of square brackets that holds one index. */
interface Bracket {
  /** The positions of `[` and `]`. */
  open: number;
  close: number;
  /** What is indexed, and which of its dimensions, from 1. */
  name: string;
  dimension: number;
}

function findBrackets(code: string): Bracket[] {
  const found: Bracket[] = [];
  const open: (Omit<Bracket, "close"> & { start: number; colons: number })[] = [];
  // The name that the last tokens spell, where it began, and how many brackets have followed it.
  let [start, name, dimension, previous] = [0, "", 0, ""];
  for (const { 0: token, index } of code.matchAll(TOKEN)) {
    const inner = open.at(-1);
    if (token === "[") open.push({ open: index, start, name, dimension: dimension + 1, colons: 0 });
    else if (token === "]" && inner) {
      ({ start, name, dimension } = open.pop() as typeof inner);
      // A bracket with more colons than conditions holds a range.
      if (inner.colons === 0) found.push({ ...inner, close: index });
    } else if (/^[`\\\w$]/.test(token)) {
      if (previous !== ".") start = index;
      [name, dimension] = [code.slice(start, index + token.length), 0];
    } else if (inner) inner.colons += Number(token === ":") - Number(token === "?");
    previous = token;
  }
  return found;
}

/** Puts text around the index in each bracket for which `wrap` gives some. Lines keep their numbers. */
function wrapIndices(
  sources: readonly Source[],
  wrap: (id: string, bracket: Bracket, index: string) => [before: string, after: string] | undefined,
): Source[] {
  return sources.map((source, file) => {
    const code = withoutComments(source.text);
    const oneLine = (text: string): string => text.replace(/\\?\n/g, " ");
    const insertions = findBrackets(code).flatMap((bracket): [number, string][] => {
      const texts = wrap(`${file}_${bracket.open}`, bracket, code.slice(bracket.open + 1, bracket.close));
      return texts?.map((text, after) => [after ? bracket.close : bracket.open + 1, oneLine(text)]) ?? [];
    });
    let from = 0;
    const pieces = insertions
      .sort(([a], [b]) => a - b)
      .map(([at, text]) => source.text.slice(from, (from = at)) + text);
    return { ...source, text: pieces.join("") + source.text.slice(from) };
  });
}

/** Whether a design indexes an array with a variable. */
export function hasVariableIndex(rtlil: string): boolean {
  return rtlil.search(ADDRESS) >= 0;
}

/** Puts a marked `+` before each index. Those that are not constant become cells, which say where they were written. */
export function markIndices(sources: readonly Source[]): Source[] {
  return wrapIndices(sources, (id) => [`+(* bracket = "${id}" *)(`, ")"]);
}

const modulesOf = (rtlil: string): string[] => rtlil.split(/^(?=module )/m);

/** Each cell of a module, by the wire on its port Y. */
function cellsByOutput(module: string): Map<string, { attributes: string; inputs: string[] }> {
  const cells = new Map<string, { attributes: string; inputs: string[] }>();
  for (const [, attributes, , body] of module.matchAll(CELL)) {
    const inputs = [...body.matchAll(/connect \\[AB] (.*)/g)].flatMap(([, signal]) => signal.split(" "));
    cells.set(/connect \\Y (\S+)/.exec(body)?.[1] ?? "", { attributes, inputs });
  }
  return cells;
}

/** Gives each variable index of an array its range test. `marked` is the RTLIL of {@link markIndices}. */
export function guardIndices(sources: readonly Source[], marked: string): Source[] {
  const variable = new Set<string>();
  for (const module of modulesOf(marked)) {
    const cells = cellsByOutput(module);
    // Between the marks and the address stand only the sums that lay several dimensions out in a row.
    const wires = new Set([...module.matchAll(ADDRESS)].map((match) => match[3].split(" ")[0]));
    for (const wire of wires) {
      const { attributes = "", inputs = [] } = cells.get(wire) ?? {};
      const id = /\\bracket "(\d+_\d+)"/.exec(attributes)?.[1];
      if (id) variable.add(id);
      else for (const input of inputs) wires.add(input);
    }
  }
  return wrapIndices(sources, (id, { name, dimension }, text) => {
    if (!variable.has(id)) return undefined;
    // The cast keeps the index at its own width and sign, as it is between brackets.
    const cast = `$bits($unsigned(${text}))'(`;
    const [low, high] = ["$low", "$high"].map((bound) => `${bound}(${name}, ${dimension})`);
    const outside = `(${cast}${text})) < ${low} || (${cast}${text})) > ${high}`;
    return [`(${cast}`, `)) & 64'hff_ffff |(* lowest = ${low} *) (${outside} ? ${MISS} : 64'h0)`];
  });
}

/** A wire that is 1 when a guarded index is out of range, with the cell that drives it. */
function missOf(index: string): [wire: string, declaration: string] {
  const wire = `${index}$miss`;
  const parameters = "parameter \\A_SIGNED 0\nparameter \\A_WIDTH 32\nparameter \\Y_WIDTH 1";
  return [
    wire,
    `wire ${wire}\ncell $reduce_or ${wire}$or\n${parameters}\nconnect \\A ${index} ${MISS_BITS}\nconnect \\Y ${wire}\nend\n`,
  ];
}

/** Adds text to a module, after its wires, which come first. */
function declare(module: string, texts: Iterable<string>): string {
  return module.replace(/^(?:(?: {2}attribute .*\n)* {2}(?:cell|process|connect) |end$)/m, (first) =>
    [...texts, first].join(""),
  );
}

/** Wires the range tests into a design whose arrays are registers, and in which each access is a `switch`. */
export function enforceOnRegisters(rtlil: string): string {
  const edited = modulesOf(rtlil).map((module) => {
    const cells = cellsByOutput(module);
    const guards = new Map<string, { miss: string; lowest: number }>();
    const declarations = new Map<string, string>();
    // yosys fills an array such as [4:7] down to 0 with elements that nothing may reach.
    const fillers = new Set<string>();
    for (const [, address, array, signal] of module.matchAll(ADDRESS)) {
      const [index] = signal.split(" ");
      const cell = cells.get(index);
      if (!cell) continue;
      const [miss, declaration] = missOf(index);
      const lowest = Number(/\\lowest (\d+)$/m.exec(cell.attributes)?.[1] ?? 0);
      guards.set(signal, { miss, lowest }).set(address, { miss, lowest });
      declarations.set(miss, declaration);
      for (let element = 0; element < lowest; element++) fillers.add(`${array}[${element}]`);
    }

    const switches = new Map<number, number>();
    let skipping = Infinity;
    const lines = module.split("\n").flatMap((line) => {
      const [, { length: depth }, keyword, rest] = /^( *)(\S*) ?(.*)$/.exec(line) as string[];
      if (depth > skipping) return [];
      skipping = Infinity;
      if (keyword === "update" && fillers.has(rest.split(" ")[0])) return [];
      const guard = keyword === "switch" ? guards.get(rest) : undefined;
      if (keyword === "switch") switches.set(depth + 2, guard?.lowest ?? -1);
      if (guard) return `switch { ${guard.miss} ${rest} }`;
      const lowest = switches.get(depth) ?? -1;
      if (keyword !== "case" || lowest < 0 || rest === "") return line;
      const [width, bits] = rest.split("'");
      const element = bits === undefined ? Number(width) : parseInt(bits, 2);
      if (element >= lowest) return `case { 1'0 ${rest} }`;
      skipping = depth;
      return [];
    });
    return declare(lines.join("\n"), declarations.values());
  });
  return edited.join("");
}

/** Makes reads out of range give 0 in a design whose arrays are memories. Writes there already decode every bit. */
export function enforceOnMemories(rtlil: string): string {
  const edited = modulesOf(rtlil).map((module) => {
    const declarations: string[] = [];
    const cells = module.replace(CELL, (cell, _, type: string, body: string) => {
      const [, index] = /connect \\ADDR ([$\\]\S+)$/m.exec(body) ?? [];
      if (type !== "$memrd" || !index || !body.includes("\\ABITS 64\n")) return cell;
      const [width, data] = [/\\WIDTH (\d+)/, /connect \\DATA (.*)/].map((port) => port.exec(body)?.[1]);
      const [[miss, declaration], raw] = [missOf(index), `${index}$read`];
      const ports = `connect \\A ${raw}\nconnect \\B ${width}'${"0".repeat(Number(width))}\nconnect \\S ${miss}\nconnect \\Y ${data}`;
      declarations.push(
        `${declaration}wire width ${width} ${raw}\ncell $mux ${raw}$mux\nparameter \\WIDTH ${width}\n${ports}\nend\n`,
      );
      return cell.replace(/(connect \\DATA ).*/, (_, port: string) => port + raw);
    });
    return declare(cells, declarations);
  });
  return edited.join("");
}

/** Refuses an array with a negative bound, of which yosys would make too few registers. */
export function checkBounds(memories: string, restore: (text: string) => string): void {
  const [, place, name] = /\\src "([^:"]+:\d+).*\n {2}memory .*offset -\d+ \\(\S+)/.exec(memories) ?? [];
  if (name) throw new TabletError(`${restore(place)}: ${name} has a negative bound; count its elements from 0`);
}
