import { z } from "zod";
import type { EventBody, GateDecision } from "../govern/events.ts";
import { digestOf } from "../journal/hash-chain.ts";
import { isObject, type JsonObject } from "../netlist/json.ts";
import { denial, labelled } from "./denial.ts";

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
  parent_tool_use_id: z.string().nullish(),
  stop_hook_active: z.boolean().optional(),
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
  encode(hook: string, decision: GateDecision): JsonObject;
}

/** A client's built-in tools that are not simply commands with an effect. */
export interface ToolNames {
  subagent: RegExp;
  readOnly: RegExp;
  /** Those that give no result when they fail. */
  silent?: RegExp;
}

/** Undefined if the list cannot tell: a workflow, for one, runs subagents that it does not name. */
function runningSubagents(tasks: HookInput["background_tasks"]): string[] | undefined {
  if (tasks?.some(({ type }) => !["subagent", "shell", "monitor"].includes(type))) return undefined;
  return tasks?.filter(({ type }) => type === "subagent").map(({ id }) => id);
}

/** The hooks that mean the same in both clients. */
export function commonHooks(tools: ToolNames, canAsk = false): HookClient["hooks"] {
  const stop = ({ last_assistant_message, background_tasks }: HookInput): EventBody => ({
    type: "stop",
    answer: last_assistant_message ?? undefined,
    running: runningSubagents(background_tasks),
    background: background_tasks?.some(({ type }) => type === "shell" || type === "monitor"),
  });
  return {
    UserPromptSubmit: ({ prompt }) => ({ type: "prompt", human: true, digest: digestOf(prompt) }),
    PreToolUse: ({
      tool_name: tool = "",
      tool_use_id: call = "",
      tool_input: input,
      mcp_server,
      parent_tool_use_id,
    }) => ({
      ...{ type: "call", call, tool, input, canAsk },
      kind: mcp_server || tool.startsWith("mcp__") ? "mcp" : tools.subagent.test(tool) ? "subagent" : "builtin",
      readOnly: !mcp_server && tools.readOnly.test(tool),
      silentFailure: tools.silent?.test(tool),
      within: parent_tool_use_id ?? undefined,
    }),
    PostToolUse: ({ tool_use_id: call = "", tool_response: response }) => ({
      type: "result",
      call,
      // A command that has gone into the background, or was cut short, has no status yet.
      outcome: isObject(response) && (response.backgroundTaskId ?? response.interrupted) ? "answered" : "returned",
      digest: digestOf(response),
    }),
    SubagentStart: () => ({ type: "start" }),
    SubagentStop: stop,
    PreCompact: ({ trigger }) => ({ type: "compact", automatic: trigger === "auto" }),
    Stop: stop,
    Interrupt: () => ({ type: "interrupt" }),
    SessionEnd: () => ({ type: "interrupt", exit: true }),
  };
}

/** The replies that mean the same in both clients: a notice, and the refusal of a tool, a prompt or a stop. */
export function commonReply(hook: string, { action, message = "" }: GateDecision): JsonObject {
  if (action === "proceed" || hook === "SessionEnd") return message ? { systemMessage: labelled(message) } : {};
  if (hook === "PreToolUse") return denial(message, action === "ask" ? "ask" : "deny");
  const blocks = hook === "UserPromptSubmit" || (hook === "Stop" && action === "refuse");
  return blocks ? { decision: "block", reason: labelled(message) } : {};
}
