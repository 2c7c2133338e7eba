import { resolve } from "node:path";
import { isObject, type JsonObject, parseObject } from "../netlist/json.ts";
import type { ToolCall } from "../rules/patterns.ts";

const COMMAND_KEYS = ["command", "cmd"];
const PATH_KEY = /(paths?|files?|file_?name)$/i;
/** An argument that holds what a file is to say. */
const CONTENT_KEY = /^(contents?|text|data|body|edits?|diff|new_?\w+|replacement)$/i;
/** The commands of a database's tool are not a shell's. */
const DATABASE = /sql|postgres|redis|mongo|(^|_)(db|database)(_|$)/i;
const URL_KEYS = ["url", "urls", "uri"];

/** What a tool does with its paths, by a word of its name. One that has none reads them, and writes any content given. */
const WRITES =
  /^(write|edit|multiedit|patch|create|delete|remove|move|rename|save|append|update|mkdir|replace|insert|modify)$/;
const READS = /^(read|view|grep|search|cat|open|get|show|lsp|upload)$/;
const LISTS = /^(glob|ls|list|find|tree)$/;

/** The headers of a patch in the form that Codex and the Agents SDK use. */
const PATCHED_FILE = /^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*)$/gm;

function argumentsObject(input: unknown): JsonObject {
  if (typeof input !== "string") return isObject(input) ? input : {};
  try {
    return parseObject(input);
  } catch {
    return { input };
  }
}

/**
 * What a call asks for, in no client's terms. Clients and MCP servers name their arguments alike, so one reading serves
 * `Bash`, `Edit`, `apply_patch`, `read_file` and the rest.
 * @example readCall("Read", { file_path: ".env" }, "/work").reads // [".env"]
 */
export function readCall(tool: string, input: unknown, folder?: string): ToolCall {
  const given = argumentsObject(input);
  const texts = (keys: string[]): string[] =>
    keys.flatMap((key) => given[key]).filter((value): value is string => typeof value === "string" && value !== "");
  const named = texts(Object.keys(given).filter((key) => PATH_KEY.test(key)));
  const [own] = texts(["cwd", "workdir"]);
  const cwd = own && folder ? resolve(folder, own) : (own ?? folder);
  if (/apply_patch$/.test(tool)) {
    const patch = texts([...COMMAND_KEYS, "patch", "input"]).join("\n");
    return {
      tool,
      cwd,
      writes: [...named, ...[...patch.matchAll(PATCHED_FILE)].map(([, path]) => path.trim())],
    };
  }

  const words = (tool.split("__").at(-1) as string)
    .replace(/(?<=[a-z])(?=[A-Z])/g, "_")
    .toLowerCase()
    .split(/[^a-z]+/);
  const [writes, reads, lists] = [WRITES, READS, LISTS].map((verbs) => words.some((word) => verbs.test(word)));
  // pi takes a leading @ off a path.
  const paths = named.flatMap((path) => (path.startsWith("@") ? [path, path.slice(1)] : path));
  const searches = words.includes("grep");
  if (searches && !paths.length) paths.push(".");
  const [from, to] = [texts(["source"]), texts(["destination"])];
  const key = DATABASE.test(tool) ? undefined : COMMAND_KEYS.find((name) => texts([name]).length);
  // Some tools take a line for the shell and then further arguments for it.
  const quoted = texts(["args"]).map((word) => `'${word.replaceAll("'", `'\\''`)}'`);
  const command = key && (Array.isArray(given[key]) ? texts([key, "args"]) : [given[key], ...quoted].join(" "));
  const fills = !reads && !lists && Object.keys(given).some((name) => CONTENT_KEY.test(name));
  return {
    tool,
    cwd,
    command,
    reads: [...(reads || !(writes || lists) ? paths : []), ...(to.length ? from : [])],
    writes: [...(writes || fills ? paths : []), ...to, ...(to.length && writes ? from : [])],
    filter: searches ? texts(["glob"]).at(0) : undefined,
    query: searches ? texts(["pattern"]).at(0) : undefined,
    urls: texts(URL_KEYS),
    background: given.run_in_background === true || tool === "Monitor",
  };
}
