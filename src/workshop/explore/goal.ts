import { quote, TabletError } from "../../errors.ts";
import { getBit } from "../../netlist/bits.ts";
import { fieldsOf, findField, parseBits } from "../../netlist/pins.ts";
import type { OutputGoal } from "./machine.ts";

/** Reads named outputs, such as `finish,pay=0`. Those that are not named may be anything. */
export function parseGoal(names: readonly string[], text: string): OutputGoal {
  const values = parseBits(names, text);
  const named = text.replace(/=\s*-?\w+/g, "").split(/[,\s]+/);
  const unnamed = !fieldsOf(names).has(text.trim()) && /^(0x\w*|[0-9a-f]+|none)$/i.test(text.trim());
  const pins = unnamed ? [] : named.filter(Boolean).flatMap((name) => findField(names, name).pins);
  if (pins.length === 0) throw new TabletError(`${quote(text)} names no output; write names, such as abort,code=3`);
  return pins.map((pin) => [pin, getBit(values, pin)]);
}
