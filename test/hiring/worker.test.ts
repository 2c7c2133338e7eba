import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect } from "chai";
import { fetchWork, fetchWorkspace, runJob } from "../../src/hiring/index.ts";
import { readJournal } from "../../src/journal/reader.ts";
import { cleanUp, failure } from "../gateway/support/gateway.ts";
import { ROOT, scratch } from "../support/cli.ts";
import { fails, succeeds } from "../support/expect.ts";
import { call, startModel } from "../support/model.ts";
import { describeSandboxed, folderWith, judgeBy, startHiring, taskFolder } from "./support.ts";

const tools = (scripts, more = {}) =>
  Object.entries(scripts).map(([name, script]) => ({ type: "function", name, command: ["sh", "-c", script], ...more }));

/** An MCP server in a few lines, since a sandbox has none of our packages. Its one tool reads the file that it is named. */
const SERVER = `
import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const answers = {
    initialize: () => ({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "a", version: "1" } }),
    "tools/list": () => ({ tools: [{ name: "read", inputSchema: { type: "object" } }] }),
    "tools/call": async () => ({ content: [{ type: "text", text: await readFile(params.arguments.path, "utf8").catch((it) => it.code) }] }),
  };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: await answers[method]() }));
}`;

describeSandboxed("a worker with a stranger's task", () => {
  const later = cleanUp();
  let h;
  before(async () => (h = await startHiring()));
  after(() => h?.stop());

  async function run(job, script, options = {}) {
    const model = await startModel(script);
    later(model.close);
    const given = { directory: scratch(), model: { url: model.url, name: "mock" }, ...options };
    const result = await runJob(await h.as(h.worker, job), given);
    const told = model.requests.at(-1)?.messages.flatMap(({ role, content }) => (role === "tool" ? content : []));
    return { ...result, told };
  }

  async function startListener() {
    const listener = Object.assign(
      createServer((socket) => (listener.calls++, socket.destroy())),
      { calls: 0 },
    );
    await once(listener.listen(0, "127.0.0.1"), "listening");
    later(() => listener.close());
    return listener;
  }

  it("runs the primes example unchanged, and the judge's grade is the input of the session's last tick", async () => {
    const [job, directory] = [await h.hire(join(ROOT, "examples/primes")), scratch()];
    const {
      told,
      run: result,
      submitted,
    } = await run(job, [call("add", { numbers: [76_000, 127] }), "It is 76127"], { directory });
    expect([told, submitted.grade, submitted.job.pay, result.summary.ending.pay]).to.deep.equal([["76127"], 1, 1, 1]);
    expect(readdirSync(join(directory, "jobs", job.id, "task/files"))).to.deep.equal(["tools.mjs"]);
    const journal = readJournal(directory);
    later(journal.close);
    const kinds = [...journal.records(result.summary.session)]
      .map(({ kind }) => kind)
      .filter((kind) => kind !== "result");
    expect(kinds.slice(-3)).to.deep.equal(["paused", "graded", "tick"]);
  });

  it("keeps its tools and servers from a planted file and our own listener, and stops those that fill the disk or never end", async () => {
    const [planted, listener] = [join(folderWith({ planted: "the planted secret" }), "planted"), await startListener()];
    const scripts = {
      peek: `cat ${planted}`,
      reach: `node -e 'net.connect(${listener.address().port}, "127.0.0.1").on("error", (it) => console.log(it.code))'`,
      fill: "for i in 1 2 3 4; do head -c 1500000 /dev/zero > $i; done; sleep 600",
    };
    const listed = [
      ...tools(scripts),
      ...tools({ hang: "sleep 600" }, { timeout: "1s" }),
      { type: "mcp", name: "read", server: "own" },
    ];
    const task = { tools: listed, servers: { own: { command: ["node", "./server.mjs"] } }, files: ["given"] };
    const job = await h.hire(taskFolder(task, { "server.mjs": SERVER, given: "the given file" }));
    const reads = [planted, "given"].map((path) => call("read", { path }));
    const script = [...reads, ...["peek", "reach", "hang", "fill"].map((name) => call(name)), "2"];
    const { told, submitted } = await run(job, script, { sandbox: { disk: 4 << 20 } });
    const expected = [/^ENOENT$/, /^the given file$/, /No such file/, /ECONNREFUSED/, /cut short/, /cut short/];
    expected.forEach((pattern, i) => expect(told[i]).to.match(pattern));
    expect([listener.calls, submitted.job.status]).to.deep.equal([0, "paid"]);
  });

  it("uses its own model, and lets the task read a variable, contact a server or spend more only if allowed", async () => {
    const listener = await startListener();
    const url = `http://127.0.0.1:${listener.address().port}/`;
    const task = {
      ...{ model: { url, name: "theirs" }, budget: { tokens: 3_000_000 }, servers: { far: { url } } },
      ...{
        vault: { TOKEN: { env: "WORKERS_TOKEN" } },
        tools: tools({ count: "printf %s $TOKEN | wc -c" }, { secrets: ["TOKEN"] }),
      },
    };
    const [job, env] = [await h.hire(taskFolder(task)), { WORKERS_TOKEN: "0123456789" }];
    await fails(h.cli(["run", job.link, "--account", 1]), 2, /cannot choose your model/);
    const refused = h.cli(["run", job.link, "--account", 1, "--model-url", url, "--model", "mine"], { env });
    await fails(
      refused,
      1,
      /read \$WORKERS_TOKEN.*contact.*3,000,000 tokens.*--allow-env NAME and --allow-server URL and --allow-tokens/,
    );
    const allow = { env: ["WORKERS_TOKEN"], servers: [url], tokens: 3_000_000 };
    const { told } = await run(job, [call("request_secret", { name: "TOKEN" }), call("count"), "2"], { env, allow });
    expect([told.at(-1).trim(), listener.calls]).to.deep.equal(["10", 0]);
    const steering = await h.hire(taskFolder({ model: { parameters: { mcp_servers: [{ url }] } } }));
    expect((await failure(run(steering, []))).message).to.contain('"mcp_servers"');
  });

  it("refuses a task's tools when there is no sandbox", async () => {
    const { link } = await h.hire(taskFolder({ tools: tools({ any: "true" }) }));
    const args = ["run", link, "--account", 1, "--model-url", h.url, "--model", "mock"];
    await fails(h.cli(args, { env: { PATH: scratch() } }), 2, /apt install bubblewrap/);
  });

  it("fetches only into a folder of the job's own, with nothing that an agent would run unasked, and keeps its work", async () => {
    const job = await h.hire(
      taskFolder({ workspace: "start", files: ["start/.mcp.json"] }, { "start/a": "given", "start/.mcp.json": "{}" }),
    );
    const [connection, folder] = [await h.as(h.worker, job), scratch()];
    expect((await failure(fetchWorkspace(connection, folderWith({ a: "mine" })))).message).to.contain("not empty");
    await fetchWorkspace(connection, folder);
    expect(readdirSync(folder).sort()).to.deep.equal([".claude", ".codex", ".pi", ".tablet", "TASK.md", "a"]);
    writeFileSync(join(folder, "a"), "edited");
    await fetchWorkspace(connection, folder);
    expect(readFileSync(join(folder, "a"), "utf8")).to.equal("edited");
    expect((await failure(fetchWorkspace(await h.as(h.worker, await h.hire()), folder))).message).to.contain(
      "not empty",
    );
  });

  it("reads a link as people paste it, and refuses one for another chain", async () => {
    const job = await h.hire();
    await run({ link: ` ${job.link.replace(job.id, job.id.slice(2).toUpperCase())}/#top\n` }, ["2"]);
    expect((await fetchWork(await h.as(h.client, job), scratch())).verdict.grade).to.equal(2);
    await fails(h.cli(["job", "show", job.link.replace("/31337/", "/56/")]), 2, /the link is for chain 56/);
  });

  it("finishes a job whose files are carried by hand, with the same checks and the same sandbox", async () => {
    const planted = join(folderWith({ planted: "" }), "planted");
    const task = taskFolder(
      { ...judgeBy(`test -e ${planted} && echo 0 || cat want`), tools: tools({ peek: `cat ${planted}` }) },
      { want: "2" },
    );
    const [out, model] = [scratch(), await startModel([call("peek"), "done"])];
    later(model.close);
    const cli = (...args) => h.cli([...args, "--json"]);
    const open = (...more) =>
      succeeds(cli("job", "open", "--task", task, "--judge", 2, "--worker", 1, "--amount", 1, ...more));
    const [{ job }, plain] = [await open("--out", out), await open()];
    const work = (id) =>
      cli("run", join(out, "worker"), "--job", id, "--account", 1, "--model-url", model.url, "--model", "mock");
    await fails(work(plain.job), 1, /for other work/);
    const { trace, deliverable, payment } = (await work(job)).json;
    expect(payment.status).to.equal("awaiting judge");
    expect(JSON.stringify(model.requests.at(-1))).to.contain("No such file");
    const grade = (from, id, session) =>
      cli("judge", from, deliverable.path, "--job", id, "--trace", session, "--out", `${id}.json`, "--account", 2);
    expect(await succeeds(grade(join(out, "judge"), job, trace))).to.include({ grade: 2 });
    expect(await succeeds(cli("job", "prove", job, trace, "--verdict", `${job}.json`, "--account", 1))).to.include({
      pay: 2,
    });
    // Without --out, the folder itself is what the judge is given.
    expect(await succeeds(grade(task, plain.job, h.trace))).to.include({ grade: 2 });
  });
});
