import type { Format, JsonObject } from "../netlist/json.ts";
import type { EventPatterns, Patterns } from "./patterns.ts";

export const RULES_FORMAT: Format = { format: "agent-tablet/rules", version: 1 };

/** What a rule does when it applies, strictest first. */
export const ACTIONS = ["abort", "deny", "ask"] as const;
export type Action = (typeof ACTIONS)[number];

export const CONDITIONS = ["after", "without", "beyond"] as const;
export const PATTERN_KEYS = ["runs", "reads", "writes", "tools", "hosts"] as const;
export const RESULTS = ["ok", "failed"] as const;

/** The events that need no patterns. */
export const BUILT_IN_EVENTS: readonly string[] = ["call", "subagent", "repeat", "change", "prompt", "pay"];

/** One rule. It has at most one of `after`, `without` and `beyond`. */
export interface Rule {
  name: string;
  action: Action;
  event: string;
  after?: string;
  without?: string;
  beyond?: number;
  since?: string;
  message?: string;
}

/** What a rule file says, in canonical order. A tablet's `rule` output counts the rules from 1. */
export interface Rules {
  events: Record<string, EventPatterns>;
  rules: Rule[];
}

/** The kinds of tick, by the value of the `moment` input. */
export const MOMENTS = ["call", "result", "prompt", "end"] as const;

/** An event as a rule names it. */
export interface EventName {
  /** `tests`, for both `tests` and `tests.ok`. */
  base: string;
  result?: (typeof RESULTS)[number];
  /** The kind of tick on which it happens. */
  moment: (typeof MOMENTS)[number];
  /** Whether the file gives its patterns. */
  declared: boolean;
}

/** @example eventName("tests.ok") // { base: "tests", result: "ok", moment: "result", declared: true } */
export function eventName(text: string): EventName {
  const [base, result] = text.split(".") as [string, EventName["result"]];
  const moment = result ? "result" : base === "prompt" ? "prompt" : base === "pay" ? "end" : "call";
  return { base, result, moment, declared: !BUILT_IN_EVENTS.includes(base) };
}

/** Every event that a rule names. */
export function eventsOf({ event, after, without, since }: Rule): EventName[] {
  return [event, after, without, since].filter((name) => name !== undefined).map(eventName);
}

/** Whether a rule depends on what came before. */
export function hasCondition(rule: Rule): boolean {
  return CONDITIONS.some((key) => rule[key] !== undefined);
}

/** A rule's keys and values, without its message. */
function clausesOf(rule: Rule): [string, string | number][] {
  const condition = [...CONDITIONS, "since" as const].flatMap((key): [string, string | number][] =>
    rule[key] === undefined ? [] : [[key, rule[key]]],
  );
  return [[rule.action, rule.event], ...condition];
}

/** @example describeRule(rule) // "deny push without tests.ok since edit" */
export function describeRule(rule: Rule): string {
  return clausesOf(rule).flat().join(" ");
}

/** @example describePatterns(event) // ["runs git push", "except runs git push --dry-run"] */
export function describePatterns(event: EventPatterns): string[] {
  const listed = (patterns: Patterns): string[] =>
    PATTERN_KEYS.flatMap((key) => patterns[key].map((pattern) => `${key} ${pattern}`));
  return [...listed(event), ...listed(event.except).map((pattern) => `except ${pattern}`)];
}

/** Of the rules that apply to a tick, the first in this order is named: the strictest, then one that nothing lifts. */
export function compareRules(a: Rule, b: Rule): number {
  const rank = (rule: Rule): number => 2 * ACTIONS.indexOf(rule.action) + Number(hasCondition(rule));
  return rank(a) - rank(b) || (a.name < b.name ? -1 : 1);
}

function canonicalPatterns(patterns: Patterns): JsonObject {
  const keys = PATTERN_KEYS.filter((key) => patterns[key].length > 0);
  return Object.fromEntries(keys.map((key) => [key, [...new Set(patterns[key])].sort()]));
}

/**
 * The rules as JSON that is itself a rule file, and that no comment, layout or order changes.
 * A tablet's hash covers its text, so this form is fixed for version 1.
 */
export function canonicalRules({ events, rules }: Rules): JsonObject {
  const event = (name: string): [string, JsonObject] => {
    const except = canonicalPatterns(events[name].except);
    return [name, { ...canonicalPatterns(events[name]), ...(Object.keys(except).length > 0 && { except }) }];
  };
  const rule = (it: Rule): [string, JsonObject] => [
    it.name,
    { ...Object.fromEntries(clausesOf(it)), ...(it.message !== undefined && { message: it.message }) },
  ];
  return {
    ...RULES_FORMAT,
    events: Object.fromEntries(Object.keys(events).sort().map(event)),
    rules: Object.fromEntries(rules.toSorted(compareRules).map(rule)),
  };
}
