import type { Command } from "commander";
import { loadTablet } from "../../files/tablets.ts";
import { plural } from "../../format.ts";
import { type Decision, describeMoment } from "../../rules/moments.ts";
import { diffRules, type RulesDiff } from "../../workshop/rules/diff.ts";
import { type TabletOptions, withTabletOptions } from "../options.ts";
import { report, table } from "../output.ts";
import { withTimeout, type WorkshopOptions } from "../workshop.ts";

function describeDecision({ action, rule }: Decision): string {
  const word = action === "finish" ? (rule ? "no pay" : "pay") : action === "none" ? "-" : action;
  return rule ? `${word} (${rule.name})` : word;
}

/** One row for each tick, or for each run of equal ticks. */
function sequenceLines(sequence: RulesDiff["sequence"]): string[] {
  const runs: { first: number; last: number; cells: string[] }[] = [];
  sequence.forEach((step, tick) => {
    const cells = [describeMoment(step.moment), describeDecision(step.old), describeDecision(step.new)];
    const run = runs.at(-1);
    if (run && String(run.cells) === String(cells)) run.last = tick;
    else runs.push({ first: tick, last: tick, cells });
  });
  const rows = runs.map(({ first, last, cells }) => [first === last ? `${first}` : `${first}-${last}`, ...cells]);
  return table([["tick", "what happens", "old", "new"], ...rows], "  ");
}

function diffLines({ verdict, patterns, sequence }: RulesDiff): string[] {
  if (verdict === "kept") return ["Proved: every sequence of calls that the new rules grant, the old rules grant too."];
  const changes = patterns.flatMap(({ event, removed, added }) => [
    ...removed.map((pattern) => [event, `- ${pattern}`]),
    ...added.map((pattern) => [event, `+ ${pattern}`]),
  ]);
  const shortest = `The new rules are looser. The shortest session that shows it has ${plural(sequence.length, "tick")}:`;
  return [
    ...(verdict === "looser" ? [shortest, ...sequenceLines(sequence)] : []),
    ...(changes.length > 0 ? ["Not proved, since the patterns differ:", ...table(changes, "  ")] : []),
  ];
}

export function register(command: Command): void {
  withTimeout(withTabletOptions(command))
    .argument("<old>", "a rule file, or a tablet built from one")
    .argument("<new>", "the version that should be no looser")
    .action(async (older: string, newer: string, options: TabletOptions & WorkshopOptions) => {
      const diff = await diffRules(await loadTablet(older, options), await loadTablet(newer, options), options);
      const named = ({ action, rule }: Decision): object => ({ action, rule: rule?.name });
      const sequence = diff.sequence.map((step) => ({ ...step.moment, old: named(step.old), new: named(step.new) }));
      report(options, { ...diff, sequence }, diffLines(diff));
      process.exitCode = diff.verdict === "kept" ? 0 : 1;
    });
}
