import { z } from "zod";
import { digestOf } from "../journal/hash-chain.ts";
import type { JsonObject } from "../netlist/json.ts";
import type { Decision, EventBody } from "../govern/events.ts";
import { describeInput } from "./input.ts";

/** The fields of a hook's input that the adapters read. Claude Code and Codex share their names. */
export const hookInput = z.looseObject({
  hook_event_name: z.string(),
  session_id: z.string(),
  cwd: z.string().optional(),
  agent_id: z.string().nullish(),
  prompt: z.string().optional(),
  source: z.string().optional(),
  trigger: z.string().optional(),
  tool_name: z.string().optional(),
  tool_use_id: z.string().optional(),
  is_interrupt: z.boolean().optional(),
  error: z.string().optional(),
  tool_calls: z.array(z.looseObject({ tool_use_id: z.string() })).optional(),
  last_assistant_message: z.string().nullish(),
  background_tasks: z.array(z.looseObject({ id: z.string(), type: z.string() })).optional(),
});

export type HookInput = z.output<typeof hookInput>;

/** A coding agent that calls hooks. Each has an encoder of its own, because one's refusal is another's failed hook. */
export interface HookClient {
  /** A reader for each hook that is installed. */
  hooks: Readonly<Record<string, (input: HookInput) => EventBody>>;
  encode(hook: string, decision: Decision): JsonObject;
}

/** A client's built-in tools that are not simply commands with an effect. */
export interface ToolNames {
  subagent: readonly string[];
  readOnly: readonly string[];
}

/** Undefined if the list cannot tell: a workflow, for one, runs subagents that it does not name. */
function runningSubagents(tasks: HookInput["background_tasks"]): string[] | undefined {
  if (tasks?.some(({ type }) => !["subagent", "shell", "monitor"].includes(type))) return undefined;
  return tasks?.filter(({ type }) => type === "subagent").map(({ id }) => id);
}

/** The hooks that mean the same in both clients. */
export function commonHooks(tools: ToolNames): HookClient["hooks"] {
  const stop = ({ last_assistant_message, background_tasks }: HookInput): EventBody => ({
    type: "stop",
    answer: last_assistant_message ?? undefined,
    running: runningSubagents(background_tasks),
  });
  return {
    UserPromptSubmit: ({ prompt }) => ({ type: "prompt", human: true, digest: digestOf(prompt) }),
    PreToolUse: ({ tool_name: tool = "", tool_use_id: call = "", tool_input, mcp_server }) => ({
      type: "call",
      call,
      tool,
      kind: mcp_server || tool.startsWith("mcp__") ? "mcp" : tools.subagent.includes(tool) ? "subagent" : "builtin",
      readOnly: !mcp_server && tools.readOnly.includes(tool),
      ...describeInput(tool_input),
    }),
    PostToolUse: ({ tool_use_id: call = "", tool_response }) => ({
      type: "result",
      call,
      outcome: "returned",
      digest: digestOf(tool_response),
    }),
    SubagentStart: () => ({ type: "start" }),
    SubagentStop: stop,
    PreCompact: ({ trigger }) => ({ type: "compact", automatic: trigger === "auto" }),
    Stop: stop,
    Interrupt: () => ({ type: "interrupt" }),
    SessionEnd: () => ({ type: "interrupt" }),
  };
}
