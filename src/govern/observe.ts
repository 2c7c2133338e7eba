import { fieldsOf } from "../netlist/pins.ts";
import { TabletError } from "../errors.ts";
import { encodeFields, type FieldValues } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { gradeFields, gradeInputs, knownInputs } from "../rules/grade.ts";
import { inputsOf, type Moment, needsTick } from "../rules/moments.ts";

/** Each type of tool: its value of `tool_type`, and the output that lets it run. */
const TOOL_PINS = {
  function: { type: 0, run: "run_fn" },
  mcp: { type: 1, run: "run_mcp" },
  builtin: { type: 2, run: "run_builtin" },
} as const;
export type ToolType = keyof typeof TOOL_PINS;

/** What an agent asks of a tablet that counts turns, or tells it. */
export type TurnActivity = (
  | { kind: "nothing" | "search" | "spawn" }
  | { kind: "tools"; type: ToolType; batch: boolean }
  | { kind: "results"; ok: boolean; type?: ToolType; batch?: boolean }
  | { kind: "secret"; allowed: boolean }
  | { kind: "answer"; grade?: number }
) & {
  /** The budget is spent. */
  spent?: boolean;
  /** The context is nearly full. */
  crowded?: boolean;
  /** How a subagent has ended. */
  report?: "done" | "failed";
  environment?: number;
};

/** Anything that can become a tick. A tablet made from rules hears of single calls, results and prompts instead of turns. */
export type Activity = TurnActivity | Exclude<Moment, { kind: "end" }>;

/** Every output field by name, as in `{ call_model: 1, run_fn: 0, ... }`. */
export type Actions = Readonly<Record<string, number>>;

/** The inputs that {@link observeTurn} can set. */
const FED = `model_done model_tool tool_type tool_known tool_batch tool_ok ctx_high budget_low sub_req sub_done sub_fail
  secret_req vault_ok judge judge_ok env`.split(/\s+/);

function requestFields(activity: TurnActivity): FieldValues {
  const tools = "type" in activity &&
    activity.type && { tool_type: TOOL_PINS[activity.type].type, tool_batch: activity.batch };
  switch (activity.kind) {
    case "nothing":
      return {};
    case "tools":
      return { model_tool: true, tool_known: true, ...tools };
    case "results":
      return { tool_ok: activity.ok, ...tools };
    case "search":
      return { model_tool: true };
    case "secret":
      return { secret_req: true, vault_ok: activity.allowed };
    case "spawn":
      return { sub_req: true };
    case "answer":
      return gradeFields(activity.grade ?? 0);
  }
}

/** The inputs for an activity, by name. Every bit comes from the shape of what happened, and none from any text. */
export function observeTurn(tablet: Tablet, activity: TurnActivity): FieldValues {
  const { spent, crowded, report, environment } = activity;
  // A tablet with no `sub_fail` still has to free the slot.
  const sub_fail = report === "failed" && hasInput(tablet, "sub_fail");
  const ambient = { budget_low: spent, ctx_high: crowded, sub_fail, sub_done: !!report && !sub_fail, env: environment };
  return knownInputs(tablet, { ...requestFields(activity), ...ambient });
}

/** The inputs of an activity's tick, or undefined if this tablet has no use for it. */
export function observe(tablet: Tablet, activity: Activity): Uint8Array | undefined {
  if (activity.kind === "call" || activity.kind === "result" || activity.kind === "prompt") {
    return tablet.rules && needsTick(tablet, activity) ? inputsOf(tablet, activity) : undefined;
  }
  if (!tablet.rules) return encodeFields(tablet.pins.inputs, observeTurn(tablet, activity));
  return activity.kind === "answer" ? gradeInputs(tablet, activity.grade ?? 0) : undefined;
}

/** Whether a tick's outputs give an activity what it asked for. */
export function grants(actions: Actions, activity: TurnActivity): boolean {
  if (activity.kind === "tools") return !!actions[TOOL_PINS[activity.type].run];
  const pins = { answer: "finish", search: "tool_search", secret: "vault_grant", spawn: "spawn_sub" };
  return activity.kind !== "nothing" && activity.kind !== "results" && !!actions[pins[activity.kind]];
}

export function hasInput(tablet: Tablet, name: string): boolean {
  return fieldsOf(tablet.pins.inputs).has(name);
}

/** Refuses a tablet that lacks a pin that `purpose` needs, or has an input that would stay 0 whatever happened. */
export function checkPins(tablet: Tablet, purpose: string, needed: Record<"inputs" | "outputs", string[]>): void {
  if (tablet.rules) return;
  const missing = (["inputs", "outputs"] as const).flatMap((side) =>
    needed[side].filter((name) => !fieldsOf(tablet.pins[side]).has(name)),
  );
  const unfed = [...fieldsOf(tablet.pins.inputs).keys()].filter((name) => !FED.includes(name));
  const fault = missing.length
    ? `it has no ${missing.join(", ")} pin`
    : unfed.length && `nothing feeds its input ${unfed.slice(0, 12).join(", ")}, so a rule on that would never apply`;
  if (fault) throw new TabletError(`${tablet.name} cannot ${purpose}: ${fault}`);
}
