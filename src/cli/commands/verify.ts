import type { Command } from "commander";
import { TabletError } from "../../errors.ts";
import { loadTablet } from "../../files/tablets.ts";
import { tabletChooser, verifyTraceFile } from "../../files/traces.ts";
import type { TabletChooser } from "../../trace/file.ts";
import { describeVerification } from "../../trace/verify.ts";
import { TABLET_HELP, type TabletOptions, withTabletOptions } from "../options.ts";
import { note, report } from "../output.ts";

interface Options extends TabletOptions {
  tablet?: string;
  ignoreHeader?: boolean;
}

/** Exit statuses, worst first: with several files, the worst one decides. */
const STATUS = { unreadable: 2, invalid: 1, incomplete: 3, valid: 0 } as const;

interface Outcome {
  json: { file: string; verdict: keyof typeof STATUS; firstBadTick: number | null; [key: string]: unknown };
  text?: string;
}

async function verifyOne(file: string, choose: TabletChooser): Promise<Outcome> {
  const result = await verifyTraceFile(file, choose);
  const { verdict, firstBadTick, ticks, ending, fault, tablet } = result;
  return {
    json: { file, verdict, firstBadTick, ticks, tabletHash: tablet.hash, ending, differences: fault?.differences },
    text: `${file}: ${describeVerification(tablet, result)}`,
  };
}

export function register(command: Command): void {
  withTabletOptions(command)
    .argument("<trace...>", "trace files; - for standard input")
    .option("--tablet <tablet>", `${TABLET_HELP} (default: the one in the trace's header)`)
    .option("--ignore-header", "replay on --tablet whatever the header says, to try a change of rules")
    .action(async (files: string[], options: Options) => {
      const named = options.tablet === undefined ? undefined : await loadTablet(options.tablet, options);
      if (options.ignoreHeader && !named) throw new TabletError("--ignore-header needs --tablet");
      const choose: TabletChooser = options.ignoreHeader && named ? () => named : tabletChooser(named);
      const outcomes: Outcome[] = [];
      for (const file of files) {
        try {
          outcomes.push(await verifyOne(file, choose));
        } catch (error) {
          if (files.length === 1 || !(error instanceof TabletError)) throw error;
          note(`error: ${error.message}`);
          outcomes.push({ json: { file, verdict: "unreadable", firstBadTick: null, error: error.message } });
        }
      }
      const order = Object.keys(STATUS);
      const worst = outcomes.reduce((a, b) => (order.indexOf(b.json.verdict) < order.indexOf(a.json.verdict) ? b : a));
      report(
        options,
        files.length === 1 ? worst.json : { ...worst.json, traces: outcomes.map(({ json }) => json) },
        outcomes.flatMap(({ text }) => text ?? []),
      );
      process.exitCode = STATUS[worst.json.verdict];
    });
}
