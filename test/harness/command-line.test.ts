import { cpSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { keccak256, toBytes } from "viem";
import { bundledTablet } from "../../src/files/tablets.ts";
import { verifyTraceFile } from "../../src/files/traces.ts";
import { openJournal, serveJournal } from "../../src/gateway/index.ts";
import { scratch, start, tablet } from "../support/cli.ts";
import { batch, call } from "../support/model.ts";
import { fn, mcp, never, PRIMES, promptOf, resultsOf, SERVERS, until, useTasks } from "./support.ts";

describe("tablet run", () => {
  const setUp = useTasks();
  const sum = call("sum", { numbers: [76000, 127] });
  const withMcp = (more = {}) => ({
    servers: SERVERS,
    tools: [mcp("sum"), mcp("hang", { idempotent: true, timeout: "300ms" }), mcp("where")],
    judge: { command: [process.execPath, join(PRIMES, "judge.mjs")] },
    ...more,
  });

  describe("reaches every grade, with a real MCP server", () => {
    const answers = [(total) => `${total}0`, (total) => `The sum is ${total}.`, (total) => total];
    answers.forEach((answer, grade) => {
      it(`grade ${grade}`, async () => {
        const task = await setUp([sum, (request) => answer(resultsOf(request)[0])], withMcp());
        const { status, json } = await task.cli();
        expect(json).to.include({ status: "finished", grade, pay: grade, ticks: 4 });
        expect(status).to.equal(grade ? 0 : 1);
        expect(task.ticks(json.session)[1]).to.equal("model_tool, tool_type=1, tool_known -> run_mcp");
        expect(readFileSync(json.deliverable.path, "utf8")).to.equal(answer("76127"));
        expect(json.deliverable.hash).to.equal(keccak256(toBytes(answer("76127"))));
        expect(await verifyTraceFile(json.trace)).to.include({ verdict: "valid", ticks: 4 });
      });
    });
  });

  describe("reaches every abort code, with a real MCP server", () => {
    const first = (then) => (request, index) => (index ? then(request) : sum);
    const spawnThree = batch(...[1, 2, 3].map(() => ["spawn_subagent", { prompt: "child" }]));
    const cases = [
      [1, "budget", () => sum, { budget: { calls: 3 } }, (task) => expect(task.model.requests).to.have.length(3)],
      [2, "turn cap", () => sum, {}, (task) => expect(task.model.requests).to.have.length(255)],
      [3, "tool retries", [call("hang")], {}, (task) => expect(task.effects()).to.have.length(4)],
      [
        4,
        "subagent failures",
        first((request) => {
          if (promptOf(request) === "child") return { status: 400, text: "no" };
          return resultsOf(request).length === 1 ? spawnThree : "waiting";
        }),
        { subagents: {} },
        (task) => expect(task.sessions()).to.have.length(4),
      ],
      [
        5,
        "vault denied",
        [sum, call("request_secret", { name: "ROOT_PASSWORD" })],
        { vault: { API_TOKEN: { env: "MY_TOKEN" } } },
        (task) => expect(task.model.requests).to.have.length(2),
      ],
      [
        6,
        "compaction ineffective",
        first((request) => (request.tools ? { ...sum, usage: { prompt: 900 } } : "long ".repeat(800))),
        { model: { contextTokens: 1000 } },
        (task) => expect(task.model.requests.filter((request) => !request.tools)).to.have.length(3),
      ],
      [7, "search cap", first(() => call("unlisted")), {}, (task) => expect(task.effects()).to.eql([])],
    ];
    for (const [code, name, script, more, check] of cases) {
      it(`${code}: ${name}`, async () => {
        const task = await setUp(script, withMcp(more));
        const { status, json } = await task.cli([], { env: { MY_TOKEN: "a-long-token" } });
        expect(json).to.include({ status: "aborted", code, pay: 0 });
        expect(status).to.equal(1);
        expect(task.ticks(json.session)[1]).to.match(/-> run_mcp$/);
        expect((await verifyTraceFile(json.trace)).verdict).to.equal("valid");
        check(task);
      });
    }
  });

  it("under agents-v2, runs an MCP server in the environment that env_sel picks", async () => {
    const environments = Object.fromEntries(
      ["hosted", "own", "partner"].map((name) => [name, { workspace: name, prefix: ["env", `PLACE=${name}`] }]),
    );
    const task = await setUp([call("where"), "76127"], withMcp({ environments, environment: "partner" }));
    const { status, json } = await task.cli(["--tablet", "agents-v2"]);
    expect([status, json.pay]).to.eql([0, 2]);
    expect(task.ticks(json.session)[1]).to.match(/env=2 -> run_mcp, env_sel=2$/);
    expect(resultsOf(task.model.requests[1])).to.eql([`partner ${realpathSync(join(task.folder, "partner"))}`]);
  });

  it("runs a copy of the example against its stand-in model", async () => {
    const cwd = scratch();
    cpSync(PRIMES, join(cwd, "my primes"), { recursive: true });
    const model = start(process.execPath, ["my primes/model.mjs", 0], { cwd });
    try {
      const [url] = await model.waitFor(/http\S+v1/);
      const { status, stdout, stderr } = await tablet(["run", "my primes", "--model-url", url, "--model", "m"], {
        cwd,
      });
      expect(stdout).to.match(/^Session run-\w+ finished with full pay after 6 ticks\./);
      expect(stderr).to.contain("tick 1: model_tool, tool_known -> run_fn  (list_primes)");
      expect(readFileSync(join(cwd, /deliverable +(\S+)/.exec(stdout)[1]), "utf8")).to.equal("76127");
      expect(status).to.equal(0);
    } finally {
      await model.stop();
    }
  });

  it("points to an explanation that names the call at which a fuse tripped", async () => {
    const task = await setUp([call("fine"), call("busy")], { tools: [fn("fine", "true"), fn("busy", "exit 75")] });
    const { stdout } = await task.start().done;
    const [, session] = /To see why: tablet sessions (\S+)/.exec(stdout);
    const explained = await tablet(["sessions", session, "--data", task.directory]);
    expect(explained.stdout)
      .to.match(/too many tool retries/)
      .and.match(/busy.*c2|c2.*busy/)
      .and.not.contain("fine");
  });

  it("has no endpoint of its own, and takes none from another program's variables", async () => {
    const { model } = await setUp(["76127"]);
    const { status, stderr } = await tablet(["run", PRIMES, "--model", "m"], { env: { OPENAI_BASE_URL: model.url } });
    expect(stderr).to.match(/^error: no model endpoint is named: give --model-url/);
    expect([status, model.requests.length]).to.eql([2, 0]);
  });

  it("sends TABLET_MODEL_KEY to the endpoint, no other key, and never prints it", async () => {
    const task = await setUp(["right", (request) => ({ status: 401, text: `bad ${request.headers.authorization}` })]);
    await task.cli([], { env: { OPENAI_API_KEY: "someone-elses-key" } });
    const { status, stdout, stderr } = await task.cli([], { env: { TABLET_MODEL_KEY: "my-model-key\n" } });
    expect(task.model.requests.map((it) => it.headers.authorization)).to.eql([undefined, "Bearer my-model-key"]);
    expect(stdout + stderr)
      .to.contain("answered 401")
      .and.not.contain("my-model-key");
    expect(status).to.equal(2);
  });

  it("records through the gateway when one holds the data directory", async () => {
    const task = await setUp(() => "right");
    mkdirSync(task.directory);
    const journal = openJournal({ directory: task.directory, tablet: bundledTablet("agents-v3") });
    const server = await serveJournal(journal, { port: 0 });
    try {
      const runs = await Promise.all([task.cli(), task.cli()]);
      expect(runs.map(({ json }) => journal.summary(json.session).status)).to.eql(["finished", "finished"]);
    } finally {
      await server.close();
      journal.close();
    }
  });

  it("says what to do when another run holds the data directory", async () => {
    const task = await setUp([never]);
    const first = task.start();
    await until(() => task.model.requests.length);
    const { status, json } = await task.cli();
    await first.stop();
    expect(json.error).to.match(/another run is writing to .*tablet serve/);
    expect(status).to.equal(2);
  });
});
