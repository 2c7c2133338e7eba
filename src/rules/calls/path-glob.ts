import { globTest, hasMarks, type Test, UNKNOWN, withoutMarks } from "./glob.ts";

/** Matching keeps a bit for each part of a path pattern. */
export const MOST_PARTS = 28;

/** Says whether a marked name may stand for a plain one. */
interface Guess {
  fits: (marked: string, name: string) => boolean;
}

/** A part of a pattern between slashes. */
interface Segment {
  test: Test;
  /** The shortest name that it matches. */
  sample: string;
}

/** A pattern over absolute paths: plain folders, then segments, among which undefined is `**`. */
export interface PathGlob {
  head: readonly string[];
  tail: (Segment | undefined)[];
  /** A bit for each `**` of the tail. */
  stars: number;
  /** It may match in any folder of the machine. */
  floats: boolean;
}

export function pathGlob(head: readonly string[], parts: readonly string[]): PathGlob {
  const tail = parts
    .filter((part, i) => part !== "" && part !== "." && (part !== "**" || parts[i - 1] !== "**"))
    .map((part) => (part === "**" ? undefined : { test: globTest(part), sample: part.replaceAll("*", "") }));
  const stars = tail.reduce((bits, segment, i) => (segment ? bits : bits | (1 << i)), 0);
  return { head, tail, stars, floats: head.length === 0 && tail.length > 1 && !tail[0] };
}

/** Whether a marked name may be one that the pattern names. Bare wildcards find only what is known to be there. */
function mayBe(name: string, sample: string, glob: PathGlob, guess: Guess): boolean {
  if (name === UNKNOWN || !hasMarks(name)) return false;
  return (!glob.floats || withoutMarks(name) !== "") && guess.fits(name, sample);
}

/** Whether the path and the pattern's head agree as far as both go. With `guess`, marks count for what they may be. */
function agrees(glob: PathGlob, names: readonly string[], guess?: Guess): boolean {
  for (let i = Math.min(glob.head.length, names.length) - 1; i >= 0; i--) {
    if (names[i] !== glob.head[i] && !(guess && mayBe(names[i], glob.head[i], glob, guess))) return false;
  }
  return true;
}

/** A bit for each place in the tail at which matching can stand after the path. One pass, with no backtracking. */
function positions(glob: PathGlob, names: readonly string[], guess?: Guess): number {
  const { head, tail, stars } = glob;
  if (names.length < head.length || !agrees(glob, names, guess)) return 0;
  let bits = 1 | ((stars & 1) << 1);
  for (let i = head.length; i < names.length && bits; i++) {
    let next = bits & stars;
    for (let at = 0; at < tail.length; at++) {
      const segment = tail[at];
      if (!segment || !(bits & (1 << at))) continue;
      if (segment.test(names[i]) || (guess && mayBe(names[i], segment.sample, glob, guess))) next |= 2 << at;
    }
    bits = next | ((next & stars) << 1);
  }
  return bits;
}

export function matches(glob: PathGlob, names: readonly string[], guess?: Guess): boolean {
  const last = glob.tail[glob.tail.length - 1];
  if (last && !guess && !last.test(names[names.length - 1] ?? "")) return false;
  return positions(glob, names, guess) >> glob.tail.length === 1;
}

/** Whether the pattern matches everything in the folder. */
export const covers = (glob: PathGlob, folder: readonly string[]): boolean =>
  !glob.tail.at(-1) && matches(glob, folder);

/** Whether the pattern names a place in the folder, whether or not anything is there. */
export const pointsInto = (glob: PathGlob, folder: readonly string[], guess?: Guess): boolean =>
  !glob.floats && folder.length <= glob.head.length && agrees(glob, folder, guess);

export const mayMatchIn = (glob: PathGlob, folder: readonly string[]): boolean =>
  pointsInto(glob, folder) || (positions(glob, folder) & ~(1 << glob.tail.length)) !== 0;
