import type { Literal } from "../../netlist/logic.ts";
import { fieldsOf } from "../../netlist/pins.ts";
import { step, zeroState } from "../../netlist/step.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { requireRules } from "../../rules/compile.ts";
import { type Decision, decisionOf, inputsOf, type Moment, momentOf } from "../../rules/moments.ts";
import { layoutOf } from "../../rules/pins.ts";
import { eventsOf, type Rule } from "../../rules/rules.ts";
import { tickAt } from "../../trace/trace.ts";
import { shortestSession } from "../explore/explore.ts";
import { Graph, variable } from "../graph.ts";
import { layOut, toTablet } from "../layout.ts";
import { fieldReader } from "./prove.ts";
import { type Bits, Statement } from "./statement.ts";

/** Something to look for in the sessions of one tablet, or of several that see the same moments. */
export interface Question {
  tablets: readonly Tablet[];
  /** The rules that the question itself speaks of. */
  about: readonly Rule[];
  /** Whether a tick is the one sought, and whether the session may go on after it. One statement for each tablet. */
  ask: (graph: Graph, statements: Statement[]) => { found: Literal; goesOn: Literal };
  /** The same for the real tablets: the tick sought, or -1. One list of decisions for each tablet. */
  find: (decisions: Decision[][]) => number;
}

export interface Limits {
  /** On the clock of `performance.now()`. */
  deadline: number;
  /** Gives up once more rules than this bear on the question. */
  mostRules?: number;
}

/** The shortest such session, or none; and the rules that turned out to bear on it. */
export interface RuleFinding {
  outcome: "found" | "impossible" | "undecided";
  moments: Moment[];
  rules: Rule[];
}

/** Other values add no session: they only turn a call into a refused one, which changes nothing, or lower the pay. */
const FIXED = new Map<string, Bits>([
  ["unclear", [0]],
  ["can_ask", [1]],
  ["ended", [0]],
]);

/** The events whose results a rule reads. */
function resultsRead(rule: Rule): string[] {
  return eventsOf(rule).flatMap(({ base, result }) => (result ? base : []));
}

/**
 * Searches the sessions that `chosen` rules allow, which include all that the whole files allow. A rule left out can
 * only refuse, which changes nothing, or ask; with `othersAsk`, any call may be asked about.
 */
function searchAmong(
  question: Question,
  chosen: ReadonlySet<Rule>,
  othersAsk: boolean,
  deadline: number,
): Moment[] | undefined {
  const sides = question.tablets.map((tablet, side) => {
    const whole = requireRules(tablet);
    const rules = whole.rules.filter((rule) => chosen.has(rule));
    const asks = othersAsk && whole.rules.some((rule) => rule.action === "ask" && !chosen.has(rule));
    return { rules, asks, prefix: `${side}:`, ...layoutOf({ ...whole, rules }) };
  });
  const withResults = [...new Set([...chosen].flatMap(resultsRead))];
  const inputs = [
    ...new Set(
      sides.flatMap(({ pins, prefix }) => [`${prefix}asks`, ...pins.inputs.filter((name) => !FIXED.has(name))]),
    ),
  ];
  // The search stays small only if the bits of one rule are neighbours, and so are the bits of equal weight in counts.
  const weight = (name: string): number => Number(/\[(\d+)]$/.exec(name)?.[1] ?? -1);
  const bitsOf = ({ rules, memories, pins, prefix }: (typeof sides)[number]): string[] =>
    rules.flatMap((rule) => {
      const { field, running } = memories.get(rule) ?? {};
      const own = pins.state.filter((name) => [field, running].includes(name.split("[")[0]));
      return [...resultsRead(rule).map((name) => `ran_${name}`), ...own.map((name) => prefix + name)];
    });
  const state = [...new Set(sides.flatMap(bitsOf))].sort((a, b) => weight(a) - weight(b));

  const graph = new Graph({ nIn: inputs.length, nState: state.length });
  const read = fieldReader([...inputs, ...state], variable);
  const newState: Literal[] = [];
  const store = (field: string, value: Bits): void =>
    fieldsOf(state)
      .get(field)
      ?.pins.forEach((pin, bit) => (newState[pin] = value[bit]));
  const statements = sides.map(({ rules, memories, prefix, asks }) => {
    const own = (name: string): Bits =>
      FIXED.get(name) ?? read(fieldsOf(state).has(prefix + name) ? prefix + name : name);
    const statement = new Statement(graph, rules, memories, own, asks ? read(`${prefix}asks`)[0] : 0);
    for (const [field, value] of rules.flatMap((rule) => statement.next(rule))) store(prefix + field, value);
    return statement;
  });
  const [first] = statements;
  const beforeItsRun = withResults.map((name) => {
    const [ran] = read(`ran_${name}`);
    store(`ran_${name}`, [graph.or(ran, first.possibly(name))]);
    return graph.and(ran ^ 1, graph.or(first.possibly(`${name}.ok`), first.possibly(`${name}.failed`)));
  });
  const unreal = graph.any(beforeItsRun);
  const { found, goesOn } = question.ask(graph, statements);
  const outputs = [graph.and(found, unreal ^ 1), graph.any([goesOn ^ 1, unreal, first.answer.finish])];
  const pins = { inputs, outputs: ["found", "abort"], state };
  const tablet = toTablet(layOut(graph.toLogic({ newState, outputs }), true), undefined, pins);

  const trace = shortestSession(tablet, "found", { timeout: Math.max(0, deadline - performance.now()) / 1000 });
  if (!trace) return undefined;
  return Array.from({ length: trace.ticks }, (_, tick): Moment => {
    const moment = momentOf(tablet, tickAt(trace, tick).inputs);
    return moment.kind === "end"
      ? { ...moment, grade: 2 }
      : moment.kind === "call"
        ? { ...moment, canAsk: true }
        : moment;
  });
}

