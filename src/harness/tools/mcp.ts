import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  type CallToolResult,
  CallToolResultSchema,
  ErrorCode,
  McpError,
  type Tool as ListedTool,
} from "@modelcontextprotocol/sdk/types.js";
import { messageOf, quote, TabletError } from "../../errors.ts";
import type { JsonObject } from "../../netlist/json.ts";
import { childEnvironment } from "../../files/command.ts";
import type { ServerSpec, ToolSpec } from "../task-schema.ts";
import type { Vault } from "../vault.ts";
import type { ToolEnvironment, Tool } from "./tool.ts";

/** One of a task's MCP servers. It has a connection for each place, made again whenever it is lost. */
export interface McpServer {
  /** One of the tools that the server offered when it was opened. */
  tool: (spec: Extract<ToolSpec, { type: "mcp" }>) => Tool;
  close: () => Promise<void>;
}

const MAX_PAGES = 1000;
const MAX_STDERR_CHARS = 1 << 18;

/** Errors by which a server says that it turned the request away, and so did nothing. */
const REFUSALS = new Set<number>([ErrorCode.InvalidParams, ErrorCode.MethodNotFound, ErrorCode.InvalidRequest]);

/** Whether a request over HTTP is sure not to have reached the tool: no connection, or a session that has expired. */
function neverArrived(error: unknown): boolean {
  if (error instanceof StreamableHTTPError) return [400, 401, 403, 404, 429].includes(error.code ?? 0);
  return ((error as Error).cause as NodeJS.ErrnoException | undefined)?.code === "ECONNREFUSED";
}

function transportFor(spec: ServerSpec, place: ToolEnvironment, vault: Vault): Transport {
  const secrets = vault.reveal(spec.secrets);
  if (spec.url) {
    const [token] = Object.values(secrets);
    const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
    return new StreamableHTTPClientTransport(new URL(spec.url), { requestInit: { headers, redirect: "error" } });
  }
  const [command, ...args] = [...place.prefix, ...(spec.command ?? [])];
  const env = childEnvironment({ ...place.env, ...spec.env, ...secrets });
  // Piped, since a server's log may hold its secrets and tool output.
  return new StdioClientTransport({ command, args, env, cwd: place.workspace, stderr: "pipe" });
}

async function connect(name: string, spec: ServerSpec, place: ToolEnvironment, vault: Vault): Promise<Client> {
  const client = new Client({ name: "agent-tablet", version: "1" });
  const transport = transportFor(spec, place, vault);
  let log = "";
  if (transport instanceof StdioClientTransport) {
    transport.stderr?.on("data", (chunk: Buffer) => {
      if (log.length < MAX_STDERR_CHARS) log += chunk.toString();
    });
  }
  try {
    await client.connect(transport);
    return client;
  } catch (error) {
    await client.close();
    const reason = vault.redact(`${messageOf((error as Error).cause ?? error)}\n${log}`);
    throw new TabletError(
      `the MCP server ${name} did not start: ${reason
        .slice(0, 600)
        .replace(/\p{Cc}+/gu, " ")
        .trim()}`,
    );
  }
}

async function listTools(client: Client): Promise<Map<string, ListedTool>> {
  const tools = new Map<string, ListedTool>();
  let cursor: string | undefined;
  for (let page = 0; page < MAX_PAGES; page++) {
    const listed = await client.listTools({ cursor });
    for (const tool of listed.tools) tools.set(tool.name, tool);
    cursor = listed.nextCursor;
    if (!cursor) return tools;
  }
  throw new TabletError(`it has more than ${MAX_PAGES} pages of them`);
}

function resultText({ content, structuredContent, isError }: CallToolResult): string {
  const parts = content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource" && "text" in part.resource) return part.resource.text;
    return part.type === "resource_link" ? part.uri : `[${part.type} content left out]`;
  });
  if (!parts.length && structuredContent) parts.push(JSON.stringify(structuredContent));
  return `${isError ? "Error: " : ""}${parts.join("\n")}`;
}

/** Connects to a server in `first`, and reads what it offers. */
export async function openMcpServer(
  name: string,
  spec: ServerSpec,
  first: ToolEnvironment,
  vault: Vault,
): Promise<McpServer> {
  const connections = new Map<ToolEnvironment, Promise<Client>>();
  const opened: Promise<Client>[] = [];
  const clientIn = (place: ToolEnvironment): Promise<Client> => {
    const known = connections.get(place);
    if (known) return known;
    const fresh = connect(name, spec, place, vault);
    const forget = (): void => void (connections.get(place) === fresh && connections.delete(place));
    fresh.then((client) => (client.onclose = forget), forget);
    connections.set(place, fresh);
    opened.push(fresh);
    return fresh;
  };
  const close = async (): Promise<void> => {
    await Promise.allSettled(opened.map(async (client) => (await client).close()));
  };
  const offered = await listTools(await clientIn(first)).catch(async (error: unknown) => {
    await close();
    throw new TabletError(`the MCP server ${name} did not list its tools: ${vault.redact(messageOf(error))}`);
  });

  const tool: McpServer["tool"] = ({ name: alias, tool: remote = alias, timeout }) => {
    const listed = offered.get(remote);
    if (!listed) {
      const names = [...offered.keys()].slice(0, 20).map(quote).join(", ");
      throw new TabletError(`the MCP server ${name} has no tool ${quote(remote)}; it offers ${names || "none"}`);
    }
    const hide = (_: string, value: unknown): unknown => (typeof value === "string" ? vault.redact(value) : value);
    return {
      definition: {
        name: alias,
        description: vault.redact(listed.description ?? ""),
        parameters: JSON.parse(JSON.stringify(listed.inputSchema), hide) as JsonObject,
      },
      async call(args, place, signal) {
        const client = await clientIn(place).catch((error: unknown) => messageOf(error));
        if (typeof client === "string") return { status: "failed", text: client };
        if (signal.aborted) return { status: "failed", text: "it was cancelled" };
        try {
          // Not callTool, which reports a result that misses its schema with the same code as a refused request.
          const request = { method: "tools/call", params: { name: remote, arguments: args } } as const;
          // The SDK never removes its listener, so each call gets a signal of its own.
          const options = { timeout, signal: AbortSignal.any([signal]) };
          return { status: "returned", text: resultText(await client.request(request, CallToolResultSchema, options)) };
        } catch (error) {
          if (neverArrived(error)) {
            // Left open, as other calls may be under way on it.
            connections.delete(place);
            return { status: "failed", text: messageOf(error) };
          }
          const refused = error instanceof McpError && REFUSALS.has(error.code);
          return { status: refused ? "returned" : "unknown", text: messageOf(error) };
        }
      },
    };
  };
  return { tool, close };
}
