import { digestOf } from "../journal/hash-chain.ts";
import { labelled } from "./denial.ts";
import { commonHooks, commonReply, type HookClient, type HookInput } from "./hook-client.ts";

/** `source` is often missing, and then a subagent's notice is known only by how it begins. */
function fromPerson({ source, prompt = "" }: HookInput): boolean {
  return source ? source === "user" || source === "sdk" : !prompt.startsWith("<task-notification>");
}

/** Claude Code. */
export const claude: HookClient = {
  hooks: {
    ...commonHooks(
      { subagent: /^(Agent|Task)$/, readOnly: /^(Read|Glob|Grep|WebSearch|ToolSearch|ListAgents|AskUserQuestion)$/ },
      true,
    ),
    UserPromptSubmit: (input) => ({ type: "prompt", human: fromPerson(input), digest: digestOf(input.prompt) }),
    PostToolUseFailure: ({ tool_use_id: call = "", error = "", is_interrupt }) => {
      const exitCode = /^Exit code (\d{1,9})\b/.exec(error)?.[1];
      const outcome = is_interrupt ? "unknown" : "failed";
      return {
        type: "result",
        call,
        outcome,
        exitCode: exitCode ? Number(exitCode) : undefined,
        digest: digestOf(error),
      };
    },
    PermissionDenied: ({ tool_use_id: call = "" }) => ({ type: "result", call, outcome: "unstarted" }),
    PostToolBatch: ({ tool_calls = [] }) => ({
      type: "turn",
      answered: tool_calls.filter((call) => call.tool_response !== undefined).map((call) => call.tool_use_id),
    }),
    StopFailure: () => ({ type: "interrupt" }),
  },
  encode(hook, decision) {
    const halts = decision.action === "halt" && hook !== "SessionEnd" && hook !== "UserPromptSubmit";
    return {
      ...commonReply(hook, decision),
      ...(halts && { continue: false, stopReason: labelled(decision.message ?? "") }),
    };
  },
};
