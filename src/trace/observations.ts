import { locate, TabletError, within } from "../errors.ts";
import { checkFormat, isObject, parseObject } from "../netlist/json.ts";
import { encodeFields, type FieldValues, parseBits } from "../netlist/pins.ts";
import { zeroState } from "../netlist/step.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { isHeader, TRACE_FORMAT } from "./file.ts";
import { lineBlocks } from "./lines.ts";
import { allocateTrace, runTrace, setTick, tickAt, type Trace } from "./trace.ts";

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

/**
 * Runs a file of observations from the zero state, part by part, in constant memory. A line is `{"inputs": ...}`,
 * or bare hex or names; other keys are ignored, so a trace is also a file of observations.
 */
export async function* recordObservations(
  tablet: Tablet,
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
): AsyncGenerator<Trace> {
  let state = zeroState(tablet);
  let lineNumber = 0;
  for await (const block of lineBlocks(chunks)) {
    const rows: Uint8Array[] = [];
    for (const line of block.slice(0, -1).split("\n")) {
      lineNumber++;
      try {
        const inputs = parseObservation(tablet, line.trim());
        if (inputs) rows.push(inputs);
      } catch (error) {
        throw locate(error, `line ${lineNumber}`);
      }
    }
    if (rows.length === 0) continue;
    const part = allocateTrace(tablet, rows.length);
    rows.forEach((inputs, index) => setTick(part, index, { inputs }));
    setTick(part, 0, { state });
    yield runTrace(tablet, part);
    state = tickAt(part, part.ticks - 1).newState;
  }
}
