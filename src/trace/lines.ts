import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { concatBytes } from "@noble/hashes/utils.js";
import { TabletError } from "../errors.ts";
import { decodeText } from "../netlist/text.ts";

/** Longer than a tick of the widest tablet, and short enough to refuse a file with no line breaks quickly. */
export const MAX_LINE_LENGTH = 1 << 20;

/** Decodes a stream of bytes into blocks of whole lines. Every block ends with `\n`; a `\r` may stand before it. */
export async function* lineBlocks(chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let head: Uint8Array = new Uint8Array(0);
  let rest = "";
  for await (const chunk of chunks) {
    // A pipe may split even the byte-order mark.
    head = decoder ? chunk : concatBytes(head, chunk);
    if (!decoder && head.length < 2) continue;
    decoder ??= new TextDecoder(getBOMEncoding(head) ?? "utf-8");
    let text = rest + decoder.decode(head, { stream: true });
    if (text.includes("\r")) text = text.replace(/\r(?=[^\n])/g, "\n");
    const end = text.lastIndexOf("\n") + 1;
    rest = text.slice(end);
    if (end > 0) yield text.slice(0, end);
    if (rest.length > MAX_LINE_LENGTH) throw new TabletError(`a line is longer than ${MAX_LINE_LENGTH} characters`);
  }
  rest += decoder?.decode() ?? decodeText(head);
  if (rest !== "") yield `${rest}\n`;
}
