import { sha256 } from "@noble/hashes/sha2.js";
import { utf8ToBytes } from "@noble/hashes/utils.js";
import { TabletError, within } from "../errors.ts";
import { encodeRecords } from "../netlist/records.ts";
import { createTablet, type Tablet } from "../netlist/tablet.ts";
import { ruleRecords } from "./circuit.ts";
import { layoutOf } from "./pins.ts";
import { readRules } from "./read.ts";
import { canonicalRules, type Rules } from "./rules.ts";

const checked = new WeakMap<Tablet, Rules>();

function compile(data: unknown, name?: string): Tablet {
  const { events, rules } = readRules(data);
  const canonical = canonicalRules({ events, rules });
  const layout = layoutOf({ events, rules });
  const { pins, legend } = layout;
  const netlist = encodeRecords(ruleRecords(rules, layout, sha256(utf8ToBytes(JSON.stringify(canonical)))));
  const counts = { nIn: pins.inputs.length, nOut: pins.outputs.length };
  const tablet = createTablet({ ...counts, netlist, name, pins, legend, rules: canonical });
  checked.set(tablet, { events, rules });
  return tablet;
}

/**
 * The tablet for a rule file. The same rules give the same hash in every release, and other rules another.
 * @example compileRules(parseRules(text)).hash
 */
export function compileRules(rules: Rules, name?: string): Tablet {
  return compile(canonicalRules(rules), name);
}

/** A tablet's rules, if it has any. They are compiled again, so this throws unless they give this very tablet. */
export function rulesOf(tablet: Tablet): Rules | undefined {
  if (tablet.rules === undefined || checked.has(tablet)) return checked.get(tablet);
  const rebuilt = within("the tablet's rules", () => compile(tablet.rules));
  const edited = (what: string): TabletError =>
    new TabletError(`the tablet was edited: its rules do not give its ${what}; change the rule file and build again`);
  if (rebuilt.hash !== tablet.hash) throw edited("netlist");
  if (JSON.stringify(rebuilt.pins) !== JSON.stringify(tablet.pins)) throw edited("pin names");
  checked.set(tablet, checked.get(rebuilt) as Rules);
  return checked.get(tablet);
}

/** {@link rulesOf} for a tablet that must have rules. */
export function requireRules(tablet: Tablet): Rules {
  const rules = rulesOf(tablet);
  if (!rules) throw new TabletError(`${tablet.name} was not built from a rule file`);
  return rules;
}
