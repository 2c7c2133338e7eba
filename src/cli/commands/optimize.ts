import type { Command } from "commander";
import { loadTablet, saveTablet } from "../../files/tablets.ts";
import { formatCount, plural } from "../../format.ts";
import { nandCount } from "../../netlist/circuit.ts";
import { DEFAULT_SECONDS, optimizeTablet } from "../../workshop/search/optimize.ts";
import { duration, TABLET_HELP, type TabletOptions, wholeNumber, withTabletOptions } from "../options.ts";
import { note, report } from "../output.ts";
import { stopRequested } from "../stop.ts";
import { tabletJson } from "../tablet-summary.ts";
import { assertWritable, progressNotes } from "../workshop.ts";

interface Options extends TabletOptions {
  out: string;
  seconds?: number;
  steps?: number;
  seed?: number;
}

/** The flag names the unit, so a bare number needs none. */
const seconds = (text: string): number => duration(/^[\d.]+$/.test(text.trim()) ? `${text.trim()}s` : text);

export function register(command: Command): void {
  withTabletOptions(command)
    .argument("<tablet>", TABLET_HELP)
    .requiredOption("--out <file>", "the tablet file to write")
    .option("--seconds <n>", `how long to search (default: ${DEFAULT_SECONDS}, or no limit with --steps)`, seconds)
    .option("--steps <n>", "how many steps to search; the same seed and steps give the same bytes", wholeNumber())
    .option("--seed <n>", "where the search starts (default: 1)", wholeNumber(0, 2 ** 32 - 1))
    .action(async (spec: string, options: Options) => {
      const before = await loadTablet(spec, options);
      await assertWritable(options.out);
      const stop = new AbortController();
      void stopRequested().then(() => {
        note("Stopping, to prove and write the smallest so far.");
        stop.abort();
      });
      const tell = progressNotes();
      const { tablet, seed, steps } = await optimizeTablet(before, {
        ...options,
        signal: stop.signal,
        onProgress: (progress) =>
          tell(() => `${formatCount(progress.nand)} NAND after ${plural(progress.steps, "step")}`),
      });
      await saveTablet(options.out, tablet);
      if (tablet.rules) note("A rule file's tablet is left as it is: its bytes must follow from its rules.");
      const [from, to] = [before, tablet].map(
        (each) => `${formatCount(nandCount(each))} NAND, ${plural(each.netlist.length, "byte")}`,
      );
      report(options, { ...tabletJson(tablet), nandBefore: nandCount(before), seed, steps, out: options.out }, [
        tablet === before
          ? `Found nothing smaller than ${from}.`
          : `From ${from} to ${to}, proved equivalent on every row.`,
        `Wrote ${options.out}. To repeat this search: --seed ${seed} --steps ${steps}`,
      ]);
    });
}
