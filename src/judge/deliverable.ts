import { createHash, randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { mkdir, readdir, realpath, rename, rm, stat } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { keccak_256 } from "@noble/hashes/sha3.js";
import pMap from "p-map";
import { TabletError } from "../errors.ts";
import { hashFile, readFileWith, withFile, writeFileWhole } from "../files/io.ts";
import { workspacePath } from "../files/paths.ts";
import { plural } from "../format.ts";
import { type Hex, toHex } from "../netlist/bits.ts";
import { readChunks, writeChunks } from "./chunks.ts";

/** What is graded and paid for: a file or a folder, in memory or on disk. `hash` is what a verdict names. */
export type Deliverable = { hash: Hex } & ({ bytes: Uint8Array } | { path: string });

/** The file or folder that an agent was asked to make. */
export interface WorkFile {
  workspace: string;
  file: string;
}

/** A file of a folder. `name` has `/` between its parts; `path` is where its bytes are, with links followed. */
export interface FolderFile {
  name: string;
  path: string;
  size: number;
  executable: boolean;
}

export const MAX_DELIVERABLE_BYTES = 1 << 30;
export const MAX_DELIVERABLE_FILES = 100_000;

/** What is never part of a folder's work: secrets, history, and our own files and hooks. */
const PRIVATE = /^(\.git|\.tablet|\.claude|\.codex|\.pi|\.env(\.(?!example$|sample$|template$).*)?)$/i;

/** Whether a file or a folder of this name is left out of every folder. */
export const isPrivateName = (name: string): boolean => PRIVATE.test(name);

function checkSize(bytes: number, files = 1): void {
  if (bytes <= MAX_DELIVERABLE_BYTES && files <= MAX_DELIVERABLE_FILES) return;
  throw new TabletError(`a deliverable or a task has at most 1 GiB, in ${plural(MAX_DELIVERABLE_FILES, "file")}`);
}

/** The files that count as a folder's work, by name. A link counts as the file that it leads to, if that is one of them. */
export async function listFolder(folder: string): Promise<FolderFile[]> {
  const root = await realpath(folder);
  const files: FolderFile[] = [];
  let bytes = 0;
  for (const folders = [""]; folders.length;) {
    const parent = folders.pop() as string;
    for (const entry of await readdir(join(root, parent), { withFileTypes: true })) {
      const name = parent + entry.name;
      if (PRIVATE.test(entry.name)) continue;
      if (entry.isDirectory()) folders.push(`${name}/`);
      const path = entry.isSymbolicLink() ? await realpath(join(root, name)).catch(() => root) : join(root, name);
      const parts = relative(root, path).split(sep);
      const found = parts[0] === ".." || parts.some((part) => PRIVATE.test(part)) ? undefined : statSync(path);
      if (!found?.isFile()) continue;
      checkSize(
        (bytes += found.size),
        files.push({ name, path, size: found.size, executable: !!(found.mode & 0o100) }),
      );
    }
  }
  return files.sort((a, b) => Buffer.compare(Buffer.from(a.name), Buffer.from(b.name)));
}

/**
 * The hash of a file is the keccak-256 of its bytes. That of a folder is the SHA-256 of a list of its files' names and
 * hashes, so it does not depend on their order or dates, and no file can pass for it.
 */
export async function hashDeliverable(path: string): Promise<Hex> {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return hashFile(path);
  const line = async ({ name, path, executable }: FolderFile): Promise<string> => {
    const hash = createHash("sha256");
    for await (const chunk of readChunks(path, MAX_DELIVERABLE_BYTES + 1)) hash.update(chunk);
    return `${JSON.stringify([name, executable, hash.digest("hex")])}\n`;
  };
  const lines = await withFile(path, async () => pMap(await listFolder(path), line, { concurrency: 1 }));
  return toHex(
    createHash("sha256")
      .update(`agent-tablet/folder/1\n${lines.join("")}`)
      .digest(),
  );
}

/** Copies content, so that later edits cannot reach it. Text is taken as UTF-8. */
export function freezeDeliverable(content: string | Uint8Array): Deliverable & { bytes: Uint8Array } {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : new Uint8Array(content);
  return { bytes, hash: toHex(keccak_256(bytes)) };
}

/** A file or a folder, with the hash that it has now. `-` is standard input. */
export async function readDeliverable(path: string): Promise<Deliverable> {
  const found = statSync(path, { throwIfNoEntry: false });
  if (path === "-" || !(found?.isFile() || found?.isDirectory())) return readFileWith(path, freezeDeliverable);
  return { path: await realpath(path), hash: await hashDeliverable(path) };
}

function copyFile(from: string, to: string, executable = false): Promise<void> {
  return writeChunks(to, readChunks(from, MAX_DELIVERABLE_BYTES + 1), executable, "w");
}

/** Copies files into a folder, each under its name. */
export async function copyFiles(files: readonly FolderFile[], folder: string): Promise<void> {
  await withFile(folder, async () => {
    await mkdir(folder, { recursive: true });
    for (const { path, name, executable } of files) await copyFile(path, join(folder, name), executable);
  });
}

/** Copies a deliverable to `to`, in place of whatever is there, and gives the hash of the copy. */
export async function copyDeliverable(from: { path: string } | { bytes: Uint8Array }, to: string): Promise<Hex> {
  const draft = `${to}.${randomUUID()}.tmp`;
  try {
    await withFile("path" in from ? from.path : to, async () => {
      if ("bytes" in from) return writeFileWhole(draft, from.bytes);
      const found = await stat(from.path);
      checkSize(found.size);
      if (!found.isDirectory()) return copyFile(from.path, draft);
      await copyFiles(await listFolder(from.path), draft);
    });
    const hash = await hashDeliverable(draft);
    await rm(to, { recursive: true, force: true });
    await withFile(to, () => rename(draft, to));
    return hash;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

/** What an agent has made. Anything but a file or a folder in the workspace is empty work: a pipe, a link that leads out. */
async function findWork({ workspace, file }: WorkFile): Promise<{ path: string } | { bytes: Uint8Array }> {
  const path = await workspacePath(workspace, file)
    .then((it) => realpath(it))
    .catch(() => undefined);
  const found = path === undefined ? undefined : await stat(path);
  return path && (found?.isFile() || found?.isDirectory()) ? { path } : freezeDeliverable("");
}

/** The hash that the agent's work has now. */
export async function hashWork(source: WorkFile): Promise<Hex> {
  const work = await findWork(source);
  return "path" in work ? hashDeliverable(work.path) : freezeDeliverable(work.bytes).hash;
}

/** Copies the agent's file or folder, or else its answer, out of its reach. */
export async function freezeWork(
  source: WorkFile | undefined,
  answer: string,
  path: string,
): Promise<Deliverable & { path: string }> {
  return { path, hash: await copyDeliverable(source ? await findWork(source) : freezeDeliverable(answer), path) };
}
