import { utf8ToBytes } from "@noble/hashes/utils.js";
import { TabletError } from "../errors.ts";
import { toHex } from "../netlist/bits.ts";
import { parseTabletJson } from "../netlist/file.ts";
import { checkFormat, type Format, parseObject } from "../netlist/json.ts";
import { familyOf } from "../netlist/known.ts";
import { isEmptyLegend } from "../netlist/legend.ts";
import { defaultPins } from "../netlist/pins.ts";
import { createTablet, type Tablet } from "../netlist/tablet.ts";
import { decodeText } from "../netlist/text.ts";
import { compileRules } from "../rules/compile.ts";
import { readRules } from "../rules/read.ts";

export const DESCRIPTION_FORMAT: Format = { format: "agent-tablet/description", version: 1 };

/** Whether a tablet has rules, pin names or a legend that its netlist alone would not give it. */
export function hasDescription(tablet: Tablet): boolean {
  if (familyOf(tablet.hash)) return false;
  const named = JSON.stringify(tablet.pins) !== JSON.stringify(defaultPins(tablet));
  return named || !isEmptyLegend(tablet.legend) || tablet.rules !== undefined;
}

/** What is published with a tablet, as JSON: its rules, from which its names follow, or else its names and legend. */
export function encodeDescription(tablet: Tablet): Uint8Array {
  if (!hasDescription(tablet)) return new Uint8Array(0);
  const { name, pins, legend, rules } = tablet;
  return utf8ToBytes(JSON.stringify({ ...DESCRIPTION_FORMAT, ...(rules ? { rules } : { name, ...pins, legend }) }));
}

/**
 * A tablet with a published description. Anyone can publish one, so this throws unless it fits the netlist. Rules are
 * compiled again, and must give the same hash. Nothing can show that plain names are true.
 */
export function withDescription(tablet: Tablet, description: Uint8Array): Tablet {
  if (description.length === 0 || familyOf(tablet.hash)) return tablet;
  const json = parseObject(decodeText(description));
  checkFormat(json, DESCRIPTION_FORMAT);
  if (json.rules !== undefined) {
    const compiled = compileRules(readRules(json.rules));
    if (compiled.hash !== tablet.hash) throw new TabletError("its rules do not give this netlist");
    return compiled;
  }
  const { name, inputs, outputs, state, legend } = json;
  const { nIn, nOut, flatNetlist } = tablet;
  return createTablet(
    parseTabletJson({ name, inputs, outputs, state, legend, nIn, nOut, netlist: toHex(flatNetlist) }),
  );
}
