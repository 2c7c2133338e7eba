import { createHash } from "node:crypto";
import { closeSync, createReadStream, existsSync, openSync, readSync, statSync } from "node:fs";
import { link, mkdir, mkdtemp, open, realpath, rename, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { getSystemErrorMap } from "node:util";
import { locate, TabletError } from "../errors.ts";
import type { Hex } from "../netlist/bits.ts";
import { type JsonObject, parseObject } from "../netlist/json.ts";
import { decodeExactly } from "../netlist/text.ts";

/** The most that is read into memory from one tablet, verdict or task file. */
export const MAX_FILE_BYTES = 32 << 20;
const CHUNK_BYTES = 1 << 16;

/** Runs `work` on a file. Failures of the system and faults in the content both name the file. */
export async function withFile<T>(path: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const reason = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1];
    throw locate(reason ? new TabletError(reason) : error, path);
  }
}

/** The bytes of a file, or of standard input for `-`, a chunk at a time. */
export async function* fileChunks(path: string): AsyncGenerator<Uint8Array> {
  if (path === "-") return void (yield* process.stdin as AsyncIterable<Uint8Array>);
  // Synchronous reads: a trip through the thread pool costs more than replaying a short trace.
  const file = openSync(path, "r");
  try {
    for (;;) {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
      const length = readSync(file, chunk);
      if (length === 0) return;
      yield new Uint8Array(chunk.buffer, chunk.byteOffset, length);
    }
  } finally {
    closeSync(file);
  }
}

/** Reads a whole file of at most {@link MAX_FILE_BYTES} and parses it. */
export function readFileWith<T>(path: string, parse: (bytes: Uint8Array) => T | Promise<T>): Promise<T> {
  return withFile(path, async () => {
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of fileChunks(path)) {
      size += chunk.length;
      if (size > MAX_FILE_BYTES) throw new TabletError(`the file is larger than ${MAX_FILE_BYTES >> 20} MiB`);
      chunks.push(chunk);
    }
    const whole = Buffer.concat(chunks.splice(0));
    return parse(new Uint8Array(whole.buffer, whole.byteOffset, size));
  });
}

/** The keccak-256 of a file of any size, as verdicts and jobs name deliverables and briefs. */
export function hashFile(path: string): Promise<Hex> {
  return withFile(path, async () => {
    // WebAssembly is several times faster, and a stream lets a server answer between chunks.
    const hash = await (await import("hash-wasm")).createKeccak(256);
    for await (const chunk of path === "-" ? process.stdin : createReadStream(path)) hash.update(chunk as Buffer);
    return `0x${hash.digest()}` as const;
  });
}

/** The SHA-256 of a file of any size, in hex. */
export async function sha256File(path: string): Promise<string> {
  const hash = createHash("sha256");
  await withFile(path, () => pipeline(createReadStream(path), hash));
  return hash.digest("hex");
}

/** Runs `work` with a new private folder, whose path starts with `prefix`, and then removes it. */
export async function withScratch<T>(
  work: (folder: string) => Promise<T>,
  prefix = join(tmpdir(), "tablet-"),
): Promise<T> {
  const folder = await withFile(prefix, () => mkdtemp(prefix));
  return work(folder).finally(() => rm(folder, { recursive: true, force: true }));
}

/** Reads a file that holds one JSON object, and parses it. */
export function readJsonWith<T>(path: string, parse: (json: JsonObject) => T | Promise<T>): Promise<T> {
  return readFileWith(path, (bytes) => parse(parseObject(decodeExactly(bytes))));
}

/** Writes a file whole or not at all, creating its folder. The content may be a stream too large for memory. */
export async function writeFileWhole(
  path: string,
  content: string | Uint8Array | AsyncIterable<string | Uint8Array>,
): Promise<void> {
  // Renaming over a link, a pipe or a device would replace it with a plain file.
  const target = await realpath(path).catch(() => path);
  const temporary = `${target}.${crypto.randomUUID()}.tmp`;
  const file = await withFile(path, async () => {
    if (existsSync(target) && !statSync(target).isFile()) throw new TabletError("it is not a regular file");
    await mkdir(dirname(target), { recursive: true });
    return open(temporary, "wx");
  });
  try {
    for await (const part of typeof content === "string" || content instanceof Uint8Array ? [content] : content) {
      await withFile(path, () => file.appendFile(part));
    }
    await withFile(path, () => file.sync().then(() => rename(temporary, target)));
  } finally {
    await file.close();
    await rm(temporary, { force: true });
  }
}

/** Writes a file whole unless it exists. Of two writers that race, one wins. */
export async function writeFileOnce(path: string, content: string): Promise<void> {
  const draft = `${path}.${crypto.randomUUID()}`;
  await writeFileWhole(draft, content);
  // Unlike a rename, a link fails if the name is taken.
  const taken = (error: NodeJS.ErrnoException): Promise<void> | undefined =>
    error.code === "EEXIST" ? undefined : Promise.reject(error);
  await withFile(path, () => link(draft, path).catch(taken)).finally(() => rm(draft));
}
