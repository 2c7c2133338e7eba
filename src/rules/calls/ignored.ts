import { type Disk, pathOf } from "./disk.ts";
import { matches, MOST_PARTS, type PathGlob, pathGlob } from "./path-glob.ts";

interface Line {
  glob: PathGlob;
  keeps: boolean;
  foldersOnly: boolean;
}

/** The lines of the .gitignore files that apply in a folder. Undefined outside a repository, where none do. */
export type Ignores = readonly Line[] | undefined;

const MOST_LINES = 2000;

function parseLine(text: string, folder: readonly string[]): Line {
  const pattern = text.replace(/^!|\/$/g, "");
  const parts = pattern.split("/");
  if (parts.length > MOST_PARTS || text.length > 500) throw new RangeError("the line is too long");
  // To git, `a/**` is what a holds, and not a itself.
  if (parts.at(-1) === "**") parts.push("*");
  const glob = pathGlob(folder, pattern.includes("/") ? parts : ["**", pattern]);
  return { glob, keeps: text[0] === "!", foldersOnly: text.endsWith("/") };
}

/** What applies in a folder, given what applies in its parent. */
export function ignoresIn(folder: readonly string[], outer: Ignores, disk: Disk): Ignores {
  const holds = (name: string): boolean => !!disk.list(pathOf(folder))?.some((entry) => entry.name === name);
  const inherited = holds(".git") ? [] : outer;
  if (!inherited || !holds(".gitignore")) return inherited;
  const texts = (disk.workspace.read?.(pathOf([...folder, ".gitignore"])) ?? "")
    .split("\n")
    .map((text) => text.trimEnd());
  const patterns = texts.filter((text) => text !== "" && text[0] !== "#");
  disk.count(patterns.length);
  // Lines that cannot be followed might keep any file, so nothing then counts as ignored.
  if (inherited.length + patterns.length > MOST_LINES) return [];
  try {
    return [...inherited, ...patterns.map((text) => parseLine(text, folder))];
  } catch {
    return [];
  }
}

/** What applies in the parent of a folder. */
export function ignoresAbove(folder: readonly string[], disk: Disk): Ignores {
  const above = folder.map((_, depth) => folder.slice(0, depth));
  const top = above.findLastIndex((each) => disk.list(pathOf(each))?.some(({ name }) => name === ".git"));
  return top < 0 ? undefined : above.slice(top).reduce<Ignores>((outer, each) => ignoresIn(each, outer, disk), []);
}

export function isIgnored(ignores: Ignores, path: readonly string[], folder: boolean, disk: Disk): boolean {
  disk.count((ignores?.length ?? 0) >> 5);
  return ignores?.findLast(({ glob, foldersOnly }) => (folder || !foldersOnly) && matches(glob, path))?.keeps === false;
}
