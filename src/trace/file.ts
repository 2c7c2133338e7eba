import { locate, TabletError, within } from "../errors.ts";
import { byteLength, type Hex, parseVector, toHex, wordLength } from "../netlist/bits.ts";
import type { Shape } from "../netlist/circuit.ts";
import { checkFormat, type Format, type JsonObject, parseObject } from "../netlist/json.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { lineBlocks } from "./lines.ts";
import {
  allocateTrace,
  type Column,
  columnBits,
  COLUMNS,
  concatTraces,
  mapColumns,
  setTick,
  sliceTrace,
  type Tick,
  tickAt,
  type Trace,
} from "./trace.ts";

export const TRACE_FORMAT: Format = { format: "agent-tablet/trace", version: 1 };
/** The version of a trace whose hash chain takes in its status. It differs from version 1 in nothing else. */
export const SEALED_TRACE_VERSION = 2;

/** The first line of our trace files. Writers such as the gateway add keys of their own. */
export interface TraceHeader extends Format, JsonObject {
  tablet: Hex;
}

/** Whether a header commits to a hash chain, as a gateway's does. Either key counts, so that dropping one hides nothing. */
export function hasHashChain(header: TraceHeader | undefined): boolean {
  return (header?.head ?? header?.evidenceHead) !== undefined;
}

/** Picks the tablet to read a file with, given its header if it has one. */
export type TabletChooser = (header: TraceHeader | undefined) => Tablet | Promise<Tablet>;

/** A trace file whose ticks have not been read yet. */
export interface OpenTrace {
  header: TraceHeader | undefined;
  tablet: Tablet;
  parts: AsyncIterable<Trace>;
}

/** A whole trace file. */
export interface TraceFile extends Omit<OpenTrace, "parts"> {
  trace: Trace;
}

/** The header line, with its line break. It carries the tablet's rules, so that the trace can be read with no other file. */
export function formatTraceHeader(tablet: Tablet, extra: JsonObject = {}): string {
  return `${JSON.stringify({ ...TRACE_FORMAT, tablet: tablet.hash, name: tablet.name, ...extra, rules: tablet.rules })}\n`;
}

/** One tick's line, with its line break. */
export function formatTick(tick: Tick, extra: JsonObject = {}): string {
  return `${JSON.stringify({ ...mapColumns((column) => toHex(tick[column])), ...extra })}\n`;
}

const HEX_DIGITS = new TextEncoder().encode("0123456789abcdef");

/** Writes a column's digits into lines of `stride` bytes, the first of them at `at`. */
function writeColumn(trace: Trace, column: Column, lines: Uint8Array, at: number, stride: number): void {
  const [words, bits] = [trace[column], columnBits(trace, column)];
  const [length, width] = [byteLength(bits), wordLength(bits)];
  for (let tick = 0; tick < trace.ticks; tick++, at += stride) {
    for (let i = 0; i < length; i++) {
      const byte = words[tick * width + (i >>> 2)] >>> (8 * i);
      lines[at + 2 * i] = HEX_DIGITS[(byte >>> 4) & 15];
      lines[at + 2 * i + 1] = HEX_DIGITS[byte & 15];
    }
  }
}

/** The lines of every tick, without a header, as bytes. All have one length, so digits are written into copies of one. */
export function encodeTicks(trace: Trace): Uint8Array {
  const blank = formatTick(tickAt(allocateTrace(trace, 1), 0));
  const lines = new Uint8Array(trace.ticks * blank.length);
  new TextEncoder().encodeInto(blank, lines);
  for (let filled = blank.length; filled < lines.length; filled *= 2) lines.copyWithin(filled, 0, filled);
  let at = 0;
  for (const column of COLUMNS) writeColumn(trace, column, lines, (at = blank.indexOf("x", at) + 1), blank.length);
  return lines;
}

/** The lines of every tick, without a header. */
export function formatTicks(trace: Trace): string {
  return new TextDecoder().decode(encodeTicks(trace));
}

/** The text of a trace file. */
export function formatTraceFile(tablet: Tablet, trace: Trace, extra: JsonObject = {}): string {
  return formatTraceHeader(tablet, extra) + formatTicks(trace);
}

function parseHeader(json: JsonObject): TraceHeader {
  const format = Number(json.version) > 1 ? { ...TRACE_FORMAT, version: SEALED_TRACE_VERSION } : TRACE_FORMAT;
  checkFormat(json, format);
  if (typeof json.tablet !== "string") throw new TabletError(`the header has no "tablet" hash`);
  const hash = json.tablet;
  return { ...json, ...format, tablet: within(`"tablet"`, () => toHex(parseVector(hash, 256))) };
}

