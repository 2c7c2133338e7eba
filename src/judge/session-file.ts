import { RefusedError } from "../errors.ts";
import { readFileWith } from "../files/io.ts";
import { tabletChooser } from "../files/traces.ts";
import { readHashChain } from "../journal/trace-chain.ts";
import type { Hex } from "../netlist/bits.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { hasHashChain, parseTraceFile, type TraceFile } from "../trace/file.ts";
import { verifyTrace } from "../trace/verify.ts";

/** A trace that a judge or a witness may sign for. */
export interface SessionFile extends TraceFile {
  /** It lacks its last tick, whose input is the grade. */
  paused?: boolean;
  /** If a gateway wrote it: the head of its hash chain at the ending tick, or at the pause. A verdict names this. */
  evidence?: Hex;
  /** The head after each number of ticks. A judge who saw the session at an earlier pause has named one of these. */
  heads?: readonly Hex[];
}

/**
 * Reads a trace for a job's verdict. One that a gateway wrote is refused if it has been edited, was opened for another
 * job, or is marked as never to be paid.
 */
export async function parseSessionFile(bytes: Uint8Array, job: Hex, tablet: Tablet): Promise<SessionFile> {
  const file = await parseTraceFile([bytes], tabletChooser(tablet));
  const { header } = file;
  const mark = header?.shadow ? "shadow" : header?.status;
  if (mark === "shadow" || mark === "violated" || mark === "stopped") {
    throw new RefusedError(`this is a ${mark} session, which is never paid`);
  }
  if ((header?.job ?? job) !== job) throw new RefusedError("the session was opened for another job");
  if (!hasHashChain(header)) return file;

  const replay = { ...file, ...verifyTrace(file.tablet, file.trace) };
  const { flaw, heads } = await readHashChain([bytes], replay);
  if (flaw) throw new RefusedError(flaw.reason);
  const end = replay.ending?.tick;
  if (end !== undefined) return { ...file, heads, evidence: heads[end + 1] };
  return mark === "paused" ? { ...file, heads, paused: true, evidence: heads.at(-1) } : { ...file, heads };
}

/** {@link parseSessionFile} on a file. */
export function readSessionFile(path: string, job: Hex, tablet: Tablet): Promise<SessionFile> {
  return readFileWith(path, (bytes) => parseSessionFile(bytes, job, tablet));
}
