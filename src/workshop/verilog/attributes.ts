import { quote, TabletError, within } from "../../errors.ts";
import { checkLegend, type Legend } from "../../netlist/legend.ts";
import type { Pins } from "../../netlist/pins.ts";
import type { Nets } from "./nets.ts";
import type { Wire } from "./yosys.ts";

/** yosys writes a number as its bits, and puts a space after a string that could be taken for one. */
const NUMBER = /^[01]+$/;

/** The legend that the attributes `means`, `values`, `cap` and `code_N` give to the wires of a tablet's fields. */
export function legendOf(nets: Nets, fields: readonly [name: string, wire: Wire][], pins: Pins): Legend {
  const legend = checkLegend({}, pins);
  for (const [name, wire] of fields) {
    within(nets.place(wire), () => {
      const own = checkLegend({}, pins);
      for (const [key, value = ""] of Object.entries(wire.attributes)) {
        const text = (): string => {
          if (NUMBER.test(value)) throw new TabletError(`the attribute ${key} of ${name} must be a string`);
          return value.trim();
        };
        if (key === "means") own.pins[name] = text();
        else if (key === "values") own.values[name] = text().split(/\s*,\s*/);
        else if (key === "cap") {
          if (!NUMBER.test(value)) throw new TabletError(`the cap of ${name} must be a number, not ${quote(value)}`);
          own.caps[name] = parseInt(value, 2);
        } else if (/^code_\d+$/.test(key)) own.codes[Number(key.slice("code_".length))] = text();
      }
      const checked = checkLegend(own, pins);
      for (const part of ["pins", "values", "caps", "codes"] as const) Object.assign(legend[part], checked[part]);
    });
  }
  return legend;
}
