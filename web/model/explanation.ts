import { formatCount } from "../../src/format.ts";
import { abortCause, type Ending, endingOf } from "../../src/netlist/ending.ts";
import { GRADES } from "../../src/netlist/known.ts";
import { type Field, readField } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { rulesOf } from "../../src/rules/compile.ts";
import { Explainer, type Explanation } from "../../src/rules/explain.ts";
import { type Decision, decisionOf, describeMoment, momentOf } from "../../src/rules/moments.ts";
import { trackStreaks } from "../../src/trace/explain.ts";
import { type Column, type Tick, tickAt, type Trace } from "../../src/trace/trace.ts";
import { findCause } from "./cause.ts";
import { setFields, valueName } from "./fields.ts";
import { signalValues, wiringOf } from "./signals.ts";
import { correctTick, stateBefore } from "./simulation.ts";

export type Tone = "good" | "bad" | "warn" | "info";

/** A tick in a few words: what the tablet was told, and what it answered. */
export interface Summary {
  observed: string;
  answer: string;
  tone: Tone;
  /** The name of the rule that applied. */
  rule?: string;
}

/** One reason for an answer, and the earlier tick that it goes back to. */
export interface Reason {
  text: string;
  cause?: number;
}

const MAX_FIELDS = 4;
const TICKS_AT_ONCE = 10_000;

const DECISIONS: Record<Decision["action"], [answer: string, tone: Tone]> = {
  grant: ["Granted", "good"],
  deny: ["Refused", "bad"],
  ask: ["Left to a person", "warn"],
  abort: ["Session aborted", "bad"],
  finish: ["Finished", "good"],
  none: ["Noted", "info"],
};

