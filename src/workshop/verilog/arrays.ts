import { TabletError } from "../../errors.ts";
import { plural } from "../../format.ts";
import type { Nets } from "./nets.ts";
import { type Source, withoutComments, withSourceNames } from "./sources.ts";
import type { Bit, Cell } from "./yosys.ts";

/** The wire that yosys makes for each variable index of an array. It holds the array's name and the place. */
const ADDRESS = /\$mem2reg_(?:rd|wr)\$\\(.+?)\$(source\d+\.v:\d+)\$\d+_ADDR/;
const MARK = "array_index";

/** Puts a marked `+` before each index. Its cell shows the width that the index had before yosys cut it. */
function markIndices(source: Source): Source {
  const pieces = withoutComments(source.text).split(/("(?:[^"\\\n]|\\.)*"|\\\S+|::|[[\]?:])/);
  // A bracket with more colons than conditions holds a range.
  const open: { at: number; colons: number }[] = [];
  pieces.forEach((piece, at) => {
    const inner = open.at(-1);
    if (piece === "[") open.push({ at, colons: 0 });
    else if (inner && piece === "?") inner.colons--;
    else if (inner && piece === ":") inner.colons++;
    else if (inner && piece === "]" && open.pop()?.colons === 0) {
      pieces[inner.at] = `[+(* ${MARK} *)(`;
      pieces[at] = ")]";
    }
  });
  return { ...source, text: pieces.join("") };
}

/** The cells that can supply a bit, looking through the multiplexers that `if` and `case` put in the way. */
function suppliers(nets: Nets, root: Bit): Cell[] {
  const bits = new Set([root]);
  const found: Cell[] = [];
  for (const bit of bits) {
    const origin = nets.origin(bit);
    const cell = nets.driver(origin);
    if (cell?.type === "$mux" || cell?.type === "$pmux") {
      const { A, B, Y } = cell.connections;
      const weight = Y.indexOf(origin);
      for (const [i, choice] of [...A, ...B].entries()) if (i % Y.length === weight) bits.add(choice);
    } else if (cell && !cell.connections.Q) found.push(cell);
  }
  return found;
}

/** The width of an unsigned operand, less the zeros with which yosys pads a cast such as `2'(i + 1)`. */
function unpaddedWidth(nets: Nets, bits: Bit[]): number {
  const isPadding = (bit: Bit): boolean => {
    const origin = nets.origin(bit);
    const cell = nets.driver(origin);
    if (cell?.type !== "$pos" || Number(cell.parameters.A_SIGNED)) return origin === "0";
    return cell.connections.Y.indexOf(origin) >= cell.connections.A.length;
  };
  return bits.length - [...bits.toReversed().map(isPadding), false].indexOf(false);
}

/** The names that are followed by a range with no bound of 0. yosys fills such an array down to 0 with real elements. */
function offsetNames(sources: readonly Source[]): Set<string> {
  const ranges = sources.flatMap(({ text }) => [
    ...withoutComments(text).matchAll(/\b(\w+)\s*\[([^[\]:?]+):([^[\]:]+)\]/g),
  ]);
  return new Set(ranges.flatMap(([, name, ...bounds]) => (bounds.some((end) => end.trim() === "0") ? [] : name)));
}

/**
 * yosys cuts an array's index to the width of its address, so an index past the end would reach another element.
 * Refuses each index that could be cut, or could fall below the start.
 * `view` reads other sources as `written` was read.
 */
export async function checkArrayIndices(
  written: Nets,
  sources: readonly Source[],
  view: (sources: readonly Source[]) => Promise<Nets>,
): Promise<void> {
  if (!Object.keys(written.module.netnames).some((name) => ADDRESS.test(name))) return;
  const nets = await view(sources.map(markIndices));
  const offset = offsetNames(sources);
  for (const [name, { bits }] of Object.entries(nets.module.netnames)) {
    const [, array, place] = ADDRESS.exec(name) ?? [];
    if (!array) continue;
    const refuse = (problem: string): never => {
      throw new TabletError(`${withSourceNames(sources, place)}: ${array} ${problem}`);
    };
    if (offset.has(array.replace(/.*\./, ""))) refuse("has a variable index, so its range must start or end at 0");
    for (const { attributes, parameters, connections } of suppliers(nets, bits[0])) {
      if (attributes[MARK] && !Number(parameters.A_SIGNED) && unpaddedWidth(nets, connections.A) <= bits.length)
        continue;
      const problem = attributes[MARK]
        ? `has an index that is signed or wider than its address, and would wrap; ` +
          `test the range with \`if\`, and index with an unsigned wire of ${plural(bits.length, "bit")}`
        : "has several dimensions and a variable index, which could reach another row; give it one dimension";
      refuse(problem);
    }
  }
}
