import type { Literal } from "../../netlist/logic.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { requireRules } from "../../rules/compile.ts";
import type { Decision, Moment } from "../../rules/moments.ts";
import type { EventPatterns } from "../../rules/patterns.ts";
import { describePatterns, type Rule, type Rules } from "../../rules/rules.ts";
import { deadlineIn, type Timeout } from "../time.ts";
import { proveRules } from "./prove.ts";
import { decide, findSession, type Question } from "./sessions.ts";

/** How one event's patterns changed. Each pattern is written with its key, as `runs git push`. */
export interface PatternChange {
  event: string;
  removed: string[];
  added: string[];
}

/** How the sessions of a new version of some rules compare with the old one's. */
export interface RulesDiff {
  /** `kept` is proved: whatever the new rules allow, the old ones do. `unknown` means that the patterns differ. */
  verdict: "kept" | "looser" | "unknown";
  /** The old events whose patterns changed or are gone. An event that is only added takes nothing from a proof. */
  patterns: PatternChange[];
  /** With `looser`, a shortest session that shows it. The answers part at its last moment. */
  sequence: { moment: Moment; old: Decision; new: Decision }[];
}

const STRICTNESS = { none: 0, grant: 0, finish: 0, ask: 1, deny: 2, abort: 3 } as const;

function strictnessOf({ action, rule }: Decision): number {
  return STRICTNESS[action === "finish" && rule ? "deny" : action];
}

function patternChanges(older: Rules, newer: Rules): PatternChange[] {
  const listed = (patterns?: EventPatterns): Set<string> => new Set(patterns && describePatterns(patterns));
  const now = new Map(Object.entries(newer.events));
  return Object.entries(older.events).flatMap(([event, patterns]) => {
    const [before, after] = [listed(patterns), listed(now.get(event))];
    const [removed, added] = [[...before].filter((it) => !after.has(it)), [...after].filter((it) => !before.has(it))];
    return removed.length + added.length > 0 ? { event, removed, added } : [];
  });
}

/**
 * Whether `newer` is `older` again, or stricter in its action or count. That needs no search: until the answers part,
 * the new rules ask wherever the old ones do, so whatever lifts the new rule has lifted the old one.
 */
function covers(newer: Rule, older: Rule): boolean {
  const same = (["event", "after", "without", "since"] as const).every((key) => newer[key] === older[key]);
  return same && (newer.beyond ?? 0) <= (older.beyond ?? 0) && STRICTNESS[newer.action] >= STRICTNESS[older.action];
}

/** Is there a session, let through so far by both, in which the old `rule` applies and the new answer is milder? */
function looserThan(rule: Rule, older: Tablet, newer: Tablet): Question {
  return {
    tablets: [older, newer],
    about: [rule],
    ask(graph, [before, after]) {
      const stops = ({ answer }: typeof before): Literal =>
        graph.any([answer.abort, answer.deny, graph.and(answer.finish, answer.paid ^ 1)]);
      const asStrict = { abort: after.answer.abort, deny: stops(after), ask: graph.or(stops(after), after.answer.ask) };
      const onlyOldAsks = graph.and(before.answer.ask, after.answer.ask ^ 1);
      return {
        found: graph.and(before.applies.get(rule) as Literal, asStrict[rule.action] ^ 1),
        goesOn: graph.any([stops(before), stops(after), onlyOldAsks]) ^ 1,
      };
    },
    find([before, after]) {
      const milder = (tick: number): boolean => strictnessOf(after[tick]) < strictnessOf(before[tick]);
      const tick = after.findIndex((decision, at) => milder(at) || strictnessOf(decision) >= STRICTNESS.deny);
      return tick >= 0 && milder(tick) ? tick : -1;
    },
  };
}

/**
 * Proves that `newer` grants, asks and pays only where `older` does, and aborts wherever it does, in sessions of any
 * length; or finds a shortest session in which it is milder.
 * @example (await diffRules(await loadTablet("old.yaml"), await loadTablet("rules.yaml"))).verdict // "kept"
 */
export async function diffRules(older: Tablet, newer: Tablet, options: Timeout = {}): Promise<RulesDiff> {
  const deadline = deadlineIn(options.timeout);
  const [before, after] = [requireRules(older), requireRules(newer)];
  const patterns = patternChanges(before, after);
  const shortest = before.rules
    .filter((rule) => !after.rules.some((other) => covers(other, rule)))
    .map((rule) => findSession(looserThan(rule, older, newer), { deadline }))
    .filter(({ outcome }) => outcome !== "impossible")
    .sort((a, b) => a.moments.length - b.moments.length)
    .at(0);
  if (shortest) {
    const [was, is] = [older, newer].map((tablet) => decide(tablet, shortest.moments));
    const sequence = shortest.moments.map((moment, tick) => ({ moment, old: was[tick], new: is[tick] }));
    return { verdict: "looser", patterns, sequence };
  }
  if (patterns.length > 0) return { verdict: "unknown", patterns, sequence: [] };
  // The search went by what the rules say. These proofs carry its answer over to the netlists.
  await proveRules(older, before, options);
  await proveRules(newer, after, options);
  return { verdict: "kept", patterns, sequence: [] };
}
