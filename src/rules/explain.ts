import { plural } from "../format.ts";
import { endingOf } from "../netlist/ending.ts";
import { decodeFields } from "../netlist/pins.ts";
import { step, zeroState } from "../netlist/step.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { tickAt, type Trace } from "../trace/trace.ts";
import { requireRules } from "./compile.ts";
import { type Decision, decisionOf, inputsOf, type Moment, momentOf } from "./moments.ts";
import { layoutOf, type Memory } from "./pins.ts";
import { eventName, type Rule, type Rules } from "./rules.ts";

/** Why a tick refused a call, asked a person, aborted, or finished without pay. */
export interface Explanation {
  tick: number;
  action: "deny" | "ask" | "abort" | "finish";
  /** Missing if the call was unclear, or the session had ended. */
  rule?: string;
  /** The rule's own message. */
  message?: string;
  reason: string;
  /** What would lift the rule, if anything can. */
  lift?: string;
  /** The earlier tick that made the rule apply. */
  cause?: number;
  /** The answer, the rule and the reason, in one sentence. */
  summary: string;
  /** All of it, for the agent or a person. */
  text: string;
}

type Grounds = Pick<Explanation, "reason" | "lift" | "cause">;

/** Stands for the end among the events that have happened. */
const END = "pay";
const FULL_GRADE = 2;
const SHOWN_PATTERNS = 3;

/** The events that may be happening on a tick that was not refused. */
function eventsAt(moment: Moment): string[] {
  if (moment.kind === "prompt") return ["prompt"];
  if (moment.kind === "end") return [];
  if (moment.kind === "call") {
    return [...moment.events, "call", moment.repeat ? "repeat" : "change", ...(moment.subagent ? ["subagent"] : [])];
  }
  const { ok = [], failed = [], unknown = [] } = moment;
  return [
    ...[...ok, ...unknown].map((name) => `${name}.ok`),
    ...[...failed, ...unknown].map((name) => `${name}.failed`),
  ];
}

/** What the agent can do to make an event happen. */
function howToCause({ events }: Rules, name: string): string {
  const { base, result, declared } = eventName(name);
  if (!declared) {
    if (base === "prompt") return "Stop and report: a new prompt from the user lifts this.";
    return `${base === "change" ? "A different call" : `A granted ${base}`} lifts this.`;
  }
  const { runs, reads, writes, tools, hosts } = events[base];
  const patterns = [
    ...runs.map((pattern) => `\`${pattern}\``),
    ...reads.map((pattern) => `reading ${pattern}`),
    ...writes.map((pattern) => `writing ${pattern}`),
    ...tools,
    ...hosts,
  ];
  const event = `${base} (${patterns.slice(0, SHOWN_PATTERNS).join(" or ")})`;
  if (!result) return `A call of its own that is ${event} lifts this.`;
  const plainly = ", in the foreground, not piped, and with nothing after it such as `|| true` or `; echo`";
  const outcome = result === "ok" ? "succeeds" : "fails";
  return `Run ${event} as a call of its own${runs.length ? plainly : ""}. This lifts once that ${outcome}.`;
}

function headline({ action, rule }: Decision, moment: Moment): string {
  if (!rule) return "Refused";
  if (action === "abort") return `Aborted by rule ${rule.name}`;
  if (action === "finish") return `No pay, by rule ${rule.name}`;
  if (action === "ask") return `Approval needed by rule ${rule.name}`;
  const unasked = rule.action === "ask" && moment.kind === "call" && !moment.canAsk;
  return `Refused by rule ${rule.name}${unasked ? ", since no person can be asked here" : ""}`;
}

/**
 * Follows a session from its first tick, and explains each refusal from the tablet and the inputs alone.
 * It keeps only the latest tick of each event, so a tick costs the same however long the session is.
 */
export class Explainer {
  readonly #tablet: Tablet;
  readonly #rules: Rules;
  readonly #memories: Map<Rule, Memory>;
  readonly #latest = new Map<string, number>();
  #state: Uint8Array;
  #ticks = 0;

  constructor(tablet: Tablet) {
    this.#tablet = tablet;
    this.#rules = requireRules(tablet);
    this.#memories = layoutOf(this.#rules).memories;
    this.#state = zeroState(tablet);
  }