function parseTick(shape: Shape, line: string): Tick {
  const json = parseObject(line);
  if (isHeader(json)) throw new TabletError("a header in the middle of the file: keep one session to a file");
  return mapColumns((column) => {
    const hex = json[column];
    if (typeof hex !== "string") throw new TabletError(`"${column}" is missing, or is not a hex string`);
    return within(`"${column}"`, () => parseVector(hex, columnBits(shape, column)));
  });
}

/** Whether a line is a header rather than a tick. */
export function isHeader(json: JsonObject): boolean {
  return "format" in json && !("inputs" in json);
}

/** Matches a line in the usual spelling, which can be copied into a trace without building any object. */
function usualLine(shape: Shape): RegExp {
  const members = COLUMNS.map((column) => `"${column}": ?"0x[0-9a-f]{${2 * byteLength(columnBits(shape, column))}}"`);
  return new RegExp(`\\{${members.join(", ?")}\\}\\r?\\n`, "y");
}

/** Copies the next hex vector after `from` into a row, and returns where it ends; or -1 if its padding is not zero. */
export function copyHex(text: string, from: number, column: Int32Array, row: number, bits: number): number {
  // No key holds an "x", so the next one belongs to "0x".
  let at = text.indexOf("x", from) + 1;
  let word = row * wordLength(bits);
  let value = 0;
  for (let bit = 0; bit < bits; bit += 8, at += 2) {
    const [high, low] = [text.charCodeAt(at), text.charCodeAt(at + 1)];
    value |= ((((high & 15) + 9 * (high >> 6)) << 4) | ((low & 15) + 9 * (low >> 6))) << bit;
    if ((bit & 31) === 24) [column[word++], value] = [value, 0];
  }
  if (bits % 32 > 0 && bits % 32 <= 24) column[word] = value;
  return bits % 32 && column[(row + 1) * wordLength(bits) - 1] >>> bits ? -1 : at;
}

/** Makes a reader of consecutive blocks of lines, the first of which is line `line`. */
function blockReader(shape: Shape, line: number): (text: string) => Trace {
  const usual = usualLine(shape);
  const { nIn, nOut, nState } = shape;
  const shortestLine = 2 * (byteLength(nIn) + byteLength(nOut) + 2 * byteLength(nState)) + 50;
  return (text) => {
    const trace = allocateTrace(shape, Math.ceil(text.length / shortestLine));
    let ticks = 0;
    for (let at = 0; at < text.length; line++) {
      usual.lastIndex = at;
      let read = usual.test(text) ? copyHex(text, at, trace.state, ticks, nState) : -1;
      if (read >= 0) read = copyHex(text, read, trace.inputs, ticks, nIn);
      if (read >= 0) read = copyHex(text, read, trace.newState, ticks, nState);
      if (read >= 0) read = copyHex(text, read, trace.outputs, ticks, nOut);
      const end = read >= 0 ? usual.lastIndex : text.indexOf("\n", at) + 1;
      if (read >= 0) ticks++;
      else if (text.slice(at, end).trim() !== "") {
        try {
          setTick(trace, ticks++, parseTick(shape, text.slice(at, end).trim()));
        } catch (error) {
          throw locate(error, `line ${line}`);
        }
      }
      at = end;
    }
    return sliceTrace(trace, 0, ticks);
  };
}

/** Reads a trace file's header, and then its ticks part by part, in constant memory. */
export async function openTrace(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  choose: TabletChooser,
): Promise<OpenTrace> {
  const blocks = lineBlocks(chunks);
  let [text, line] = ["", 1];
  while (text === "") {
    const block = await blocks.next();
    if (block.done) break;
    text = block.value.trimStart();
    line += block.value.slice(0, block.value.length - text.length).split("\n").length - 1;
  }
  const firstLine = text.slice(0, text.indexOf("\n") + 1);
  const header = within(`line ${line}`, () => {
    const json = firstLine ? parseObject(firstLine) : {};
    return isHeader(json) ? parseHeader(json) : undefined;
  });
  const tablet = await choose(header);
  const read = blockReader(tablet, header ? line + 1 : line);
  async function* parts(): AsyncGenerator<Trace> {
    yield read(header ? text.slice(firstLine.length) : text);
    for await (const block of blocks) yield read(block);
  }
  return { header, tablet, parts: parts() };
}

/**
 * Reads a whole trace file into memory.
 * @example const { trace } = await parseTraceFile([bytes], () => tablet);
 */
export async function parseTraceFile(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  choose: TabletChooser,
): Promise<TraceFile> {
  const { header, tablet, parts } = await openTrace(chunks, choose);
  const all: Trace[] = [];
  for await (const part of parts) all.push(part);
  return { header, tablet, trace: concatTraces(tablet, all) };
}
