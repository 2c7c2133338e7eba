import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { argumentsOf } from "../../src/harness/model.ts";
import { isObject, textOf } from "../../src/netlist/json.ts";

/** A request, as the mock received it. Its keys are those of chat completions, unless it went to another route. */
export interface ModelRequest {
  model: string;
  messages: { role: string; content?: unknown; tool_call_id?: string; tool_calls?: { id: string }[] }[];
  tools?: { function: { name: string; description?: string; parameters?: unknown } }[];
  stream?: boolean;
  headers: Record<string, unknown>;
}

/** One scripted answer. A string is a final answer; `{}` is an empty reply. */
export type ModelReply =
  | string
  | {
      text?: string;
      /** `args` given as a string is sent as it is, so that it can be bad JSON. */
      calls?: { name: string; args?: unknown; id?: string }[];
      usage?: { prompt: number; completion?: number } | null;
      finishReason?: string;
      /** Answers with this HTTP status and an error body whose message is `text`. */
      status?: number;
      /** The error's `code`. */
      code?: string;
      /** Answers with this body and nothing else. A list is sent as a stream of events. */
      raw?: string | object;
      /** Answers with one JSON object, even if a stream was asked for. */
      whole?: boolean;
      /** Where the stream breaks off, as the end of a slice of its events. */
      events?: number;
      /** Reasoning, which Responses and Messages send with a signature. */
      reasoning?: string;
    };

type Responder = (request: ModelRequest, index: number) => ModelReply | Promise<ModelReply>;

/** Replies in order, or a function that answers every request. Past the end of a list the mock answers 400. */
export type ModelScript = readonly (ModelReply | Responder)[] | Responder;

/** A running mock. `url` ends in `/v1`. */
export interface MockModel {
  url: string;
  requests: ModelRequest[];
  close: () => Promise<void>;
}

/** A reply that calls one tool. */
export const call = (name: string, args: unknown = {}): ModelReply => ({ calls: [{ name, args }] });

/** A reply that calls several tools at once. */
export const batch = (...calls: [name: string, args?: unknown][]): ModelReply => ({
  calls: calls.map(([name, args]) => ({ name, args })),
});

function sendJson(response: ServerResponse, status: number, body: string | object): void {
  response.writeHead(status, { "content-type": "application/json", "retry-after": "0" });
  response.end(typeof body === "string" ? body : JSON.stringify(body));
}

/** A scripted reply with its defaults filled in. */
interface Filled extends Omit<Exclude<ModelReply, string>, "calls" | "usage"> {
  id: string;
  model: string;
  calls: { id: string; name: string; arguments: string }[];
  usage?: { input_tokens: number; output_tokens: number };
}

/** Writes a reply as one object, and as the events of a stream. */
type Api = (reply: Filled) => { whole: object; events: (object | string)[] };

const chat: Api = ({ id, model, text, calls, usage: counts, finishReason }) => {
  const tool_calls = calls.map(({ id, ...called }) => ({ id, type: "function", function: called }));
  const usage = counts && {
    prompt_tokens: counts.input_tokens,
    completion_tokens: counts.output_tokens,
    total_tokens: counts.input_tokens + counts.output_tokens,
  };
  const finish_reason = finishReason ?? (calls.length ? "tool_calls" : "stop");
  const head = { id: `chatcmpl-${id}`, created: 0, model };
  const message = { role: "assistant", content: text ?? null };
  const choices = [{ index: 0, message: calls.length ? { ...message, tool_calls } : message, finish_reason }];
  const deltas = [message, ...tool_calls.map((item, index) => ({ tool_calls: [{ index, ...item }] }))];
  const chunks = [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
    { choices: [{ index: 0, delta: {}, finish_reason }] },
    { choices: [], usage },
  ];
  return {
    whole: { ...head, object: "chat.completion", choices, usage },
    events: [...chunks.map((chunk) => ({ ...head, object: "chat.completion.chunk", ...chunk })), "[DONE]"],
  };
};

const responses: Api = ({ id, model, text, reasoning, calls, usage, finishReason }) => {
  const content = [{ type: "output_text", text, annotations: [] }];
  const output = [
    ...(reasoning ? [{ type: "reasoning", id: `rs_${id}`, summary: [], encrypted_content: reasoning }] : []),
    ...(text ? [{ type: "message", id: `msg_${id}`, role: "assistant", content }] : []),
    ...calls.map((it) => ({ ...it, type: "function_call", id: `fc_${it.id}`, call_id: it.id, status: "completed" })),
  ];
  const status = finishReason ? "incomplete" : "completed";
  const head = { id: `resp_${id}`, created_at: 0, model };
  const whole = { ...head, status, output, usage, incomplete_details: finishReason ? { reason: finishReason } : null };
  const itemEvents = output.flatMap((item, output_index) => [
    { type: "response.output_item.added", output_index, item },
    ...(item.type === "message"
      ? [{ type: "response.output_text.delta", output_index, item_id: item.id, delta: text }]
      : []),
    { type: "response.output_item.done", output_index, item },
  ]);
  return {
    whole,
    events: [
      { type: "response.created", response: head },
      ...itemEvents,
      { type: `response.${status}`, response: whole },
    ],
  };
};

