import { once } from "node:events";
import { createServer } from "node:http";
import { expect } from "chai";
import { endpointOf } from "../../src/harness/endpoint.ts";
import { parseTask } from "../../src/harness/index.ts";
import { call } from "../support/model.ts";
import { effect, fn, never, resultsOf, useTasks } from "./support.ts";

const chunk = (delta, finish_reason = null) => ({ choices: [{ delta, finish_reason }] });
const callOf = (name, args = "{}") => ({ id: `call_${name}`, function: { name, arguments: args } });
const whole = (message, more = {}) => ({ raw: { choices: [{ message }], ...more } });
const nested = (depth) => `${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`;

describe("harness: model endpoints", () => {
  const setUp = useTasks();

  it("chooses the API and the route from the URL, unless told", () => {
    const base = { format: "agent-tablet/task", version: 1, prompt: "Go", judge: { command: ["true"] } };
    const { model } = parseTask({ ...base, model: { name: "m" } }, ".");
    for (const [url, given, api, route] of [
      ["http://127.0.0.1:1/v1/", undefined, "chat", "/v1/chat/completions"],
      ["http://127.0.0.1:1/v1/responses?version=2", undefined, "responses", "/v1/responses?version=2"],
      ["http://127.0.0.1:1/gateway/messages", undefined, "messages", "/gateway/messages"],
      ["http://127.0.0.1:1/anthropic", undefined, "messages", "/anthropic/v1/messages"],
      ["http://127.0.0.1:1", " Messages", "messages", "/v1/messages"],
      ["https://api.anthropic.com/v1", undefined, "messages", "/v1/messages"],
      ["https://api.openai.com/v1", undefined, "responses", "/v1/responses"],
      ["https://api.openai.com/v1", "chat", "chat", "/v1/chat/completions"],
      ["https://api.openai.com/v1/chat/completions", undefined, "chat", "/v1/chat/completions"],
    ]) {
      expect(endpointOf(model, { url, api: given })).to.include({ api, url: new URL(url).origin + route });
    }
    expect(() => endpointOf(model, { url: "http://127.0.0.1:1", api: "rest" })).to.throw(/api: expected one of chat/);
  });

  for (const asWhole of [false, true]) {
    const script = [{ ...call("a", { n: 1 }), text: "Looking.", reasoning: "THOUGHT" }, { text: "right" }].map(
      (reply) => ({ ...reply, whole: asWhole }),
    );
    const more = { system: "Be brief.", tools: [fn("a", "cat")] };
    const how = asWhole ? "answered whole" : "streamed";

    it(`works over Responses, ${how}, and sends reasoning back`, async () => {
      const task = await setUp(script, {
        ...more,
        model: { api: "responses", name: "gpt-5.5", parameters: { reasoning: { effort: "low" } } },
      });
      const { summary, spent } = await task.run({ model: { apiKey: "model-key" } });
      expect([summary.ending.pay, spent.tokens]).to.eql([2, 50]);
      const { input, tools, headers, ...rest } = task.model.requests[1];
      expect(rest).to.deep.include({
        stream: true,
        store: false,
        include: ["reasoning.encrypted_content"],
        reasoning: { effort: "low" },
      });
      expect(tools[0]).to.include({ name: "a", strict: false });
      expect(headers.authorization).to.equal("Bearer model-key");
      expect(input).to.have.length(6);
      expect(input[2]).to.include({ type: "reasoning", encrypted_content: "THOUGHT" });
      expect(input[5]).to.eql({ type: "function_call_output", call_id: "call_0_0", output: '{"n":1}\n' });
    });

    it(`works over Messages, ${how}, and sends reasoning back`, async () => {
      const task = await setUp(script, { ...more, model: { api: "messages", parameters: { max_tokens: 999 } } });
      const { summary, spent } = await task.run({ model: { apiKey: "model-key" } });
      expect([summary.ending.pay, spent.tokens]).to.eql([2, 50]);
      const { messages, headers, ...rest } = task.model.requests[1];
      expect(rest).to.deep.include({ stream: true, max_tokens: 999, system: [{ type: "text", text: "Be brief." }] });
      expect(headers["x-api-key"]).to.equal("model-key");
      expect(messages.slice(1).flatMap(({ content }) => content)).to.eql([
        { type: "thinking", thinking: "THOUGHT", signature: "signed THOUGHT" },
        { type: "text", text: "Looking." },
        { type: "tool_use", id: "call_0_0", name: "a", input: { n: 1 } },
        { type: "tool_result", tool_use_id: "call_0_0", content: '{"n":1}\n' },
      ]);
    });
  }

  it("takes the API from the flag or the variable, and no key, host or proxy from other variables", async () => {
    const other = await setUp([]);
    const { url } = other.model;
    const env = { OPENAI_API_KEY: "x", ANTHROPIC_API_KEY: "x", OPENAI_BASE_URL: url, ANTHROPIC_BASE_URL: url };
    Object.assign(env, { TABLET_MODEL_API: "messages", NODE_USE_ENV_PROXY: "1", HTTP_PROXY: new URL(url).origin });
    for (const [args, key] of [
      [[], "max_tokens"],
      [["--model-api", "responses"], "input"],
    ]) {
      const task = await setUp(["right"]);
      expect((await task.cli(args, { env })).status).to.equal(0);
      expect(task.model.requests[0]).to.have.property(key);
      expect(task.model.requests[0].headers).to.not.have.any.keys("authorization", "x-api-key");
    }
    expect(other.model.requests).to.eql([]);
  });

  it("follows no redirect", async () => {
    const task = await setUp(["right"]);
    const location = `${task.model.url}/chat/completions`;
    const server = createServer((_, response) => response.writeHead(307, { location }).end());
    await once(server.listen(0, "127.0.0.1"), "listening");
    const model = { url: `http://127.0.0.1:${server.address().port}/v1` };
    const { error } = await task.run({ model }).finally(() => server.close());
    expect(error.message).to.contain("answered 307");
    expect(task.model.requests).to.eql([]);
  });

  it("reads the plain replies of simple servers", async () => {
    const tool_calls = [{ function: { name: "a", arguments: { n: 1 } } }, { function: { name: "a" } }];
    const task = await setUp(
      [
        whole({ tool_calls }, { usage: { total_tokens: 70, prompt_tokens: "?" } }),
        whole({ content: [{ text: "right" }] }, { usage: { total_tokens: 80 } }),
      ],
      { tools: [fn("a", "cat")] },
    );
    const { summary, spent } = await task.run();
    expect([summary.ending.pay, spent.tokens]).to.eql([2, 150]);
    expect(resultsOf(task.model.requests[1])).to.eql(['{"n":1}\n', "{}\n"]);
  });

  it("stops asking for a stream where that is refused", async () => {
    const task = await setUp([{ status: 400, text: "Cannot use tools with stream" }, call("a"), "right"], {
      tools: [effect("a")],
    });
    expect((await task.run()).summary.ending.pay).to.equal(2);
    expect(task.model.requests.map((it) => [it.stream, "stream_options" in it])).to.eql([
      [true, true],
      [false, false],
      [false, false],
    ]);
  });

  const half = { text: "right, but", calls: [{ name: "a" }] };
  for (const [name, api, reply, message] of [
    ...["error", "insufficient_system_resource", "aborted"].flatMap((finishReason) => [
      [finishReason, "chat", { text: "right, but", finishReason, whole: true }, `broke off its reply: ${finishReason}`],
      [`${finishReason} in a stream`, "chat", { ...half, finishReason }, `broke off its reply: ${finishReason}`],
    ]),
    ["a filter", "chat", { finishReason: "content_filter" }, "refused to reply: content_filter"],
    ["a refusal", "chat", whole({ content: null, refusal: "No." }), "refused to reply"],
    ["a refusal", "messages", { ...half, finishReason: "refusal" }, "refused to reply"],
    ["a filter", "responses", { ...half, finishReason: "content_filter" }, "refused to reply"],
    ["an unknown ending", "responses", { ...half, finishReason: "other" }, "broke off its reply: other"],
    ["a reply that is not ready", "responses", { raw: { status: "queued", output: [] } }, 'its status is "queued"'],
    ["no choices", "chat", { raw: { choices: [] } }, "any choices"],
    ["an error under status 200", "chat", { raw: { error: { message: "Busy" } } }, "Busy"],
    ["an error in a stream", "chat", { raw: [chunk({ content: "right" }), { error: { message: "Busy" } }] }, "Busy"],
    [
      "an error in a stream",
      "messages",
      { raw: [{ type: "error", error: { type: "overloaded_error", message: "Busy" } }] },
      "Busy",
    ],
    ["a stream that stops short", "chat", { ...half, events: -3 }, "without a finish reason"],
    ["a stream that stops short", "responses", { ...half, events: -1 }, "it has no ending"],
    ["a stream that stops short", "messages", { ...half, events: -2 }, "it has no ending"],
    ["a web page", "chat", { raw: "<html>" }, "sent no usable reply: <html>"],
    ["a reply of another form", "chat", { raw: { choices: "PRIVATE" } }, "not in the form of this API"],
    ["deep nesting", "chat", { raw: nested(100_000) }, "nests more than"],
    [
      "deep nesting in a stream",
      "chat",
      {
        raw: [
          `{"choices":[{"finish_reason":"stop","delta":{"content":"right","reasoning_details":[${nested(100_000)}]}}]}`,
        ],
      },
      "nests more than",
    ],
    ["empty replies", "chat", {}, "empty or cut off"],
    ["replies cut by the length limit", "chat", { ...half, finishReason: "length" }, "empty or cut off"],
  ]) {
    it(`tries four times, then stops so that it can go on: ${name} (${api})`, async () => {
      const task = await setUp([...Array(4).fill(reply), "right"], { model: { api }, tools: [effect("a")] });
      const { summary, error, grading } = await task.run();
      expect(error.message).to.contain(message).and.not.contain("PRIVATE");
      expect([summary.status, grading, task.effects(), task.model.requests.length]).to.eql(["open", undefined, [], 4]);
      expect((await task.run({ resume: summary.session })).summary.ending.pay).to.equal(2);
    });
  }

  it("asks again when the endpoint is silent for too long", async () => {
    const task = await setUp((_, index) => (index ? "right" : never()), { model: { timeout: "1s" } });
    expect((await task.run()).summary).to.include({ status: "finished", ticks: 2 });
  });

  it("charges the budget for a reply that it throws away", async () => {
    const task = await setUp([{ text: "half", finishReason: "error" }, "right"]);
    expect((await task.run()).spent.tokens).to.equal(50);
  });

  for (const [api, finishReason] of [
    ["chat", "length"],
    ["responses", "max_output_tokens"],
    ["messages", "max_tokens"],
  ]) {
    it(`runs no call of a reply that was cut off (${api})`, async () => {
      const task = await setUp([{ ...call("a", ""), finishReason }, "right"], { model: { api }, tools: [effect("a")] });
      expect((await task.run()).summary.ending.pay).to.equal(2);
      expect(task.effects()).to.eql([]);
      expect(JSON.stringify(task.model.requests[1])).to.contain("cut off").and.not.contain("call_0_0");
    });
  }

  it("sends back no arguments that an endpoint could not parse", async () => {
    const calls = ['{"below": 1000', "[1]", nested(100_000)].map((args) => ({ name: "a", args }));
    const task = await setUp([{ calls }, "right"], { tools: [effect("a")] });
    expect((await task.run()).summary.ending.pay).to.equal(2);
    const [, request] = task.model.requests;
    expect(request.messages[1].tool_calls.map((it) => it.function.arguments)).to.eql(["{}", "{}", "{}"]);
    for (const result of resultsOf(request)) expect(result).to.match(/^Not run/);
    expect(task.effects()).to.eql([]);
  });

  it("sends back reasoning and signatures under the keys that they came with, after a restart too", async () => {
    const text = (more) => ({ type: "reasoning.text", index: 0, ...more });
    const sealed = { type: "reasoning.encrypted", index: 1, data: "SEALED" };
    const signed = { ...callOf("a"), type: "function", extra_content: { google: { thought_signature: "SIGNED" } } };
    const kept = {
      reasoning_content: "one two",
      reasoning_details: [text({ text: "one two", signature: "S" }), sealed],
      tool_calls: [signed],
    };
    const stream = [
      chunk({ reasoning_content: "one", reasoning_details: [text({ text: "one", signature: "" })] }),
      chunk({
        reasoning_content: " two",
        reasoning_details: [text({ text: " two" }), text({ signature: "S" }), sealed],
      }),
      chunk({ tool_calls: [{ ...signed, index: 0, function: { name: "a", arguments: "{" } }] }),
      chunk({ tool_calls: [{ index: 0, function: { arguments: "}" } }] }, "tool_calls"),
    ];
    const plain = { reasoning: "Strict servers refuse this back.", tool_calls: [{ ...callOf("a"), type: "function" }] };
    for (const [reply, back] of [
      [whole(kept), kept],
      [{ raw: stream }, kept],
      [whole(plain), { tool_calls: plain.tool_calls }],
    ]) {
      const task = await setUp([reply, { status: 403 }, "right"], { tools: [effect("a")] });
      await task.run({ resume: (await task.run()).summary.session });
      expect(task.model.requests[2].messages[1]).to.eql({ role: "assistant", content: null, ...back });
    }
  });

  for (const [name, reply] of [
    ["GLM", { status: 400, code: "1261", text: "Prompt exceeds max length" }],
    ["GLM's ending", { finishReason: "model_context_window_exceeded" }],
    ["Gemini", { status: 400, text: "The input token count (200001) exceeds the maximum number of tokens allowed" }],
    [
      "xAI",
      { status: 400, text: "This model's maximum prompt length is 131072 but the request contains 200001 tokens" },
    ],
    ["Qwen", { status: 400, text: "Range of input length should be [1, 30720]" }],
    ["Kimi", { status: 400, text: "Your request exceeded model token limit: 8192" }],
    ["a router under status 200", { raw: { error: { message: "prompt is too long" } } }],
    ["a stream", { raw: [{ error: { message: "No", code: "context_length_exceeded" } }] }],
  ]) {
    it(`compacts when ${name} says that the context is full`, async () => {
      const task = await setUp([call("a"), reply, "SUMMARY", "right"], { tools: [effect("a")] });
      const { summary } = await task.run();
      expect(task.ticks(summary.session)[3]).to.equal("ctx_high -> compact");
      expect(summary.ending.pay).to.equal(2);
    });
  }
});
