import type { Command } from "commander";
import { connect } from "../../chain/connect.ts";
import { readBareTablet, readDescription } from "../../chain/processor.ts";
import { quote, TabletError } from "../../errors.ts";
import { saveTablet } from "../../files/tablets.ts";
import { parseLocation } from "../../netlist/circuit.ts";
import { type TabletOptions, withRpc } from "../options.ts";
import { note, report } from "../output.ts";
import { tabletJson, tabletLines } from "../tablet-summary.ts";

export function register(command: Command): void {
  withRpc(command)
    .argument("<address:id>", "a circuit on any TAP-02 processor")
    .option("--out <file>", "save it: as JSON, or as bare bytes if the name ends in .hex, .bin or .tap")
    .action(async (spec: string, options: TabletOptions & { out?: string }) => {
      const location = parseLocation(spec);
      if (!location) throw new TabletError(`expected ADDRESS:ID, such as 0x6Fb4…5B38:284, not ${quote(spec)}`);
      const client = await connect(options.rpc);
      const { tablet, refusal } = await readDescription(client, location, await readBareTablet(client, location));
      if (refusal) note(`note: what was published with this id is left out: ${refusal}`);
      if (options.out) await saveTablet(options.out, tablet);
      report(options, tabletJson(tablet), [
        ...tabletLines(tablet),
        ...(tablet.rules ? ["Its rules were published with it, and compile to this netlist."] : []),
        options.out ? `Saved to ${options.out}.` : "Save it with --out FILE, or print its bytes with --json.",
      ]);
    });
}
