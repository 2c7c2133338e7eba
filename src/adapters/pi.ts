import type { EventBody, EventOf, GateDecision } from "../govern/events.ts";
import { digestOf } from "../journal/hash-chain.ts";
import { labelled } from "./denial.ts";
import { type GateOptions, sendEvent } from "./gate.ts";
import { fingerprintSettings } from "./settings.ts";

// The parts of pi's extension API that are used here, so that users of this package need not install pi.
interface PiContext {
  cwd: string;
  hasUI: boolean;
  ui: {
    notify(message: string, type?: "info" | "warning" | "error"): void;
    confirm(title: string, message: string): Promise<boolean>;
  };
  sessionManager: { getSessionId(): string };
  signal?: AbortSignal;
  abort(): void;
}

interface PiMessage {
  role: string;
  content?: string | { type: string; text?: string }[];
  stopReason?: string;
  usage?: { totalTokens?: number };
}

interface PiEvents {
  input: { text: string; source: string; streamingBehavior?: string };
  before_agent_start: unknown;
  message_end: { message: PiMessage };
  tool_call: { toolCallId: string; toolName: string; input: unknown };
  tool_execution_end: { toolCallId: string; result: unknown; isError: boolean; durationMs?: number };
  turn_end: unknown;
  session_before_compact: { reason: string };
  agent_before_settle: unknown;
  agent_settled: { aborted: boolean };
}

interface Pi {
  on<K extends keyof PiEvents>(name: K, handler: (event: PiEvents[K], context: PiContext) => unknown): unknown;
}

export interface PiOptions extends GateOptions {
  /** The file that loads the extension. A change to it during a session stops payment. */
  settings?: string;
  /** The tools of add-ons that start child agents. By default `subagent`. */
  subagentTools?: readonly string[];
}

const READ_ONLY = ["read", "grep", "find", "ls", "tool_search"];
const BUILT_IN = [...READ_ONLY, "bash", "powershell", "edit", "write", "codemode"];
/** Holds `PID:CONVERSATION`, so that a pi started by this one is governed as its subagent. */
const PARENT_VARIABLE = "TABLET_PI_PARENT";

function identify(context: PiContext): { conversation: string; agent?: string } {
  const own = context.sessionManager.getSessionId();
  const [, pid, conversation] = /^(\d+):(.+)$/.exec(process.env[PARENT_VARIABLE] ?? "") ?? [];
  if (conversation && Number(pid) !== process.pid) return { conversation, agent: own };
  process.env[PARENT_VARIABLE] = `${process.pid}:${own}`;
  return { conversation: own };
}

const partsOf = (message?: PiMessage): { type: string; text?: string }[] =>
  Array.isArray(message?.content) ? message.content : [];

const callsIn = (message?: PiMessage): number => partsOf(message).filter(({ type }) => type === "toolCall").length;
const isCut = (message?: PiMessage): boolean => message?.stopReason === "error" || message?.stopReason === "aborted";

/**
 * An extension that puts pi under the gateway's tablet.
 * @example export default piExtension({ gateway: "/home/me/project/.tablet" });
 */
export function piExtension(options: PiOptions = {}): (pi: Pi) => void {
  const { settings, subagentTools = ["subagent"] } = options;
  const kindOf = (tool: string): EventOf<"call">["kind"] => {
    if (subagentTools.includes(tool)) return "subagent";
    return BUILT_IN.includes(tool) ? "builtin" : tool.startsWith("mcp__") ? "mcp" : "function";
  };

  return (pi) => {
    let prompt: EventBody = { type: "prompt", human: false };
    let reply: PiMessage | undefined;
    let tokens = 0;
    let told: string | undefined;
    const granted = new Set<string>();

    async function send(context: PiContext, body: EventBody): Promise<GateDecision> {
      const where = {
        ...identify(context),
        workspace: context.cwd,
        settings: settings && fingerprintSettings(settings),
      };
      const event = { ...body, ...where, client: "pi", tokens } as const;
      tokens = 0;
      const decision = await sendEvent(options, event);
      if (decision.message && decision.message !== told) {
        told = decision.message;
        if (context.hasUI) context.ui.notify(labelled(told), decision.action === "proceed" ? "info" : "warning");
        else console.error(labelled(told));
      }
      return decision;
    }

    pi.on("input", ({ text, source, streamingBehavior }) => {
      if (!streamingBehavior) prompt = { type: "prompt", human: source !== "extension", digest: digestOf(text) };
    });
    pi.on("before_agent_start", async (_, context) => {
      told = undefined;
      await send(context, prompt);
      prompt = { type: "prompt", human: false };
    });
    pi.on("message_end", ({ message }) => {
      if (message.role !== "assistant") return;
      reply = message;
      tokens += Math.ceil(message.usage?.totalTokens ?? 0);
    });
    pi.on("tool_call", async ({ toolCallId: call, toolName: tool, input }, context) => {
      const details = {
        kind: kindOf(tool),
        readOnly: READ_ONLY.includes(tool),
        parallel: callsIn(reply) > 1,
        input,
        canAsk: context.hasUI,
      };
      const { action, message = "" } = await send(context, { type: "call", call, tool, ...details });
      if (action === "proceed" || action === "ask") granted.add(call);
      if (action === "proceed" || (action === "ask" && (await context.ui.confirm(`Run ${tool}?`, labelled(message)))))
        return undefined;
      return { block: true, reason: labelled(message), terminate: action === "halt" };
    });
    pi.on("tool_execution_end", async ({ toolCallId: call, result, isError, durationMs }, context) => {
      const ran = durationMs !== undefined;
      if (!granted.delete(call) && !ran) return;
      // An error does not mean that a cancelled call had no effect.
      const failure = context.signal?.aborted ? "unknown" : "failed";
      const outcome = !isError ? "returned" : ran ? failure : "unstarted";
      await send(context, { type: "result", call, outcome, digest: digestOf(result) });
    });
    pi.on("turn_end", async (_, context) => {
      // Some models end a reply that has calls with "stop".
      if (!callsIn(reply) || isCut(reply)) return;
      if ((await send(context, { type: "turn" })).action !== "proceed") context.abort();
    });
    pi.on("session_before_compact", async ({ reason }, context) => {
      await send(context, { type: "compact", automatic: reason !== "manual" });
    });
    pi.on("agent_before_settle", async (_, context) => {
      const { action, message = "" } = isCut(reply) ? { action: "proceed" } : await send(context, { type: "stopping" });
      const entry = { type: "custom_message", customType: "agent-tablet", content: labelled(message), display: true };
      return action === "refuse" ? { entries: [entry], continue: true } : undefined;
    });
    pi.on("agent_settled", async ({ aborted }, context) => {
      const answer = partsOf(reply).flatMap(({ type, text }) => (type === "text" ? [text] : []));
      await send(context, aborted || isCut(reply) ? { type: "interrupt" } : { type: "stop", answer: answer.join("") });
    });
  };
}
