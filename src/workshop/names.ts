import { type Family, FAMILIES } from "../netlist/known.ts";
import { defaultPins, PIN_KINDS, type Pins } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";

/** The bundled tablet with the same numbers of inputs, outputs and state bits. */
export function familyByCounts({ pins }: Tablet): Family | undefined {
  return FAMILIES.find((family) => PIN_KINDS.every((kind) => family.pins[kind].length === pins[kind].length));
}

/** The lists of names that a tablet brought, leaving out those that were only numbered. */
export function ownPins(tablet: Tablet): Partial<Pins> {
  const numbered = defaultPins(tablet);
  const named = PIN_KINDS.filter((kind) => tablet.pins[kind].some((name, pin) => name !== numbered[kind][pin]));
  return Object.fromEntries(named.map((kind) => [kind, tablet.pins[kind]]));
}

/** The best names for tablets of one shape: the first's, else the second's, else those of the bundled tablet of that shape. */
export function bestPins(first: Tablet, second = first): Pins {
  return { ...(familyByCounts(first) ?? first).pins, ...ownPins(second), ...ownPins(first) };
}
