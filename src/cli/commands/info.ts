import type { Command } from "commander";
import { loadTablet } from "../../files/tablets.ts";
import { DEFAULT_TABLET } from "../../netlist/known.ts";
import { TABLET_HELP, type TabletOptions, withTabletOptions } from "../options.ts";
import { report } from "../output.ts";
import { ruleLines, tabletJson, tabletLines } from "../tablet-summary.ts";

export function register(command: Command): void {
  withTabletOptions(command)
    .argument("[tablet]", TABLET_HELP, DEFAULT_TABLET)
    .option("--solidity", "print its pin numbers as a Solidity library")
    .action(async (spec: string, options: TabletOptions & { solidity?: boolean }) => {
      const tablet = await loadTablet(spec, options);
      if (options.solidity) {
        const solidity = (await import("../../chain/solidity.ts")).formatSolidity(tablet);
        return report(options, { solidity }, solidity.split("\n"));
      }
      const rules = tablet.rules && (await import("../../rules/compile.ts")).rulesOf(tablet);
      report(options, tabletJson(tablet), [...tabletLines(tablet), ...(rules ? ruleLines(rules) : [])]);
    });
}
