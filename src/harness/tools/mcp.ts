import {
  type CallToolResult,
  Client,
  ProtocolError,
  ProtocolErrorCode,
  ReadBuffer,
  SdkHttpError,
  serializeMessage,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { z } from "zod";
import { messageOf, quote, TabletError, UNPRINTABLE } from "../../errors.ts";
import { type CommandSpec, startCommand, type StartedCommand } from "../../files/command.ts";
import { type JsonObject, nestsDeeper } from "../../netlist/json.ts";
import { patientFetch } from "../http.ts";
import type { ServerSpec, ToolSpec } from "../../task/schema.ts";
import type { Vault } from "../vault.ts";
import { commandIn, type Tool, type ToolEnvironment } from "./tool.ts";

/** One of a task's MCP servers. It has a connection for each environment, made again whenever it is lost. */
export interface McpServer {
  /** One of the tools that the server offered when it was opened. */
  tool: (spec: Extract<ToolSpec, { type: "mcp" }>) => Tool;
  close: () => Promise<void>;
}

const MAX_PAGES = 1000;
const MAX_NESTING = 100;
const MAX_STDERR_CHARS = 1 << 18;
/** How long a server has to exit by itself once its input is closed. */
const EXIT_MS = 2000;

/** Errors by which a server says that it turned the request away, and so did nothing. */
const REFUSALS = new Set<number>([
  ProtocolErrorCode.InvalidParams,
  ProtocolErrorCode.MethodNotFound,
  ProtocolErrorCode.InvalidRequest,
]);

/** Only what the harness uses, so that a flaw elsewhere in a server's list, such as an output schema, stops nothing. */
const toolList = z.object({
  tools: z.array(
    z.object({ name: z.string(), description: z.string().nullish(), inputSchema: z.looseObject({}).catch({}) }),
  ),
  nextCursor: z.string().nullish(),
});
type OfferedTool = z.output<typeof toolList>["tools"][number];

/** Whether a request over HTTP is sure not to have reached the tool: no connection, or a session that has expired. */
function neverArrived(error: unknown): boolean {
  if (error instanceof SdkHttpError) return [400, 401, 403, 404, 429].includes(error.status);
  return ((error as Error).cause as NodeJS.ErrnoException | undefined)?.code === "ECONNREFUSED";
}

/** The library's own transport would let a server, and what it started, outlive a run that is killed. */
function commandTransport(spec: CommandSpec, onLog: (chunk: Buffer) => void): Transport {
  let started: StartedCommand | undefined;
  const buffer = new ReadBuffer();
  const transport: Transport = {
    async start() {
      started = await startCommand(spec);
      const { ended, whyStopped } = started;
      void ended.then(() => {
        onLog(Buffer.from(whyStopped() ?? ""));
        transport.onclose?.();
      });
      started.child.stderr.on("data", onLog);
      started.child.stdout.on("data", (chunk: Buffer) => {
        try {
          buffer.append(chunk);
        } catch {
          return void started?.kill();
        }
        for (let more = true; more;) {
          try {
            const message = buffer.readMessage();
            if (message) transport.onmessage?.(message);
            else more = false;
          } catch {
            // Servers print other lines among their messages.
          }
        }
      });
    },
    send: (message) => Promise.resolve(void started?.child.stdin.write(serializeMessage(message))),
    async close() {
      started?.child.stdin.end();
      const timers = [
        setTimeout(() => started?.child.kill(), EXIT_MS),
        setTimeout(() => void started?.kill(), 2 * EXIT_MS),
      ];
      await started?.ended;
      timers.forEach(clearTimeout);
    },
  };
  return transport;
}

async function connect(name: string, spec: ServerSpec, environment: ToolEnvironment, vault: Vault): Promise<Client> {
  const secrets = vault.reveal(spec.secrets);
  const [token] = Object.values(secrets);
  const requestInit = token ? { headers: { authorization: `Bearer ${token}` } } : {};
  const reasons = new Set<string>();
  let log = "";
  // Some older servers exit on anything but their own handshake, so that comes first. A newer one refuses it at once.
  for (const mode of ["legacy", "auto"] as const) {
    log = "";
    const client = new Client({ name: "agent-tablet", version: "1" }, { versionNegotiation: { mode } });
    const transport = spec.url
      ? new StreamableHTTPClientTransport(new URL(spec.url), { requestInit, fetch: patientFetch })
      : commandTransport(await commandIn(environment, spec.command ?? [], { ...spec.env, ...secrets }), (chunk) => {
          if (log.length < MAX_STDERR_CHARS) log += chunk.toString();
        });
    try {
      await client.connect(transport);
      return client;
    } catch (error) {
      await transport.close();
      reasons.add(messageOf((error as Error).cause ?? error));
      if (!(error instanceof ProtocolError || error instanceof SdkHttpError)) break;
    }
  }
  const reason = vault.redact([...reasons, log].join("\n")).slice(0, 600);
  throw new TabletError(`the MCP server ${name} did not start: ${reason.replace(UNPRINTABLE, " ").trim()}`);
}

async function listTools(client: Client): Promise<Map<string, OfferedTool>> {
  const tools = new Map<string, OfferedTool>();
  let cursor: string | undefined;
  for (let page = 0; page < MAX_PAGES; page++) {
    const listed = await client.request({ method: "tools/list", params: { cursor } }, toolList);
    for (const tool of listed.tools) tools.set(tool.name, tool);
    if (!listed.nextCursor) return tools;
    cursor = listed.nextCursor;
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
  const clientIn = (environment: ToolEnvironment): Promise<Client> => {
    const known = connections.get(environment);
    if (known) return known;
    const fresh = connect(name, spec, environment, vault);
    const forget = (): void => void (connections.get(environment) === fresh && connections.delete(environment));
    fresh.then((client) => (client.onclose = forget), forget);
    connections.set(environment, fresh);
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
    if (nestsDeeper(listed, MAX_NESTING)) {
      throw new TabletError(`the MCP server ${name} describes ${quote(remote)} more than ${MAX_NESTING} levels deep`);
    }
    const hide = (_: string, value: unknown): unknown => (typeof value === "string" ? vault.redact(value) : value);
    return {
      definition: {
        name: alias,
        description: vault.redact(listed.description ?? ""),
        parameters: JSON.parse(JSON.stringify(listed.inputSchema), hide) as JsonObject,
      },
      async call(args, environment, signal) {
        const client = await clientIn(environment).catch((error: unknown) => messageOf(error));
        if (typeof client === "string") return { status: "failed", text: client };
        if (signal.aborted) return { status: "failed", text: "it was cancelled" };
        try {
          // Given no output schema, the library checks none: a result that misses its schema is still a result.
          const toolDefinition = { name: remote, inputSchema: { ...listed.inputSchema, type: "object" as const } };
          // The library never removes its listener, so each call gets a signal of its own.
          const options = { timeout, toolDefinition, signal: AbortSignal.any([signal]) };
          const result = await client.callTool({ name: remote, arguments: args }, options);
          return { status: "returned", text: resultText(result), isError: result.isError };
        } catch (error) {
          if (neverArrived(error)) {
            // Left open, as other calls may be under way on it.
            connections.delete(environment);
            return { status: "failed", text: messageOf(error) };
          }
          const refused = error instanceof ProtocolError && REFUSALS.has(error.code);
          return { status: refused ? "returned" : "unknown", text: messageOf(error), isError: true };
        }
      },
    };
  };
  return { tool, close };
}
