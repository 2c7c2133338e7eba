// A stream costs more to set up than a small file does to read, and a deliverable may have 100,000 of them. So these
// use blocking calls, and let other work run after each chunk.
import { closeSync, constants, fstatSync, mkdirSync, openSync, readSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { TabletError } from "../errors.ts";

export const CHUNK_BYTES = 1 << 18;

/**
 * A file's bytes, up to `most` and to the size that it had when it was opened. An agent may swap in a pipe or a link at
 * any moment, which must neither block us nor be followed.
 */
export async function* readChunks(path: string, most: number): AsyncGenerator<Uint8Array> {
  const file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  try {
    const found = fstatSync(file);
    if (!found.isFile()) throw new TabletError(`${path} is not a regular file`);
    for (let left = Math.min(found.size, most); left > 0; await nextTurn()) {
      const chunk = Buffer.allocUnsafeSlow(Math.min(left, CHUNK_BYTES));
      const length = readSync(file, chunk);
      if (length === 0) return;
      left -= length;
      yield chunk.subarray(0, length);
    }
  } finally {
    closeSync(file);
  }
}

/** Makes a file, and the folders above it. */
export async function writeChunks(
  path: string,
  chunks: AsyncIterable<Uint8Array>,
  executable: boolean,
  flags: "w" | "wx",
): Promise<void> {
  mkdirSync(dirname(path), { recursive: true });
  const file = openSync(path, flags, executable ? 0o755 : 0o644);
  try {
    for await (const chunk of chunks) writeFileSync(file, chunk);
  } finally {
    closeSync(file);
  }
  await nextTurn();
}
