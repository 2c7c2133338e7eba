import { getBit } from "./bits.ts";
import { ABORT_REASONS, familyOf, GRADES } from "./known.ts";
import { fieldsOf, readField } from "./pins.ts";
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
  return {
    kind,
    pay: pay && kind === "finish" ? readField(pay, outputs) * (pay.pins.length === 1 ? 2 : 1) : 0,
    code: code ? readField(code, outputs) : 0,
  };
}

/** An ending in plain words: `finished with full pay`, `aborted with code 3 (too many tool retries)`. */
export function describeEnding(tablet: Tablet, { kind, pay, code }: Ending): string {
  if (kind === "abort") {
    const reason = familyOf(tablet.hash) && ABORT_REASONS[code];
    return `aborted${code ? ` with code ${code}` : ""}${reason ? ` (${reason})` : ""}`;
  }
  if (pay >= GRADES.length) return `finished with the reserved pay value ${pay}, which no job pays`;
  return `finished with ${pay ? GRADES[pay] : "no"} pay`;
}
