import { TabletError } from "../../errors.ts";
import type { Literal } from "../../netlist/logic.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { compileRules, requireRules } from "../../rules/compile.ts";
import { runExamples } from "../../rules/examples.ts";
import type { Decision } from "../../rules/moments.ts";
import type { RuleFile } from "../../rules/read.ts";
import type { Rule } from "../../rules/rules.ts";
import { deadlineIn, type Timeout } from "../time.ts";
import { proveRules } from "./prove.ts";
import { type RuleFinding, findSession, type Limits, type Question } from "./sessions.ts";
import type { Statement } from "./statement.ts";

export interface RulesBuildOptions extends Timeout {
  name?: string;
}

/** A rule file's tablet, every rule of which is proved. */
export interface RulesBuild {
  tablet: Tablet;
  /** The rules that decide no tick of any session. */
  neverApply: string[];
  /** Whether some session is paid; null if the search gave up. */
  canPay: boolean | null;
  /** The same in words, with whatever the search could not tell. */
  warnings: string[];
}

/** Bounds on the searches that only warn, so that they never hold up a build for long. */
const [MOST_RULES, SEARCH_SECONDS] = [7, 30];

/** The tick sought, as the rules state it and as the netlist decides it. */
interface Goal {
  stated: (statement: Statement) => Literal;
  decided: (decision: Decision) => boolean;
}

const PAID: Goal = { stated: ({ answer }) => answer.paid, decided: ({ action, rule }) => action === "finish" && !rule };

function search(tablet: Tablet, about: Rule[], goal: Goal, limits: Limits): RuleFinding {
  const question: Question = {
    tablets: [tablet],
    about,
    ask: (graph, [statement]) => ({
      found: goal.stated(statement),
      goesOn: graph.or(statement.answer.abort, statement.answer.deny) ^ 1,
    }),
    find([decisions]) {
      // A session that needs a refused call rests on that call's result, which would never come.
      const tick = decisions.findIndex((decision) => goal.decided(decision) || decision.action === "deny");
      return tick >= 0 && goal.decided(decisions[tick]) ? tick : -1;
    },
  };
  try {
    return findSession(question, limits);
  } catch (error) {
    if (error instanceof TabletError) return { outcome: "undecided", moments: [], rules: [] };
    throw error;
  }
}

/** The tablet with `rule` as its only rule on pay. Those rules change no state, so each can be searched alone. */
function withOnlyPayRule(tablet: Tablet, rule: Rule): Tablet {
  const { events, rules } = requireRules(tablet);
  const kept = rules.filter((other) => other === rule || other.event !== "pay");
  return kept.length < rules.length ? compileRules({ events, rules: kept }) : tablet;
}

function searchForUse(tablet: Tablet, name: string, limits: Limits): RuleFinding {
  const rule = requireRules(tablet).rules.find((it) => it.name === name) as Rule;
  const goal: Goal = { stated: ({ named }) => named.get(rule) as Literal, decided: (it) => it.rule === rule };
  return search(tablet, [rule], goal, limits);
}

const namesOf = (rules: readonly Rule[]): string => rules.map(({ name }) => name).join(", ");
const becauseOf = (rules: readonly Rule[]): string => (rules.length > 0 ? `, because of ${namesOf(rules)}` : "");

/** Finds the rules that can never apply, and whether the tablet can ever pay. */
export function reviewRules(tablet: Tablet): Omit<RulesBuild, "tablet"> {
  const { rules } = requireRules(tablet);
  const limits = { deadline: deadlineIn(SEARCH_SECONDS), mostRules: MOST_RULES };
  const alone = new Map(rules.filter(({ event }) => event === "pay").map((it) => [it, withOnlyPayRule(tablet, it)]));
  const pays =
    [...alone.values()].map((it) => search(it, [], PAID, limits)).find(({ outcome }) => outcome === "impossible") ??
    search(tablet, [], PAID, limits);
  // A large count takes the longest, so it comes last.
  const findings = rules
    .toSorted((a, b) => (a.beyond ?? 0) - (b.beyond ?? 0))
    .map((rule) => ({ rule, ...searchForUse(alone.get(rule) ?? tablet, rule.name, limits) }));
  const never = findings.filter(({ outcome }) => outcome === "impossible");
  const undecided = findings.filter(({ outcome }) => outcome === "undecided").map(({ rule }) => rule);
  const warnings = never.map(({ rule, rules }) => `the rule ${rule.name} can never apply${becauseOf(rules.slice(1))}`);
  if (undecided.length > 0) warnings.push(`could not tell whether these rules can ever apply: ${namesOf(undecided)}`);
  if (pays.outcome === "impossible") warnings.push(`the tablet can never pay${becauseOf(pays.rules)}`);
  if (pays.outcome === "undecided") warnings.push("could not tell whether the tablet can ever pay");
  const canPay = pays.outcome === "undecided" ? null : pays.outcome === "found";
  return { neverApply: never.map(({ rule }) => rule.name), canPay, warnings };
}

/**
 * Compiles a rule file, runs its examples, and proves each rule of the netlist for sessions of any length.
 * @example const { tablet, warnings } = await buildRules(parseRules(await readFile("rules.yaml")))
 */
export async function buildRules(file: RuleFile, options: RulesBuildOptions = {}): Promise<RulesBuild> {
  const tablet = compileRules(file, options.name);
  runExamples(tablet, file.examples);
  await proveRules(tablet, file, options);
  return { tablet, ...reviewRules(tablet) };
}