/** A moment's inputs for a tablet that may lack some of its events. */
function inputsFor(tablet: Tablet, moment: Moment): Uint8Array {
  const { events } = requireRules(tablet);
  const known = (names: readonly string[] = []): string[] => names.filter((name) => Object.hasOwn(events, name));
  if (moment.kind === "call") return inputsOf(tablet, { ...moment, events: known(moment.events) });
  if (moment.kind !== "result") return inputsOf(tablet, moment);
  return inputsOf(tablet, {
    ...moment,
    ok: known(moment.ok),
    failed: known(moment.failed),
    unknown: known(moment.unknown),
  });
}

/** What a tablet decides at each moment. */
export function decide(tablet: Tablet, moments: readonly Moment[]): Decision[] {
  let state = zeroState(tablet);
  return moments.map((moment) => {
    const { newState, outputs } = step(tablet, state, inputsFor(tablet, moment));
    state = newState;
    return decisionOf(tablet, outputs);
  });
}

/**
 * Answers a question over sessions of any length. The states of hundreds of rules are too many to search together, so
 * it starts with the few that the question is about. If those allow no such session, nor do all. If they allow one,
 * it is tried on the real tablets, and the rule that spoils it joins the next search.
 */
export function findSession(question: Question, { deadline, mostRules = Infinity }: Limits): RuleFinding {
  const chosen = new Set(question.about);
  const finding = (outcome: RuleFinding["outcome"], moments: Moment[] = []): RuleFinding => ({
    outcome,
    moments,
    rules: [...chosen],
  });
  const left = (rule: Rule | undefined): rule is Rule => rule !== undefined && !chosen.has(rule);
  const askRules = question.tablets.flatMap((tablet) =>
    requireRules(tablet).rules.filter(({ action }) => action === "ask"),
  );
  const attempt = (moments: Moment[]): RuleFinding | Rule | undefined => {
    const decisions = question.tablets.map((tablet) => decide(tablet, moments));
    const tick = question.find(decisions);
    if (tick >= 0) return finding("found", moments.slice(0, tick + 1));
    return moments.flatMap((_, at) => decisions.map((list) => list[at].rule)).find(left);
  };
  while (chosen.size <= mostRules) {
    const moments = searchAmong(question, chosen, true, deadline);
    if (!moments) return finding("impossible");
    let result = attempt(moments);
    if (!result) {
      // No rule spoiled it, so it rests on a call being asked about. One as short may do without.
      const plain = searchAmong(question, chosen, false, deadline);
      result = (plain?.length === moments.length ? attempt(plain) : undefined) ?? askRules.find(left);
    }
    if (!result) throw new Error("a session that the rules allow did not replay on their netlist");
    if ("outcome" in result) return result;
    chosen.add(result);
  }
  return finding("undecided");
}
