import { setTimeout as sleep } from "node:timers/promises";
import { TabletError, UNPRINTABLE } from "../errors.ts";
import { type JsonObject, nestsDeeper, parseObject } from "../netlist/json.ts";
import type { Message, ModelEndpoint, ModelRequest } from "./endpoint.ts";
import type { Generation, RequestFailure } from "./providers.ts";
import { redactor } from "./redact.ts";

/** The model's request for one tool. `arguments` is the text that it wrote, which need not be JSON. */
export interface ModelCall {
  id: string;
  function: { name: string; arguments: string };
}

/** A reply that ended well, or ran into the length limit. */
export interface Reply {
  text: string;
  calls: ModelCall[];
  /** It ran into the length limit, so its text is no answer and its calls are dropped. */
  cut: boolean;
  /** The reply as the endpoint wants it back, reasoning included. */
  message: Extract<Message, { role: "assistant" }>;
  /** Prompt and reply together, if the endpoint counted them. */
  tokens?: number;
}

/** The endpoint gave no reply that can be used. */
export class ModelError extends TabletError {
  override name = "ModelError";
}

/** The endpoint says that the request does not fit the model's context. */
export class ContextOverflowError extends ModelError {
  override name = "ContextOverflowError";
}

const RETRY_DELAYS_MS = [250, 1000, 4000];
const MAX_RETRY_AFTER_MS = 60_000;
/** Well below what a checkpoint can hold. */
const MAX_NESTING = 100;

/** The endpoints' own words for a reply that the model itself ended. */
const GOOD_ENDING = /^(stop|stop_sequence|end_turn|eos|eos_token|tool_calls|tool_use|function_call)$/i;

/** No API has a code for a request that is too long, so these are the endpoints' own words for it. */
const OVERFLOW = new RegExp(
  [
    "context.?(length|size|window|limit)",
    "(prompt|input)[a-z ]{0,20}too long",
    "(prompt|input)[\\w ()]{0,40}exceeds? ",
    "maximum prompt length",
    "range of input length",
    "exceeded model token limit",
    "reduce the length of the messages",
    "prompt ?超长",
  ].join("|"),
  "i",
);

/** A call's arguments, unless they are no JSON object. */
export function argumentsOf(call: ModelCall): JsonObject | undefined {
  try {
    return parseObject(call.function.arguments);
  } catch {
    return undefined;
  }
}

/** Only a known good ending makes a reply: endpoints invent new words for one that they broke off. */
function replyOf({ content, providerOptions, finishReason, tokens }: Generation): Reply | RequestFailure {
  const { unified, raw } = finishReason;
  const cut = unified === "length" && !OVERFLOW.test(raw ?? "");
  if (unified === "content-filter") return { what: "refused to reply", said: raw ?? "refusal" };
  if (!cut && !(raw ? GOOD_ENDING.test(raw) : unified === "stop" || unified === "tool-calls")) {
    return { what: "broke off its reply", said: raw ?? "it has no ending" };
  }
  const reply: Reply = {
    text: "",
    calls: [],
    cut,
    message: { role: "assistant", content: [], providerOptions },
    tokens,
  };
  const ids = new Set<string>();
  for (const part of content) {
    const options = { providerOptions: part.providerMetadata };
    if (part.type === "text") reply.text += part.text;
    if ((part.type === "text" && part.text.trim()) || (part.type === "reasoning" && !cut)) {
      reply.message.content.push({ type: part.type, text: part.text, ...options });
    } else if (part.type === "tool-call" && !cut && !part.providerExecuted) {
      const { toolName, toolCallId: given } = part;
      const id = given && !ids.has(given) ? given : `call_${crypto.randomUUID().slice(0, 23)}`;
      const call = { id, function: { name: toolName, arguments: part.input.trim() || "{}" } };
      ids.add(id);
      reply.calls.push(call);
      // Endpoints refuse a conversation that holds arguments which they cannot parse.
      reply.message.content.push({
        type: "tool-call",
        toolCallId: id,
        toolName,
        input: argumentsOf(call) ?? {},
        ...options,
      });
    }
  }
  const tooDeep = nestsDeeper(reply.message, MAX_NESTING);
  return tooDeep ? { what: "sent no usable reply", said: `it nests more than ${MAX_NESTING} deep` } : reply;
}

/** Asks the model for one reply, trying again when the endpoint is busy, cannot be reached or breaks off. */
export async function askModel(endpoint: ModelEndpoint, request: ModelRequest): Promise<Reply> {
  // Loaded on demand, so that commands which ask no model do not wait for the library.
  const { generate } = await import("./providers.ts");
  for (let attempt = 0; ;) {
    const streamed = endpoint.stream;
    const { result, status, retryAfterMs } = await generate(endpoint, request);
    request.signal.throwIfAborted();
    const reply = "what" in result ? result : replyOf(result);
    if (!("what" in reply)) return reply;
    if ("tokens" in result) request.onWaste?.(result.tokens ?? 0);

    const overflow = status === 413 || (status !== 429 && OVERFLOW.test(reply.said));
    const passing = status <= 200 || status === 408 || status === 429 || status >= 500;
    if (!overflow && streamed && [400, 422].includes(status) && /(?<![a-z])stream/i.test(reply.said)) {
      endpoint.stream = false;
    } else if (!overflow && passing && attempt < RETRY_DELAYS_MS.length) {
      const delay = Math.min(retryAfterMs ?? RETRY_DELAYS_MS[attempt], MAX_RETRY_AFTER_MS);
      await sleep(delay, undefined, { signal: request.signal });
      attempt++;
    } else {
      const hide = redactor([["TABLET_MODEL_KEY", endpoint.apiKey ?? ""]]);
      const said = hide(reply.said).slice(0, 300).replace(UNPRINTABLE, " ");
      const hint = status === 401 ? " (the key comes from TABLET_MODEL_KEY)" : "";
      const message = `the model at ${new URL(endpoint.url).origin} ${reply.what}: ${said}${hint}`;
      throw new (overflow ? ContextOverflowError : ModelError)(message);
    }
  }
}
