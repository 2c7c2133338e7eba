import { existsSync } from "node:fs";
import { lstat, readdir, readFile, stat, statfs } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { formatSize } from "../format.ts";

/** A folder that exists only in a sandbox, so that the machine's own processes are never taken for its processes. */
export const SANDBOX_BIN = "/sandbox/bin";

const POLL_MS = 50;
/** What a file costs at least, on a disk and in the kernel's memory. */
const [FILE_ON_DISK, FILE_IN_MEMORY] = [4096, 1024];

const sum = async (parts: Promise<number>[]): Promise<number> => (await Promise.all(parts)).reduce((a, b) => a + b, 0);
/** What has gone takes nothing. What is closed to us could take anything. */
const unknown = ({ code }: NodeJS.ErrnoException): number => (code === "ENOENT" || code === "ENOTDIR" ? 0 : Infinity);

/** The room that a folder takes. */
export async function diskUse(folder: string): Promise<number> {
  const sizeOf = async (name: string): Promise<number> => {
    const found = await lstat(join(folder, name));
    return Math.max(found.blocks * 512, FILE_ON_DISK) + (found.isDirectory() ? await diskUse(join(folder, name)) : 0);
  };
  return readdir(folder).then((names) => sum(names.map((name) => sizeOf(name).catch(unknown))), unknown);
}

const namesIn = (folder: string): Promise<string[]> => readdir(folder).catch(() => []);

/** The folder in /proc of one thread of each process. A process's first thread may have ended, and then shows nothing. */
async function processesOf(root: string): Promise<string[]> {
  if (!existsSync(root + SANDBOX_BIN)) return [];
  const ids = (await namesIn(`${root}/proc`)).filter((name) => /^\d+$/.test(name));
  const folders = ids.map((id) => `${root}/proc/${id}/task`);
  return Promise.all(folders.map(async (folder) => `${folder}/${(await namesIn(folder)).at(-1)}`));
}

async function memoryUse(root: string, scratch: readonly string[]): Promise<number> {
  const processes = await processesOf(root);
  const ofProcess = async (folder: string): Promise<number> => {
    const lines = (await readFile(`${folder}/status`, "latin1")).matchAll(/^(?:RssAnon|Vm(?:Swap|PTE)):\s*(\d+)/gm);
    return [...lines].reduce((total, [, kib]) => total + 1024 * Number(kib), 0);
  };
  const ofFiles = (folder: string): Promise<number> =>
    statfs(root + folder).then((it) => (it.files - it.ffree) * FILE_IN_MEMORY + (it.blocks - it.bfree) * it.bsize);
  const parts = [...processes.map(ofProcess), ...(processes.length ? scratch.map(ofFiles) : [])];
  return sum(parts.map((part) => part.catch(() => 0)));
}

/** The room taken by files that are deleted and still held. One that is only mapped has no size to read, so it counts as `most`. */
async function deletedUse(root: string, workspace: string, most: number): Promise<number> {
  const sizes = new Map<number, number>();
  for (const folder of await processesOf(root)) {
    const files = (await namesIn(`${folder}/fd`)).map((name) => stat(`${folder}/fd/${name}`).catch(() => undefined));
    for (const file of await Promise.all(files)) if (file?.nlink === 0) sizes.set(file.ino, file.blocks * 512);
    const maps = await readFile(`${folder}/maps`, "utf8").catch(() => "");
    for (const [, inode, path] of maps.matchAll(/^\S+ \S+ \S+ \S+ (\d+) +(.*) \(deleted\)$/gm)) {
      if (path.startsWith(workspace) && !sizes.has(Number(inode))) sizes.set(Number(inode), most);
    }
  }
  return [...sizes.values()].reduce((a, b) => a + b, 0);
}

/** What is measured in a running sandbox, because the kernel limits it only for each process or file alone. */
export interface Watched {
  /** The sandbox's first process. */
  pid: number;
  memory: number;
  disk: number;
  /** Its folders that are held in memory. */
  scratch: readonly string[];
  /** The size of the files that it was given in them. */
  given: number;
  /** Its folder on the machine's disk. */
  workspace?: string;
  /** What that held at the start. A command that finds it too full may still read it, or make room. */
  used: number;
  running: () => boolean;
}

/** Calls `stop` when a sandbox's processes together pass a limit. */
export function watchSandbox(watched: Watched, stop: (reason: string) => void): void {
  const { pid, memory, disk, scratch, given, workspace, used, running } = watched;
  const root = `/proc/${pid}/root`;
  async function keepUnder(limit: number, what: string, measure: () => Promise<number>): Promise<void> {
    for (; running(); await sleep(POLL_MS, undefined, { ref: false })) {
      if ((await measure()) > limit) return stop(`used more than ${formatSize(limit)} of ${what}`);
    }
  }
  void keepUnder(memory, "memory", async () => (await memoryUse(root, scratch)) - given);
  const excess = Math.max(used - disk, 0);
  if (workspace)
    void keepUnder(
      disk,
      "disk",
      async () => (await sum([diskUse(workspace), deletedUse(root, workspace, Math.max(disk - used, 0))])) - excess,
    );
}
