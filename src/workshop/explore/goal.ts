import { quote, TabletError } from "../../errors.ts";
import { getBit } from "../../netlist/bits.ts";
import { fieldsOf, parseBits } from "../../netlist/pins.ts";
import type { OutputGoal } from "./machine.ts";

/** Reads named outputs, such as `finish,pay=0`. Those that are not named may be anything. */
export function parseGoal(names: readonly string[], text: string): OutputGoal {
  const values = parseBits(names, text);
  const named = new Set(
    text
      .replace(/=\s*\w+/g, "")
      .toLowerCase()
      .split(/[,\s]+/),
  );
  const pins = [...fieldsOf(names).values()].flatMap((field) =>
    field.pins.filter((pin) => [field.name, names[pin]].some((name) => named.has(name.toLowerCase()))),
  );
  if (pins.length === 0) throw new TabletError(`${quote(text)} names no output; write names, such as abort,code=3`);
  return pins.map((pin) => [pin, getBit(values, pin)]);
}
