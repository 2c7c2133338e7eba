/*
 * An expanded word is a string in which marks stand for what is not plain text. The marks are Unicode noncharacters,
 * so a quoted `*` stays apart from a wildcard through variables, pipes and nested shells.
 */
/** Text that cannot be known before the command runs. */
export const UNKNOWN = "\ufdd0";
/** The shell's `*`, which passes over hidden names. */
export const STAR = "\ufdd1";
/** Any one character. */
export const ONE = "\ufdd2";
/** The `*` of find and grep, which matches hidden names too. */
export const ANY = "\ufdd3";
/** As a part of a path, any number of folders. */
export const FOLDERS = "\ufdd4";
/** The gap between two words, as in an array. */
export const GAP = "\ufdd5";

const MARKS = /[\ufdd0-\ufdd5]/g;
export const hasMarks = (text: string): boolean => text.search(MARKS) >= 0;
export const withoutMarks = (text: string): string => text.replace(MARKS, "");

/** Marks the wildcards of a glob that a program expands for itself. */
export function markWildcards(glob: string, star = ANY): string {
  return glob.replace(/\*|\?|\[[^[\]]{1,64}\]/g, (wildcard) => (wildcard === "*" ? star : ONE));
}

/** The name that a marked glob such as `build/*` chooses: its last part that is more than wildcards. */
export function chosenName(glob: string): string {
  const parts = glob.split("/").filter((part) => part !== "" && part !== ".");
  return parts.findLast((part) => withoutMarks(part) !== "") ?? parts.at(-1) ?? "";
}

export type Test = (text: string) => boolean;

const escaped = (text: string): string => text.replace(/[^\w]/g, "\\$&");

/**
 * Matches pieces of fixed length with anything between them. The leftmost place of each piece is always as good as
 * any other, so nothing is tried twice and the time is linear in the text.
 */
function piecesTest(pieces: readonly (readonly string[])[]): Test {
  const [first, ...middle] = pieces.map(
    (piece, i) => new RegExp(piece.join(""), i % (pieces.length - 1) ? "gs" : "ys"),
  );
  const last = middle.pop();
  const find = (piece: RegExp, text: string, from: number): number => {
    piece.lastIndex = from;
    return piece.test(text) ? piece.lastIndex : Infinity;
  };
  return (text) => {
    let at = find(first, text, 0);
    if (!last) return at === text.length;
    for (const piece of middle) if (at <= text.length) at = find(piece, text, at);
    const tail = text.length - pieces[pieces.length - 1].length;
    return at <= tail && find(last, text, tail) === text.length;
  };
}

export const hasWildcards = (glob: string): boolean => /[*?[\\]/.test(glob);

/** A test for a pattern with `*`, `?`, `[a-z]` and `\` escapes. Throws a SyntaxError for a backward range. */
export function globTest(glob: string): Test {
  if (!hasWildcards(glob)) return (text) => text === glob;
  const pieces: string[][] = [[]];
  for (const [token, negated, set] of glob.matchAll(/\*+|\[([!^]?)([^\]]+)\]|\\?./gs)) {
    const piece = pieces[pieces.length - 1];
    if (token[0] === "*") pieces.push([]);
    else if (set) piece.push(`[${negated && "^"}${set.split("-").map(escaped).join("-")}]`);
    else piece.push(token === "?" ? "." : escaped(token.slice(-1)));
  }
  return piecesTest(pieces);
}

/** A test for the file names that a marked name may stand for. */
export function markedTest(name: string): Test {
  const pieces = name.split(/[\ufdd0\ufdd1\ufdd3\ufdd4]+/);
  const test = piecesTest(pieces.map((piece) => piece.split("").map((char) => (char === ONE ? "." : escaped(char)))));
  const hidden = name[0] === "." || name[0] === ANY;
  return (text) => (hidden || text[0] !== ".") && test(text);
}

/** `a{b,c}` as `ab` and `ac`, or undefined if that gives more than `limit` texts. */
export function expandBraces(text: string, limit: number): string[] | undefined {
  const done = new Set<string>();
  const waiting = [text];
  for (let tries = 0; waiting.length > 0; tries++) {
    if (tries > 2 * limit) return undefined;
    const next = waiting.pop() as string;
    const group = /\{([^{},]*,[^{}]*)\}/.exec(next);
    if (!group) done.add(next);
    for (const choice of group?.[1].split(",").reverse() ?? []) {
      if (waiting.push(next.replace(group?.[0] ?? "", () => choice)) > limit) return undefined;
    }
  }
  return done.size > limit ? undefined : [...done];
}
