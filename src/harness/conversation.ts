import { formatCount } from "../format.ts";
import type { Message, Reply, ModelCall, ToolDefinition } from "./model.ts";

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
  if (text.length <= limit) return text;
  const half = Math.max(1, Math.floor(limit / 2));
  const cut = `${text.slice(0, half)}\n[${formatCount(text.length - 2 * half)} characters left out]\n${text.slice(-half)}`;
  // A round trip through UTF-8 mends a surrogate pair that was cut in two, which endpoints refuse.
  return Buffer.from(cut).toString();
}

export function startConversation(system: string | undefined, prompt: string): Conversation {
  const opening: Message[] = [{ role: "user", content: prompt }];
  if (system) opening.unshift({ role: "system", content: system });
  return { opening, messages: [], tokens: estimateTokens(opening) };
}

export function addMessage(conversation: Conversation, message: Message): void {
  conversation.messages.push(message);
  conversation.tokens += estimateTokens(message);
}

/** Gives the model the result of one of its calls. */
export function answerCall(conversation: Conversation, call: ModelCall, text: string): void {
  addMessage(conversation, { role: "tool", tool_call_id: call.id, content: text || "(no output)" });
}

/** Adds a reply. An empty one is left out, since endpoints refuse a message that holds nothing. */
export function addReply(conversation: Conversation, { text, calls, tokens }: Reply): void {
  if (calls.length) addMessage(conversation, { role: "assistant", content: text || null, tool_calls: calls });
  else if (text.trim()) addMessage(conversation, { role: "assistant", content: text });
  conversation.tokens = tokens ?? conversation.tokens;
}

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
    const record = [opening.at(-1), ...messages.slice(0, end)].map((message) => JSON.stringify(message)).join("\n");
    const summary = await summarise([
      { role: "system", content: SUMMARY_PROMPT },
      { role: "user", content: clip(record, 2 * contextTokens) },
    ]);
    if (!summary?.trim()) return;
    messages.splice(0, end, { role: "user", content: `Summary of the work so far:\n${summary}` });
  }
  conversation.tokens = estimateTokens([opening, messages, tools]);
}
