import { fileURLToPath } from "node:url";
import { TabletError } from "../../errors.ts";
import { bundledFile } from "../../files/tablets.ts";
import { type Family, FAMILIES } from "../../netlist/known.ts";
import { fieldsOf, PIN_KINDS, type Pins } from "../../netlist/pins.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { familyByCounts } from "../names.ts";
import { readSources, type Source } from "../verilog/sources.ts";

/** Whether a tablet has every field of a bundled one, whatever their widths and order. */
function hasFieldsOf({ pins }: Tablet, family: Family): boolean {
  return PIN_KINDS.every((kind) =>
    [...fieldsOf(family.pins[kind]).keys()].every((name) => fieldsOf(pins[kind]).has(name)),
  );
}

/** The bundled properties that suit a tablet, by its field names or else its pin counts, and the names to read it with. */
export async function defaultProperties(tablet: Tablet): Promise<[Source[], Pins]> {
  const named = FAMILIES.find((family) => hasFieldsOf(tablet, family));
  const family = named ?? familyByCounts(tablet);
  if (!family) throw new TabletError(`no bundled properties fit the pins of ${tablet.name}; give a file of properties`);
  const [source] = await readSources([fileURLToPath(bundledFile(family.bundled, "properties.v"))]);
  return [[{ ...source, name: `${family.bundled}/properties.v` }], (named ? tablet : family).pins];
}
