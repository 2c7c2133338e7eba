import type { Command } from "commander";
import { loadTablet } from "../../files/tablets.ts";
import { recordTraceFile } from "../../files/traces.ts";
import { plural } from "../../format.ts";
import { describeEnding } from "../../netlist/ending.ts";
import { TABLET_HELP, type TabletOptions, withTabletOptions } from "../options.ts";
import { report } from "../output.ts";

export function register(command: Command): void {
  withTabletOptions(command)
    .argument("<tablet>", TABLET_HELP)
    .argument("<observations>", 'one tick a line, such as {"inputs":"model_done,judge=2"}; - for standard input')
    .requiredOption("--out <trace>", "the trace file to write")
    .action(async (spec: string, observations: string, options: TabletOptions & { out: string }) => {
      const tablet = await loadTablet(spec, options);
      const { ticks, ending, verdict } = await recordTraceFile(tablet, observations, options.out);
      const outcome = ending ? `; the session ${describeEnding(tablet, ending)} at tick ${ending.tick}` : "";
      report(
        options,
        { ticks, ending, out: options.out },
        `Wrote ${plural(ticks, "tick")} to ${options.out}${verdict === "incomplete" ? "; the session has not ended" : outcome}.`,
      );
    });
}
