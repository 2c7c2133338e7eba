import type { Workspace } from "../patterns.ts";
import type { FileUse } from "./acts.ts";
import { baseName, from } from "./arguments.ts";
import { type Disk, isWithin, namesOf, pathOf } from "./disk.ts";
import { chosenName, FOLDERS, hasMarks, hasWildcards, STAR, UNKNOWN, withoutMarks } from "./glob.ts";
import { type Ignores, ignoresAbove, ignoresIn, isIgnored } from "./ignored.ts";
import { covers, matches, mayMatchIn, type PathGlob, pathGlob, pointsInto } from "./path-glob.ts";

/** A `reads` or `writes` pattern, placed in a workspace. */
interface PlacedGlob extends PathGlob {
  /** Its last name has a wildcard. */
  many: boolean;
  /** The depth of the last hidden name that it spells out, or 0. */
  hiddenAt: number;
}

/** The `reads` or `writes` of an event. */
export interface PathSet {
  globs: PlacedGlob[];
  except: PlacedGlob[];
}

/** A file use with its wildcards expanded and its links followed. */
export interface Target {
  use: FileUse;
  written: string[];
  real: string[];
  marked: boolean;
}

/** Folders of other people's files, which only a pattern that names them looks into. */
const VENDORED = new Set(["node_modules", ".git", ".venv", "site-packages"]);

function placeGlob(pattern: string, workspace: Workspace, excepts: boolean): PlacedGlob[] {
  const { root, home, realPath = (path: string) => path } = workspace;
  const inHome = /^~(\/|$)/.test(pattern);
  const base = /^(\*\*)?\//.test(pattern) ? "" : inHome ? home : root;
  const parts = `${pattern.slice(inHome ? 1 : 0)}${pattern.endsWith("/") ? "**" : ""}`.split("/");
  const wild = parts.findIndex(hasWildcards);
  const plain = wild < 0 ? parts : parts.slice(0, wild);
  const rest = wild < 0 ? ["**"] : parts.slice(wild);
  // An agent can make links where it may write, and they must not widen an exception.
  const followed = !excepts || base === "" ? plain.length : inHome ? plain.length - 1 : 0;
  const real = [realPath([base, ...plain.slice(0, followed)].join("/") || "/"), ...plain.slice(followed)];
  const hidden = (part: string): boolean => /^\.[^.]/.test(part);
  return [...new Set([[base, ...plain], real].map((each) => pathOf(namesOf(each.join("/")))))].map((path) => {
    const head = namesOf(path);
    const inHead = plain.some(hidden) ? head.length - plain.toReversed().findIndex(hidden) : 0;
    return {
      ...pathGlob(head, rest),
      many: hasWildcards(parts[parts.length - 1]),
      hiddenAt: rest.some(hidden) ? Infinity : inHead,
    };
  });
}

export function pathSet(globs: readonly string[], except: readonly string[], workspace: Workspace): PathSet {
  return {
    globs: globs.flatMap((glob) => placeGlob(glob, workspace, false)),
    except: except.flatMap((glob) => placeGlob(glob, workspace, true)),
  };
}

/** The places that a file use may touch. */
export function targetsOf(use: FileUse, cwd: string, disk: Disk): Target[] {
  let path = from(cwd, use.path);
  if (hasMarks(path)) {
    const deep = path.replaceAll(`/${STAR}${STAR}/`, `/${FOLDERS}/`).indexOf(`/${FOLDERS}/`);
    if (deep >= 0)
      [use, path] = [
        { ...use, reach: "tree", only: [chosenName(path.slice(deep).replace(`/${FOLDERS}/`, ""))] },
        path.slice(0, deep) || "/",
      ];
  }
  // A path with an unknown start may be anywhere, and most likely in one of these.
  const lost = /^\/?\ufdd0(?=\/|$)/.exec(path)?.[0].length;
  const { root, home } = disk.workspace;
  const paths = lost && lost < path.length ? [`/${UNKNOWN}`, root, home].map((start) => start + path.slice(lost)) : [];
  if (paths.length === 0) paths.push(...(path[0] === "/" ? disk.expand(path) : [`/${path}`, `${root}/${path}`]));
  return paths.map((each) => {
    const name = baseName(each);
    const real = use.keepsTarget && name ? `${disk.real(each.slice(0, -name.length))}/${name}` : disk.real(each);
    const written = namesOf(each);
    return { use, written, real: real === each ? written : namesOf(real), marked: hasMarks(each) };
  });
}

