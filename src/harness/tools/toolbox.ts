import { messageOf } from "../../errors.ts";
import { type JsonObject, parseObject } from "../../netlist/json.ts";
import type { ToolDefinition } from "../endpoint.ts";
import type { ModelCall } from "../model.ts";
import type { ToolSpec } from "../../task/schema.ts";
import { secretsOf, type Task } from "../../task/task.ts";
import type { Vault } from "../vault.ts";
import { builtinTool } from "./builtin.ts";
import { functionTool } from "./function.ts";
import type { McpServer } from "./mcp.ts";
import type { Outcome, ToolEnvironment, Tool } from "./tool.ts";

/** A tool with what the task file says about it. */
export interface ListedTool extends Tool {
  type: ToolSpec["type"];
  deferred: boolean;
  idempotent: boolean;
  secrets: readonly string[];
}

/** The tools that a task lists. No other can run. */
export interface Toolbox {
  tools: ReadonlyMap<string, ListedTool>;
  /** The tools that best match some words. */
  search: (query: string) => ToolDefinition[];
  /** Runs a call to a listed tool. What comes back holds no secret. */
  run: (call: ModelCall, environment: ToolEnvironment, signal: AbortSignal) => Promise<Outcome>;
  close: () => Promise<void>;
}

const MAX_MATCHES = 5;

function wordsOf(text: string): Set<string> {
  const spaced = text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").toLowerCase();
  return new Set(spaced.match(/[\p{L}\p{N}]+/gu)?.map((word) => word.replace(/(?<=..)s$/, "")));
}

/** Ranks by shared words. A word counts for more in a name, and for more the fewer tools have it. */
function searcher(definitions: readonly ToolDefinition[]): Toolbox["search"] {
  const index = new Map<string, { definition: ToolDefinition; weight: number }[]>();
  for (const definition of definitions) {
    const named = wordsOf(definition.name);
    for (const word of wordsOf(`${definition.name} ${definition.description}`)) {
      const entries = index.get(word) ?? [];
      entries.push({ definition, weight: named.has(word) ? 3 : 1 });
      index.set(word, entries);
    }
  }
  return (query) => {
    const scores = new Map(definitions.filter(({ name }) => name === query).map((exact) => [exact, Number.MAX_VALUE]));
    for (const word of wordsOf(query)) {
      const entries = index.get(word) ?? [];
      for (const { definition, weight } of entries) {
        scores.set(definition, (scores.get(definition) ?? 0) + weight / entries.length);
      }
    }
    const ranked = [...scores].sort(([, a], [, b]) => b - a);
    return ranked.slice(0, MAX_MATCHES).map(([definition]) => definition);
  };
}

/** Starts the MCP servers that the task's tools name, in `environment`, and checks that each tool exists. */
export async function openToolbox(task: Task, environment: ToolEnvironment, vault: Vault): Promise<Toolbox> {
  const servers = new Map<string, McpServer>();
  const close = async (): Promise<void> => void (await Promise.all([...servers.values()].map((it) => it.close())));
  const start = async (name: string): Promise<void> => {
    // Loaded on demand: the SDK takes longer to load than a short task takes to run.
    const { openMcpServer } = await import("./mcp.ts");
    servers.set(name, await openMcpServer(name, task.servers[name], environment, vault));
  };
  const create = (spec: ToolSpec): Tool => {
    if (spec.type === "builtin") return builtinTool(spec.name);
    return spec.type === "function" ? functionTool(spec, vault) : (servers.get(spec.server) as McpServer).tool(spec);
  };

  const tools = new Map<string, ListedTool>();
  try {
    const starts = [...new Set(task.tools.flatMap((spec) => (spec.type === "mcp" ? [spec.server] : [])))].map(start);
    // Every start must be over before a failure is raised, or `close` would miss the slower servers.
    await Promise.allSettled(starts);
    await Promise.all(starts);
    for (const spec of task.tools) {
      const { type, deferred } = spec;
      const idempotent = spec.type === "builtin" || spec.idempotent;
      tools.set(spec.name, { ...create(spec), type, deferred, idempotent, secrets: secretsOf(task, spec) });
    }
  } catch (error) {
    await close();
    throw error;
  }

  const run: Toolbox["run"] = async ({ function: { name, arguments: text } }, where, signal) => {
    let args: JsonObject;
    try {
      args = parseObject(text);
    } catch (error) {
      return { status: "returned", isError: true, text: `Not run, as the arguments are wrong: ${messageOf(error)}` };
    }
    const outcome = await (tools.get(name) as ListedTool).call(args, where, signal);
    return { ...outcome, text: vault.redact(outcome.text) };
  };
  return { tools, search: searcher([...tools.values()].map((tool) => tool.definition)), run, close };
}
