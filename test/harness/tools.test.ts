import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { start } from "../support/cli.ts";
import { batch, call } from "../support/model.ts";
import { effect, failure, fn, mcp, MCP_SERVER, resultsOf, SERVERS, sh, toolsOf, until, useTasks } from "./support.ts";

/** A process that has ended stays listed, as a zombie, until something collects it. */
function isRunning(pid) {
  try {
    return process.platform === "linux"
      ? !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z ")
      : process.kill(Number(pid), 0);
  } catch {
    return false;
  }
}

async function pidsIn({ workspace }) {
  const file = join(workspace, "pids");
  await until(() => existsSync(file) && readFileSync(file, "utf8").endsWith("\n"));
  return readFileSync(file, "utf8").trim().split(" ");
}

describe("harness: tools", () => {
  const setUp = useTasks();
  const files = ["read_file", "write_file", "list_files"].map((name) => ({ type: "builtin", name }));

  it("gives a function its arguments as data, and checks them first", async () => {
    const parameters = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };
    const text = "$(touch pwned); `touch pwned`";
    const task = await setUp([call("echo", { text }), call("echo", { text: 1 }), call("echo", "{oops"), "right"], {
      tools: [effect("echo", "cat", { parameters })],
    });
    expect((await task.run()).summary.ending.pay).to.equal(2);
    const [echoed, wrong, broken] = resultsOf(task.model.requests[3]);
    expect(JSON.parse(echoed)).to.eql({ text });
    expect(wrong).to.match(/Not run.*expected string/s);
    expect(broken).to.match(/Not run.*not valid JSON/);
    expect(task.effects()).to.eql(["echo"]);
    expect(existsSync(join(task.workspace, "pwned"))).to.equal(false);
  });

  it("runs a batch at once, under one grant", async () => {
    // Each ends only when the other has begun.
    const meet = (own, other) => fn(own, `touch ${own}; until [ -e ${other} ]; do sleep 0.01; done; echo ${own}`);
    const task = await setUp([batch(["a"], ["b"]), "right"], { tools: [meet("a", "b"), meet("b", "a")] });
    const { summary } = await task.run();
    expect(task.ticks(summary.session).slice(1, 3)).to.eql([
      "model_tool, tool_known, tool_batch -> run_fn, tool_parallel",
      "tool_batch, tool_ok -> call_model",
    ]);
    expect(resultsOf(task.model.requests[1])).to.eql(["a\n", "b\n"]);
  });

  it("takes a mixed batch through one grant for each type, and asks the model once", async () => {
    const task = await setUp([batch(["a"], ["sum", { numbers: [1, 2] }], ["list_files"], ["fail"]), "right"], {
      servers: SERVERS,
      tools: [effect("a"), mcp("sum"), mcp("fail"), ...files],
    });
    const { summary } = await task.run();
    const grants = task.ticks(summary.session).flatMap((tick) => /run_.*/.exec(tick) ?? []);
    expect(grants).to.eql(["run_fn", "run_mcp, tool_parallel", "run_builtin"]);
    expect(resultsOf(task.model.requests[1])).to.eql(["(no output)", "3", "Error: no such row", "effects"]);
  });

  it("pays in full after ten failing test runs and a pass", async () => {
    const task = await setUp([...Array(11).fill(call("test")), "right"], {
      tools: [effect("test", "[ $(wc -l < effects) -gt 10 ] || { echo FAILED >&2; exit 1; }")],
    });
    expect((await task.run()).summary.ending).to.include({ kind: "finish", pay: 2 });
    expect(resultsOf(task.model.requests[1])).to.eql(["[stderr]\nFAILED\n\n[exit status 1]"]);
    expect(task.effects()).to.have.length(11);
  });

  it("retries only the calls of a batch that did nothing", async () => {
    const task = await setUp([batch(["once"], ["flaky"]), "right"], {
      tools: [effect("once"), fn("flaky", "[ -e tried ] || { touch tried; exit 75; }; echo fine")],
    });
    const { summary } = await task.run();
    expect(task.ticks(summary.session)[2]).to.equal("tool_batch -> run_fn, tool_parallel");
    expect(task.effects()).to.eql(["once"]);
    expect(resultsOf(task.model.requests[1])[1]).to.equal("fine\n");
  });

  it("aborts when a tool's program cannot be started", async () => {
    const task = await setUp([call("gone")], { tools: [{ type: "function", name: "gone", command: ["./gone"] }] });
    expect((await task.run()).summary.ending).to.include({ kind: "abort", code: 3 });
  });

  it("offers and runs only the tools that the task lists", async () => {
    const task = await setUp([batch(["unlisted"], ["write_file"], ["spawn_subagent"], ["__proto__"]), "right"], {
      servers: SERVERS,
      tools: [mcp("plus", { tool: "sum" })],
    });
    const { summary } = await task.run();
    expect(toolsOf(task.model.requests[0])).to.eql(["plus"]);
    expect(task.ticks(summary.session)[1]).to.equal("model_tool -> tool_search");
    expect(resultsOf(task.model.requests[1]).filter((text) => text.startsWith("Not run"))).to.have.length(4);
    expect(task.effects()).to.eql([]);
  });

  it("loads a deferred tool by search, and does not run it before", async () => {
    const others = Array.from({ length: 50 }, (_, i) => fn(`other${i}`, "", { description: "Get a thing" }));
    const tools = [...others, effect("getForecast", "", { description: "Get the weather for a city" }), effect("mail")];
    const task = await setUp(
      [call("search_tools", { query: "get city weather" }), call("getForecast"), call("mail"), call("mail"), "right"],
      { tools: tools.map((tool) => ({ ...tool, deferred: true })) },
    );
    await task.run();
    expect(toolsOf(task.model.requests[0])).to.eql(["search_tools"]);
    expect(toolsOf(task.model.requests[1])).to.have.length(6).and.include("getForecast").and.not.include("mail");
    expect(task.effects()).to.eql(["getForecast", "mail"]);
  });

  it("keeps the start and the end of a very long result", async () => {
    const task = await setUp([batch(["long"], ["flood"]), "right"], {
      tools: [
        fn("long", "echo first; seq 100000; echo last"),
        fn("flood", "echo first; yes | head -c 30000000; echo last"),
      ],
    });
    await task.run();
    const [long, flood] = resultsOf(task.model.requests[1]);
    expect(long).to.match(/^first\n.*characters left out.*last\n$/s);
    expect(flood).to.match(/^first\n.*the middle of 30,000,011 bytes is left out.*last\n$/s);
    expect(long.length + flood.length).to.be.below(130_000);
  });

  // With job control on, the shell gives its child a process group of its own.
  const slow = {
    type: "function",
    name: "work",
    command: ["bash", "--norc", "-c", "set -m; sleep 600 & echo $$ $! > pids; wait"],
  };
  for (const [kind, tool] of [
    ["a command", slow],
    ["an MCP server", mcp("work")],
  ]) {
    it(`leaves nothing of ${kind} running when the run is killed`, async () => {
      const task = await setUp([call("work")], { servers: SERVERS, tools: [tool] });
      const run = task.start();
      const pids = await pidsIn(task);
      expect(pids.map(isRunning)).to.eql([true, true]);
      await run.stop("SIGKILL");
      await until(() => !pids.some(isRunning));
    });
  }

  it("leaves nothing of a command running when it is cancelled", async () => {
    const task = await setUp([call("work")], { tools: [slow] });
    const cancel = new AbortController();
    const run = task.run({ signal: cancel.signal });
    const pids = await pidsIn(task);
    cancel.abort();
    expect((await run).calls[0].status).to.equal("unknown");
    await until(() => !pids.some(isRunning));
  });

  it("has a result from a command that leaves a detached helper, and lets the helper be", async () => {
    const script = `const helper = child_process.spawn("sleep", ["600"], { detached: true, stdio: "inherit" });
      fs.writeFileSync("pids", helper.pid + "\\n"); helper.unref(); console.log("started")`;
    const task = await setUp([call("serve"), "right"], {
      tools: [{ type: "function", name: "serve", command: [process.execPath, "-e", script] }],
    });
    const { status } = await task.cli();
    const [pid] = await pidsIn(task);
    expect(isRunning(pid)).to.equal(true);
    process.kill(Number(pid));
    expect([status, resultsOf(task.model.requests[1])]).to.eql([0, ["started\n"]]);
  });

  it("does not give the model a file with characters lost", async () => {
    const task = await setUp([call("read_file", { path: "menu" }), "right"], { tools: files });
    mkdirSync(task.workspace);
    writeFileSync(join(task.workspace, "menu"), "café", "latin1");
    await task.run();
    expect(resultsOf(task.model.requests[1])[0]).to.match(/^Error: .*not valid UTF-8.*Windows-1252/);
  });

  it("runs tools whose schemas hold a pattern that JavaScript's validators refuse", async () => {
    const parameters = { type: "object", properties: { id: { type: "string", pattern: "^a\\_b$" } } };
    const task = await setUp([batch(["a", { id: "a_b" }], ["odd"]), "right"], {
      servers: SERVERS,
      tools: [fn("a", "printf ran", { parameters }), mcp("odd")],
    });
    await task.run();
    expect(resultsOf(task.model.requests[1])).to.eql(["ran", "a_b"]);
  });

  it("speaks to MCP servers that know only 2026-07-28, and lets no time-out but the task's end a call", async () => {
    const server = start(process.execPath, [MCP_SERVER, "http", "new"]);
    const limits = [];
    const onRequest = ({ request }) => limits.push(request.headersTimeout, request.bodyTimeout);
    subscribe("undici:request:create", onRequest);
    try {
      const [url] = await server.waitFor(/http\S+mcp/);
      const servers = {
        http: { url },
        piped: { command: [process.execPath, MCP_SERVER, "new"] },
      };
      const names = Object.keys(servers);
      const task = await setUp([batch(...names.map((name) => [name, { numbers: [1, 2] }])), "right"], {
        servers,
        tools: names.map((name) => mcp(name, { server: name, tool: "sum" })),
      });
      await task.run();
      expect(resultsOf(task.model.requests[1])).to.eql(["3", "3"]);
      expect(new Set(limits)).to.eql(new Set([0]));
    } finally {
      unsubscribe("undici:request:create", onRequest);
      await server.stop();
    }
  });

  it("keeps the file tools inside the workspace", async () => {
    const write = (path) => call("write_file", { path, content: "one\ntwo\nthree" });
    const escapes = [write("../out"), write("up/out"), write("dangling"), call("read_file", { path: "up/task.json" })];
    const task = await setUp(
      [write("a/b.txt"), call("read_file", { path: "a/b.txt", line: 2, lines: 1 }), ...escapes, "right"],
      { tools: files },
    );
    mkdirSync(task.workspace);
    symlinkSync(task.folder, join(task.workspace, "up"));
    symlinkSync(join(task.folder, "out"), join(task.workspace, "dangling"));
    await task.run();
    const results = resultsOf(task.model.requests.at(-1));
    expect(results.slice(0, 2)).to.eql(["Written.", "two"]);
    expect(results.slice(2).map((text) => text.slice(0, 6))).to.eql(Array(4).fill("Error:"));
    expect(existsSync(join(task.folder, "out"))).to.equal(false);
  });

  it("reaches an MCP server over HTTP, with a secret as its bearer token", async () => {
    const server = start(process.execPath, [MCP_SERVER, "http"]);
    try {
      const [url] = await server.waitFor(/http\S+mcp/);
      const task = await setUp([call("whoami"), "right"], {
        servers: { test: { url, secrets: ["API_TOKEN"] } },
        vault: { API_TOKEN: { env: "MINE" } },
        tools: [mcp("whoami")],
      });
      await task.run({ env: { MINE: "bearer-marker" } });
      expect(resultsOf(task.model.requests[1])).to.eql(["Bearer [secret API_TOKEN]"]);
    } finally {
      await server.stop();
    }
  });

  for (const status of ["401", "404"]) {
    it(`retries a call that an MCP server over HTTP turned away with ${status}`, async () => {
      const server = start(process.execPath, [MCP_SERVER, "http", status]);
      try {
        const [url] = await server.waitFor(/http\S+mcp/);
        const task = await setUp([call("sum", { numbers: [1, 2] }), "right"], {
          servers: { test: { url } },
          tools: [mcp("sum")],
        });
        const { summary } = await task.run();
        expect(task.ticks(summary.session)[2]).to.equal("tool_type=1 -> run_mcp");
        expect(resultsOf(task.model.requests[1])).to.eql(["3"]);
      } finally {
        await server.stop();
      }
    });
  }

  it("starts an MCP server again to retry an idempotent call", async () => {
    const task = await setUp([call("crash")], {
      tablet: "agents-v2",
      servers: SERVERS,
      tools: [mcp("crash", { idempotent: true })],
    });
    expect((await task.run()).summary.status).to.equal("aborted");
    expect(task.effects()).to.eql(["crash", "crash"]);
  });

  it("finds a fault in an MCP server before it opens a session", async () => {
    const missing = await setUp([], { servers: SERVERS, tools: [mcp("summ")] });
    expect((await failure(missing.run())).message).to.match(/has no tool "summ"; it offers "sum"/);
    const dead = await setUp([], { servers: { test: { command: sh("echo no config >&2") } }, tools: [mcp("sum")] });
    expect((await failure(dead.run())).message).to.match(/the MCP server test did not start: .*no config/);
    expect([...missing.sessions(), ...dead.sessions()]).to.eql([]);
  });

  for (const [index, name] of ["hosted", "own", "partner"].entries()) {
    it(`under agents-v2, env_sel ${index} runs the tools in "${name}" alone`, async () => {
      const names = ["hosted", "own", "partner"];
      const task = await setUp([call("a"), call("write_file", { path: "f", content: "x" }), "right"], {
        tablet: "agents-v2",
        environment: name,
        environments: Object.fromEntries(names.map((it) => [it, { workspace: it, env: { PLACE: it } }])),
        tools: [fn("a", "echo $PLACE >> effects"), ...files],
      });
      expect((await task.run()).summary.ending.pay).to.equal(2);
      for (const it of names) expect(task.effects(join(task.folder, it))).to.eql(it === name ? [name] : []);
      expect(readFileSync(join(task.folder, name, "f"), "utf8")).to.equal("x");
    });
  }

  it("refuses a workspace that holds the judge or the journal", async () => {
    const inside = await setUp([], { judge: { command: ["sh", "./work/judge.sh"] } });
    mkdirSync(inside.workspace);
    writeFileSync(join(inside.workspace, "judge.sh"), "echo 2");
    expect((await failure(inside.run())).message).to.match(/judge\.sh is in the agent's workspace/);
    const around = await setUp([], { workspace: "data" });
    expect((await failure(around.run())).message).to.match(/data directory is in the workspace/);
  });
});