const messages: Api = ({ id, model, text, reasoning: thinking, calls, usage, finishReason }) => {
  const signature = `signed ${thinking}`;
  // Each block whole, then as it starts in a stream, then its deltas.
  const blocks: object[][] = calls.map(({ id, name, arguments: partial_json }) => {
    const start = { type: "tool_use", id, name, input: {} };
    return [
      { ...start, input: argumentsOf({ id, function: { name, arguments: partial_json } }) },
      start,
      { type: "input_json_delta", partial_json },
    ];
  });
  if (text)
    blocks.unshift([
      { type: "text", text },
      { type: "text", text: "" },
      { type: "text_delta", text },
    ]);
  if (thinking) {
    const deltas = [
      { type: "thinking_delta", thinking },
      { type: "signature_delta", signature },
    ];
    blocks.unshift([{ type: "thinking", thinking, signature }, { type: "thinking", thinking: "" }, ...deltas]);
  }
  const stop_reason = finishReason ?? (calls.length ? "tool_use" : "end_turn");
  const head = { type: "message", id: `msg_${id}`, role: "assistant", model, content: [], usage };
  const blockEvents = blocks.flatMap(([, content_block, ...deltas], index) => [
    { type: "content_block_start", index, content_block },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ]);
  return {
    whole: { ...head, content: blocks.map(([block]) => block), stop_reason },
    events: [
      { type: "message_start", message: head },
      ...blockEvents,
      { type: "message_delta", delta: { stop_reason }, usage },
      { type: "message_stop" },
    ],
  };
};

const APIS: Record<string, Api | undefined> = {
  "/v1/chat/completions": chat,
  "/v1/responses": responses,
  "/v1/messages": messages,
};

function answer(response: ServerResponse, api: Api, request: ModelRequest, index: number, scripted: ModelReply): void {
  const reply = typeof scripted === "string" ? { text: scripted } : scripted;
  if (reply.status) return sendJson(response, reply.status, { error: { message: reply.text, code: reply.code } });
  const calls = (reply.calls ?? []).map(({ name, args = {}, id }, i) => ({
    id: id ?? `call_${index}_${i}`,
    name,
    arguments: typeof args === "string" ? args : JSON.stringify(args),
  }));
  const { prompt, completion = 5 } = reply.usage ?? { prompt: 20 };
  const usage = reply.usage === null ? undefined : { input_tokens: prompt, output_tokens: completion };
  const { whole, events } = api({ ...reply, id: String(index), model: request.model, calls, usage });
  const body = reply.raw ?? (request.stream && !reply.whole ? events.slice(0, reply.events) : whole);
  if (!Array.isArray(body)) return sendJson(response, 200, body);
  response.writeHead(200, { "content-type": "text/event-stream", "retry-after": "0" });
  const nameOf = (event: unknown): string => (isObject(event) && event.type ? `event: ${textOf(event.type)}\n` : "");
  response.end(body.map((event) => `${nameOf(event)}data: ${textOf(event)}\n\n`).join(""));
}

/** Starts a scripted model on a free loopback port. It speaks chat completions, Responses and Messages. */
export async function startModel(script: ModelScript, { record = true } = {}): Promise<MockModel> {
  const requests: ModelRequest[] = [];
  let count = 0;
  const server = createServer((incoming, response) => {
    const serve = async (): Promise<void> => {
      const api = APIS[incoming.url?.split("?")[0] ?? ""];
      if (incoming.method !== "POST" || !api) {
        return sendJson(response, 404, { error: { message: "no such route" } });
      }
      const request = { ...((await json(incoming)) as ModelRequest), headers: incoming.headers };
      const index = count++;
      if (record) requests.push(request);
      const next = typeof script === "function" ? script : script.at(index);
      const reply = typeof next === "function" ? await next(request, index) : next;
      answer(response, api, request, index, reply ?? { status: 400, text: "the script has no more replies" });
    };
    serve().catch((error: unknown) =>
      sendJson(response, 400, { error: { message: `the script threw: ${String(error)}` } }),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    close: async () => {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}
