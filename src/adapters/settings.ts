import { readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { applyEdits, modify } from "jsonc-parser";
import { TabletError } from "../errors.ts";
import { digestOf } from "../journal/hash-chain.ts";
import type { Hex } from "../netlist/bits.ts";
import { isObject, type JsonObject, parseObject } from "../netlist/json.ts";
import { decodeText } from "../netlist/text.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { HOOK_MARK, hookCommand, type Installable, type Installation, piLoader } from "./script.ts";

const PI_HEADER = `// Written by "tablet hooks install". Remove it with "tablet hooks uninstall".`;
/** An extension that does nothing, since pi takes an empty file for a broken one. */
const PI_BLANK = "export default () => {};\n";
/** Longer than the hook's own deadline, so that it is the hook that answers. */
const CLIENT_TIMEOUT_SECONDS = 30;

function handler(installation: Installation, hook: string): JsonObject {
  const gate = hook === "PreToolUse" && !installation.shadow && { timeout: CLIENT_TIMEOUT_SECONDS, onFailure: "block" };
  return { type: "command", command: hookCommand(installation, hook), ...gate };
}

/** Release 0.1.0 marked its commands by their flag. */
const isOurs = (entry: unknown): entry is { command: string } =>
  isObject(entry) &&
  typeof entry.command === "string" &&
  (entry.command.endsWith(HOOK_MARK) || entry.command.includes(" --tablet-data "));
const handlersOf = (group: unknown): unknown[] => (isObject(group) && Array.isArray(group.hooks) ? group.hooks : []);
const readSettings = (text: string): JsonObject => (text.trim() ? parseObject(text) : {});

function hookLists(text: string): Record<string, unknown[]> {
  const { hooks = {} } = readSettings(text);
  if (isObject(hooks) && Object.values(hooks).every(Array.isArray)) return hooks as Record<string, unknown[]>;
  throw new TabletError(`"hooks" must hold a list for each event`);
}

/** Our hooks in a settings file, each with its event and the matcher of its group. */
function ourEntries(text: string): [hook: string, matcher: unknown, entry: { command: string }][] {
  return Object.entries(hookLists(text)).flatMap(([hook, groups]) =>
    groups.flatMap((group) =>
      handlersOf(group)
        .filter(isOurs)
        .map((entry): [string, unknown, typeof entry] => [hook, (group as JsonObject).matcher, entry]),
    ),
  );
}

/** The hooks that are not ours. A group or a list goes only if nothing but ours was in it. */
function otherHooks(text: string): Record<string, unknown[]> {
  const lists = Object.entries(hookLists(text)).flatMap(([hook, groups]) => {
    const kept = groups.flatMap((group) => {
      const others = handlersOf(group).filter((entry) => !isOurs(entry));
      if (others.length === handlersOf(group).length) return [group];
      return others.length ? [{ ...(group as JsonObject), hooks: others }] : [];
    });
    return kept.length || !groups.length ? [[hook, kept] as const] : [];
  });
  return Object.fromEntries(lists);
}

/** Stands for the hooks while the rest of the file is edited. */
const PLACEHOLDER = "\0hooks";

/** Replaces `hooks` in a settings file, and leaves the rest of its text as it is. A file on one line stays so. */
function setHooks(original: string, hooks: object | undefined): string {
  const text = original.trim() ? original : "{}\n";
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? (text.trim() === "{}" ? "  " : "");
  const formattingOptions = indent ? { insertSpaces: indent[0] === " ", tabSize: indent.length } : undefined;
  // The library formats in time that grows with the square of the text, so it is given only the placeholder.
  const edited = applyEdits(text, modify(text, ["hooks"], hooks && PLACEHOLDER, { formattingOptions }));
  const newLine = `${text.includes("\r\n") ? "\r\n" : "\n"}${indent}`;
  return edited.replace(JSON.stringify(PLACEHOLDER), () =>
    JSON.stringify(hooks, null, indent).replaceAll("\n", newLine),
  );
}

/** The command that a settings file runs before each tool, if it is ours. */
export function gateCommand(text: string): string | undefined {
  return ourEntries(text).find(([hook]) => hook === "PreToolUse")?.[2].command;
}

/** Whether a client's file holds anything of ours. */
export function isInstalled(client: Installable, text: string): boolean {
  return client === "pi" ? text.startsWith(PI_HEADER) : ourEntries(text).length > 0;
}

/** A client's file with our hooks in it. Entries that are already right keep their place, and so their trust. */
export function withHooks(installation: Installation, text: string): string {
  const { client } = installation;
  if (client === "pi") {
    if (text && text !== PI_BLANK && !isInstalled(client, text))
      throw new TabletError(`it was not written by "tablet hooks install"`);
    return `${PI_HEADER}\n${piLoader(installation)}`;
  }
  const [found, hooks] = [hookLists(text), otherHooks(text)];
  let changed = false;
  for (const hook of Object.keys({ claude, codex }[client].hooks)) {
    const group = { hooks: [handler(installation, hook)] };
    const right = JSON.stringify(found[hook]?.filter((it) => handlersOf(it).some(isOurs))) === JSON.stringify([group]);
    hooks[hook] = right ? found[hook] : [...(hooks[hook] ?? []), group];
    changed ||= !right;
  }
  return changed ? setHooks(text, hooks) : text;
}

/** A client's file without our hooks; empty if nothing else is in it. */
export function withoutHooks(client: Installable, text: string): string {
  if (!isInstalled(client, text)) return text;
  if (client === "pi") return "";
  const others = otherHooks(text);
  const rest = setHooks(text, Object.keys(others).length ? others : undefined);
  return Object.keys(readSettings(rest)).length ? rest : "";
}

/** A client's file that says nothing, for where it cannot be removed. */
export function blankSettings(client: Installable): string {
  return client === "pi" ? PI_BLANK : "{}\n";
}

/** A settings file of Claude Code with its sibling, either of which can switch hooks off. */
export function withSibling(path: string): string[] {
  if (!/^settings(\.local)?\.json$/.test(basename(path))) return [path];
  return ["settings.json", "settings.local.json"].map((name) => join(dirname(path), name));
}

const MAX_SETTINGS_BYTES = 4 << 20;
/** The variables by which settings could send our hooks elsewhere. */
const HOOK_VARIABLES = /^(TABLET_|NODE_OPTIONS$|BASH_ENV$|PATH$|CLAUDE_PROJECT_DIR$)/;

function governingParts(path: string): unknown[] {
  let text = "";
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isFile() && stats.size <= MAX_SETTINGS_BYTES) text = decodeText(readFileSync(path));
    else if (stats) return [[stats.size, stats.mtimeMs]];
    const { disableAllHooks, allowManagedHooksOnly, env } = readSettings(text);
    const variables = Object.entries(isObject(env) ? env : {}).filter(([name]) => HOOK_VARIABLES.test(name));
    return [...ourEntries(text), ...variables, ...(disableAllHooks || allowManagedHooksOnly ? ["off"] : [])];
  } catch {
    return [text];
  }
}

/** A hash of our own hooks in a client's file, and of what could switch them off. The user's other settings may change. */
export function fingerprintSettings(path: string): Hex {
  const parts = withSibling(path).flatMap(governingParts);
  return digestOf([...new Set(parts.map((part) => JSON.stringify(part)))].sort());
}
