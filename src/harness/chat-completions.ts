// Many servers speak chat completions, each a little differently. These are the differences that the library leaves.
import type { JSONObject, LanguageModelV3Content, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { isObject, type JsonObject, textOf } from "../netlist/json.ts";
import type { Message } from "./endpoint.ts";

const objectsIn = (value: unknown): JsonObject[] => (Array.isArray(value) ? value.filter(isObject) : []);

/** Fills in what simple servers leave out of a reply that is not streamed. That it came whole stands for its ending. */
export function tidyChatReply({ choices, usage }: JsonObject): JsonObject {
  for (const choice of objectsIn(choices)) {
    choice.finish_reason ||= choice.error ? "error" : "stop";
    if (!isObject(choice.message)) continue;
    choice.message.role = "assistant";
    for (const part of objectsIn(choice.message.content)) part.type ??= "text";
    for (const { function: called } of objectsIn(choice.message.tool_calls)) {
      if (isObject(called)) called.arguments = textOf(called.arguments ?? {});
    }
  }
  const counts = Object.entries(isObject(usage) ? usage : {}).filter(([, count]) => typeof count === "number");
  return { choices, usage: Object.fromEntries(counts) };
}

/** OpenRouter streams one block of reasoning as many, and the model's signature fits only the whole. */
function addDetail(details: JsonObject[], next: JsonObject): void {
  const last = details.at(-1);
  const key = next.type === "reasoning.text" ? "text" : next.type === "reasoning.summary" ? "summary" : undefined;
  if (!key || !last || last.type !== next.type || last.index !== next.index) return void details.push({ ...next });
  const text = textOf(last[key] ?? "") + textOf(next[key] ?? "");
  Object.assign(last, Object.fromEntries(Object.entries(next).filter(([, value]) => value)), { [key]: text });
}

/** The keys that a server added to a call, such as Gemini's signature. */
export function serverKeys(call: JsonObject = {}): JSONObject {
  return Object.fromEntries(
    Object.entries(call).filter(([key]) => !/^(id|index|type|function)$/.test(key)),
  ) as JSONObject;
}

/** What servers want back as they sent it: reasoning under their own key, and their own keys on a call. */
export function chatExtras(
  chunks: readonly unknown[],
  content: readonly LanguageModelV3Content[],
): { content: LanguageModelV3Content[]; providerOptions: SharedV3ProviderOptions } {
  const kept: { reasoning_content?: string; reasoning_details?: JsonObject[] } = {};
  // By the index that joins a streamed call's pieces. A call without one comes in one piece.
  const calls = new Map<unknown, JsonObject>();
  for (const { choices } of objectsIn(chunks)) {
    const choice = objectsIn(choices).at(0);
    const {
      reasoning_content: text,
      reasoning_details,
      tool_calls,
    } = (choice?.delta ?? choice?.message ?? {}) as JsonObject;
    if (typeof text === "string") kept.reasoning_content = (kept.reasoning_content ?? "") + text;
    for (const detail of objectsIn(reasoning_details)) addDetail((kept.reasoning_details ??= []), detail);
    for (const call of objectsIn(tool_calls)) {
      const key = choice?.delta ? (call.index ?? call) : call;
      calls.set(key, { ...calls.get(key), ...call });
    }
  }
  const callKeys = [...calls.values()];
  return {
    content: content.flatMap((part): LanguageModelV3Content[] => {
      if (part.type === "tool-call")
        return [{ ...part, providerMetadata: { openaiCompatible: serverKeys(callKeys.shift()) } }];
      return part.type === "reasoning" ? [] : [part];
    }),
    providerOptions: { openaiCompatible: kept as JSONObject },
  };
}

/** The library would send another API's reasoning as `reasoning_content`, which strict servers refuse. */
export function chatPrompt(messages: readonly Message[]): Message[] {
  return messages.map((message) =>
    message.role === "assistant"
      ? { ...message, content: message.content.filter((part) => part.type !== "reasoning") }
      : message,
  );
}
