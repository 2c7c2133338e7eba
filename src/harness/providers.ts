// The AI SDK's providers write requests and read replies. They get a `fetch` that reaches the endpoint's URL alone, and
// are called directly, since the SDK's own loop would run tools, download files and log errors with the prompt in them.
import {
  AISDKError,
  type LanguageModelV3,
  type LanguageModelV3CallOptions,
  type LanguageModelV3Content,
  type LanguageModelV3FinishReason,
  type LanguageModelV3GenerateResult,
  type LanguageModelV3StreamPart,
  type SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import { messageOf, TabletError } from "../errors.ts";
import { isObject, type JsonObject, parseObject } from "../netlist/json.ts";
import { chatExtras, chatPrompt, tidyChatReply } from "./chat-completions.ts";
import type { ModelEndpoint, ModelRequest } from "./endpoint.ts";
import { patientFetch } from "./http.ts";
import type { ModelApi } from "../task/schema.ts";

/** All that a model sent, however it ended. */
export interface Generation {
  content: LanguageModelV3Content[];
  finishReason: LanguageModelV3FinishReason;
  /** What must go back with the message as a whole. */
  providerOptions?: SharedV3ProviderOptions;
  tokens?: number;
}

/** Why a request gave no reply: what the endpoint did, and its own words. */
export interface RequestFailure {
  what: string;
  said: string;
}

/** One request and what came of it. `status` is 0 if nothing came back. */
export interface Attempt {
  result: Generation | RequestFailure;
  status: number;
  retryAfterMs?: number;
}

type Settings = { baseURL: string; apiKey: string; fetch: typeof fetch };
type Gathered = Pick<LanguageModelV3GenerateResult, "content" | "finishReason"> & {
  usage?: LanguageModelV3GenerateResult["usage"];
  /** The reply as it came, whole or in chunks. */
  raw: unknown[];
};

/** A stream spends some 300 bytes on each token. */
const MAX_BYTES = { whole: 16 << 20, streamed: 64 << 20 };

const MODELS: Record<ModelApi, (settings: Settings, name: string) => Promise<LanguageModelV3>> = {
  chat: async (settings, name) =>
    (await import("@ai-sdk/openai-compatible")).createOpenAICompatible({
      ...settings,
      name: "chat",
      includeUsage: true,
    })(name),
  responses: async (settings, name) => (await import("@ai-sdk/openai")).createOpenAI(settings).responses(name),
  messages: async (settings, name) => (await import("@ai-sdk/anthropic")).createAnthropic(settings)(name),
};

async function readBody(response: Response): Promise<string> {
  const limit = response.headers.get("content-type")?.includes("json") ? MAX_BYTES.whole : MAX_BYTES.streamed;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    if ((size += chunk.length) > limit) throw new TabletError(`over ${limit >> 20} MiB of data`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** Joins a stream's parts into the content that a whole reply would have had. */
async function gather(stream: ReadableStream<LanguageModelV3StreamPart>): Promise<Gathered> {
  const gathered: Gathered = { content: [], finishReason: { unified: "other", raw: undefined }, raw: [] };
  const open = new Map<
    string,
    { type: "text" | "reasoning"; text: string; providerMetadata?: SharedV3ProviderOptions }
  >();
  for await (const part of stream) {
    if (part.type === "error") throw part.error;
    if (part.type === "raw") gathered.raw.push(part.rawValue);
    else if (part.type === "finish") Object.assign(gathered, { finishReason: part.finishReason, usage: part.usage });
    else if (part.type === "tool-call") gathered.content.push(part);
    else if (/^(text|reasoning)-/.test(part.type) && "id" in part) {
      const type = part.type.startsWith("text") ? "text" : "reasoning";
      const block = open.get(type + part.id) ?? { type, text: "" };
      if (!open.has(type + part.id)) gathered.content.push(block);
      open.set(type + part.id, block);
      if ("delta" in part) block.text += part.delta;
      if ("providerMetadata" in part) block.providerMetadata = part.providerMetadata ?? block.providerMetadata;
    }
  }
  return gathered;
}

/** Checks a reply that came as one JSON object. */
function checkWhole(body: string, api: ModelApi): string {
  const json = parseObject(body);
  if (json.error) throw new TabletError(JSON.stringify(json.error));
  if (api === "responses" && (json.status ?? "completed") !== "completed" && !json.incomplete_details) {
    throw new TabletError(`its status is ${JSON.stringify(json.status)}`);
  }
  return api === "chat" ? JSON.stringify(tidyChatReply(json)) : body;
}

/** The library's messages about a reply's shape quote the reply, so they are not passed on. */
function wordsOf(error: unknown): string {
  const cause = (error as Error | undefined)?.cause;
  if (AISDKError.isInstance(error) && /Validation|JSONParse/.test(error.name))
    return "it is not in the form of this API";
  if (cause) return wordsOf(cause);
  return error instanceof Error || !isObject(error) ? messageOf(error) : [error.code, error.message].join(" ").trim();
}

/** Sends one request. An endpoint may answer with a stream or with one JSON object, whichever it was asked for. */
export async function generate(endpoint: ModelEndpoint, { messages, tools, signal }: ModelRequest): Promise<Attempt> {
  const { api, apiKey = "", timeoutMs } = endpoint;
  const timeout = AbortSignal.timeout(timeoutMs);
  const answer: { status: number; retryAfterMs?: number; whole?: string } = { status: 0 };

  async function send(_: unknown, init: RequestInit = {}): Promise<Response> {
    if (answer.whole) return new Response(answer.whole);
    const headers = new Headers(init.headers);
    if (!apiKey) for (const name of ["authorization", "x-api-key"]) headers.delete(name);
    const whole = endpoint.stream ? {} : { stream: false, stream_options: undefined };
    const body = JSON.stringify({
      ...(JSON.parse(init.body as string) as JsonObject),
      ...endpoint.parameters,
      ...whole,
    });
    const options = { method: "POST", headers, body, signal: AbortSignal.any([signal, timeout]) };
    const response = await patientFetch(endpoint.url, options);
    const retryAfter = parseFloat(response.headers.get("retry-after") ?? "");
    Object.assign(answer, { status: response.status, retryAfterMs: retryAfter >= 0 ? retryAfter * 1000 : undefined });
    const text = await readBody(response);
    if (response.status === 200 && text.trimStart().startsWith("{")) answer.whole = checkWhole(text, api);
    if (answer.whole || response.status !== 200 || !/^data:/m.test(text)) throw new TabletError(text);
    return new Response(text);
  }

  // The key is always given, or the providers would look for one in their own environment variables.
  const model = await MODELS[api]({ baseURL: endpoint.url, apiKey, fetch: send }, endpoint.name);
  // Unless told otherwise, Responses makes every parameter of a tool required, and keeps the conversation.
  const strict = api === "responses" ? false : undefined;
  const options: LanguageModelV3CallOptions = {
    prompt: api === "chat" ? chatPrompt(messages) : messages,
    tools: tools.map(({ parameters, ...tool }) => ({ type: "function", ...tool, inputSchema: parameters, strict })),
    providerOptions: { openai: { store: false } },
    includeRawChunks: api === "chat",
  };

  /** If the reply is no stream, the provider is asked again for a whole one, and `send` gives it what has come. */
  async function read(): Promise<Gathered> {
    try {
      return await gather((await model.doStream(options)).stream);
    } catch (error) {
      if (!answer.whole) throw error;
      const whole = await model.doGenerate(options);
      return { ...whole, raw: [whole.response?.body] };
    }
  }

  let result: Attempt["result"];
  try {
    const { content, finishReason, usage, raw } = await read();
    const counted = (usage?.inputTokens.total ?? 0) + (usage?.outputTokens.total ?? 0);
    // Some servers give only a total, and some count reasoning only there.
    const tokens = Math.max(0, counted, Number(usage?.raw?.total_tokens) || 0);
    result = { content, finishReason, tokens: tokens || undefined, ...(api === "chat" && chatExtras(raw, content)) };
  } catch (error) {
    const what =
      answer.status === 200 ? "sent no usable reply" : answer.status ? `answered ${answer.status}` : "did not answer";
    result = { what, said: timeout.aborted ? `timed out after ${timeoutMs / 1000} s` : wordsOf(error) };
  }
  return { result, status: answer.status, retryAfterMs: answer.retryAfterMs };
}
