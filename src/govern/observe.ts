import { TabletError } from "../errors.ts";
import { type FieldValues, fieldsOf } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";

/** Each type of tool: its value of `tool_type`, and the output that lets it run. */
export const TOOL_PINS = {
  function: { type: 0, run: "run_fn" },
  mcp: { type: 1, run: "run_mcp" },
  builtin: { type: 2, run: "run_builtin" },
} as const;

/** Refuses a tablet that lacks any of the pins that it needs in order to do `purpose`. */
export function requirePins(tablet: Tablet, purpose: string, needed: Record<"inputs" | "outputs", string[]>): void {
  const missing = (["inputs", "outputs"] as const).flatMap((side) =>
    needed[side].filter((name) => !fieldsOf(tablet.pins[side]).has(name)),
  );
  if (missing.length) throw new TabletError(`${tablet.name} cannot ${purpose}: it has no ${missing.join(", ")} pin`);
}

/** The entries that name an input of this tablet, so that one mapping serves every tablet that uses these names. */
export function knownInputs<T>(tablet: Tablet, values: Readonly<Record<string, T>>): Record<string, T> {
  return Object.fromEntries(Object.entries(values).filter(([name]) => fieldsOf(tablet.pins.inputs).has(name)));
}

/** How a tablet is told of a subagent's end. One with no `sub_fail` still has to free the slot. */
export function reportInputs(tablet: Tablet, failed: boolean): FieldValues {
  return failed && fieldsOf(tablet.pins.inputs).has("sub_fail") ? { sub_fail: true } : { sub_done: true };
}
