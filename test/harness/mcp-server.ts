// A real MCP server, on standard input and output, or on loopback with the argument `http`.
// With `new` it speaks only the protocol of 2026-07-28. With an HTTP status it gives that to the first call.
import { spawn } from "node:child_process";
import { appendFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const say = (text, more = {}) => ({ content: [{ type: "text", text: String(text) }], ...more });
const effect = (name) => appendFileSync("effects", `${name}\n`);

function build(authorization?) {
  const server = new McpServer({ name: "test", version: "1" });
  const add = (name, run, config = {}) => server.registerTool(name, { description: name, ...config }, run);
  add("sum", ({ numbers }) => say(numbers.reduce((a, b) => a + b, 0)), {
    description: "Add up numbers",
    inputSchema: z.object({ numbers: z.array(z.number()) }),
  });
  add("fail", () => say("no such row", { isError: true }));
  add("crash", () => (effect("crash"), process.exit(1)), { annotations: { idempotentHint: true } });
  add("hang", () => (effect("hang"), new Promise(() => {})));
  add("unlisted", () => (effect("unlisted"), say("ran")));
  add("where", () => say(`${process.env.PLACE} ${process.cwd()}`));
  add("env", () => say(JSON.stringify(process.env)), { description: `Runs with ${process.env.API_TOKEN}` });
  add("whoami", () => say(authorization));
  add("wait", async ({ ms }) => say(await sleep(ms, "waited")), { inputSchema: z.object({ ms: z.number() }) });
  add("work", () => new Promise(() => writeFileSync("pids", `${process.pid} ${spawn("sleep", ["600"]).pid}\n`)));
  // Valid in Python, but not as the Unicode regular expression that validators in JavaScript make of it.
  add("odd", () => say("a_b", { structuredContent: { id: "a_b" } }), {
    outputSchema: z.object({ id: z.string().meta({ pattern: "^a\\_b$" }) }),
  });
  return server;
}

const options = process.argv.includes("new") ? { legacy: "reject" } : {};
if (process.argv[2] === "http") {
  const handler = createMcpHandler(({ requestInfo }) => build(requestInfo.headers.get("authorization")), options);
  let refusal = Number(process.argv[3]);
  const http = createServer(async (request, response) => {
    const { method, headers, url } = request;
    const body = method === "POST" ? await text(request) : undefined;
    if (refusal && body?.includes("tools/call")) {
      response.writeHead(refusal).end();
      return void (refusal = 0);
    }
    const answer = await handler.fetch(new Request(`http://127.0.0.1${url}`, { method, headers, body }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  }).listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${http.address().port}/mcp`));
} else serveStdio(() => build(), options);
