import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

/** A chat-completions request, as the mock received it. */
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

function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

function answer(response: ServerResponse, request: ModelRequest, index: number, scripted: ModelReply): void {
  const reply = typeof scripted === "string" ? { text: scripted } : scripted;
  if (reply.status) return sendJson(response, reply.status, { error: { message: reply.text, code: reply.code } });
  const calls = reply.calls?.map(({ name, args = {}, id }, i) => ({
    id: id ?? `call_${index}_${i}`,
    type: "function",
    function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
  }));
  const { prompt, completion = 5 } = reply.usage ?? { prompt: 20 };
  const counts = { prompt_tokens: prompt, completion_tokens: completion, total_tokens: prompt + completion };
  const usage = reply.usage === null ? undefined : counts;
  const finish_reason = reply.finishReason ?? (calls ? "tool_calls" : "stop");
  const head = { id: `chatcmpl-${index}`, created: 0, model: request.model };
  const message = { role: "assistant", content: reply.text ?? null };
  if (!request.stream) {
    const choices = [{ index: 0, message: { ...message, tool_calls: calls }, finish_reason }];
    return sendJson(response, 200, { ...head, object: "chat.completion", choices, usage });
  }
  const deltas = [message, ...(calls ?? []).map((item, i) => ({ tool_calls: [{ index: i, ...item }] }))];
  const chunks = [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
    { choices: [{ index: 0, delta: {}, finish_reason }] },
    { choices: [], usage },
  ];
  const events = chunks.map((chunk) => JSON.stringify({ ...head, object: "chat.completion.chunk", ...chunk }));
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end([...events, "[DONE]"].map((event) => `data: ${event}\n\n`).join(""));
}

/** Starts a scripted OpenAI-compatible chat-completions endpoint on a free loopback port. */
export async function startModel(script: ModelScript, { record = true } = {}): Promise<MockModel> {
  const requests: ModelRequest[] = [];
  let count = 0;
  const server = createServer((incoming, response) => {
    const serve = async (): Promise<void> => {
      if (incoming.method !== "POST" || incoming.url !== "/v1/chat/completions") {
        return sendJson(response, 404, { error: { message: "no such route" } });
      }
      const request = { ...((await json(incoming)) as ModelRequest), headers: incoming.headers };
      const index = count++;
      if (record) requests.push(request);
      const next = typeof script === "function" ? script : script.at(index);
      const reply = typeof next === "function" ? await next(request, index) : next;
      answer(response, request, index, reply ?? { status: 400, text: "the script has no more replies" });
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
