import { locate, TabletError } from "../../src/errors.ts";
import { type JsonObject, parseObject } from "../../src/netlist/json.ts";
import { familyOf } from "../../src/netlist/known.ts";
import { readField } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { tabletInHeader } from "../../src/rules/open.ts";
import { firstWrongTick } from "../../src/trace/audit.ts";
import { chooseTablet } from "../../src/trace/choose.ts";
import { openTrace, parseTraceFile, type TraceHeader } from "../../src/trace/file.ts";
import { lineBlocks } from "../../src/trace/lines.ts";
import { COLUMNS, concatTraces, sliceTrace, tickAt, type Trace } from "../../src/trace/trace.ts";
import { createVerifier, type Verification } from "../../src/trace/verify.ts";
import { BUNDLED } from "./bundled.ts";
import type { Target } from "./cause.ts";
import { prepareReasons } from "./explanation.ts";
import { columnFields } from "./fields.ts";
import { firstLine } from "./files.ts";
import { checkSize, checkTablet, MAX_TRACE_FILE_BYTES } from "./limits.ts";
import { correctTick, stateBefore } from "./simulation.ts";

/** A trace as somebody claims it, with what its replay found. */
export interface Inspection {
  title: string;
  tablet: Tablet;
  trace: Trace;
  verification: Verification;
  header?: TraceHeader;
  /** By tick, the lines that say more than the four vectors. */
  annotated?: Map<number, string>;
}

const CHUNK_BYTES = 1 << 18;

/** Each read gives the browser a turn, so the page answers while a long file is replayed. */
export async function* chunksOf(file: Blob, progress?: (fraction: number) => void): AsyncGenerator<Uint8Array> {
  for (let at = 0; at < file.size; at += CHUNK_BYTES) {
    progress?.(at / file.size);
    yield new Uint8Array(await file.slice(at, at + CHUNK_BYTES).arrayBuffer());
  }
}

async function annotatedLines(chunks: AsyncIterable<Uint8Array>, hasHeader: boolean): Promise<Map<number, string>> {
  const annotated = new Map<number, string>();
  let tick = hasHeader ? -1 : 0;
  for await (const block of lineBlocks(chunks)) {
    for (const line of block.split("\n")) {
      if (line.trim() === "") continue;
      if (tick >= 0 && /^(?:[^,]*,){4}/.test(line)) annotated.set(tick, line);
      tick++;
    }
  }
  return annotated;
}

/** The first of `open` that can read the file's first line, for a file that has no header to name its tablet. */
async function tabletThatFits(file: File, open: readonly Tablet[]): Promise<Tablet> {
  const line = new TextEncoder().encode(await firstLine(file));
  for (const tablet of open) {
    if (await parseTraceFile([line], () => tablet).catch(() => undefined)) return tablet;
  }
  throw new TabletError("the trace does not name its tablet, and fits none that is open; open its tablet too");
}

/** The tablet that the header carries as rules, or names among those that are open or bundled. */
async function tabletNamed(header: TraceHeader, open: readonly Tablet[]): Promise<Tablet> {
  const carried = await tabletInHeader(header);
  if (carried) return checkTablet(carried);
  const named = open.find(({ hash }) => hash === header.tablet);
  if (!named && !familyOf(header.tablet)) {
    throw new TabletError(`the trace was recorded on tablet ${header.tablet}; open that tablet, and it will be read`);
  }
  return chooseTablet(header, named, (name) => BUNDLED[name]);
}

/** The tick that says most about a session: its first bad one, or else the one that aborted it. */
export function tellingTick({ fault, ending }: Verification): number | undefined {
  return fault?.tick ?? (ending?.kind === "abort" ? ending.tick : undefined);
}

/** Reads and replays a trace file, on the first tablet of `open` that it can be of. `progress` may throw, to give up. */
export async function inspectFile(
  file: File,
  open: readonly Tablet[],
  progress: (fraction: number) => void,
): Promise<Inspection> {
  try {
    checkSize(file, MAX_TRACE_FILE_BYTES);
    const pass = (index: number): AsyncGenerator<Uint8Array> => chunksOf(file, (done) => progress((index + done) / 2));
    const { header, tablet, parts } = await openTrace(pass(0), (found) =>
      found ? tabletNamed(found, open) : tabletThatFits(file, open),
    );
    const verifier = createVerifier(tablet);
    const all: Trace[] = [];
    for await (const part of parts) {
      verifier.push(part);
      all.push(part);
    }
    const annotated = await annotatedLines(pass(1), header !== undefined);
    const [trace, verification] = [concatTraces(tablet, all), verifier.result()];
    await prepareReasons(tablet, trace, tellingTick(verification) ?? 0, async () => {
      progress(1);
      await new Promise((resolve) => setTimeout(resolve));
    });
    return { title: file.name, tablet, header, trace, verification, annotated };
  } catch (error) {
    throw locate(error, file.name);
  }
}

/** The first action, or failing that the first field of the next state, that tick `at` has wrong. */
export function firstDifference(inspection: Inspection, at: number): Target | undefined {
  const { tablet, trace } = inspection;
  const [claimed, correct] = [tickAt(trace, at), correctTick(tablet, trace, at)];
  return (["outputs", "newState"] as const)
    .flatMap((column) => columnFields(tablet, column).map((field) => ({ column, field })))
    .find(({ column, field }) => readField(field, claimed[column]) !== readField(field, correct[column]));
}

/** The first wrong tick after `at`. */
export function nextBadTick({ tablet, trace }: Inspection, at: number): number | undefined {
  const found = firstWrongTick(tablet, sliceTrace(trace, at + 1, trace.ticks), stateBefore(trace, at + 1));
  return found < 0 ? undefined : at + 1 + found;
}

const MAX_ANNOTATIONS = 16;
const MAX_ANNOTATION_LENGTH = 400;

function extras(json: JsonObject, usual: readonly string[]): [key: string, text: string][] {
  const short = (text: string): string => text.slice(0, MAX_ANNOTATION_LENGTH);
  return Object.entries(json)
    .filter(([key]) => !usual.includes(key))
    .slice(0, MAX_ANNOTATIONS)
    .map(([key, value]) => [short(key), short(typeof value === "string" ? value : JSON.stringify(value))]);
}

/** What the file says about a tick besides its vectors, such as the event behind it. Replay checks none of it. */
export function annotationsAt({ annotated }: Inspection, at: number): [key: string, text: string][] {
  return extras(parseObject(annotated?.get(at)?.trim() ?? "{}"), COLUMNS);
}

/** What the header says about the session, such as the gateway's name and status for it. */
export function headerNotes({ header }: Inspection): [key: string, text: string][] {
  return extras(header ?? {}, ["format", "version", "tablet", "name", "rules"]);
}
