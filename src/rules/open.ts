import { isBinaryTablet, parseTabletFile, type PinCounts } from "../netlist/file.ts";
import { parseObject } from "../netlist/json.ts";
import { createTablet, type Tablet, type TabletSource } from "../netlist/tablet.ts";
import { decodeText } from "../netlist/text.ts";
import { TabletError, within } from "../errors.ts";
import type { TraceHeader } from "../trace/file.ts";
import { RULES_FORMAT } from "./rules.ts";

function isRuleFile(bytes: Uint8Array): boolean {
  if (isBinaryTablet(bytes)) return false;
  const text = decodeText(bytes).trimStart();
  if (text.startsWith("{"))
    return text.includes(RULES_FORMAT.format) && parseObject(text).format === RULES_FORMAT.format;
  return /^[ \t]*(format|version|events|rules)[ \t]*:/im.test(text);
}

/**
 * Reads a tablet file or a rule file, told apart by content, and refuses a tablet whose rules were edited.
 * The YAML parser and the compiler are loaded only for a file that needs them.
 * @example createTablet(await openTablet(await readFile("rules.yaml")))
 */
export async function openTablet(bytes: Uint8Array, counts: PinCounts = {}): Promise<TabletSource> {
  if (isRuleFile(bytes)) {
    const [{ compileRules }, { parseRules }] = await Promise.all([import("./compile.ts"), import("./parse.ts")]);
    return compileRules(parseRules(bytes));
  }
  const source = parseTabletFile(bytes, counts);
  if (source.rules) (await import("./compile.ts")).rulesOf(createTablet(source));
  return source;
}

/** The tablet that a trace's header carries as rules, if it does. Rules that do not give the header's hash are refused. */
export async function tabletInHeader(header: TraceHeader | undefined): Promise<Tablet | undefined> {
  if (header?.rules === undefined) return undefined;
  const [{ compileRules }, { readRules }] = await Promise.all([import("./compile.ts"), import("./read.ts")]);
  const tablet = within(`"rules"`, () => compileRules(readRules(header.rules)));
  if (tablet.hash !== header.tablet) throw new TabletError("the header's rules were edited: they are not its tablet's");
  return tablet;
}
