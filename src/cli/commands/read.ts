import type { Command } from "commander";
import { quote, TabletError } from "../../errors.ts";
import { loadTablet, saveTablet } from "../../files/tablets.ts";
import { parseLocation } from "../../netlist/circuit.ts";
import { type TabletOptions, withRpc } from "../options.ts";
import { report } from "../output.ts";
import { tabletJson, tabletLines } from "../tablet-summary.ts";

export function register(command: Command): void {
  withRpc(command)
    .argument("<address:id>", "a circuit on any TAP-02 processor")
    .option("--out <file>", "save it: as JSON, or as bare bytes if the name ends in .hex, .bin or .tap")
    .action(async (spec: string, options: TabletOptions & { out?: string }) => {
      if (!parseLocation(spec))
        throw new TabletError(`expected ADDRESS:ID, such as 0x6Fb4…5B38:284, not ${quote(spec)}`);
      const tablet = await loadTablet(spec, options);
      if (options.out) await saveTablet(options.out, tablet);
      report(options, tabletJson(tablet), [
        ...tabletLines(tablet),
        options.out ? `Saved to ${options.out}.` : "Save it with --out FILE, or print its bytes with --json.",
      ]);
    });
}
