import { formatCount } from "../format.ts";
import type { JsonObject } from "../netlist/json.ts";
import { serverKeys } from "./chat-completions.ts";
import type { Message, ToolDefinition } from "./endpoint.ts";
import { argumentsOf, type ModelCall, type Reply } from "./model.ts";

/** What one agent and its model have said. Plain data, so that it can be saved. */
export interface Conversation {
  /** The instructions and the task, which no compaction touches. */
  opening: Message[];
  messages: Message[];
  /** The size of the next request: the endpoint's last count, plus an estimate for what has been added since. */
  tokens: number;
}

const BYTES_PER_TOKEN = 4;
const SUMMARY_PROMPT =
  "Summarise this record of an agent's work, so that the agent can go on without it. " +
  "Keep results, decisions, names, what has been done and what remains. Reply with the summary alone.";

/** A rough count, for text that no endpoint has counted. */
export function estimateTokens(value: unknown): number {
  return Math.ceil(Buffer.byteLength(JSON.stringify(value)) / BYTES_PER_TOKEN);
}

/** Keeps the start and the end of a long text. */
export function clip(text: string, limit: number): string {
  const half = Math.max(1, Math.floor(limit / 2));
  const cut =
    text.length <= limit
      ? text
      : `${text.slice(0, half)}\n[${formatCount(text.length - 2 * half)} characters left out]\n${text.slice(-half)}`;
  // A round trip through UTF-8 mends a surrogate pair that was cut in two, which endpoints refuse.
  return Buffer.from(cut).toString();
}

export function userMessage(text: string): Message {
  return { role: "user", content: [{ type: "text", text }] };
}

function resultMessage(toolCallId: string, toolName: string, value: string): Message {
  return { role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output: { type: "text", value } }] };
}

export function startConversation(system: string | undefined, prompt: string): Conversation {
  const opening: Message[] = [userMessage(prompt)];
  if (system) opening.unshift({ role: "system", content: system });
  return { opening, messages: [], tokens: estimateTokens(opening) };
}

export function addMessage(conversation: Conversation, message: Message): void {
  conversation.messages.push(message);
  conversation.tokens += estimateTokens(message);
}

/** Gives the model the result of one of its calls. */
export function answerCall(conversation: Conversation, call: ModelCall, text: string): void {
  addMessage(conversation, resultMessage(call.id, call.function.name, text || "(no output)"));
}

/** Adds a reply. An empty one is left out, since endpoints refuse a message that holds nothing. */
export function addReply(conversation: Conversation, { text, calls, message, tokens }: Reply): void {
  if (calls.length || text.trim()) addMessage(conversation, message);
  conversation.tokens = tokens ?? conversation.tokens;
}

/** Leaves out what only the endpoint can read, such as encrypted reasoning. */
const readable = (key: string, value: unknown): unknown => (key === "providerOptions" ? undefined : value);

/**
 * Replaces the messages with the model's summary of them. With `keepLast`, the last reply stays, because its calls are
 * still to be answered. `summarise` gives undefined if it cannot; then nothing changes.
 */
export async function compact(
  conversation: Conversation,
  { keepLast, contextTokens, tools }: { keepLast: boolean; contextTokens: number; tools: readonly ToolDefinition[] },
  summarise: (request: Message[]) => Promise<string | undefined>,
): Promise<void> {
  const { opening, messages } = conversation;
  const end = keepLast ? messages.findLastIndex(({ role }) => role === "assistant") : messages.length;
  if (end > 0) {
    // Two characters a token is pessimistic, so that the request for a summary fits where the conversation does not.
    const record = [opening.at(-1), ...messages.slice(0, end)]
      .map((message) => JSON.stringify(message, readable))
      .join("\n");
    const summary = await summarise([
      { role: "system", content: SUMMARY_PROMPT },
      userMessage(clip(record, 2 * contextTokens)),
    ]);
    if (!summary?.trim()) return;
    messages.splice(0, end, userMessage(`Summary of the work so far:\n${summary}`));
  }
  conversation.tokens = estimateTokens([opening, messages, tools]);
}

/** A message of a version 1 checkpoint, in the form of chat completions. */
interface ChatMessage {
  role: Message["role"];
  content: string | null;
  tool_calls?: (ModelCall & JsonObject)[];
  tool_call_id?: string;
}

/** Reads the conversation of a version 1 checkpoint. */
export function migrateConversation(stored: unknown): Conversation {
  const { opening, messages, tokens } = stored as Record<"opening" | "messages", ChatMessage[]> & { tokens: number };
  const names = new Map<string, string>();
  function migrate({ role, content, tool_calls = [], tool_call_id = "" }: ChatMessage): Message {
    const text = content ?? "";
    if (role === "system") return { role, content: text };
    if (role === "user") return userMessage(text);
    if (role === "tool") return resultMessage(tool_call_id, names.get(tool_call_id) ?? "", text);
    const calls = tool_calls.map((call) => {
      names.set(call.id, call.function.name);
      const providerOptions = { openaiCompatible: serverKeys(call) };
      return {
        type: "tool-call",
        toolCallId: call.id,
        toolName: call.function.name,
        input: argumentsOf(call) ?? {},
        providerOptions,
      } as const;
    });
    return { role, content: text ? [{ type: "text", text }, ...calls] : calls };
  }
  return { opening: opening.map(migrate), messages: messages.map(migrate), tokens };
}
