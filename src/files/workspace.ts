import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import type { FolderEntry, Workspace } from "../rules/patterns.ts";

/** As many links as Linux follows in one path. */
const MOST_LINKS = 40;
const LARGEST_READ = 1 << 18;

/** Follows links name by name, as the system does. A link to nowhere is followed too, since writing creates its target. */
function realPath(absolute: string): string {
  // This also gives the true letter case, where the disk ignores case.
  const found = attempt(() => (existsSync(absolute) ? realpathSync.native(absolute) : undefined));
  if (found !== undefined) return found;
  const waiting = absolute.split("/").reverse();
  let path = "/";
  for (let links = 0, name; (name = waiting.pop()) !== undefined;) {
    if (name === "" || name === ".") continue;
    const next = name === ".." ? dirname(path) : `${path === "/" ? "" : path}/${name}`;
    const target = links < MOST_LINKS ? linkTarget(next) : undefined;
    if (target === undefined) path = next;
    else {
      links++;
      if (target.startsWith("/")) path = "/";
      waiting.push(...target.split("/").reverse());
    }
  }
  return path;
}

/** What cannot be looked at is as closed to the agent, so it counts as absent. */
function attempt<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

const linkTarget = (path: string): string | undefined =>
  attempt(() => (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined));

const list = (absolute: string): FolderEntry[] | undefined =>
  attempt(() => {
    if (!statSync(absolute, { throwIfNoEntry: false })?.isDirectory()) return undefined;
    return readdirSync(absolute, { withFileTypes: true }).map((entry) => ({
      name: entry.name,
      folder: entry.isDirectory(),
    }));
  });

const read = (absolute: string): string | undefined =>
  attempt(() => {
    const found = statSync(absolute);
    return found.isFile() && found.size <= LARGEST_READ ? readFileSync(absolute, "utf8") : undefined;
  });

function untracked(cwd: string): string[] {
  // A checkout's own settings could name a program as its fsmonitor.
  const args = "-c core.fsmonitor= ls-files -z --others --exclude-standard --directory --no-empty-directory :/";
  const { stdout, signal } = spawnSync("git", args.split(" "), { cwd, encoding: "utf8", timeout: 3000 });
  // If git took too long or said too much, anything here may be untracked.
  return signal ? ["./"] : (stdout?.split("\0").filter(Boolean) ?? []);
}

/** The workspace at `root` on this machine, in which rules see links and the contents of folders. */
export function workspaceOnDisk(root: string, home = homedir()): Workspace {
  return { root: resolve(root), home: resolve(home), realPath, list, read, untracked };
}