export function isExcepted(set: PathSet, { use, real }: Target, disk: Disk): boolean {
  const whole = real.at(-1) === UNKNOWN || (use.reach && disk.isFolder(pathOf(real)));
  return set.except.some((glob) => (whole ? covers(glob, real) : matches(glob, real)));
}

/** Whether the target is surely one of the set. Exceptions go by where a path really leads. */
export function isIn(set: PathSet, { written, real }: Pick<Target, "written" | "real">, disk?: Disk): boolean {
  return (
    set.globs.some((glob) => matches(glob, written, disk) || (real !== written && matches(glob, real, disk))) &&
    !set.except.some((glob) => matches(glob, real))
  );
}

/** Whether the target may be one of the set, or hold one that the call reaches. */
export function touches(set: PathSet, target: Target, disk: Disk): boolean {
  const { use, written, real, marked } = target;
  const loose = marked ? disk : undefined;
  if (!use.only && isIn(set, target, loose)) return true;
  const unknown = real.indexOf(UNKNOWN);
  if ((!use.reach && unknown < 0) || set.except.some((glob) => covers(glob, real))) return false;

  if (unknown >= 0) {
    // An unknown file is taken for one of a kind, such as src/**, but never for a particular or a hidden one.
    const folder = real.slice(0, unknown);
    const ofKind = (glob: PlacedGlob): boolean =>
      glob.many && (use.write || !glob.floats) && glob.hiddenAt <= unknown && mayMatchIn(glob, folder);
    if (set.globs.some(ofKind)) return true;
  }
  if (!use.reach) return false;
  const listed = disk.list(pathOf(real)) !== undefined;
  for (const name of use.only ?? []) {
    // Where the folder can be seen, a wildcard is judged by what it finds.
    const guess = !listed && (use.write || withoutMarks(name) !== "");
    if (isIn(set, { written: [...written, name], real: [...real, name] }, guess ? disk : undefined)) return true;
  }
  if (!use.only && (use.write || !listed)) {
    // What a project hides, it has usually told searches to ignore.
    const spared = use.reach === "search" && isWithin(disk.workspace.root, pathOf(real));
    const reached = (glob: PlacedGlob): boolean =>
      pointsInto(glob, real, loose) && !(spared && glob.hiddenAt > real.length);
    if (set.globs.some(reached)) return true;
  }
  return listed && holds(set, target, disk);
}

/** Looks through a folder for a match, nearest first, and only where one can be. */
function holds({ globs: all, except }: PathSet, { use, real }: Target, disk: Disk): boolean {
  const named = (names: readonly string[] | undefined, name: string): boolean =>
    !!names?.some((marked) => disk.fits(marked, name));
  const searches = use.reach === "search";
  const waiting = [{ folder: real, globs: all, chosen: !use.only, outer: undefined as Ignores }];
  for (const { folder, globs: inherited, chosen, outer } of waiting) {
    const vendored = folder !== real && VENDORED.has(folder[folder.length - 1]);
    const globs = inherited.filter((glob) => !(vendored && glob.floats) && mayMatchIn(glob, folder));
    if (globs.length === 0 || except.some((glob) => covers(glob, folder))) continue;
    const ignores = searches ? ignoresIn(folder, folder === real ? ignoresAbove(real, disk) : outer, disk) : undefined;
    for (const entry of disk.open(pathOf(folder))) {
      if (named(use.skip, entry.name)) continue;
      const path = [...folder, entry.name];
      const asked = named(use.only, entry.name);
      // A search opens an ignored file if it is asked for by name.
      const ignored = (): boolean => !asked && isIgnored(ignores, path, entry.folder, disk);
      // Reading a folder's list of names reads no file.
      const counts = (chosen || asked) && (use.write || !entry.folder);
      const shown = (): boolean => !ignored() && (!use.seeks || disk.mayHold(pathOf(path), use.seeks));
      if (counts && isIn({ globs, except }, { written: path, real: path }) && shown()) return true;
      if (entry.folder && !ignored()) waiting.push({ folder: path, globs, chosen: chosen || asked, outer: ignores });
    }
  }
  return false;
}
