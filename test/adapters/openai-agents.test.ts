import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import {
  Agent,
  MCPServerStdio,
  OpenAIChatCompletionsModel,
  run,
  setTracingDisabled,
  tool,
  webSearchTool,
} from "@openai/agents";
import { expect } from "chai";
import OpenAI from "openai";
import { z } from "zod";
import { governRun } from "../../src/adapters/openai-agents.ts";
import { RefusedError } from "../../src/errors.ts";
import { cleanUp, failure, startGateway } from "../gateway/support/gateway.ts";
import { startWorld } from "../support/chain.ts";
import { scratch } from "../support/cli.ts";
import { batch, call, startModel } from "../support/model.ts";
import { primesJudge } from "./support/agent.ts";
import { TEAM_RULES } from "./support/rules.ts";
import { compileRules, parseRules } from "../../src/rules/index.ts";
import { expectPaid, startJob } from "./support/pay.ts";

const mark = (name) => call("mark", { name });

describe("the real OpenAI Agents SDK", () => {
  const later = cleanUp();
  before(() => setTracingDisabled(true));

  /** An agent on a scripted model, whose `mark` tool notes that it ran. */
  async function scripted(script, config = {}, toolOptions = {}) {
    const mock = await startModel(script);
    later(mock.close);
    const marks = [];
    const execute = ({ name }) => (name === "throw" ? Promise.reject(new Error("failed")) : String(marks.push(name)));
    const marker = tool({
      name: "mark",
      description: "",
      parameters: z.object({ name: z.string() }),
      execute,
      ...toolOptions,
    });
    const model = new OpenAIChatCompletionsModel(new OpenAI({ baseURL: mock.url, apiKey: "mock" }), "mock");
    const agent = new Agent({ name: "worker", model, ...config, tools: [marker, ...(config.tools ?? [])] });
    const govern = ({ url, token }, options, input = "go") =>
      governRun(agent, (given) => run(agent, input, given), {
        gateway: { url, token },
        workspace: scratch(),
        ...options,
      });
    return { agent, marks, requests: mock.requests, govern };
  }

  it("runs a session, longer than its own default cap, that is paid on chain", async () => {
    const world = await startWorld();
    later(world.stop);
    const work = await startJob(later, world);
    const { govern, marks } = await scripted([
      ...Array(11).fill(mark("throw")),
      batch(["mark", { name: "a" }], ["mark", { name: "b" }]),
      "76127",
    ]);
    const { result, session } = await govern(work.gateway, { job: work.job.id });
    expect([result.finalOutput, marks]).to.deep.equal(["76127", ["a", "b"]]);
    expect(await expectPaid(world, work)).to.equal(session);
  });

  it("is held to rules by its tools' arguments, once it can say which calls failed", async () => {
    const gateway = await startGateway(later, { tablet: compileRules(parseRules(TEAM_RULES)) });
    const [parameters, ran] = [z.object({ command: z.string() }), []];
    const execute = ({ command }) => (ran.push(command) === 1 ? "FAILED" : "ok");
    const commands = ["npm test", "git push", "npm test", "git push"];
    const tools = [tool({ name: "shell", description: "", parameters, execute })];
    const { govern } = await scripted([...commands.map((command) => call("shell", { command })), "Done"], { tools });
    expect((await failure(govern(gateway))).message).to.contain("tested");
    await govern(gateway, { failed: (_, output) => output === "FAILED" });
    expect(ran).to.deep.equal(["npm test", "npm test", "git push"]);
  });

  it("is stopped by the tablet's turn cap: the tool does not run and the model is not called again", async () => {
    const gateway = await startGateway(later, { tablet: "agents-v2" });
    const { govern, marks, requests } = await scripted((_, index) => mark(`m${index}`));
    expect(await failure(govern(gateway))).to.be.instanceOf(RefusedError);
    expect([marks.length, requests.length]).to.deep.equal([6, 7]);
    expect(gateway.explain().fuse).to.include({ name: "turns", call: "call_6_0" });
  });

  it("gates the tools of an MCP server and of an agent that is handed to", async () => {
    const gateway = await startGateway(later, { policy: { budget: { calls: 1 } } });
    const server = new MCPServerStdio({
      command: process.execPath,
      args: [fileURLToPath(new URL("support/mcp-server.ts", import.meta.url))],
      clientSessionTimeoutSeconds: 60,
    });
    await server.connect();
    later(() => server.close());
    const paths = ["first", "second"].map((name) => join(scratch(), name));
    const second = await scripted(
      paths.map((path) => call("touch", { path })),
      { name: "second", mcpServers: [server] },
    );
    const first = await scripted([call("transfer_to_second")], { handoffs: [second.agent] });
    expect(await failure(first.govern(gateway))).to.be.instanceOf(RefusedError);
    expect(paths.map(existsSync)).to.deep.equal([true, false]);
    expect((await gateway.cli(["sessions", gateway.explain().session, "--log"])).stdout).to.contain("-> run_mcp");
  });

  it("gives each run of a listed subagent its own session, and shows an unlisted one as ungoverned", async () => {
    const gateway = await startGateway(later);
    const helper = (name) =>
      scripted(({ messages }) => (messages.at(-1).role === "tool" ? "done" : mark(name)), { name });
    const [listed, unlisted] = [await helper("listed"), await helper("unlisted")];
    const tools = [listed, unlisted].map(({ agent }) => agent.asTool({ toolDescription: "" }));
    const { govern } = await scripted(
      [batch(...["listed", "unlisted", "listed"].map((name) => [name, { input: "go" }])), "Done"],
      { tools },
    );
    await govern(gateway, { subagents: [listed.agent] });
    const { children, events, status, counters } = gateway.explain();
    expect([status, listed.marks.length, counters.subs]).to.deep.equal(["finished", 2, undefined]);
    expect(children.map(({ session }) => gateway.explain(session).calls.map(({ outcome }) => outcome))).to.deep.equal([
      ["done"],
      ["done"],
    ]);
    expect(events.filter(({ kind }) => kind === "ungoverned").map(({ call }) => call)).to.deep.equal(["call_0_1"]);
  });

  it("leaves approval to the user, and goes on in the same session", async () => {
    const gateway = await startGateway(later, { policy: { judge: primesJudge() } });
    const { govern, marks } = await scripted([mark("a"), "76127"], {}, { needsApproval: true });
    const { result, session } = await govern(gateway, { conversation: "c" });
    expect([marks, gateway.explain().status]).to.deep.equal([[], "open"]);
    result.state.approve(result.interruptions[0]);
    const resumed = await govern(gateway, { conversation: "c", resume: true }, result.state);
    expect([marks, resumed.session, gateway.explain().ending.pay]).to.deep.equal([["a"], session, 2]);
    expect(gateway.explain().calls).to.have.length(1);
  });

  it("gates a tool that was approved in a run that was not governed", async () => {
    const gateway = await startGateway(later, { policy: { budget: { calls: 0 } } });
    const { agent, govern, marks } = await scripted([mark("a"), "Done"], {}, { needsApproval: true });
    const { state, interruptions } = await run(agent, "go");
    state.approve(interruptions[0]);
    expect(await failure(govern(gateway, {}, state))).to.be.instanceOf(RefusedError);
    expect(marks).to.deep.equal([]);
  });

  it("governs a streamed run, and counts its tokens", async () => {
    const { url, token, explain } = await startGateway(later, { policy: { budget: { calls: 9, tokens: 30 } } });
    const { agent, marks } = await scripted([mark("a"), mark("b")]);
    const stream = async (options) => {
      const result = await run(agent, "go", { ...options, stream: true });
      await Array.fromAsync(result);
      return result;
    };
    expect(await failure(governRun(agent, stream, { gateway: { url, token } }))).to.be.instanceOf(RefusedError);
    expect([marks, explain().fuse.meaning]).to.deep.equal([["a"], "budget spent"]);
  });

  it("holds pay for a tool that timed out", async () => {
    const gateway = await startGateway(later, { policy: { judge: primesJudge() } });
    const { govern } = await scripted(
      [mark("a"), "76127"],
      {},
      { timeoutMs: 20, execute: () => sleep(5_000, "", { ref: false }) },
    );
    expect((await govern(gateway)).message).to.contain("the effect of 1 call is unknown");
  });

  it("fails closed without a gateway and on tools that it cannot gate, and changes no other run", async () => {
    const gateway = await startGateway(later);
    const hosted = await scripted([], { tools: [webSearchTool()] });
    expect((await failure(hosted.govern(gateway))).message).to.contain("set allowUngated");

    const { agent, govern, marks, requests } = await scripted(["Done", mark("a"), "Done", mark("b"), "Done"]);
    await govern(gateway);
    const nowhere = { gateway: scratch() };
    expect([(await failure(govern(gateway, nowhere))) instanceof RefusedError, requests.length]).to.deep.equal([
      true,
      1,
    ]);
    await govern(gateway, { ...nowhere, shadow: true });
    await run(agent, "go");
    expect([marks, gateway.explain().calls]).to.deep.equal([["a", "b"], []]);
  });

  it("throws, and is never paid, if the callback runs another agent", async () => {
    const gateway = await startGateway(later, { policy: { judge: primesJudge() } });
    for (const resume of [false, true]) {
      const { agent } = await scripted(["76127"]);
      const other = (options) => run(agent.clone({}), "go", options);
      const error = await failure(
        governRun(agent, other, { gateway: gateway.directory, workspace: scratch(), resume }),
      );
      expect(error.message).to.contain("an agent that governRun was not given");
      expect(gateway.explain()).to.include({ status: "violated" }).and.not.have.property("ending");
    }
  });

  it("waits for a streamed run that is returned unread", async () => {
    const { directory, explain } = await startGateway(later, { policy: { judge: primesJudge() } });
    const { agent, marks } = await scripted([mark("a"), "76127"]);
    const stream = (options) => run(agent, "go", { ...options, stream: true });
    await governRun(agent, stream, { gateway: directory, workspace: scratch() });
    expect([marks, explain().ending.pay]).to.deep.equal([["a"], 2]);
  });
});
