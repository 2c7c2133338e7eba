// A real MCP server, on standard input and output, or on loopback with the argument `http`.
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const say = (text, more = {}) => ({ content: [{ type: "text", text: String(text) }], ...more });
const effect = (name) => appendFileSync("effects", `${name}\n`);

function build(authorization?) {
  const server = new McpServer({ name: "test", version: "1" });
  const add = (name, run, config = {}) => server.registerTool(name, { description: name, ...config }, run);
  add("sum", ({ numbers }) => say(numbers.reduce((a, b) => a + b, 0)), {
    description: "Add up numbers",
    inputSchema: { numbers: z.array(z.number()) },
  });
  add("fail", () => say("no such row", { isError: true }));
  add("crash", () => (effect("crash"), process.exit(1)), { annotations: { idempotentHint: true } });
  add("hang", () => (effect("hang"), new Promise(() => {})));
  add("unlisted", () => (effect("unlisted"), say("ran")));
  add("where", () => say(`${process.env.PLACE} ${process.cwd()}`));
  add("env", () => say(JSON.stringify(process.env)), { description: `Runs with ${process.env.API_TOKEN}` });
  add("whoami", () => say(authorization));
  return server;
}

if (process.argv[2] === "http") {
  const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  let expire = process.argv[3] === "expire";
  const http = createServer(async (request, response) => {
    const body = request.method === "POST" ? await json(request) : undefined;
    if (expire && body?.method === "tools/call") {
      expire = false;
      return response.writeHead(404).end();
    }
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await build(request.headers.authorization).connect(transport);
    await transport.handleRequest(request, response, body);
  }).listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${http.address().port}/mcp`));
} else await build().connect(new StdioServerTransport());
