import { TabletError } from "../errors.ts";
import { byteLength, getBit, setBit } from "../netlist/bits.ts";
import { GRADES } from "../netlist/known.ts";
import { type Field, fieldsOf, readField } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { requireRules } from "./compile.ts";
import { eventName, eventsOf, MOMENTS, type Rule } from "./rules.ts";

/** A tool call that the agent asks for. */
export interface CallMoment {
  kind: "call";
  /** Every event of the rule file that the call may be. */
  events: readonly string[];
  /** It starts a subagent. */
  subagent?: boolean;
  /** It has the tool and arguments of that agent's call before, which failed. */
  repeat?: boolean;
  /** It could not be read. */
  unclear?: string | boolean;
  /** The client will ask a person. Otherwise `ask` is `deny`. */
  canAsk?: boolean;
}

/** How the events of a call that ran have ended. An `unknown` result can make a rule apply, but lifts none. */
export interface ResultMoment {
  kind: "result";
  ok?: readonly string[];
  failed?: readonly string[];
  unknown?: readonly string[];
}

/** What one tick of a rule file's tablet is told. */
export type Moment = CallMoment | ResultMoment | { kind: "prompt" } | { kind: "end"; grade: number };

/** What one tick answers. */
export interface Decision {
  /** `none` is for a result or a prompt after which the session goes on. */
  action: "grant" | "deny" | "ask" | "abort" | "finish" | "none";
  /** With `finish`, the rule that withheld pay. A `deny` has none if the call is unclear or the session has ended. */
  rule?: Rule;
}

/** Whether a moment can matter. Calls and the end always do; a prompt or result only if a rule reads it. */
export function needsTick(tablet: Tablet, moment: Moment): boolean {
  const { rules } = requireRules(tablet);
  if (moment.kind === "prompt") return rules.some((rule) => eventsOf(rule).some(({ base }) => base === "prompt"));
  if (moment.kind !== "result") return true;
  const reads = (name: string | undefined, inDoubt: boolean): boolean => {
    const { base, result } = eventName(name ?? "call");
    return !!result && (!!moment[result]?.includes(base) || (inDoubt && !!moment.unknown?.includes(base)));
  };
  return rules.some(
    ({ event, after, without, since }) =>
      reads(event, true) || reads(after, true) || reads(without, false) || reads(since, without !== undefined),
  );
}

/**
 * The inputs for a moment. Events that no rule reads have no pin.
 * @example inputsOf(tablet, { kind: "call", events: ["push", "shell"] })
 */
export function inputsOf(tablet: Tablet, moment: Moment): Uint8Array {
  const { events } = requireRules(tablet);
  const fields = fieldsOf(tablet.pins.inputs);
  const inputs = new Uint8Array(byteLength(tablet.nIn));
  const set = (name: string, value: number): void =>
    fields.get(name)?.pins.forEach((pin, weight) => setBit(inputs, pin, (value >> weight) & 1));
  const mark = (prefix: string, names: readonly string[] = []): void => {
    for (const name of names) {
      if (!Object.hasOwn(events, name)) throw new TabletError(`the rules have no event named ${name}`);
      set(prefix + name, 1);
    }
  };
  set("moment", MOMENTS.indexOf(moment.kind));
  if (moment.kind === "call") {
    mark("is_", moment.events);
    if (moment.subagent) set("is_subagent", 1);
    if (moment.repeat) set("is_repeat", 1);
    if (moment.unclear) set("unclear", 1);
    if (moment.canAsk) set("can_ask", 1);
  } else if (moment.kind === "result") {
    for (const names of [moment.ok, moment.unknown]) mark("ok_", names);
    for (const names of [moment.failed, moment.unknown]) mark("failed_", names);
  } else if (moment.kind === "end") {
    if (!(moment.grade in GRADES)) throw new TabletError(`a grade is 0, 1 or 2, not ${moment.grade}`);
    set("judge", moment.grade);
  }
  return inputs;
}

function valueOf(names: readonly string[], field: string, vector: Uint8Array): number {
  return readField(fieldsOf(names).get(field) as Field, vector);
}

/** The moment that a tick's inputs stand for. */
export function momentOf(tablet: Tablet, inputs: Uint8Array): Moment {
  const names = tablet.pins.inputs;
  const kind = MOMENTS[valueOf(names, "moment", inputs)];
  if (kind === "prompt") return { kind };
  if (kind === "end") return { kind, grade: valueOf(names, "judge", inputs) };
  const set = names.filter((_, pin) => getBit(inputs, pin));
  const marked = (prefix: string): string[] =>
    set.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
  if (kind === "result") {
    const [ok, failed] = [marked("ok_"), marked("failed_")];
    const unknown = ok.filter((name) => failed.includes(name));
    const known = (name: string): boolean => !unknown.includes(name);
    return { kind, ok: ok.filter(known), failed: failed.filter(known), unknown };
  }
  return {
    kind,
    events: marked("is_").filter((name) => eventName(name).declared),
    subagent: set.includes("is_subagent"),
    repeat: set.includes("is_repeat"),
    unclear: set.includes("unclear"),
    canAsk: set.includes("can_ask"),
  };
}

/** @example describeMoment({ kind: "call", events: ["push", "shell"] }) // "call: push, shell" */
export function describeMoment(moment: Moment): string {
  if (moment.kind === "prompt") return "prompt";
  if (moment.kind === "end") return `end, graded ${GRADES.at(moment.grade) ?? moment.grade}`;
  const parts =
    moment.kind === "call"
      ? [...moment.events, ...(["subagent", "repeat", "unclear"] as const).filter((flag) => moment[flag])]
      : [
          ...(moment.ok ?? []).map((name) => `${name}.ok`),
          ...(moment.failed ?? []).map((name) => `${name}.failed`),
          ...(moment.unknown ?? []).map((name) => `${name} unknown`),
        ];
  return parts.length ? `${moment.kind}: ${parts.join(", ")}` : moment.kind;
}

const DECIDING_PINS = ["abort", "finish", "deny", "ask", "grant"] as const;

/** The decision in a tick's outputs. */
export function decisionOf(tablet: Tablet, outputs: Uint8Array): Decision {
  const names = tablet.pins.outputs;
  const { rules } = requireRules(tablet);
  const action = DECIDING_PINS.find((name) => valueOf(names, name, outputs)) ?? "none";
  const number = valueOf(names, "rule", outputs);
  return number ? { action, rule: rules[number - 1] } : { action };
}
