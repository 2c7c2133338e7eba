import type { Workspace } from "../patterns.ts";
import { type FileUse, Unclear } from "./acts.ts";
import { baseName, from } from "./arguments.ts";
import { type Disk, isWithin, namesOf, pathOf } from "./disk.ts";
import { FOLDERS, globTest, hasMarks, hasWildcards, STAR, type Test, UNKNOWN, withoutMarks } from "./glob.ts";

/** A part of a pattern between slashes. */
interface Segment {
  test: Test;
  /** The shortest name that it matches. */
  sample: string;
}

/** A path pattern placed in a workspace: plain folders, then segments, among which undefined is `**`. */
interface PathGlob {
  head: string[];
  tail: (Segment | undefined)[];
  /** A bit for each `**` of the tail. */
  stars: number;
  /** It starts with `**` and a slash. */
  floats: boolean;
  /** Its last name has a wildcard. */
  many: boolean;
}

/** The `reads` or `writes` of an event. */
export interface PathSet {
  globs: PathGlob[];
  except: PathGlob[];
}

/** A file use with its wildcards expanded and its links followed. */
export interface Target {
  use: FileUse;
  written: string[];
  real: string[];
  marked: boolean;
}

const LONGEST_PATH = 4096;
/** Folders of other people's files, which only a pattern that names them looks into. */
const VENDORED = new Set(["node_modules", ".git", ".venv", "site-packages"]);

function placeGlob(pattern: string, workspace: Workspace, excepts: boolean): PathGlob[] {
  const floats = pattern.startsWith("**/");
  const inHome = /^~(\/|$)/.test(pattern);
  const base = floats || pattern[0] === "/" ? "" : inHome ? workspace.home : workspace.root;
  const names = `${pattern.slice(inHome ? 1 : 0)}${pattern.endsWith("/") ? "**" : ""}`.split("/");
  const plain = names.findIndex(hasWildcards);
  const folder = names.slice(0, plain < 0 ? undefined : plain).join("/");
  const rest = plain < 0 ? ["**"] : names.slice(plain).filter((name) => name !== "" && name !== ".");
  const tail = rest
    .filter((name, i) => name !== "**" || rest[i - 1] !== "**")
    .map((name) => (name === "**" ? undefined : { test: globTest(name), sample: name.replaceAll("*", "") }));
  const stars = tail.reduce((bits, segment, i) => (segment ? bits : bits | (1 << i)), 0);
  const real = workspace.realPath ?? ((path: string) => path);
  // An agent can make links in the workspace, and they must not widen an exception.
  const followed = excepts && base === workspace.root ? `${real(base)}/${folder}` : real(`${base}/${folder}`);
  const heads = new Set([`${base}/${folder}`, followed].map((path) => pathOf(namesOf(path))));
  const many = hasWildcards(names[names.length - 1]);
  return [...heads].map((head) => ({ head: namesOf(head), tail, stars, floats, many }));
}

export function pathSet(globs: readonly string[], except: readonly string[], workspace: Workspace): PathSet {
  return {
    globs: globs.flatMap((glob) => placeGlob(glob, workspace, false)),
    except: except.flatMap((glob) => placeGlob(glob, workspace, true)),
  };
}

