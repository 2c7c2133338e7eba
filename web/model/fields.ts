import { formatCount } from "../../src/format.ts";
import { type Field, fieldsOf, readField } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import type { Column } from "../../src/trace/trace.ts";

/** The phases of an agent loop, as its legend names them. */
export const PHASES = ["MODEL", "TOOL", "SUB", "DONE"] as const;

/** The fields of one of a tick's vectors. */
export function columnFields({ pins }: Tablet, column: Column): Field[] {
  return [...fieldsOf(pins[column === "newState" ? "state" : column]).values()];
}

/** The fields of a vector that are not zero. */
export function setFields(tablet: Tablet, column: Column, vector: Uint8Array): Field[] {
  return columnFields(tablet, column).filter((field) => readField(field, vector) !== 0);
}

/** A field's value: by its name in the tablet's legend, or as a number. */
export function valueName({ legend }: Tablet, { name }: Field, value: number): string {
  return legend.values[name]?.[value] ?? formatCount(value);
}

/** The state field that holds the four phases of the agent loop, if the tablet has one. */
export function phaseField({ pins, legend }: Tablet): Field | undefined {
  const field = fieldsOf(pins.state).get("phase");
  return field?.pins.length === 2 && legend.values.phase?.join() === PHASES.join() ? field : undefined;
}
