import { once } from "node:events";
import { existsSync, globSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { claudeBinary, claudeEnvironment, CLIENTS } from "../../support/claude.ts";
import { ROOT, scratch, start } from "../../support/cli.ts";
import { startModel } from "../../support/model.ts";

export const codexBinary = () => globSync(join(CLIENTS, "@openai/codex-*/vendor/*/bin/codex"))[0];

/** A suite on the real Claude Code and Codex, which are too large for the main install. */
export function describeClients(title, body) {
  if (existsSync(CLIENTS)) return describe(title, body);
  if (!process.env.CI) return describe.skip(`${title} (skipped: run "npm run install:clients")`, body);
  return describe(title, () => {
    it("needs the clients under CI", () => {
      throw new Error(`run "npm run install:clients"`);
    });
  });
}

function messagesEvents(reply, id) {
  const blocks =
    typeof reply === "string"
      ? [
          [
            { type: "text", text: "" },
            { type: "text_delta", text: reply },
          ],
        ]
      : reply.calls.map(({ name, args }, i) => [
          { type: "tool_use", id: `toolu_${id}_${i}`, name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(args) },
        ]);
  const usage = { input_tokens: 10, output_tokens: 5 };
  return [
    {
      type: "message_start",
      message: { id: `msg_${id}`, type: "message", role: "assistant", model: "mock", content: [], usage },
    },
    ...blocks.flatMap(([content_block, delta], index) => [
      { type: "content_block_start", index, content_block },
      { type: "content_block_delta", index, delta },
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason: typeof reply === "string" ? "end_turn" : "tool_use" }, usage },
    { type: "message_stop" },
  ];
}

function responsesEvents(reply, id) {
  const items =
    typeof reply === "string"
      ? [{ type: "message", id: `msg_${id}`, role: "assistant", content: [{ type: "output_text", text: reply }] }]
      : reply.calls.map(({ name, namespace, args, input }, i) => ({
          type: input ? "custom_tool_call" : "function_call",
          input,
          call_id: `call_${id}_${i}`,
          name,
          namespace,
          arguments: JSON.stringify(args),
        }));
  const usage = { input_tokens: 10, output_tokens: 5, total_tokens: 15 };
  return [
    { type: "response.created", response: { id: `resp_${id}` } },
    ...items.map((item) => ({ type: "response.output_item.done", item })),
    { type: "response.completed", response: { id: `resp_${id}`, usage } },
  ];
}

/**
 * A scripted model that speaks the Messages and Responses APIs. `script` is a list of replies or a function of the
 * request. It is also the clients' proxy, and refuses to tunnel, so that nothing they send leaves the machine.
 */
export async function startClientModel(script, { record = true } = {}) {
  const requests = [];
  let count = 0;
  const server = createServer(async (request, response) => {
    const encode = { "/v1/messages": messagesEvents, "/v1/responses": responsesEvents }[request.url.split("?")[0]];
    if (request.method !== "POST" || !encode) return response.writeHead(404).end("{}");
    const body = await json(request);
    // Current models of Codex get their tools as part of the input. A request with none is a side task.
    const index = body.tools?.length || body.input?.some(({ tools }) => tools?.length) ? count++ : -1;
    if (index >= 0 && record) requests.push(body);
    const reply = index < 0 ? "none" : typeof script === "function" ? await script(body) : (script[index] ?? "done");
    // A resumed conversation must not meet the ids of its earlier model again.
    const events = encode(reply, `${server.address().port}_${index}`).map(
      (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`,
    );
    response.writeHead(200, { "content-type": "text/event-stream" }).end(events.join(""));
  });
  server.on("connect", (_, socket) => socket.destroy());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const close = () => (server.close(), server.closeAllConnections());
  return { url, requests, close, proxy: { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: "127.0.0.1" } };
}

export function startClaude(model, cwd, args, home = scratch(), env = {}) {
  return start(claudeBinary(), args, { cwd, env: { ...claudeEnvironment(model.url, home), ...env } });
}

export function startCodex(model, cwd, args, home = scratch(), more = {}, trusted = cwd) {
  mkdirSync(join(home, ".codex"), { recursive: true });
  writeFileSync(
    join(home, ".codex/config.toml"),
    `model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
sandbox_mode = "danger-full-access"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features.plugins = false
model_providers.mock = { name = "mock", base_url = "${model.url}/v1", env_key = "MOCK_KEY" }
projects.${JSON.stringify(trusted)}.trust_level = "trusted"
`,
  );
  const env = { ...model.proxy, ...more, HOME: home, CODEX_HOME: join(home, ".codex"), MOCK_KEY: "mock" };
  return start(codexBinary(), ["exec", "--skip-git-repo-check", ...args], { cwd, env });
}

export const PI = join(ROOT, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");
export const PI_FLAGS = ["--offline", "--approve", "--provider", "mock", "--model", "mock", "-p"];

export async function runPi(later, cwd, script, { prompts = ["go"], env } = {}) {
  const model = await startModel(script);
  later(model.close);
  const home = scratch();
  const mock = { baseUrl: model.url, api: "openai-completions", apiKey: "mock", models: [{ id: "mock" }] };
  mkdirSync(join(home, ".pi/agent"), { recursive: true });
  writeFileSync(join(home, ".pi/agent/models.json"), JSON.stringify({ providers: { mock } }));
  const { stderr } = await start(process.execPath, [PI, ...PI_FLAGS, ...prompts], { cwd, env: { HOME: home, ...env } })
    .done;
  return { stderr, requests: model.requests, made: (name) => existsSync(join(cwd, name)) };
}
