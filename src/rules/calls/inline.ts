import type { FileUse } from "./acts.ts";
import { byName, type Run } from "./arguments.ts";
import { type WorkLimit, HEAVY_STEP } from "./budget.ts";

/*
 * Code that a call hands to python, node and their like. It is not parsed: its strings are set aside, and those count
 * that it gives straight to a function that is known to open a file or start a command.
 */

/** The options whose value is code. */
const CODE_OPTIONS = byName({
  python: ["-c"],
  "node, tsx, ts-node, bun": ["-e", "--eval", "-p", "--print"],
  "ruby, perl": ["-e", "-E"],
  php: ["-r"],
});

/** The code in a command's arguments. If there is none, an interpreter runs `script`. */
export function codeOf({ program, args, options, operands, places }: Run, script: string): string | undefined {
  if (program === "deno" && operands[0] === "eval") return operands[1];
  const names = CODE_OPTIONS.get(program.replace(/(?<=^python)[\d.]+$/, ""));
  if (!names) return undefined;
  if (args[0] === "-pe" && program === "node") return args[1];
  const given = options.filter(({ name, at }) => names.includes(name) && at < (places[0] ?? Infinity));
  return given.length > 0 ? given.map(({ value }) => value).join("\n") : script;
}

// A string that is never closed ends with its line or with the code, so nothing is scanned twice.
const STRING_OR_COMMENT =
  /(?:\b[rbf]{1,2})?(?:("""|''')([^]*?)(?:\1|$)|(["'])((?:\\[^]|(?!\3).)*)\3?|`([^`]*)`?)|(?<!\S)(?:#|\/\/ ).*/g;

/** A string that was set aside, by its number. */
const STRING = String.raw`"\d+"`;
const VALUE = String.raw`(?:${STRING}|\$?\b\w+\b)`;
const HOME = /\b(?:\w+\.)?(?:Path\.home\(\)|homedir\(\)|process\.env\.HOME|Dir\.home)/g;
const HERE = /\b(?:process\.cwd|os\.getcwd|Path\.cwd)\(\)|\b__dirname\b/g;
const JOINED = new RegExp(
  String.raw`(?:(?<![\w.])(?:\w+\.){0,2}(?:Path|join|resolve|abspath|expanduser|expand_path)|(?<![\w)\]]))` +
    String.raw`\(${STRING}(?:, ?${STRING}){0,9}\)|${STRING}(?: ?/ ?${STRING}){1,9}`,
  "g",
);
const STEP = new RegExp(
  [
    String.raw`(?<variable>\$?\b\w+) ?=(?!=) ?(?:(?<value>${STRING})(?= ?(?:[;,\n]|$)))?`,
    String.raw`\bfor \(?(?:const |let )?(?<item>\w+)`,
    String.raw`(?<subject>${VALUE})\.(?<method>(?:read|write)_(?:text|bytes)|touch|unlink(?=\(\))|open(?=\((?:\)|"\d+"\))))\((?<mode>${STRING})?`,
    String.raw`\b(?<name>(?:(?:File|IO|Bun|os|shutil|subprocess)\.)?\w+)(?=(?:\(\s?(?<list>\[)?| (?="))` +
      String.raw`(?<values>(?:\w+=)?${VALUE}(?:,\s?\[?(?:\w+=)?${VALUE}){0,30})(?<end>\s?[,;)\]\n]|$))`,
  ].join("|"),
  "g",
);

const READS =
  /^(read(File|TextFile|lines|_csv)|File\.read|IO\.read|(Bun\.)?file|createReadStream|file_get_contents|dotenv_values)$/;
const WRITES =
  /^((write|append)(Text)?File|(File|IO|Bun)\.write|createWriteStream|file_put_contents|(os\.)?(mkdir|makedirs|truncate|chmod))$/;
const REMOVES = /^(rm|rm_rf?|(os\.)?(unlink|rmdir)|os\.remove|File\.(delete|unlink)|(shutil\.)?rmtree)$/;
const COPIES = /^(copyFile|cp|shutil\.copy\w*)$/;
const MOVES = /^((os\.|File\.)?rename|os\.replace|shutil\.move)$/;
const STARTS =
  /^((os\.)?(system|popen)|subprocess\.(run|Popen|call|check_\w+|getoutput)|(exec|execFile|spawn)Sync|shell_exec)$/;

function opened(values: readonly (string | undefined)[]): FileUse[] {
  // Perl gives a handle first, and then the mode before the path, in one string or in two.
  const perl = /^([<>]>?) *(.*)$/.exec(values.slice(1).join(""));
  const [path, mode = "r"] = perl ? [perl[2], perl[1] === "<" ? "r" : "w"] : values;
  const writes = /^[bt]?[wax][bt+]*$/.test(mode);
  return path ? (mode.includes("+") ? [false, true] : [writes]).map((write) => ({ write, path })) : [];
}

function filesOfCall(name: string, values: readonly (string | undefined)[]): FileUse[] {
  const use = (write: boolean, path: string | undefined, reach?: "tree"): FileUse[] =>
    path ? [{ write, path, reach }] : [];
  const [first, second] = values;
  if (/^(File\.)?open$/.test(name)) return opened(values);
  if (READS.test(name) || name.startsWith("read_")) return use(false, first);
  if (WRITES.test(name) || /^(write_(text|bytes)|touch)$/.test(name)) return use(true, first);
  if (REMOVES.test(name)) return use(true, first, "tree");
  if (!COPIES.test(name) && !MOVES.test(name)) return [];
  return [...use(false, first, "tree"), ...use(true, second), ...(MOVES.test(name) ? use(true, first, "tree") : [])];
}

/** The files that code names in plain strings, and the commands: lines for a shell, or programs with their arguments. */
export function readCode(
  code: string,
  home: string,
  budget: WorkLimit,
): { files: FileUse[]; commands: (string | string[])[] } {
  const strings: string[] = [];
  const setAside = (text: string): string => `"${strings.push(budget.text(text)) - 1}"`;
  const variables = new Map<string, string | undefined>();
  const valueOf = (word = ""): string | undefined =>
    word[0] === '"' ? strings[Number(word.slice(1, -1))] : variables.get(word);
  const joined = (parts: string): string =>
    setAside((parts.match(/"\d+"/g) ?? []).map((part) => valueOf(part)).join("/"));
  const bare = code
    .replace(STRING_OR_COMMENT, (_, __, long?: string, ___?: string, short?: string, template?: string) => {
      const text = long ?? short ?? template;
      return text === undefined ? "" : setAside(text.replace(/\\(["'\\])/g, "$1").replace(/^~(?=\/|$)/, () => home));
    })
    .replace(/\s+/g, (space) => (space.includes("\n") ? "\n" : " "))
    .replace(/\bmy \$/g, "$$")
    .replace(HOME, () => setAside(home))
    .replace(HERE, () => setAside("."))
    .replace(JOINED, joined)
    .replace(JOINED, joined);

  const files: FileUse[] = [];
  const commands: (string | string[])[] = [];
  for (const { groups = {} } of bare.matchAll(STEP)) {
    const { item, variable = item, value, subject, method, mode, name = method, list, end } = groups;
    if (variable) {
      variables.set(variable, valueOf(value));
      continue;
    }
    const values = (method ? [subject, mode] : groups.values.split(/,\s?\[?/)).map((word) =>
      valueOf(word?.replace(/^(mode|file)=/, "")),
    );
    for (const text of values) if (text) budget.text(text);
    if (!STARTS.test(name)) files.push(...filesOfCall(name.replace(/Sync$/, ""), values));
    else if (/^[\w./]/.test(values[0] ?? "")) {
      // What the code works out for itself stands as a name that means nothing.
      const words = values.map((word) => word?.replace(/\$?\{[^{}]*\}/g, "_") ?? "_");
      commands.push(list || end === "]" ? words : words[0]);
    }
  }
  budget.spend(HEAVY_STEP * commands.length);
  return { files: files.filter(({ path }) => !path.includes("\n")), commands };
}
