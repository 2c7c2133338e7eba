import { Unclear } from "./budget.ts";
import { VALUED_OPTIONS } from "./options.ts";

export interface Option {
  /** With its dashes. `-fu` gives `-f` and `-u`. */
  name: string;
  value?: string;
  /** Set if the value is a file. */
  file?: "read" | "write";
  /** Its place among the arguments. */
  at: number;
}

/** A program with its arguments sorted into options and operands. */
export interface Run {
  /** The base name, in lower case. */
  program: string;
  args: readonly string[];
  options: Option[];
  operands: string[];
  /** The place of each operand among the arguments. */
  places: number[];
}

/** From an option's name to its signs in {@link VALUED_OPTIONS}. */
type Syntax = ReadonlyMap<string, string>;

/** A table whose keys each list several names, as a map from each name. */
export function byName<T>(table: Record<string, T>): Map<string, T> {
  return new Map(Object.entries(table).flatMap(([names, value]) => names.split(/,\s*/).map((name) => [name, value])));
}

export const wordSet = (words: string): Set<string> => new Set(words.trim().split(/\s+/));

const SYNTAX = new Map<string, Syntax>();
for (const [name, options] of byName(VALUED_OPTIONS)) {
  SYNTAX.set(name, new Map([...options.matchAll(/(-[\w-]+)(\S*)/g)].map(([, option, signs]) => [option, signs])));
}

/** Programs for which `-name` is one option, not four. */
export const WHOLE_WORD_OPTIONS = wordSet("find go gofmt goimports java terraform tofu openssl xcodebuild sqlite3");

export const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

/** Whether the options that come before the program's subcommand are all known. */
export const knowsOptions = (program: string): boolean => program === "git";

export function parseRun(argv: readonly string[]): Run {
  const program = baseName(argv[0]).toLowerCase();
  const run: Run = { program, args: argv.slice(1), options: [], operands: [], places: [] };
  const { args, options, operands } = run;
  let general = SYNTAX.get(program.replace(/(?<=^python)[\d.]+$/, ""));
  let special: Syntax | undefined;
  let at = 0;

  /** Adds an option, and says whether it is one that takes a value. */
  const add = (name: string, attached?: string): boolean => {
    const signs = special?.get(name) ?? general?.get(name);
    const option: Option = { name, at, value: signs !== undefined || name.length > 2 ? attached : undefined };
    options.push(option);
    if (signs === undefined) return false;
    if (signs.includes("+")) at++;
    if (attached === undefined && !signs.includes("?")) option.value = args[++at];
    if (/[<>]/.test(signs)) option.file = signs.includes("<") ? "read" : "write";
    return true;
  };

  for (let ended = false; at < args.length; at++) {
    const arg = args[at];
    if (ended || arg[0] !== "-" || arg === "-") {
      run.places.push(at);
      if (operands.push(arg) > 1) continue;
      special = SYNTAX.get(`${program} ${arg}`);
      if (knowsOptions(program)) general = undefined;
    } else if (arg === "--") ended = true;
    else if (arg[1] === "-" || WHOLE_WORD_OPTIONS.has(program)) {
      const equals = arg.indexOf("=");
      if (equals < 0) add(arg);
      else add(arg.slice(0, equals), arg.slice(equals + 1));
    } else {
      const letters = /^-(\w*)/.exec(arg)?.[1] ?? "";
      for (const letter of new Set(letters)) {
        if (add(`-${letter}`, arg.slice(arg.indexOf(letter) + 1) || undefined)) break;
      }
    }
  }
  return run;
}

export const has = (run: Run, ...names: string[]): boolean => run.options.some(({ name }) => names.includes(name));

export function valuesOf(run: Run, ...names: string[]): string[] {
  return run.options.flatMap(({ name, value }) => (value !== undefined && names.includes(name) ? [value] : []));
}

const LONGEST_PATH = 4096;

/** Where a path leads from `folder`, with `..` left in place. */
export function from(folder: string | undefined, path: string): string {
  const joined = folder === undefined || /^[/\ufdd0]/.test(path) ? path : `${folder}/${path}`;
  if (joined.length > LONGEST_PATH) throw new Unclear(`A path is longer than ${LONGEST_PATH} characters.`);
  return joined;
}