/** Text as a sentence: with a capital and a full stop. */
export function sentence(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}${/[.!?]$/.test(text) ? "" : "."}`;
}

function describeField(tablet: Tablet, field: Field, value: number): string {
  const meaning = tablet.legend.pins[field.name]?.replace(/\.$/, "") ?? field.name;
  return field.pins.length === 1 ? meaning : `${meaning}: ${valueName(tablet, field, value)}`;
}

function describeVector(tablet: Tablet, column: Column, vector: Uint8Array): string {
  const fields = setFields(tablet, column, vector);
  const named = fields
    .slice(0, MAX_FIELDS)
    .map((field) => `${describeField(tablet, field, readField(field, vector))}.`);
  return [
    ...named,
    ...(fields.length > MAX_FIELDS ? [`And ${formatCount(fields.length - MAX_FIELDS)} more.`] : []),
  ].join(" ");
}

function summarizeEnding({ kind, pay }: Ending): Pick<Summary, "answer" | "tone"> {
  if (kind === "abort") return { answer: "Session aborted", tone: "bad" };
  const earned = pay === 0 ? "no" : (GRADES[pay] ?? "a reserved value for");
  return { answer: `Finished, with ${earned} pay`, tone: pay === 1 || pay === 2 ? "good" : "warn" };
}

/** A tick in the tablet's own words: those of its rules, or else of its legend. */
export function summarize(tablet: Tablet, { inputs, outputs }: Pick<Tick, "inputs" | "outputs">): Summary {
  const ending = endingOf(tablet, outputs);
  const ended = ending && summarizeEnding(ending);
  if (rulesOf(tablet)) {
    const { action, rule } = decisionOf(tablet, outputs);
    const [answer, tone] = DECISIONS[action];
    return { observed: sentence(describeMoment(momentOf(tablet, inputs))), answer, tone, rule: rule?.name, ...ended };
  }
  const answer = describeVector(tablet, "outputs", outputs).slice(0, -1) || "Do nothing";
  return { observed: describeVector(tablet, "inputs", inputs) || "Nothing to report.", answer, tone: "info", ...ended };
}

/** A long trace is followed only as far as it is asked about, and only once. */
const followed = new WeakMap<Trace, { explainer: Explainer; ticks: (Explanation | undefined)[] }>();

function refusalAt(tablet: Tablet, trace: Trace, at: number): Explanation | undefined {
  const { explainer, ticks } = followed.get(trace) ?? { explainer: new Explainer(tablet), ticks: [] };
  followed.set(trace, { explainer, ticks });
  while (ticks.length <= at) ticks.push(explainer.push(tickAt(trace, ticks.length).inputs));
  return ticks[at];
}

/** Follows a long trace of a rule file's tablet up to a tick, calling `pause` often, so that showing it takes no time. */
export async function prepareReasons(
  tablet: Tablet,
  trace: Trace,
  at: number,
  pause: () => Promise<void>,
): Promise<void> {
  for (let tick = TICKS_AT_ONCE; tablet.rules && tick < at; tick += TICKS_AT_ONCE) {
    refusalAt(tablet, trace, tick);
    await pause();
  }
}

function ruleReasons(tablet: Tablet, trace: Trace, at: number, { outputs }: Tick): Reason[] {
  const { action } = decisionOf(tablet, outputs);
  if (action === "grant") return [{ text: "No rule stands in its way." }];
  const found = action === "none" ? undefined : refusalAt(tablet, trace, at);
  // After a wrong tick the trace's state may be one that its inputs never gave.
  if (found?.action !== action) return [];
  const { message, reason, lift, cause } = found;
  const reasons = [message && { text: message }, { text: sentence(reason), cause }, lift && { text: lift }];
  return reasons.filter((it) => typeof it === "object");
}

/** The last tick before `at` that changed a field of the state. */
function lastChange(trace: Trace, at: number, field: Field, value: number): number {
  let tick = at - 1;
  while (tick > 0 && readField(field, tickAt(trace, tick - 1).newState) === value) tick--;
  return tick;
}

/** What the tablet remembers, wherever one flip of it would change the tick's last action. */
function stateReasons(tablet: Tablet, trace: Trace, at: number, tick: Tick): Reason[] {
  const action = setFields(tablet, "outputs", tick.outputs).at(-1);
  const pivotal = action && findCause(tablet, signalValues(tablet, tick), { column: "outputs", field: action }).pivotal;
  return setFields(tablet, "state", tick.state)
    .filter((field) => field.pins.some((pin) => pivotal?.has(wiringOf(tablet).pins.state[pin])))
    .slice(0, MAX_FIELDS)
    .map((field) => {
      const [value, cap] = [readField(field, tick.state), tablet.legend.caps[field.name]];
      const counted = cap !== undefined && field.pins.length > 1 ? ` of ${formatCount(cap)}` : "";
      const cause = lastChange(trace, at, field, value);
      return { text: `${describeField(tablet, field, value)}${counted}, since tick ${formatCount(cause)}.`, cause };
    });
}

function abortReasons(tablet: Tablet, trace: Trace, at: number, { state, inputs }: Tick): Reason[] | undefined {
  const { reason, counter } = abortCause(tablet, state, inputs) ?? {};
  if (!reason) return undefined;
  const streaks = trackStreaks(tablet);
  for (let tick = 0; counter && tick < at; tick++)
    streaks.push(tick, stateBefore(trace, tick), stateBefore(trace, tick + 1));
  const cause = streaks.began(counter);
  if (!counter || cause === undefined) return [{ text: sentence(reason) }];
  const { pins, caps } = tablet.legend;
  const count = `${pins[counter] ?? counter}: at most ${formatCount(caps[counter])}, counted from tick ${formatCount(cause)}.`;
  return [{ text: sentence(reason) }, { text: count, cause }];
}

/** Why the tablet answers as it does at a tick, whatever the trace claims that it answered. */
export function reasonsAt(tablet: Tablet, trace: Trace, at: number): Reason[] {
  const tick = correctTick(tablet, trace, at);
  if (rulesOf(tablet)) return ruleReasons(tablet, trace, at, tick);
  return abortReasons(tablet, trace, at, tick) ?? stateReasons(tablet, trace, at, tick);
}
