import { GRADES } from "../netlist/known.ts";
import type { Legend } from "../netlist/legend.ts";
import { pinNames, type Pins } from "../netlist/pins.ts";
import { describeRule, eventName, eventsOf, MOMENTS, type Rule, type Rules } from "./rules.ts";

/** The state fields in which a rule remembers. Rules with the same condition share them. */
export interface Memory {
  /** `seen_RULE` for `after`, `met_RULE` for `without`, `count_RULE` for `beyond`. */
  field: string;
  /** Where a result would lift the rule: whether the run that it belongs to still counts. */
  running?: string;
}

/** The pins of a rule file's tablet, and what they mean. */
export interface RulePins {
  pins: Pins;
  legend: Legend;
  /** One for each rule that remembers. */
  memories: Map<Rule, Memory>;
}

/** A field's name, its width if it is a number, and its meaning. */
type Described = [name: string, width: number | undefined, meaning: string];

const bitLength = (value: number): number => value.toString(2).length;

function inputFields(rules: readonly Rule[]): Described[] {
  const named = rules.flatMap(eventsOf);
  const sorted = (names: string[]): string[] => [...new Set(names)].sort();
  const calls = named
    .filter(({ base }) => !["call", "prompt", "pay"].includes(base))
    .map(({ base }) => (base === "change" ? "repeat" : base));
  const builtIn = new Map([
    ["subagent", "The call starts a subagent."],
    ["repeat", "The call is the same as that agent's call before, which failed."],
  ]);
  const asks = rules.some(({ action }) => action === "ask");
  return [
    ["moment", 2, "What this tick is: a call, a call's result, a person's prompt, or the end."],
    ["unclear", undefined, "The call could not be read."],
    ...(asks ? [["can_ask", undefined, "The client can ask a person."] satisfies Described] : []),
    ...sorted(calls).map((name): Described => [
      `is_${name}`,
      undefined,
      builtIn.get(name) ?? `The call matches the event ${name}.`,
    ]),
    ...sorted(named.filter(({ result }) => result).map(({ base }) => base)).flatMap((name): Described[] => [
      [`ok_${name}`, undefined, `The run of ${name} succeeded. With failed_${name}, nobody can tell.`],
      [`failed_${name}`, undefined, `The run of ${name} failed. With ok_${name}, nobody can tell.`],
    ]),
    ["judge", 2, "The judge's grade, at the end."],
  ];
}

function outputFields(rules: readonly Rule[]): Described[] {
  return [
    ["grant", undefined, "The call may run."],
    ["deny", undefined, "The call is refused, and the session goes on."],
    ["ask", undefined, "The call may run if a person approves."],
    ["finish", undefined, "The session is over, and is paid as pay says."],
    ["pay", 2, "The pay: the judge's grade, unless a rule withholds it."],
    ["abort", undefined, "The session is over, and is not paid."],
    ["rule", bitLength(rules.length), "The rule that decided."],
  ];
}

function stateFields({ name, event, after, without, beyond, since }: Rule): Described[] {
  const period = since === undefined ? "" : ` since ${since}`;
  if (beyond) return [[`count_${name}`, bitLength(beyond), `How often ${event} has happened${period}.`]];
  if (after === undefined && without === undefined) return [];
  const fields: Described[] = [
    [`${after ? "seen" : "met"}_${name}`, undefined, `${after ?? without} has happened${period}.`],
  ];
  const lift = eventName(without ?? since ?? "call");
  if (lift.result)
    fields.push([`running_${name}`, undefined, `A result of the latest run of ${lift.base} would count.`]);
  return fields;
}

/** Lays out the pins. Their order is part of the tablet's hash, so it is fixed for version 1. */
export function layoutOf({ rules }: Rules): RulePins {
  const state: Described[] = [["ended", undefined, "The session has finished or aborted."]];
  const memories = new Map<Rule, Memory>();
  const byCondition = new Map<string, Memory>();
  const caps: Legend["caps"] = {};
  for (const rule of rules) {
    const fields = stateFields(rule);
    if (fields.length === 0) continue;
    const condition = describeRule({ ...rule, action: "deny", event: rule.beyond ? rule.event : "" });
    const memory = byCondition.get(condition) ?? { field: fields[0][0], running: fields.at(1)?.[0] };
    if (!byCondition.has(condition)) state.push(...fields);
    if (rule.beyond) caps[memory.field] = rule.beyond;
    byCondition.set(condition, memory);
    memories.set(rule, memory);
  }
  const [inputs, outputs] = [inputFields(rules), outputFields(rules)];
  const names = (fields: Described[]): string[] =>
    fields.flatMap(([name, width]) => pinNames(width ? `${name}:${width}` : name));
  const values = { moment: [...MOMENTS], judge: [...GRADES], pay: [...GRADES] };
  return {
    pins: { inputs: names(inputs), outputs: names(outputs), state: names(state) },
    legend: {
      pins: Object.fromEntries([...inputs, ...outputs, ...state].map(([name, , meaning]) => [name, meaning])),
      values: { ...values, rule: ["none", ...rules.map(({ name }) => name)] },
      caps,
      codes: {},
    },
    memories,
  };
}
