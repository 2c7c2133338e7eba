import { createReadStream, createWriteStream, statSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join, posix } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createTarDecoder, createTarPacker, type TarHeader } from "modern-tar";
import { messageOf, quote, TabletError } from "../errors.ts";
import { withFile } from "../files/io.ts";
import { formatSize, plural } from "../format.ts";
import { CHUNK_BYTES, readChunks, writeChunks } from "./chunks.ts";
import { type FolderFile, isPrivateName, MAX_DELIVERABLE_BYTES, MAX_DELIVERABLE_FILES } from "./deliverable.ts";

/** The largest deliverable, with its session and what tar adds to each file. */
export const MAX_ARCHIVE_BYTES = MAX_DELIVERABLE_BYTES + (256 << 20);
const MAX_ENTRIES = 2 * MAX_DELIVERABLE_FILES;
const [FREE_NAMES, BYTES_PER_NAME] = [256, 256];
const MAX_NAME_BYTES = 1024;

/** An archive cannot be unpacked, here or anywhere. */
export class ArchiveError extends TabletError {
  override name = "ArchiveError";
}

/** Whether a name is a path that stays in its folder on every system, and that a folder's hash would cover. */
export function isPlainName(name: string): boolean {
  const parts = name.split("/");
  const odd = process.platform === "win32" ? /[\0\\:]|^$|[. ]$/ : /\0|^\.{0,2}$/;
  return Buffer.byteLength(name) <= MAX_NAME_BYTES && !parts.some((part) => odd.test(part) || isPrivateName(part));
}

/** Writes files, and empty `folders`, as a tar archive. It keeps no dates or owners. */
export async function packArchive(path: string, files: readonly FolderFile[], folders: string[] = []): Promise<void> {
  const odd = files.find(({ name }) => !isPlainName(name));
  if (odd) throw new TabletError(`the path ${quote(odd.name)} is too long, or cannot be sent`);
  const { readable, controller } = createTarPacker();
  const mtime = new Date(0);
  async function fill(): Promise<void> {
    for (const name of folders) await controller.add({ name: `${name}/`, type: "directory", size: 0, mtime }).close();
    for (const file of files) {
      const entry = controller.add({ name: file.name, size: file.size, mode: file.executable ? 0o755 : 0o644, mtime });
      const writer = entry.getWriter();
      await withFile(file.path, async () => {
        for await (const chunk of readChunks(file.path, file.size + 1)) await writer.write(chunk);
        await writer.close();
      });
    }
    controller.finalize();
  }
  const filled = fill().catch((error: unknown) => {
    controller.error(error);
    throw error;
  });
  await Promise.all([filled, withFile(path, () => pipeline(readable, createWriteStream(path, { flush: true })))]);
}

/**
 * Unpacks a stranger's archive into a new folder. It makes only plain files and folders, and never a link, so no path
 * can lead out.
 */
export async function unpackArchive(path: string, folder: string): Promise<void> {
  const made = new Set(["."]);
  // Each name takes a block of the disk, and one entry with a deep path makes hundreds.
  const mostNames = Math.min(
    MAX_ENTRIES,
    FREE_NAMES + Math.floor((await withFile(path, () => statSync(path).size)) / BYTES_PER_NAME),
  );
  let bytes = 0;
  function admit({ name: given, type = "file", size }: TarHeader): string {
    const name = type === "directory" ? given.replace(/\/$/, "") : given;
    if (type !== "file" && type !== "directory") throw new TabletError(`${quote(name)} is neither a file nor a folder`);
    if (!isPlainName(name)) throw new TabletError(`the path ${quote(name)} is not allowed`);
    if (made.has(name)) throw new TabletError(`${quote(name)} is there twice`);
    for (let at = name; !made.has(at); at = posix.dirname(at)) made.add(at);
    if ((bytes += size) <= MAX_ARCHIVE_BYTES && made.size <= mostNames) return join(folder, name);
    throw new TabletError(`it holds over ${formatSize(MAX_ARCHIVE_BYTES)} or ${plural(mostNames, "name")}`);
  }
  await withFile(folder, () => mkdir(folder));
  const source = createReadStream(path, { highWaterMark: CHUNK_BYTES });
  try {
    const bytes = Readable.toWeb(source, { strategy: { highWaterMark: 1 } }) as ReadableStream<Uint8Array>;
    for await (const { header, body } of bytes.pipeThrough(createTarDecoder({ strict: true }))) {
      const target = admit(header);
      if (header.type === "directory") await mkdir(target, { recursive: true }).then(() => body.cancel());
      else await writeChunks(target, body, !!((header.mode ?? 0) & 0o100), "wx");
    }
  } catch (error) {
    throw new ArchiveError(`the archive cannot be unpacked: ${messageOf(error)}`);
  } finally {
    source.destroy();
  }
}
