import { Readable } from "node:stream";

/** A stream of lines, joined into chunks, since a write for each line would cost more than reading it. */
export function chunked(lines: Iterable<string>): Readable {
  function* chunks(): Generator<string> {
    let chunk = "";
    for (const line of lines) {
      chunk += line;
      if (chunk.length < 1 << 16) continue;
      yield chunk;
      chunk = "";
    }
    yield chunk;
  }
  return Readable.from(chunks());
}
