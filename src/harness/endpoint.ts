import type { LanguageModelV3Message } from "@ai-sdk/provider";
import { TabletError } from "../errors.ts";
import type { JsonObject } from "../netlist/json.ts";
import { type ModelApi, taskSchema, type TaskFile } from "../task/schema.ts";

/** Where and how a model is asked. */
export interface ModelEndpoint {
  /** The URL that requests go to. */
  url: string;
  name: string;
  api: ModelApi;
  apiKey?: string;
  timeoutMs: number;
  /** Further keys of each request, such as `temperature`. */
  parameters: JsonObject;
  /** Cleared once the endpoint has refused to stream. */
  stream: boolean;
}

/** A tool as the model sees it. */
export interface ToolDefinition {
  name: string;
  description: string;
  parameters: JsonObject;
}

/** A message in the AI SDK's form, which is the same for every API. */
export type Message = LanguageModelV3Message;

/** What a model is sent, and who hears of the cost of replies that had to be thrown away. */
export interface ModelRequest {
  messages: Message[];
  tools: readonly ToolDefinition[];
  signal: AbortSignal;
  onWaste?: (tokens: number) => void;
}

/** What takes the place of the task's own `model.url`, `model.name` and `model.api`, and the key. */
export type ModelChoice = Partial<Record<"url" | "name" | "api" | "apiKey", string>>;

const ROUTES: Record<ModelApi, string> = { chat: "/chat/completions", responses: "/responses", messages: "/messages" };
const ANY_ROUTE = new RegExp(`(${Object.values(ROUTES).join("|")})$`);

/** The keys of a request that hold the conversation, which `parameters` cannot replace. */
const OWN_KEYS = ["model", "messages", "input", "tools", "stream"];

function inferApi(host: string, path: string): ModelApi {
  if (path.endsWith(ROUTES.chat)) return "chat";
  if (path.endsWith(ROUTES.responses)) return "responses";
  if (host === "api.anthropic.com" || /\/(messages|anthropic(\/v1)?)$/.test(path)) return "messages";
  return /(^|\.)api\.openai\.com$/.test(host) ? "responses" : "chat";
}

/** The task's model with the caller's choices applied. Without an API, the URL decides. */
export function endpointOf(model: TaskFile["model"], given: ModelChoice = {}): ModelEndpoint {
  const { data, error } = taskSchema.shape.model.safeParse({
    url: given.url ?? model.url,
    name: given.name ?? model.name,
    api: given.api || model.api,
  });
  if (error) throw new TabletError(`the model's ${String(error.issues[0].path[0])}: ${error.issues[0].message}`);
  if (!data.url)
    throw new TabletError('no model endpoint is named: give its URL, or "model": {"url": ...} in the task');
  if (!data.name) throw new TabletError('no model is named: give its name, or "model": {"name": ...} in the task');
  const apiKey = given.apiKey?.trim();
  if (apiKey && !/^[ -~]*$/.test(apiKey)) throw new TabletError("the model's key must be printable ASCII");

  const url = new URL(data.url);
  const path = url.pathname.replace(/\/+$/, "");
  const api = data.api ?? inferApi(url.hostname, path);
  // Anthropic's clients take a base URL without the version, and OpenAI's take one with it.
  const version = api === "messages" && !ANY_ROUTE.test(path) && !/\/v\d+$/.test(path) ? "/v1" : "";
  url.pathname = path.replace(ANY_ROUTE, "") + version + ROUTES[api];
  const parameters = Object.fromEntries(Object.entries(model.parameters).filter(([key]) => !OWN_KEYS.includes(key)));
  const stream = model.parameters.stream !== false;
  return { url: url.href, name: data.name, api, apiKey, timeoutMs: model.timeout, parameters, stream };
}
