import { homedir } from "node:os";
import { extname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { TabletError } from "../errors.ts";
import { isObject, type JsonObject, parseObject } from "../netlist/json.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";

/** The clients that are connected through a file of theirs. */
export const INSTALLABLE = ["claude", "codex", "pi"] as const;
export type Installable = (typeof INSTALLABLE)[number];

/** One client's connection to one gateway. Paths are absolute. */
export interface Installation {
  client: Installable;
  /** The client's file that holds our hooks. */
  file: string;
  /** The gateway's folder. */
  data: string;
  shadow?: boolean;
}

const PLACES = {
  claude: { project: ".claude", user: ".claude", variable: "CLAUDE_CONFIG_DIR" },
  codex: { project: ".codex", user: ".codex", variable: "CODEX_HOME" },
  pi: { project: ".pi", user: ".pi/agent", variable: "PI_CODING_AGENT_DIR" },
};

/** Only our commands have this flag, which is how they are found again. */
const DATA_FLAG = "--tablet-data";
const PI_HEADER = `// Written by "tablet hooks install". Remove it with "tablet hooks uninstall".`;
/** An extension that does nothing, since pi takes an empty file for a broken one. */
const PI_BLANK = "export default () => {};\n";
/** Longer than the hook's own deadline, so that it is the hook that answers. */
const CLIENT_TIMEOUT_SECONDS = 30;

/** A client's folder of settings: the working directory's, or the user's. */
export function settingsFolder(client: Installable, user: boolean): string {
  const place = PLACES[client];
  return resolve(user ? process.env[place.variable] || join(homedir(), place.user) : place.project);
}

/** Where a client's hooks go. In a project, Claude Code's go in the file that is not shared: they hold local paths. */
export function settingsFile(client: Installable, user: boolean): string {
  const names = { claude: user ? "settings.json" : "settings.local.json", codex: "hooks.json" };
  return join(settingsFolder(client, user), client === "pi" ? "extensions/agent-tablet.js" : names[client]);
}

const sibling = (name: string): string => fileURLToPath(new URL(name + extname(import.meta.url), import.meta.url));
const shellWord = (word: string): string => (/^[\w/.-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

function handler({ client, file, data, shadow }: Installation, hook: string): JsonObject {
  const words = [process.execPath, sibling("hook"), client, hook, DATA_FLAG, data, "--settings", file];
  const command = [...words, ...(shadow ? ["--shadow"] : [])].map(shellWord).join(" ");
  if (hook !== "PreToolUse" || shadow) return { type: "command", command };
  // Status 2 blocks the tool if Node or the script has gone, in releases that do not know onFailure too.
  return { type: "command", command: `${command} || exit 2`, timeout: CLIENT_TIMEOUT_SECONDS, onFailure: "block" };
}

const isOurs = (entry: unknown): entry is { command: string } =>
  isObject(entry) && typeof entry.command === "string" && entry.command.includes(` ${DATA_FLAG} `);
const handlersOf = (group: unknown): unknown[] => (isObject(group) && Array.isArray(group.hooks) ? group.hooks : []);

function hookLists({ hooks = {} }: JsonObject): Record<string, unknown[]> {
  if (isObject(hooks) && Object.values(hooks).every(Array.isArray)) return hooks as Record<string, unknown[]>;
  throw new TabletError(`"hooks" must hold a list for each event`);
}

/** The settings without our hooks. A group, list or key goes only if nothing but ours was in it. */
function withoutOurs(settings: JsonObject): JsonObject {
  const before = Object.entries(hookLists(settings));
  const after = before.flatMap(([hook, groups]) => {
    const kept = groups.flatMap((group) => {
      const others = handlersOf(group).filter((entry) => !isOurs(entry));
      if (others.length === handlersOf(group).length) return [group];
      return others.length ? [{ ...(group as JsonObject), hooks: others }] : [];
    });
    return kept.length || !groups.length ? [[hook, kept] as const] : [];
  });
  return before.length ? { ...settings, hooks: after.length ? Object.fromEntries(after) : undefined } : settings;
}

const readSettings = (text: string): JsonObject => (text.trim() ? parseObject(text) : {});

/** Writes settings with the indentation and line ends that the file had. */
function formatLike(original: string, settings: JsonObject): string {
  const text = `${JSON.stringify(settings, null, /^[ \t]+(?=")/m.exec(original)?.[0] ?? 2)}\n`;
  return original.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;
}

function checkPiFile(text: string): void {
  if (text && text !== PI_BLANK && !text.startsWith(PI_HEADER))
    throw new TabletError(`it was not written by "tablet hooks install"`);
}

/** The command that a settings file runs before each tool, if it is ours. */
export function gateCommand(text: string): string | undefined {
  return hookLists(readSettings(text)).PreToolUse?.flatMap(handlersOf).find(isOurs)?.command;
}

/** Whether a client's file holds anything of ours. */
export function isInstalled(client: Installable, text: string): boolean {
  if (client === "pi") return text.startsWith(PI_HEADER);
  return Object.values(hookLists(readSettings(text)))
    .flat()
    .flatMap(handlersOf)
    .some(isOurs);
}

/** A client's file with our hooks in it. Entries that are already right keep their place, and so their trust. */
export function withHooks(installation: Installation, text: string): string {
  const { client, file, data, shadow = false } = installation;
  if (client === "pi") {
    checkPiFile(text);
    const options = JSON.stringify({ gateway: data, settings: file, shadow });
    return `${PI_HEADER}\nimport { piExtension } from ${JSON.stringify(sibling("pi"))};\n\nexport default piExtension(${options});\n`;
  }
  const settings = readSettings(text);
  const [found, hooks] = [hookLists(settings), { ...hookLists(withoutOurs(settings)) }];
  let changed = false;
  for (const hook of Object.keys({ claude, codex }[client].hooks)) {
    const group = { hooks: [handler(installation, hook)] };
    const ours = found[hook]?.filter((it) => handlersOf(it).some(isOurs));
    const right = JSON.stringify(ours) === JSON.stringify([group]);
    hooks[hook] = right ? found[hook] : [...(hooks[hook] ?? []), group];
    changed ||= !right;
  }
  return changed ? formatLike(text, { ...settings, hooks }) : text;
}

/** A client's file without our hooks; empty if nothing else is in it. */
export function withoutHooks(client: Installable, text: string): string {
  if (!isInstalled(client, text)) return text;
  const rest = client === "pi" ? {} : withoutOurs(readSettings(text));
  return JSON.stringify(rest) === "{}" ? "" : formatLike(text, rest);
}

/** A client's file that says nothing, for where it cannot be removed. */
export function blankSettings(client: Installable): string {
  return client === "pi" ? PI_BLANK : "{}\n";
}
