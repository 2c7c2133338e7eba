import { TabletError } from "../errors.ts";
import { type EventName, eventsOf, type Rules } from "./rules.ts";

const REPORTS = {
  results: "whether a call succeeded",
  prompts: "a person's prompts",
  subagents: "the start of a subagent",
  repeat: "that a failed call is repeated",
  hosts: "the addresses that a tool is given",
} as const;

/** Something that a client must report, beyond its calls, for a rule to work. */
export type Need = keyof typeof REPORTS;

/** What each rule needs of a client. */
export function needsOf({ events, rules }: Rules): { rule: string; need: Need }[] {
  const needs = ({ base, result, declared }: EventName): Record<Need, boolean> => ({
    results: result !== undefined,
    prompts: base === "prompt",
    subagents: base === "subagent",
    repeat: base === "repeat" || base === "change",
    hosts: declared && events[base].hosts.length + events[base].except.hosts.length > 0,
  });
  return rules.flatMap((rule) =>
    (Object.keys(REPORTS) as Need[])
      .filter((need) => eventsOf(rule).some((event) => needs(event)[need]))
      .map((need) => ({ rule: rule.name, need })),
  );
}

/** Refuses rules that `client` cannot feed, since they would be off without anyone knowing. */
export function checkNeeds(rules: Rules, client: string, feeds: readonly Need[]): void {
  const unmet = needsOf(rules).filter(({ need }) => !feeds.includes(need));
  const problems = [...new Set(unmet.map(({ need }) => need))].map((need) => {
    const names = unmet.filter((it) => it.need === need).map(({ rule }) => rule);
    const needing = names.length > 1 ? `the rules ${names.join(", ")} need` : `the rule ${names[0]} needs`;
    return `${client} cannot report ${REPORTS[need]}, which ${needing}`;
  });
  if (problems.length > 0) throw new TabletError(problems.join("; "));
}
