import type { Command } from "commander";
import { loadTablet } from "../../files/tablets.ts";
import { fieldsOf, PIN_KINDS, type Pins, readField } from "../../netlist/pins.ts";
import { step } from "../../netlist/step.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { type Method, proveEquivalent } from "../../workshop/equiv.ts";
import type { Row } from "../../workshop/graph.ts";
import { bestPins, ownPins } from "../../workshop/names.ts";
import { describeSeconds } from "../../workshop/time.ts";
import { TABLET_HELP, type TabletOptions, wholeNumber, withTabletOptions } from "../options.ts";
import { note, report, table } from "../output.ts";
import { progressNotes, rowJson, vectorLines, withTimeout, type WorkshopOptions } from "../workshop.ts";

interface Options extends TabletOptions, WorkshopOptions {
  exhaustive?: boolean;
  threads?: number;
}

interface Difference {
  name: string;
  a: number;
  b: number;
}

/** The fields on which two tablets disagree, by running each on the row. */
function differencesOn(a: Tablet, b: Tablet, pins: Pins, { state, inputs }: Row): Difference[] {
  const [ours, theirs] = [step(a, state, inputs), step(b, state, inputs)];
  const compare = (names: readonly string[], prefix: string, column: "outputs" | "newState"): Difference[] =>
    [...fieldsOf(names).values()].map((field) => ({
      name: prefix + field.name,
      a: readField(field, ours[column]),
      b: readField(field, theirs[column]),
    }));
  return [...compare(pins.outputs, "", "outputs"), ...compare(pins.state, "next ", "newState")].filter(
    ({ a, b }) => a !== b,
  );
}

/** Pins are matched by position, which would surprise someone who had given one another meaning. */
function renamings(a: Tablet, b: Tablet): string[] {
  return PIN_KINDS.flatMap((kind) => {
    const [ours, theirs] = [ownPins(a)[kind], ownPins(b)[kind]];
    const pin = ours && theirs ? ours.findIndex((name, i) => name !== theirs[i]) : -1;
    if (pin < 0) return [];
    return `pins are matched by position, and ${kind} pin ${pin} is ${ours?.[pin]} in one tablet and ${theirs?.[pin]} in the other`;
  });
}

export function register(command: Command): void {
  withTabletOptions(withTimeout(command, "2m, or 24h with --exhaustive"))
    .argument("<a>", TABLET_HELP)
    .argument("<b>", TABLET_HELP)
    .option("--exhaustive", "run both on every row, even where a SAT solver is quicker")
    .option("--threads <count>", "for running every row (default: one for each core)", wholeNumber(1, 256))
    .action(async (first: string, second: string, options: Options) => {
      const [a, b] = [await loadTablet(first, options), await loadTablet(second, options)];
      const rows = `2^${a.nIn + a.nState} rows`;
      const tell = progressNotes();
      let method: Method = options.exhaustive ? "exhaustive" : "sat";
      const { equivalent, counterexample, mismatch } = await proveEquivalent(a, b, {
        ...options,
        onMethod: (used) => (method = used),
        onProgress: ({ fraction, secondsLeft }) =>
          tell(
            () => `${Math.floor(100 * fraction)}% of ${rows}; about ${describeSeconds(Math.ceil(secondsLeft))} left`,
          ),
      });
      const warnings = mismatch ? [] : renamings(a, b);
      const json = {
        equivalent,
        counterexample: rowJson(counterexample),
        method,
        warnings,
      };
      process.exitCode = equivalent ? 0 : 1;
      if (mismatch) {
        return report(
          options,
          { ...json, mismatch },
          `Not equivalent: ${first} and ${second} have different pins (${mismatch}).`,
        );
      }
      for (const warning of warnings) note(`warning: ${warning}`);
      if (!counterexample) {
        const how = method === "exhaustive" ? "by running every one" : "by the SAT solver";
        return report(options, json, `Equivalent: ${first} and ${second} agree on all ${rows}, proved ${how}.`);
      }
      const pins = bestPins(a, b);
      const differences = differencesOn(a, b, pins, counterexample);
      report(options, { ...json, differences }, [
        `Not equivalent: ${first} and ${second} differ on this row.`,
        ...vectorLines(pins, counterexample, "  "),
        "",
        ...table([["", first, second], ...differences.map(({ name, a, b }) => [name, String(a), String(b)])], "  "),
      ]);
    });
}
