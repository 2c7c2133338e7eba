import { parseVerdict, VERDICT_FORMAT } from "../../src/chain/verdict-file.ts";
import { locate, quote, TabletError } from "../../src/errors.ts";
import { type PinCounts, TABLET_FORMAT } from "../../src/netlist/file.ts";
import { type JsonObject, parseObject, textOf } from "../../src/netlist/json.ts";
import { createTablet, type Tablet } from "../../src/netlist/tablet.ts";
import { decodeText } from "../../src/netlist/text.ts";
import { openTablet } from "../../src/rules/open.ts";
import { TRACE_FORMAT } from "../../src/trace/file.ts";
import { checkSize, checkTablet, MAX_TABLET_FILE_BYTES } from "./limits.ts";
import { chooseTablet, type JobName, navigate, type State } from "./state.ts";

/** A file, as what it turned out to be. */
export type Opened =
  | { kind: "tablet"; tablet: Tablet }
  | { kind: "trace"; file: File; tablet?: string }
  | { kind: "verdict"; job: JobName };

/** Enough for the first line of a trace of the widest tablet. */
const HEAD_BYTES = 1 << 20;

/** Files that people drop by mistake, by how they begin. */
const SIGNATURES: [pattern: RegExp, what: string][] = [
  [/^\x89PNG|^\xff\xd8\xff|^GIF8|^RIFF....WEBP/s, "a picture"],
  [/^%PDF/, "a PDF"],
  [/^PK\p{Cc}|^\p{Cc}\x8b/u, "an archive"],
  [/^SQLite format/, `a journal; "tablet sessions" writes a session of it as a trace`],
];

const SOURCES = /\.(s?v|blif|aig|aag)$/i;

const bytesOf = async (file: Blob): Promise<Uint8Array> => new Uint8Array(await file.arrayBuffer());

/** The first line of a file that is not blank. */
export async function firstLine(file: Blob): Promise<string> {
  return decodeText(await bytesOf(file.slice(0, HEAD_BYTES)))
    .trimStart()
    .split("\n", 1)[0];
}

function jsonIn(text: string): JsonObject | undefined {
  try {
    return parseObject(text);
  } catch {
    return undefined;
  }
}

/** If a file begins as a trace does, with a trace's header or with a tick: the tablet that it names, if any. */
export async function peekTrace(file: Blob): Promise<{ tablet?: string } | undefined> {
  const line = await firstLine(file);
  const { format, tablet } = jsonIn(line) ?? {};
  if (format === TRACE_FORMAT.format) return { tablet: `0x${textOf(tablet).replace(/^0x/i, "").toLowerCase()}` };
  return /^\{.*"(state|inputs|newState)" *: *"/.test(line) ? {} : undefined;
}

async function identify(file: File, counts: PinCounts): Promise<Opened> {
  const start = String.fromCharCode(...(await bytesOf(file.slice(0, 16))));
  const [, foreign] = SIGNATURES.find(([pattern]) => pattern.test(start)) ?? [];
  if (SOURCES.test(file.name)) throw new TabletError(`this is a circuit's source; "tablet build" makes a tablet of it`);
  if (foreign) throw new TabletError(`the page opens rule files, tablets, traces and verdicts, and this is ${foreign}`);
  const trace = await peekTrace(file);
  if (trace) return { kind: "trace", file, ...trace };
  checkSize(file, MAX_TABLET_FILE_BYTES);
  const bytes = await bytesOf(file);
  const json = jsonIn(decodeText(bytes));
  if (json?.format === VERDICT_FORMAT.format) {
    const { job, chainId, escrow } = parseVerdict(json);
    return { kind: "verdict", job: { id: job, chain: chainId, escrow } };
  }
  const own = typeof json?.format === "string" ? /^agent-tablet\/(?!rules$)(.+)/.exec(json.format) : null;
  if (own && own[0] !== TABLET_FORMAT.format) {
    throw new TabletError(
      `the page opens rule files, tablets, traces and verdicts, and this is a ${quote(own[1])} file`,
    );
  }
  return {
    kind: "tablet",
    tablet: checkTablet(createTablet({ name: file.name, ...(await openTablet(bytes, counts)) })),
  };
}

/** Tells what a file is by its content, and reads it unless it is a trace. `counts` are for a netlist's bare bytes. */
export function openFile(file: File, counts: PinCounts = {}): Promise<Opened> {
  return identify(file, counts).catch((error: unknown) => {
    throw locate(error, file.name);
  });
}

/** Shows what was opened where it belongs. A tablet that the inspector's trace may be waiting for stays with it. */
export function showOpened(state: State, opened: Opened): State {
  if (opened.kind === "verdict") return navigate(state, { view: "jobs", job: opened.job });
  if (opened.kind === "trace") return navigate({ ...state, trace: opened }, { view: "inspector" });
  const { route, trace } = state;
  const waiting = route.view === "inspector" && trace && (trace.tablet ?? opened.tablet.hash) === opened.tablet.hash;
  return navigate(chooseTablet(state, opened.tablet), { view: waiting ? "inspector" : "simulator" });
}
