import { readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { digestOf } from "../journal/hash-chain.ts";
import type { Hex } from "../netlist/bits.ts";
import { type JsonObject, parseObject } from "../netlist/json.ts";
import { decodeText } from "../netlist/text.ts";

/** The keys that decide whether hooks run. Others change in ordinary use, as when a user allows a command for good. */
const HOOK_KEYS = ["hooks", "disableAllHooks", "allowManagedHooksOnly", "allowedHttpHookUrls", "env"];
const MAX_SETTINGS_BYTES = 4 << 20;

function governingPart(path: string): unknown {
  let text = "";
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isFile() && stats.size <= MAX_SETTINGS_BYTES) text = decodeText(readFileSync(path));
    else if (stats) return [stats.size, stats.mtimeMs];
    const json: JsonObject = text ? parseObject(text) : {};
    return HOOK_KEYS.map((key) => json[key]);
  } catch {
    return text;
  }
}

/** A settings file of Claude Code with its sibling, either of which can switch hooks off. */
export function withSibling(path: string): string[] {
  if (!/^settings(\.local)?\.json$/.test(basename(path))) return [path];
  return ["settings.json", "settings.local.json"].map((name) => join(dirname(path), name));
}

/** A hash of what these files say about hooks. */
export function fingerprintSettings(paths: readonly string[]): Hex {
  return digestOf(paths.flatMap(withSibling).map(governingPart));
}