/** The places that a file use may touch. */
export function targetsOf(use: FileUse, cwd: string, disk: Disk): Target[] {
  if (use.path.length > LONGEST_PATH) throw new Unclear(`A path is longer than ${LONGEST_PATH} characters.`);
  let path = from(cwd, use.path);
  if (hasMarks(path)) {
    const deep = path.replaceAll(`/${STAR}${STAR}/`, `/${FOLDERS}/`).indexOf(`/${FOLDERS}/`);
    if (deep >= 0) [use, path] = [{ ...use, reach: "tree", only: [baseName(path)] }, path.slice(0, deep) || "/"];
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

/** Whether a marked name may be one that the pattern names. Bare wildcards find only what is known to be there. */
function mayBe(name: string, sample: string, glob: PathGlob, disk: Disk): boolean {
  if (name === UNKNOWN || !hasMarks(name)) return false;
  return (!glob.floats || withoutMarks(name) !== "") && disk.fits(name, sample);
}

/** Whether the path and the pattern's head agree as far as both go. With `disk`, marks count for what they may be. */
function agrees(glob: PathGlob, names: readonly string[], disk?: Disk): boolean {
  for (let i = Math.min(glob.head.length, names.length) - 1; i >= 0; i--) {
    if (names[i] !== glob.head[i] && !(disk && mayBe(names[i], glob.head[i], glob, disk))) return false;
  }
  return true;
}

/** A bit for each place in the tail at which matching can stand after the path. One pass, with no backtracking. */
function positions(glob: PathGlob, names: readonly string[], disk?: Disk): number {
  const { head, tail, stars } = glob;
  if (names.length < head.length || !agrees(glob, names, disk)) return 0;
  let bits = 1 | ((stars & 1) << 1);
  for (let i = head.length; i < names.length && bits; i++) {
    let next = bits & stars;
    for (let at = 0; at < tail.length; at++) {
      const segment = tail[at];
      if (!segment || !(bits & (1 << at))) continue;
      if (segment.test(names[i]) || (disk && mayBe(names[i], segment.sample, glob, disk))) next |= 2 << at;
    }
    bits = next | ((next & stars) << 1);
  }
  return bits;
}

function matches(glob: PathGlob, names: readonly string[], disk?: Disk): boolean {
  const last = glob.tail[glob.tail.length - 1];
  if (last && !disk && !last.test(names[names.length - 1] ?? "")) return false;
  return positions(glob, names, disk) >> glob.tail.length === 1;
}

/** Whether the pattern matches everything in the folder. */
const covers = (glob: PathGlob, folder: readonly string[]): boolean => !glob.tail.at(-1) && matches(glob, folder);

/** Whether the pattern names a place in the folder, whether or not anything is there. */
const pointsInto = (glob: PathGlob, folder: readonly string[], disk?: Disk): boolean =>
  !glob.floats && folder.length <= glob.head.length && agrees(glob, folder, disk);

const mayMatchIn = (glob: PathGlob, folder: readonly string[]): boolean =>
  pointsInto(glob, folder) || (positions(glob, folder) & ~(1 << glob.tail.length)) !== 0;

/** Whether the pattern goes through a hidden name below the folder. */
const hides = (glob: PathGlob, folder: readonly string[]): boolean =>
  glob.head.slice(folder.length).some((name) => name[0] === ".") ||
  glob.tail.some(
    (segment) => segment?.sample[0] === "." && segment.test(segment.sample) && !segment.test(`x${segment.sample}`),
  );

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
  const unknown = real.at(-1) === UNKNOWN;
  if ((!use.reach && !unknown) || set.except.some((glob) => covers(glob, real))) return false;

  if (unknown) {
    // An unknown file is taken for one of a kind, such as src/**, but never for a particular or a hidden one.
    const folder = real.slice(0, -1);
    return set.globs.some(
      (glob) => glob.many && (use.write || !glob.floats) && mayMatchIn(glob, folder) && !hides(glob, folder),
    );
  }
  const listed = disk.list(pathOf(real)) !== undefined;
  for (const name of use.only ?? []) {
    if (listed && hasMarks(name)) continue;
    const wide = withoutMarks(name) === "";
    if (isIn(set, { written: [...written, name], real: [...real, name] }, wide && !use.write ? undefined : disk))
      return true;
  }
  let globs = set.globs;
  if (use.reach === "search" && !use.only) {
    // What a project hides or ignores is left out of a search, and a name that may be anywhere is usually that.
    const inProject = isWithin(disk.real(disk.workspace.root), pathOf(real));
    globs = globs.filter((glob) => !glob.floats && !(inProject && hides(glob, real)));
  }
  if (!use.only && (use.write || !listed) && globs.some((glob) => pointsInto(glob, real, loose))) return true;
  return listed && holds({ globs, except: set.except }, target, disk);
}

/** Looks through a folder for a match, nearest first, and only where one can be. */
function holds(set: PathSet, { use, real }: Target, disk: Disk): boolean {
  const named = (names: readonly string[] | undefined, name: string): boolean =>
    !!names?.some((marked) => disk.fits(marked, name));
  const waiting = [{ folder: real, globs: set.globs, chosen: !use.only }];
  for (const { folder, globs: outer, chosen } of waiting) {
    const vendored = folder !== real && VENDORED.has(folder[folder.length - 1]);
    const globs = outer.filter((glob) => !(vendored && glob.floats) && mayMatchIn(glob, folder));
    if (globs.length === 0 || set.except.some((glob) => covers(glob, folder))) continue;
    for (const entry of disk.list(pathOf(folder)) ?? []) {
      if (named(use.skip, entry.name)) continue;
      const path = [...folder, entry.name];
      const taken = chosen || named(use.only, entry.name);
      // Reading a folder's list of names reads no file.
      const counts = taken && (use.write || !entry.folder);
      if (counts && isIn({ globs, except: set.except }, { written: path, real: path })) return true;
      if (entry.folder) waiting.push({ folder: path, globs, chosen: taken });
    }
  }
  return false;
}
