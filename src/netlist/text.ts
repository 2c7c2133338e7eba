import { getBOMEncoding, legacyHookDecode, TextDecoder } from "@exodus/bytes/encoding-lite.js";
import { TabletError } from "../errors.ts";

/** The text of a file, decoded as browsers do: UTF-8 unless a byte-order mark says otherwise. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}

/** As {@link decodeText}, but refuses bytes that it would replace, for text in which every character matters. */
export function decodeExactly(bytes: Uint8Array): string {
  const encoding = getBOMEncoding(bytes) ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new TabletError(
      `it is not valid ${encoding.toUpperCase()}; if it is in another encoding, such as Windows-1252, save it as UTF-8`,
    );
  }
}
