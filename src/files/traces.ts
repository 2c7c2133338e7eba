import type { Tablet } from "../netlist/tablet.ts";
import { tabletInHeader } from "../rules/open.ts";
import type { Refusals } from "../rules/refusals.ts";
import { chooseTablet } from "../trace/choose.ts";
import {
  encodeTicks,
  formatTraceHeader,
  openTrace,
  type OpenTrace,
  parseTraceFile,
  type TabletChooser,
  type TraceFile,
} from "../trace/file.ts";
import { recordObservations } from "../trace/observations.ts";
import { createVerifier, type Verification } from "../trace/verify.ts";
import { fileChunks, withFile, writeFileWhole } from "./io.ts";
import { bundledTablet } from "./tablets.ts";

/** A trace file's replay, with the tablet that it was read with and, if that has rules, what they refused. */
export type FileVerification = Verification & Omit<OpenTrace, "parts"> & { refusals?: Refusals };

/** Reads traces with `named` if their header agrees; without it, with the header's rules or the bundled tablet that it names. */
export function tabletChooser(named?: Tablet): TabletChooser {
  return async (header) => {
    const own = await tabletInHeader(header);
    return own && own.hash === (named ?? own).hash ? own : chooseTablet(header, named, bundledTablet);
  };
}

/** Reads a whole trace file. */
export function readTraceFile(path: string, choose: TabletChooser = tabletChooser()): Promise<TraceFile> {
  return withFile(path, () => parseTraceFile(fileChunks(path), choose));
}

/** Reads and replays the rest of a trace whose header has been read. */
export async function verifyOpenTrace({ header, tablet, parts }: OpenTrace): Promise<FileVerification> {
  const verifier = createVerifier(tablet);
  const refusals = tablet.rules && new (await import("../rules/refusals.ts")).Refusals(tablet);
  for await (const part of parts) {
    verifier.push(part);
    refusals?.push(part);
  }
  return { header, tablet, ...verifier.result(), ...(refusals && { refusals }) };
}

/**
 * Replays a trace file of any length in constant memory.
 * @example (await verifyTraceFile("session.jsonl")).verdict
 */
export function verifyTraceFile(path: string, choose: TabletChooser = tabletChooser()): Promise<FileVerification> {
  return withFile(path, async () => verifyOpenTrace(await openTrace(fileChunks(path), choose)));
}

/** Runs a file of observations into a trace file. If a line is bad, `out` is left as it was. */
export async function recordTraceFile(tablet: Tablet, observations: string, out: string): Promise<Verification> {
  const verifier = createVerifier(tablet);
  const parts = recordObservations(tablet, fileChunks(observations));
  async function* text(): AsyncGenerator<string | Uint8Array> {
    yield formatTraceHeader(tablet);
    for (;;) {
      const part = await withFile(observations, () => parts.next());
      if (part.done) return;
      verifier.push(part.value);
      yield encodeTicks(part.value);
    }
  }
  await writeFileWhole(out, text());
  return verifier.result();
}
