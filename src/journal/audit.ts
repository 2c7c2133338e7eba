import { TabletError } from "../errors.ts";
import { fileChunks, MAX_FILE_BYTES, withFile } from "../files/io.ts";
import { type FileVerification, tabletChooser, verifyOpenTrace } from "../files/traces.ts";
import { hasHashChain, openTrace, type TabletChooser } from "../trace/file.ts";
import type { HashChain } from "./trace-chain.ts";

/** A trace file's replay and, if it has one or one was asked for, its hash chain. */
export interface Audit extends FileVerification {
  chain?: HashChain;
}

export interface AuditOptions {
  choose?: TabletChooser;
  /** Computes a chain for a trace that no gateway wrote too, so that it can be anchored. */
  always?: boolean;
  /** The name of such a trace's session. By default it is named by its head. */
  session?: string;
}

/**
 * Replays a trace file, and recomputes the hash chain of one that a gateway wrote. The file is read once, so it may be
 * a pipe; other traces are replayed in constant memory and without loading any hash function.
 * @example (await auditTraceFile("session.jsonl")).chain?.flaw // undefined
 */
export function auditTraceFile(path: string, options: AuditOptions = {}): Promise<Audit> {
  let kept: Uint8Array[] | undefined = [];
  async function* chunks(): AsyncGenerator<Uint8Array> {
    let size = 0;
    for await (const chunk of fileChunks(path)) {
      kept?.push(chunk);
      size += chunk.length;
      if (kept && size > 2 * MAX_FILE_BYTES) {
        throw new TabletError(`a trace with a hash chain takes at most ${MAX_FILE_BYTES >> 19} MiB`);
      }
      yield chunk;
    }
  }
  return withFile(path, async () => {
    const file = await openTrace(chunks(), options.choose ?? tabletChooser());
    if (!options.always && !hasHashChain(file.header)) kept = undefined;
    const replay = await verifyOpenTrace(file);
    if (!kept) return replay;
    const { readHashChain } = await import("./trace-chain.ts");
    return { ...replay, chain: await readHashChain(kept, replay, options.session) };
  });
}
