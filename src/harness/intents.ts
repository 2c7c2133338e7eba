import { CONTROL_NAMES, type ToolSpec } from "../task/schema.ts";
import type { ToolDefinition } from "./endpoint.ts";
import { argumentsOf, type ModelCall } from "./model.ts";
import type { Outcome } from "./tools/tool.ts";
import type { ListedTool } from "./tools/toolbox.ts";

/** A call to a listed tool. `id` is the harness's own, and is unique within a run. */
export interface PendingCall {
  id: string;
  request: ModelCall;
  idempotent: boolean;
  attempts: number;
  outcome?: Outcome;
}

/** One thing that the model wants, of a kind that one tick can put to the tablet. */
export type Intent =
  | { kind: "answer"; text: string }
  | { kind: "tools"; type: ToolSpec["type"]; calls: PendingCall[] }
  | { kind: "search"; requests: ModelCall[] }
  | { kind: "secret"; name: string; request?: ModelCall }
  | { kind: "spawn"; prompt: string; request: ModelCall };

/** The tools by which the model asks the harness itself. Each takes one text. */
export const CONTROL_TOOLS = {
  search_tools: { argument: "query", description: "Find and load more tools, by words that describe them." },
  request_secret: {
    argument: "name",
    description:
      "Let your tools use a secret. You never see its value. Asking for one that is not listed ends the task.",
  },
  spawn_subagent: {
    argument: "prompt",
    description:
      "Start a subagent that has your tools but sees only this prompt. It works while you do, and its report " +
      "arrives as a message. To wait for a report, reply without calling a tool.",
  },
} as const;
export type ControlName = (typeof CONTROL_NAMES)[number];

/** A control tool as the model sees it. */
export function controlDefinition(name: ControlName, secrets: readonly string[]): ToolDefinition {
  const { argument, description } = CONTROL_TOOLS[name];
  return {
    name,
    description: name === "request_secret" ? `${description} The secrets: ${secrets.join(", ")}.` : description,
    parameters: { type: "object", properties: { [argument]: { type: "string" } }, required: [argument] },
  };
}

/** The text that a call gives to a control tool, if it gives one. */
export function controlArgument(name: ControlName, request: ModelCall): string | undefined {
  const value = argumentsOf(request)?.[CONTROL_TOOLS[name].argument];
  return typeof value === "string" && value.trim() ? value.trim() : undefined;
}

/** The model's calls that an intent must answer. */
export function requestsOf(intent: Intent): ModelCall[] {
  if (intent.kind === "tools") return intent.calls.map((call) => call.request);
  if (intent.kind === "search") return intent.requests;
  return intent.kind !== "answer" && intent.request ? [intent.request] : [];
}

/** What {@link planIntents} must know of the agent. */
export interface Planner {
  controls: readonly ControlName[];
  /** A tool whose definition the model has been given. */
  known: (name: string) => ListedTool | undefined;
  granted: readonly string[];
  nextId: () => string;
  reject: (request: ModelCall, reason: string) => void;
}

/** The most calls that are taken from one reply. */
const MAX_CALLS = 256;

/**
 * Splits one reply's calls into intents. A tick carries one kind of request and one type of tool, so a mixed batch
 * takes several. Secrets come first, because the tools of the same reply may need them.
 */
export function planIntents(requests: readonly ModelCall[], planner: Planner): Intent[] {
  const secrets: Extract<Intent, { kind: "secret" }>[] = [];
  const spawns: Intent[] = [];
  const searches: ModelCall[] = [];
  const batches = new Map<ToolSpec["type"], PendingCall[]>();
  const needed = new Set<string>();
  requests.forEach((request, index) => {
    if (index >= MAX_CALLS) return planner.reject(request, `a reply may hold ${MAX_CALLS} calls at most`);
    const tool = planner.known(request.function.name);
    const control = planner.controls.find((name) => name === request.function.name);
    if (tool) {
      const call = { id: planner.nextId(), request, idempotent: tool.idempotent, attempts: 0 };
      batches.set(tool.type, [...(batches.get(tool.type) ?? []), call]);
      for (const name of tool.secrets) needed.add(name);
    } else if (!control || control === "search_tools") searches.push(request);
    else {
      const text = controlArgument(control, request);
      if (!text) planner.reject(request, `it needs "${CONTROL_TOOLS[control].argument}" as text`);
      else if (control === "request_secret") secrets.push({ kind: "secret", name: text, request });
      else spawns.push({ kind: "spawn", prompt: text, request });
    }
  });
  for (const name of [...planner.granted, ...secrets.map((intent) => intent.name)]) needed.delete(name);
  return [
    ...secrets,
    ...[...needed].map((name): Intent => ({ kind: "secret", name })),
    ...(searches.length ? [{ kind: "search", requests: searches } as const] : []),
    ...spawns,
    ...[...batches].map(([type, calls]): Intent => ({ kind: "tools", type, calls })),
  ];
}
