import { formatCount, plural } from "../format.ts";
import { toHex } from "../netlist/bits.ts";
import { nandCount } from "../netlist/circuit.ts";
import { familyOf } from "../netlist/known.ts";
import { fieldsOf } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { describePatterns, describeRule, type Rules } from "../rules/rules.ts";
import { table } from "./output.ts";

/** A tablet for `--json`. */
export function tabletJson(tablet: Tablet): object {
  const { name, nIn, nOut, nState, netlist, sha256, hash, pins } = tablet;
  const sizes = { nIn, nOut, nState, nand: nandCount(tablet), bytes: netlist.length };
  return { name, ...sizes, sha256, tabletHash: hash, ...pins, rules: tablet.rules, netlist: toHex(netlist) };
}

/** What a known tablet is, in a sentence. */
export function provenance(tablet: Tablet): string | undefined {
  const family = familyOf(tablet.hash);
  if (!family) return undefined;
  const { id, bytes, hash } = family.original;
  return tablet.hash === hash
    ? `the original ${formatCount(bytes)} bytes of TapeOut #${id}`
    : `our equivalent of the ${formatCount(bytes)} bytes of TapeOut #${id}`;
}

/** A tablet for people. */
export function tabletLines(tablet: Tablet): string[] {
  const fields = (names: readonly string[]): string =>
    [...fieldsOf(names).values()]
      .map(({ name, pins }) => (pins.length > 1 ? `${name}(${pins.length})` : name))
      .join(" ");
  const flat = tablet.refs.length ? ` (${formatCount(tablet.flatNetlist.length)} with REF records inlined)` : "";
  return [
    [tablet.name, provenance(tablet)].filter(Boolean).join(": "),
    ...table(
      [
        ["size", plural(tablet.netlist.length, "byte") + flat],
        ["gates", `${formatCount(nandCount(tablet))} NAND, ${formatCount(tablet.nState)} LATCH`],
        ["sha256", tablet.sha256],
        ["tablet hash", tablet.hash],
        [plural(tablet.nIn, "input"), fields(tablet.pins.inputs)],
        [plural(tablet.nOut, "output"), fields(tablet.pins.outputs)],
        [plural(tablet.nState, "state bit"), fields(tablet.pins.state)],
      ],
      "  ",
    ),
  ];
}

/** A tablet's events and rules, for people. */
export function ruleLines({ events, rules }: Rules): string[] {
  const eventRows = Object.entries(events).map(([name, patterns]) => [name, describePatterns(patterns).join(", ")]);
  const ruleRows = rules.map((rule) => [rule.name, [describeRule(rule), rule.message].filter(Boolean).join(": ")]);
  return ["events", ...table(eventRows, "  "), "rules", ...table(ruleRows, "  ")];
}