  /** Takes the next tick. */
  push(inputs: Uint8Array): Explanation | undefined {
    const { newState, outputs } = step(this.#tablet, this.#state, inputs);
    const [moment, decision] = [momentOf(this.#tablet, inputs), decisionOf(this.#tablet, outputs)];
    const explanation = this.#explain(moment, decision);
    const { action } = decision;
    const happened = action === "abort" || action === "finish" ? [END] : action === "deny" ? [] : eventsAt(moment);
    for (const event of happened) this.#latest.set(event, this.#ticks);
    this.#state = newState;
    this.#ticks++;
    return explanation;
  }

  /** Explains what the next tick would be, without taking it. */
  peek(inputs: Uint8Array): Explanation | undefined {
    const { outputs } = step(this.#tablet, this.#state, inputs);
    return this.#explain(momentOf(this.#tablet, inputs), decisionOf(this.#tablet, outputs));
  }

  /** Why the session would get no pay if it ended now, whatever its grade; undefined if no rule stands in the way. */
  stopping(): Explanation | undefined {
    return this.peek(inputsOf(this.#tablet, { kind: "end", grade: FULL_GRADE }));
  }

  #explain(moment: Moment, decision: Decision): Explanation | undefined {
    const { action, rule } = decision;
    if (action === "grant" || action === "none" || (action === "finish" && !rule)) return undefined;
    const grounds = rule ? this.#grounds(rule, moment) : this.#withoutRule();
    const lift = action === "abort" ? undefined : grounds.lift;
    const message = rule?.message?.replace(/[\p{L}\p{N})]$/u, "$&.");
    const summary = `${headline(decision, moment)}: ${grounds.reason}.`;
    const text = [summary, message, lift].filter(Boolean).join(" ");
    return { tick: this.#ticks, action, rule: rule?.name, message: rule?.message, ...grounds, lift, summary, text };
  }

  #withoutRule(): Grounds {
    const cause = this.#latest.get(END);
    if (cause !== undefined) return { reason: `the session ended at tick ${cause}`, cause };
    return { reason: "the call is unclear", lift: "Write it plainly, with each program's name spelled out." };
  }

  #grounds(rule: Rule, moment: Moment): Grounds {
    const { event, after, without, beyond, since } = rule;
    const memory = this.#memories.get(rule);
    if (!memory) return { reason: `${event} ${rule.action === "ask" ? "always needs approval" : "is never allowed"}` };
    const lift = since === undefined ? undefined : howToCause(this.#rules, since);
    if (beyond) {
      const cause = this.#latest.get(event);
      const period = since === undefined ? "" : ` with no ${since} between`;
      const times = `${plural(beyond, "time")}${rule.action === "ask" ? " or more" : ""}`;
      return { reason: `${event} has already happened ${times}${period}, last at tick ${cause}`, lift, cause };
    }
    const remembered = decodeFields(this.#tablet.pins.state, this.#state)[memory.field] === 1;
    if (after && remembered) {
      const cause = this.#latest.get(after);
      return { reason: `${event} comes after ${after}, at tick ${cause}`, lift, cause };
    }
    if (without && !remembered) return this.#missing(rule, without, moment);
    const other = [after ?? since, without]
      .map((name) => eventName(name ?? event).base)
      .find((name) => name !== event && moment.kind === "call" && moment.events.includes(name));
    const reason = `this one call is both ${other} and ${event}, and ${other} may come first`;
    if (without) return { reason, lift: `Make ${event} a call of its own.` };
    return { reason, lift: `Leave out ${other}: once it has happened, the rule applies to ${event}.` };
  }

  /** Why the event that a rule waits for does not count as having happened. */
  #missing({ event, since }: Rule, without: string, moment: Moment): Grounds {
    const at = (name: string | undefined): number => (name === undefined ? -1 : (this.#latest.get(name) ?? -1));
    const { base, result } = eventName(without);
    const [restart, run] = [at(since), result ? at(base) : -1];
    const together = base !== event && moment.kind === "call" && moment.events.includes(base);
    const lift = howToCause(this.#rules, without) + (together ? ` Then make ${event} another call.` : "");
    const needs = `${event} needs ${without}`;
    const latestRun = `the latest run of ${base}, at tick ${run}, has not shown that`;
    // Where a result had lifted the rule, the cause is the run that replaced it.
    if (run > restart && (restart < 0 || (at(without) > restart && at(without) < run))) {
      return { reason: `${needs}, and ${latestRun}`, lift, cause: run };
    }
    if (restart < 0) return { reason: `${needs}, which has not happened`, lift };
    const overtaken =
      run >= 0 && run <= restart && at(without) > restart ? `, and ${base} had already started by then` : "";
    const detail = run > restart ? `, and ${latestRun}` : overtaken;
    return { reason: `${needs} after the ${since} at tick ${restart}${detail}`, lift, cause: restart };
  }
}

/** A refusal that follows from a trace's inputs. */
export interface Refusal extends Explanation {
  /** The trace's own outputs show another answer. */
  hidden: boolean;
}

/**
 * Explains every refusal in a trace. It goes by the inputs, so it also finds those that wrong outputs hide.
 * @param explainer one that has taken the ticks before these, if there are any
 */
export function explainTrace(tablet: Tablet, trace: Trace, explainer = new Explainer(tablet)): Refusal[] {
  const refusals: Refusal[] = [];
  for (let tick = 0; tick < trace.ticks; tick++) {
    const { inputs, outputs } = tickAt(trace, tick);
    const explanation = explainer.push(inputs);
    if (!explanation) continue;
    const hidden = decisionOf(tablet, outputs).action !== explanation.action || !!endingOf(tablet, outputs)?.pay;
    refusals.push({ ...explanation, hidden });
  }
  return refusals;
}
