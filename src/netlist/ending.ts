import { fitVector, getBit, setBit } from "./bits.ts";
import { GRADES } from "./known.ts";
import { type Field, fieldsOf, readField } from "./pins.ts";
import { step } from "./step.ts";
import type { Tablet } from "./tablet.ts";

/** How a session ended. */
export interface Ending {
  kind: "finish" | "abort";
  /** 0 none, 1 partial, 2 full; 3 is reserved and never paid. A single pay pin means full pay. */
  pay: number;
  /** The `code` output, or 0 on a tablet that has none. */
  code: number;
}

/** The indices of the outputs named `finish` and `abort`. A tablet with neither never ends a session. */
export function endingPins(tablet: Tablet): number[] {
  return ["finish", "abort"].map((name) => tablet.pins.outputs.indexOf(name)).filter((pin) => pin >= 0);
}

/** How the tick with these outputs ends its session, or undefined if the session goes on. */
export function endingOf(tablet: Tablet, outputs: Uint8Array): Ending | undefined {
  const ended = endingPins(tablet).findLast((pin) => getBit(outputs, pin));
  if (ended === undefined) return undefined;
  const kind = tablet.pins.outputs[ended] as Ending["kind"];
  const fields = fieldsOf(tablet.pins.outputs);
  const [pay, code] = [fields.get("pay"), fields.get("code")];
  const bitsOf = (field: Field): number => readField({ ...field, signed: false }, outputs);
  return {
    kind,
    pay: pay && kind === "finish" ? bitsOf(pay) * (pay.pins.length === 1 ? 2 : 1) : 0,
    code: code ? bitsOf(code) : 0,
  };
}

/** An ending in plain words: `finished with full pay`, `aborted with code 3 (too many tool retries)`. */
export function describeEnding(tablet: Tablet, { kind, pay, code }: Ending): string {
  if (kind === "abort") {
    const reason = tablet.legend.codes[code];
    return `aborted${code ? ` with code ${code}` : ""}${reason ? ` (${reason})` : ""}`;
  }
  if (pay >= GRADES.length) return `finished with the reserved pay value ${pay}, which no job pays`;
  return `finished with ${pay ? GRADES[pay] : "no"} pay`;
}

/** Why a tick aborted its session. */
export interface AbortCause {
  /** In plain words. Absent if the legend and the pins give no clue. */
  reason?: string;
  /** The state field that had reached its cap, if that is why. */
  counter?: string;
}

/**
 * Why the tick with this state and these inputs aborts, or undefined if it does not. The reason is the legend's for the
 * abort code. A tablet with no codes is explained by the capped counter, or else the input, without which it would not abort.
 * @example abortCause(tablet, state, inputs) // { reason: "too many tool retries", counter: "retries" }
 */
export function abortCause(tablet: Tablet, state: Uint8Array, inputs: Uint8Array): AbortCause | undefined {
  const { pins, legend } = tablet;
  const ending = endingOf(tablet, step(tablet, state, inputs).outputs);
  if (ending?.kind !== "abort") return undefined;
  const endsOtherwise = (...row: [Uint8Array, Uint8Array]): boolean => {
    const other = endingOf(tablet, step(tablet, ...row).outputs);
    return other?.kind !== "abort" || other.code !== ending.code;
  };
  const without = (field: Field, vector: Uint8Array, bits: number): Uint8Array => {
    const cleared = fitVector(vector, bits);
    for (const pin of field.pins) setBit(cleared, pin, 0);
    return cleared;
  };
  const counter = [...fieldsOf(pins.state).values()].find(
    (field) =>
      readField(field, state) >= legend.caps[field.name] && endsOtherwise(without(field, state, tablet.nState), inputs),
  )?.name;
  if (ending.code in legend.codes) return { reason: legend.codes[ending.code], counter };
  if (counter) return { reason: `${counter} reached its cap of ${legend.caps[counter]}`, counter };
  const input = [...fieldsOf(pins.inputs).values()].find(
    (field) => readField(field, inputs) && endsOtherwise(state, without(field, inputs, tablet.nIn)),
  )?.name;
  return { reason: input && `${input} was set${input in legend.pins ? `: ${legend.pins[input]}` : ""}` };
}
