import { quote, TabletError } from "../errors.ts";
import { expandBraces, globTest } from "./calls/glob.ts";
import { MOST_PARTS } from "./calls/path-glob.ts";

/** What a kind of tool call looks like. docs/patterns.md says how each key matches. */
export interface Patterns {
  runs: string[];
  reads: string[];
  writes: string[];
  tools: string[];
  hosts: string[];
}

export interface EventPatterns extends Patterns {
  except: Patterns;
}

/** A tool call in no client's terms. Adapters translate Bash, Edit, apply_patch and the rest to it. */
export interface ToolCall {
  tool: string;
  /** A line for a shell, or a program and its arguments. */
  command?: string | readonly string[];
  /** Files that the tool reads. A folder stands for a search of it. */
  reads?: readonly string[];
  /** Globs over file names to which a search of folders is limited, or after `!` that it leaves out. */
  filter?: string;
  /** The regular expression that a search of folders looks for. */
  query?: string;
  writes?: readonly string[];
  urls?: readonly string[];
  /** Where relative paths start. The workspace's root by default. */
  cwd?: string;
  background?: boolean;
}

export interface FolderEntry {
  name: string;
  /** False for a link, even to a folder. */
  folder: boolean;
}

/** Where the agent works. Without the functions, paths are judged by their text alone. */
export interface Workspace {
  root: string;
  home: string;
  /** The path with every link followed, as far as it exists. */
  realPath?: (absolute: string) => string;
  /** What a folder holds, or undefined if the path is no folder. */
  list?: (absolute: string) => readonly FolderEntry[] | undefined;
  /** The text of a small file, or undefined. Only .gitignore files and those that a search would open are read. */
  read?: (absolute: string) => string | undefined;
  /** What git neither tracks nor ignores in a folder's checkout, as paths from that folder. A folder's ends in `/`. */
  untracked?: (absolute: string) => readonly string[];
}

export interface Classified {
  /** Every event that the call may be. */
  events: string[];
  /** The events whose success the call's own status proves: not piped, not before `||`, not in the background. */
  provable: string[];
  /** Why the call cannot be read. It is refused with this text. */
  unclear?: string;
}

const LONGEST_PATTERN = 500;
const MOST_CHOICES = 64;

/** A checked pattern with its braces expanded. */
export const choicesOf = (pattern: string): string[] => expandBraces(pattern.trim(), MOST_CHOICES) ?? [];

/** Throws if a pattern cannot mean what its author expects. */
export function checkPattern(key: keyof Patterns, pattern: string): void {
  const fault = faultOf(key, pattern);
  if (fault !== undefined) throw new TabletError(`the ${key} pattern ${quote(pattern)} ${fault}`);
}

function faultOf(key: keyof Patterns, pattern: string): string | undefined {
  if (pattern.trim() === "") return "is empty";
  if (pattern.length > LONGEST_PATTERN) return `is longer than ${LONGEST_PATTERN} characters`;
  if (/\p{Cc}/u.test(pattern)) return "holds a line break or another control character";
  if (pattern.startsWith("!")) return "starts with !; list what to leave out under except";
  const choices = choicesOf(pattern);
  if (choices.length === 0) return `has more than ${MOST_CHOICES} choices in braces`;
  try {
    choices.forEach(globTest);
  } catch {
    return "has a range that runs backwards";
  }
  switch (key) {
    case "runs":
      if (/^(\s*\w+=\S*(?!\S))+\s*$/.test(pattern) || pattern.trim()[0] === "-") return "names no program";
      return /[|;&<>`]|\$\(/.test(pattern) ? "is more than one command; give each program its own pattern" : undefined;
    case "hosts":
      return /[/@\s]|^[^:]*:\d+$/.test(pattern)
        ? "is more than a host; write it like example.com or *.example.com"
        : undefined;
    case "tools":
      return /[\s(]/.test(pattern) ? "is more than a tool's name; match commands with runs" : undefined;
    default:
      if (pattern.split("/").length > MOST_PARTS) return `has more than ${MOST_PARTS} parts`;
      if (/^~[^/]/.test(pattern)) return "names another user's home; write its full path";
      if (/[*?].*\/\.\.(\/|$)/.test(pattern)) return "has .. after a wildcard";
      return pattern.includes("$") ? "holds a variable; start it with ~ or /, or inside the workspace" : undefined;
  }
}
