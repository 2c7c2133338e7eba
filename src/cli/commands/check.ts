import type { Command } from "commander";
import { loadTablet } from "../../files/tablets.ts";
import { plural } from "../../format.ts";
import { DEFAULT_TABLET } from "../../netlist/known.ts";
import type { Pins } from "../../netlist/pins.ts";
import { step } from "../../netlist/step.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { checkProperties, type PropertyResult } from "../../workshop/properties/check.ts";
import { readSources } from "../../workshop/verilog/sources.ts";
import { TABLET_HELP, type TabletOptions, withTabletOptions } from "../options.ts";
import { note, report } from "../output.ts";
import { rowJson, vectorLines, withDesign, withTimeout, type WorkshopOptions } from "../workshop.ts";

interface Options extends TabletOptions, WorkshopOptions {
  properties?: string;
  allowVacuous?: boolean;
}

function propertyLines(tablet: Tablet, pins: Pins, { name, place, vacuous, counterexample }: PropertyResult): string[] {
  if (vacuous) return [`VACUOUS  ${name} (${place}): no row meets its premise, so it can never fail`];
  if (!counterexample) return [`holds    ${name}`];
  const tick = { ...counterexample, ...step(tablet, counterexample.state, counterexample.inputs) };
  return [`FAILS    ${name} (${place})`, ...vectorLines(pins, tick, " ".repeat(11))];
}

export function register(command: Command): void {
  withTabletOptions(withTimeout(withDesign(command)))
    .argument("[tablet]", TABLET_HELP, DEFAULT_TABLET)
    .option("--properties <file>", "Verilog assertions over pin names (default: those of the matching bundled tablet)")
    .option("--allow-vacuous", "exit 0 even if a property's premise is impossible")
    .action(async (spec: string, options: Options) => {
      const tablet = await loadTablet(spec, options);
      const sources = options.properties === undefined ? undefined : await readSources([options.properties]);
      const { properties, pins, assumptions, warnings } = await checkProperties(tablet, {
        ...options,
        properties: sources,
        parameters: options.param,
      });
      for (const warning of warnings) note(`warning: ${warning}`);
      const failed = properties.filter(({ holds }) => !holds).length;
      const vacuous = properties.filter((property) => property.vacuous).length;
      const rows = `every state and input${assumptions ? ` allowed by ${plural(assumptions, "assumption")}` : ""}`;
      const faults = [failed ? `; ${failed} failed` : "", vacuous ? `; ${vacuous} can never fail` : ""].join("");
      report(
        options,
        {
          holds: failed === 0,
          assumptions,
          warnings,
          properties: properties.map((each) => ({ ...each, counterexample: rowJson(each.counterexample) })),
        },
        [
          ...properties.flatMap((property) => propertyLines(tablet, pins, property)),
          `${tablet.name}: ${properties.length - failed - vacuous} of ${properties.length} proved for ${rows}${faults}.`,
        ],
      );
      process.exitCode = failed || (vacuous && !options.allowVacuous) ? 1 : 0;
    });
}
