import type { Variables } from "./acts.ts";
import { baseName, byName, knowsOptions, parseRun, type Run, WHOLE_WORD_OPTIONS, wordSet } from "./arguments.ts";
import { takesFiles } from "./files.ts";
import { ANY, globTest, hasWildcards, ONE, STAR, type Test, UNKNOWN } from "./glob.ts";

/** A `runs` pattern: `NAME=value program subcommand... flags and arguments`. */
export interface RunPattern {
  variables: [name: string, value: Test][];
  program: Test;
  /** The program is `*`, or has another wildcard. */
  anyProgram: boolean;
  subcommands: Test[];
  rest: { text: string; test: Test }[];
}

/** The words of a pattern. Quotes keep a word with spaces together. */
export function patternWords(pattern: string): string[] {
  return (pattern.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

export const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/s;

/** In a pattern, `\*` also stands for a `*` that the shell would expand. */
function wordTest(word: string): Test {
  const test = globTest(word);
  if (!word.includes("\\")) return test;
  return (text) => test(text.replaceAll(STAR, "*").replaceAll(ANY, "*").replaceAll(ONE, "?"));
}

/** Git reads the name of a setting, such as core.hooksPath, in any letter case. */
function gitWordTest(word: string): Test {
  if (!/^[a-z]+\.[a-z]/i.test(word) || word.includes("/")) return wordTest(word);
  const test = wordTest(word.toLowerCase());
  return (text) => test(text.toLowerCase());
}

export function runPattern(pattern: string, home: string): RunPattern {
  const words = patternWords(pattern).map((word) => word.replace(/^~(?=\/|$)/, () => home));
  const assignments: RegExpExecArray[] = [];
  for (let match; (match = ASSIGNMENT.exec(words[0])); words.shift()) assignments.push(match);
  const program = baseName(words.shift() ?? "").toLowerCase();
  const testOf = program === "git" ? gitWordTest : wordTest;
  const variables = assignments.map(([, name, value]): [string, Test] => [name, testOf(value)]);
  const flag = words.findIndex((word) => word[0] === "-");
  const subcommands = words.splice(0, flag < 0 ? words.length : flag).map(testOf);
  const rest = words.map((text) => ({ text, test: testOf(text) }));
  return { variables, program: globTest(program), anyProgram: hasWildcards(program), subcommands, rest };
}

/** Options that mean the same. */
const SYNONYMS = byName({
  rm: ["-r -R --recursive", "-f --force"].map(wordSet),
  "chmod, chown": ["-R --recursive"].map(wordSet),
  "git push": ["-f --force", "-d --delete", "-n --dry-run", "-u --set-upstream"].map(wordSet),
  "git commit": ["-n --no-verify", "-a --all", "-m --message"].map(wordSet),
  "git clean, git checkout, git add, git tag": ["-f --force"].map(wordSet),
  "npm install": ["-g --global", "-D --save-dev"].map(wordSet),
  curl: ["-X --request", "-d --data", "-k --insecure", "-T --upload-file", "-F --form"].map(wordSet),
});

/** Programs whose operands are a list, with no subcommand at its head. */
const LISTS = wordSet("make gmake kill pkill killall rake gradle gradlew mvn mvnw curl wget");

function hasOption(run: Run, flag: string): boolean {
  const groups = SYNONYMS.get(run.program) ?? SYNONYMS.get(`${run.program} ${run.operands[0]}`);
  const same = groups?.find((group) => group.has(flag));
  return run.options.some(({ name }) => name === flag || same?.has(name));
}

function hasWord(run: Run, { text, test }: RunPattern["rest"][number], surely: boolean): boolean {
  const { program, args, options, operands } = run;
  if (text[0] !== "-" || text === "--" || text === "-") {
    return args.some(test) || options.some(({ value }) => value !== undefined && test(value));
  }
  if (options.some(({ name, value, at }) => test(name) || test(args[at]) || test(`${name}=${value}`))) return true;
  if (hasOption(run, text)) return true;
  if (/^-\w\w+$/.test(text) && !WHOLE_WORD_OPTIONS.has(program)) {
    if ([...text.slice(1)].every((letter) => hasOption(run, `-${letter}`))) return true;
  }
  // After `--`, a flag is a file's name to these programs. Others pass it on, as npm does.
  if (program !== "git" && !takesFiles(program)) return operands.some(test);
  // They also take the start of a long option for the whole.
  return !surely && options.some(({ name }) => name.length > 4 && text.startsWith(name) && text[name.length] !== "-");
}

/** The operands in order, the first of them where a subcommand can be. */
function mayHaveSubcommands({ program, args, operands, places }: Run, [first, ...later]: readonly Test[]): boolean {
  const anywhere = takesFiles(program) || LISTS.has(program);
  for (let start = 0; start < operands.length; start++) {
    if (first(operands[start]) || (!anywhere && start === 0 && operands[0] === UNKNOWN)) {
      let found = 0;
      for (const operand of operands.slice(start + 1)) if (found < later.length && later[found](operand)) found++;
      return found === later.length;
    }
    // An operand straight after an option may be that option's value, and so may a toolchain such as +nightly.
    const mayBeValue = /^-[^=]+$/.test(args[places[start] - 1] ?? "") || operands[start][0] === "+";
    if (!anywhere && (knowsOptions(program) || !mayBeValue)) return false;
  }
  return false;
}

/** How far into the operands of an unknown program a command is looked for. */
const LATEST_START = 8;

/** The pattern's program with its arguments, if an unknown program may start it, as in `with-vpn office git push`. */
export function wrappedIn({ args, operands, places }: Run, pattern: RunPattern): Run | undefined {
  const start = operands.findIndex((operand, i) => i < LATEST_START && pattern.program(operand));
  if (start < 0 || pattern.anyProgram) return undefined;
  const argv = args.slice(places[start]);
  // A name alone is no sign of a command: `brew install curl`.
  const telling = pattern.subcommands.length + pattern.rest.length > 0 || argv.some((arg) => arg.includes("://"));
  return telling ? parseRun(argv) : undefined;
}

/** With `surely`, for what lifts a rule, doubt is no match. Without it, doubt is one. */
export function runMatches(pattern: RunPattern, run: Run, variables: Variables | undefined, surely: boolean): boolean {
  if (!pattern.program(run.program)) return false;
  if (!pattern.variables.every(([name, test]) => variables?.get(name)?.[surely ? "every" : "some"](test))) return false;
  const { subcommands } = pattern;
  const placed = subcommands.every((test, i) => i < run.operands.length && test(run.operands[i]));
  return (
    (placed || (!surely && mayHaveSubcommands(run, subcommands))) &&
    pattern.rest.every((word) => hasWord(run, word, surely))
  );
}
