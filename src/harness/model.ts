import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { messageOf, TabletError } from "../errors.ts";
import type { JsonObject } from "../netlist/json.ts";
import { redactor } from "./redact.ts";

/** An OpenAI-compatible chat-completions endpoint. */
export interface ModelEndpoint {
  /** The base URL, which usually ends in `/v1`. */
  url: string;
  name: string;
  apiKey?: string;
  timeoutMs: number;
  /** Further keys of the request, such as `temperature`. */
  parameters?: JsonObject;
}

/** A tool as the model sees it. */
export interface ToolDefinition {
  name: string;
  description: string;
  parameters: JsonObject;
}

/** The model's request for one tool. */
export interface ModelCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
}

export type Message =
  | { role: "system" | "user"; content: string }
  | { role: "assistant"; content: string | null; tool_calls?: ModelCall[] }
  | { role: "tool"; content: string; tool_call_id: string };

/** One reply. `cut` says that it ran into a length limit or a filter, so its text is no final answer. */
export interface Reply {
  text: string;
  calls: ModelCall[];
  cut: boolean;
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
const MAX_REPLY_BYTES = 16 << 20;

// Loose, because some providers want their own keys on a call sent back with it.
const callSchema = z.looseObject({
  id: z.string().nullish(),
  function: z.object({ name: z.string(), arguments: z.union([z.string(), z.looseObject({})]).nullish() }),
});
const partsSchema = z.array(z.object({ text: z.string().default("") }));
const replySchema = z.object({
  choices: z.array(
    z.object({
      finish_reason: z.string().nullish(),
      message: z.object({
        content: z.union([z.string(), partsSchema.transform((parts) => parts.map((it) => it.text).join(""))]).nullish(),
        tool_calls: z.array(callSchema).nullish(),
      }),
    }),
  ),
  usage: z.object({ total_tokens: z.number().positive() }).optional().catch(undefined),
});

function parseReply(body: string): Reply | undefined {
  let json: unknown;
  try {
    json = JSON.parse(body);
  } catch {
    return undefined;
  }
  const { data } = replySchema.safeParse(json);
  if (!data) return undefined;
  const choice = data.choices.at(0);
  const seen = new Set<string>();
  const calls = (choice?.message.tool_calls ?? []).map((call): ModelCall => {
    const id = call.id && !seen.has(call.id) ? call.id : `call_${crypto.randomUUID()}`;
    seen.add(id);
    const { name, arguments: given } = call.function;
    const text = typeof given === "string" ? given : JSON.stringify(given ?? {});
    return { ...call, id, type: "function", function: { name, arguments: text.trim() || "{}" } };
  });
  const cut = choice?.finish_reason === "length" || choice?.finish_reason === "content_filter";
  return { text: choice?.message.content ?? "", calls, cut, tokens: data.usage?.total_tokens };
}

interface Answer {
  /** 0 when nothing came back; `body` then says why. */
  status: number;
  body: string;
  retryAfterMs?: number;
}

async function post(url: URL, endpoint: ModelEndpoint, body: string, signal: AbortSignal): Promise<Answer> {
  const { apiKey, timeoutMs } = endpoint;
  const timeout = AbortSignal.timeout(timeoutMs);
  try {
    const response = await fetch(url, {
      method: "POST",
      headers: { "content-type": "application/json", ...(apiKey && { authorization: `Bearer ${apiKey}` }) },
      body,
      // A redirect would carry the conversation to a host that the user did not name.
      redirect: "manual",
      signal: AbortSignal.any([signal, timeout]),
    });
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
      size += chunk.length;
      if (size > MAX_REPLY_BYTES) return { status: response.status, body: `over ${MAX_REPLY_BYTES >> 20} MiB of data` };
      chunks.push(chunk);
    }
    const retryAfterMs = Math.min(Number(response.headers.get("retry-after")) * 1000, MAX_RETRY_AFTER_MS);
    return { status: response.status, body: Buffer.concat(chunks).toString(), retryAfterMs };
  } catch (error) {
    signal.throwIfAborted();
    const reason = timeout.aborted
      ? `timed out after ${timeoutMs / 1000} s`
      : messageOf((error as Error).cause ?? error);
    return { status: 0, body: reason };
  }
}

/** Asks the model once, trying again when the endpoint is busy or cannot be reached. */
export async function askModel(
  endpoint: ModelEndpoint,
  messages: readonly Message[],
  tools: readonly ToolDefinition[],
  signal: AbortSignal,
): Promise<Reply> {
  const url = new URL(endpoint.url);
  url.pathname = url.pathname.replace(/(\/chat\/completions)?\/*$/, "/chat/completions");
  const request = JSON.stringify({
    ...endpoint.parameters,
    model: endpoint.name,
    messages,
    tools: tools.length ? tools.map((definition) => ({ type: "function", function: definition })) : undefined,
    stream: false,
  });
  for (let attempt = 0; ; attempt++) {
    const { status, body, retryAfterMs } = await post(url, endpoint, request, signal);
    const reply = status === 200 ? parseReply(body) : undefined;
    if (reply) return reply;
    const passing = status === 0 || status === 408 || status === 429 || status >= 500;
    if (passing && attempt < RETRY_DELAYS_MS.length) {
      await sleep(retryAfterMs || RETRY_DELAYS_MS[attempt], undefined, { signal });
      continue;
    }
    const hide = redactor([["TABLET_MODEL_KEY", endpoint.apiKey ?? ""]]);
    const said = hide(body)
      .slice(0, 300)
      .replace(/\p{Cc}+/gu, " ");
    const what = status === 0 ? "did not answer" : status === 200 ? "sent no chat completion" : `answered ${status}`;
    const hint = status === 401 ? " (the key comes from TABLET_MODEL_KEY)" : "";
    const overflow =
      status === 413 || (status === 400 && /context.(length|size|window)|prompt is too long/i.test(body));
    throw new (overflow ? ContextOverflowError : ModelError)(`the model at ${url.origin} ${what}: ${said}${hint}`);
  }
}
