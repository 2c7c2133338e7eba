import { locate, TabletError, within } from "../errors.ts";
import { byteLength, setBit, vectorView, wordLength } from "../netlist/bits.ts";
import { checkFormat, isObject, parseObject } from "../netlist/json.ts";
import { encodeFields, fieldsOf, type FieldValues, findField, parseBits } from "../netlist/pins.ts";
import { zeroState } from "../netlist/step.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { copyHex, isHeader, TRACE_FORMAT } from "./file.ts";
import { lineBlocks } from "./lines.ts";
import { allocateTrace, runTrace, setTick, sliceTrace, tickAt, type Trace } from "./trace.ts";

/**
 * Reads one tick's inputs from a JSON value: hex, names (`"model_done,judge=2"`), a list of names, or an object of
 * field values (`{"model_done": true, "judge": 2}`).
 */
export function parseInputs(tablet: Tablet, value: unknown): Uint8Array {
  const names = tablet.pins.inputs;
  if (typeof value === "string") return parseBits(names, value);
  if (Array.isArray(value) && value.every((item) => typeof item === "string")) return parseBits(names, value.join(","));
  if (isObject(value) && Object.values(value).every((item) => ["number", "boolean"].includes(typeof item))) {
    return encodeFields(names, value as FieldValues);
  }
  throw new TabletError("expected hex, pin names, or an object of pin values");
}

function parseObservation(tablet: Tablet, line: string): Uint8Array | undefined {
  if (line === "" || line.startsWith("#")) return undefined;
  if (!/^[{[]/.test(line)) return parseBits(tablet.pins.inputs, line.split(/\s#/)[0]);
  const json = parseObject(line);
  if (!isHeader(json)) return within(`"inputs"`, () => parseInputs(tablet, json.inputs));
  checkFormat(json, TRACE_FORMAT);
  return undefined;
}

/** A line in one of the usual spellings: bare, as `{"inputs":"..."}`, or as a tick of a trace. */
const USUAL_LINE =
  /^(?:\{(?:"state":"\w*",)?"inputs": ?"([\w,=]*)"(?:,"newState":"\w*","outputs":"\w*")?\}|([\w,=]+))$/;
const MAX_REMEMBERED = 4_096;
const MAX_REMEMBERED_LENGTH = 500;
const PART_WORDS = 1 << 18;

/** The words of a row, and a mask of the pins that it names. */
type Packed = [words: Int32Array, mask: Int32Array];

/**
 * Makes a function that reads a line into a tick's inputs, and says whether the line held any. Usual lines are put
 * together from items that were read before; anything else, and any error, takes the general path.
 */
function lineReader(tablet: Tablet): (line: string, part: Trace, tick: number) => boolean {
  const { nIn, pins } = tablet;
  const width = wordLength(nIn);
  const hex = new RegExp(`^0x[0-9a-f]{${2 * byteLength(nIn)}}$`);
  const [items, lines] = [new Map<string, Packed>(), new Map<string, Int32Array>()];
  const named = new Int32Array(width);
  function pack(vector: Uint8Array): Int32Array {
    const words = new Int32Array(width);
    vectorView(words, 0, nIn).set(vector);
    return words;
  }
  function learn(item: string): void {
    const name = item.split("=")[0];
    if (!fieldsOf(pins.inputs).has(name) || items.size >= MAX_REMEMBERED) return;
    const mask = new Uint8Array(byteLength(nIn));
    for (const pin of findField(pins.inputs, name).pins) setBit(mask, pin, 1);
    items.set(item, [pack(parseBits(pins.inputs, item)), pack(mask)]);
  }
  function assemble(text: string, column: Int32Array, tick: number): boolean {
    if (hex.test(text) && !fieldsOf(pins.inputs).has(text)) return copyHex(text, 0, column, tick, nIn) >= 0;
    named.fill(0);
    for (const item of text.split(",")) {
      const known = items.get(item);
      if (!known) return false;
      for (let word = 0; word < width; word++) {
        if (named[word] & known[1][word]) return false;
        named[word] |= known[1][word];
        column[tick * width + word] |= known[0][word];
      }
    }
    return true;
  }
  return (line, { inputs }, tick) => {
    const at = tick * width;
    const seen = lines.get(line);
    if (seen) {
      for (let word = 0; word < width; word++) inputs[at + word] = seen[word];
      return true;
    }
    const usual = USUAL_LINE.exec(line);
    const text = usual?.[1] ?? usual?.[2];
    if (text === undefined || !assemble(text, inputs, tick)) {
      const vector = parseObservation(tablet, line);
      if (!vector) return false;
      inputs.set(pack(vector), at);
      for (const item of text?.split(",") ?? []) if (!items.has(item)) learn(item);
    }
    if (lines.size < MAX_REMEMBERED && line.length <= MAX_REMEMBERED_LENGTH)
      lines.set(line, inputs.slice(at, at + width));
    return true;
  };
}

/**
 * Runs a file of observations from the zero state, part by part, in constant memory. A line is `{"inputs": ...}`,
 * or bare hex or names; other keys are ignored, so a trace is also a file of observations.
 */
export async function* recordObservations(
  tablet: Tablet,
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
): AsyncGenerator<Trace> {
  let state = zeroState(tablet);
  let linesBefore = 0;
  const read = lineReader(tablet);
  // A part holds every column of its ticks, which for a wide tablet is far more than their lines took.
  const most = Math.ceil(PART_WORDS / (2 * wordLength(tablet.nState) + wordLength(tablet.nIn + tablet.nOut)));
  for await (const block of lineBlocks(chunks)) {
    const lines = block.slice(0, -1).split("\n");
    for (let next = 0; next < lines.length;) {
      const part = allocateTrace(tablet, Math.min(most, lines.length - next));
      let ticks = 0;
      try {
        for (; ticks < part.ticks && next < lines.length; next++) if (read(lines[next].trim(), part, ticks)) ticks++;
      } catch (error) {
        throw locate(error, `line ${linesBefore + next + 1}`);
      }
      if (ticks === 0) continue;
      setTick(part, 0, { state });
      const done = runTrace(tablet, sliceTrace(part, 0, ticks));
      state = tickAt(done, ticks - 1).newState.slice();
      yield done;
    }
    linesBefore += lines.length;
  }
}
