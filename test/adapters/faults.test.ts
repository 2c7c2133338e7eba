import { once } from "node:events";
import { appendFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import fc from "fast-check";
import { fingerprintSettings } from "../../src/adapters/settings.ts";
import { callGateway } from "../../src/gateway/call.ts";
import { auditTraceFile } from "../../src/journal/audit.ts";
import { describeExplanation } from "../../src/journal/describe.ts";
import { cleanUp, failure, PAID, play, save, startGateway } from "../gateway/support/gateway.ts";
import { ROOT, scratch, start, tablet } from "../support/cli.ts";
import { hookAgent, installHooks, isDenial, primesJudge } from "./support/agent.ts";
import { BUDGET, SCENARIOS, standings } from "./support/scenarios.ts";

describe("faults that users of other agent hooks have reported", () => {
  const later = cleanUp();
  const begin = async (policy, client = "claude", context = {}) => {
    const gateway = await startGateway(later, { policy: { judge: primesJudge(), ...policy } });
    return { ...gateway, agent: hookAgent(gateway, client, context) };
  };

  /** A gateway's folder whose address is served by something else. */
  async function impostor(answer) {
    const server = createServer((_, response) => answer(response));
    await once(server.listen(0, "127.0.0.1"), "listening");
    later(() => (server.close(), server.closeAllConnections()));
    const data = scratch();
    writeFileSync(join(data, "gateway.url"), `http://127.0.0.1:${server.address().port}`);
    writeFileSync(join(data, "token"), "token");
    return data;
  }

  it("a gate that is stopped, hung or talking rubbish refuses before the client's deadline", async () => {
    const broken = [
      scratch(),
      await impostor(() => {}),
      await impostor((response) => response.end("{}")),
      await impostor((response) => response.end("<html>")),
      await impostor((response) => response.writeHead(500).end()),
      await impostor((response) => response.destroy()),
    ];
    const attempts = broken.map(async (data, i) => {
      const hooks = await installHooks(data, i % 2 ? "codex" : "claude");
      const { timeout, onFailure } = hooks.handler("PreToolUse");
      const [gate, stop] = await Promise.race([
        Promise.all([hooks.run("PreToolUse"), hooks.run("Stop")]),
        sleep(timeout * 1_000, undefined, { ref: false }),
      ]);
      expect([gate.status, isDenial(gate.json), onFailure]).to.deep.equal([0, true, "block"]);
      expect([stop.status, stop.json, hooks.handler("Stop").onFailure]).to.deep.equal([0, {}, undefined]);
    });
    await Promise.all(attempts);
  });

  it("a hook whose script has gone still blocks", async () => {
    const data = scratch();
    const hooks = await installHooks(data);
    rmSync(join(data, "hook"));
    const { status, stderr } = await hooks.run("PreToolUse", {}, { PATH: "/usr/bin:/bin" });
    expect([status, stderr.length > 0]).to.deep.equal([2, true]);
  });

  it("a gateway that dies or talks rubbish after it was reached refuses too", async () => {
    for (const answer of [(response) => response.end("{}"), (response) => response.destroy()]) {
      const data = await impostor(answer);
      writeFileSync(join(data, "gateway.pid"), `${process.pid}\n`);
      appendFileSync(join(data, "gateway.url"), "\n");
      const hooks = await installHooks(data);
      const [gate, stop] = [
        await hooks.run("PreToolUse", {}, { TABLET_TOKEN: "t" }),
        await hooks.run("Stop", {}, { TABLET_TOKEN: "t" }),
      ];
      expect([gate.status, gate.stderr.includes("the call is refused"), stop.status, stop.json]).to.deep.equal([
        2,
        true,
        0,
        {},
      ]);
    }
  });

  it("the hook starts no Node while a gateway is up, and otherwise loads no dependency, chain or compiler code", async () => {
    const spy = `require("node:module").registerHooks({ load: (url, context, next) => (console.error(url), next(url, context)) })`;
    const env = { NODE_OPTIONS: `--require ${save(spy, "spy.cjs")}` };
    const { directory } = await begin();
    const hooks = await installHooks(directory);
    expect(hooks.handler("PreToolUse").command).not.to.contain("npx");
    expect(await hooks.run("PreToolUse", { tool_input: { command: "echo é 密码 %s \\n" } }, env)).to.include({
      stdout: "{}\n",
      stderr: "",
    });

    const hook = [join(ROOT, "src/adapters/hook.ts"), "claude", "Stop", "--tablet-data", directory];
    const { stderr } = await start(process.execPath, hook, { env, input: "{}" }).done;
    expect(stderr.match(/(?<=file:).*/g).map((url) => url.split("/").slice(-2).join("/"))).to.have.members([
      "adapters/hook.ts",
      "adapters/denial.ts",
      "gateway/call.ts",
      "gateway/launch.ts",
      "files/data.ts",
      "src/errors.ts",
    ]);
  });

  it("the hooks go on working when the Node that installed them has gone", async () => {
    const data = scratch();
    const hooks = await installHooks(data);
    const script = join(data, "hook");
    writeFileSync(script, readFileSync(script, "utf8").replace(process.execPath, "/gone/node"));
    expect((await hooks.run("PreToolUse")).json.hookSpecificOutput.permissionDecisionReason).to.contain(
      "no gateway is running",
    );
  });

  it("the gateway's token never goes to a proxy", async () => {
    let proxied = 0;
    const proxy = readFileSync(join(await impostor((response) => (proxied++, response.end())), "gateway.url"), "utf8");
    const { directory } = await begin();
    const hook = [join(ROOT, "src/adapters/hook.ts"), "claude", "PreToolUse", "--tablet-data", directory];
    const input = JSON.stringify({
      session_id: "s",
      hook_event_name: "PreToolUse",
      tool_name: "Bash",
      tool_use_id: "c",
    });
    const { json } = await start(process.execPath, hook, { input, env: { NODE_USE_ENV_PROXY: "1", HTTP_PROXY: proxy } })
      .done;
    expect([json, proxied]).to.deep.equal([{}, 0]);
  });

  it("a body of millions of values is refused before it is parsed, and a long text is not", async () => {
    const gateway = await begin();
    const body = (input) =>
      `{"session_id":"s","hook_event_name":"PreToolUse","tool_name":"Write","tool_use_id":"c","tool_input":${input}}`;
    expect(await failure(callGateway(gateway, "/hooks/claude", body(`[${"{},".repeat(10_000_000)}{}]`)))).to.include({
      status: 413,
    });
    expect(await callGateway(gateway, "/hooks/claude", body(JSON.stringify('{"},'.repeat(1_000_000))))).to.equal("{}");
  });

  for (const client of ["claude", "codex"]) {
    it(`no reply to ${client} approves a call or blocks a stop, and a denial has that client's shape`, async () => {
      const gateway = await begin({ budget: BUDGET });
      const transcript = [];
      for (const [name, { play }] of Object.entries(SCENARIOS)) {
        const agent = hookAgent(gateway, client, {}, name);
        await play(agent);
        transcript.push(...agent.transcript);
      }
      const replies = (hook) =>
        transcript.filter(({ input }) => hook.test(input.hook_event_name)).map(({ reply }) => reply);
      expect(JSON.stringify(replies(/./))).not.to.match(/"(allow|approve|ask|defer|block)"/);
      for (const reply of replies(/Stop$/)) expect(Object.keys(reply).join()).to.be.oneOf(["", "systemMessage"]);
      const halt = client === "claude" ? ",continue,stopReason" : "";
      expect([...new Set(replies(/^Pre/).map((reply) => Object.keys(reply).join()))]).to.deep.equal([
        "",
        `hookSpecificOutput${halt}`,
      ]);
    });
  }

  it("a stop with a running subagent is neither blocked nor graded, however often tools run between stops", async () => {
    const { agent, explain } = await begin();
    await agent.prompt();
    await agent.spawn("child");
    for (let i = 0; i < 12; i++) {
      expect(await agent.stop("76127", ["child"])).to.deep.equal({});
      await agent.tool();
    }
    expect(explain()).to.include({ status: "open" }).and.not.to.have.property("deliverable");
  });

  it("the first stop succeeds and nothing is paid when the session is unknown or aborted", async () => {
    const { agent, journal } = await begin({ budget: { calls: 0 } });
    expect(await agent.stop()).to.deep.equal({});
    expect(standings(journal)).to.deep.equal([]);
    await agent.tool();
    expect(await agent.stop()).to.deep.equal({});
    expect(standings(journal)).to.deep.equal(["abort 1"]);
  });

  it("repeated and unknown subagent stops change no count, and a lost one is a failure", async () => {
    const { agent, explain } = await begin();
    await agent.prompt();
    const [first] = [await agent.spawn("first"), await agent.spawn("second")];
    for (const child of [first, first, agent.as("stranger"), agent.as("stranger")]) await child.stop();
    await agent.tool();
    expect(explain().counters.subs.value).to.equal(1);
    await agent.stop();
    expect(explain().counters).to.have.keys("turns", "sub_fails");
    expect(explain().counters.sub_fails.value).to.equal(1);
  });

  it("lost subagent stops do not fill the slots for good", async () => {
    const { agent, explain } = await begin({ subagentTimeoutMs: 0 }, "codex");
    await agent.prompt();
    await agent.spawn("silent");
    await sleep(5);
    await agent.tool();
    expect(explain().counters).to.have.keys("turns", "sub_fails");
  });

  it("27 calls with one error and 26 missing receipts, in any order, cost one turn", async () => {
    const gateway = await begin();
    const calls = Array.from({ length: 27 }, (_, i) => `c${i}`);
    let count = 0;
    const property = fc.asyncProperty(fc.shuffledSubarray(calls, { minLength: 27 }), async (order) => {
      const agent = hookAgent(gateway, "claude", {}, `shuffle${count++}`);
      await agent.prompt();
      for (const call of order) {
        expect(await agent.pre(call, "Grep")).to.deep.equal({});
        if (call === "c0") await agent.fail(call, "Grep");
      }
      await agent.endBatch("c0");
      expect(gateway.explain().counters).to.deep.equal({ turns: { value: 2, cap: 255 } });
      await agent.stop();
      expect(gateway.explain().ending).to.include({ kind: "finish", pay: 2 });
    });
    await fc.assert(property, { seed: 7, numRuns: 5 });
  });

  it("ten failing test runs and a pass earn full pay, with the same ticks as eleven passes", async () => {
    const gateway = await begin();
    const ticks = () => [...gateway.journal.records(gateway.explain().session)].flatMap(({ inputs }) => inputs ?? []);
    await SCENARIOS["failing commands"].play(gateway.agent);
    const failing = ticks();
    expect(gateway.explain().ending.pay).to.equal(2);
    expect(gateway.explain().calls[0].exitCode).to.equal(1);
    await gateway.agent.prompt();
    for (let i = 0; i < 11; i++) await gateway.agent.tool();
    await gateway.agent.stop();
    expect(ticks()).to.deep.equal(failing);
  });

  it("the doctor fails until the client itself is refused, and an upgrade leaves the hooks as they are", async () => {
    const { directory, cli, journal } = await begin();
    const { cwd, file, run } = await installHooks(directory, "codex");
    const doctor = async () => {
      const { status, json } = await cli(["hooks", "doctor", "--json"], { cwd, env: { PATH: "/usr/bin:/bin" } });
      const [{ findings, prompt }] = json.clients;
      return {
        status,
        prompt,
        failed: findings.filter(({ result }) => result === "failed").map(({ detail }) => detail),
      };
    };
    const first = await doctor();
    expect([first.status, first.failed.length]).to.deep.equal([1, 1]);
    expect(first.failed[0]).to.contain("none seen yet").and.contain("trust them in /hooks");
    expect(isDenial((await run("PreToolUse", { tool_input: { command: first.prompt } })).json)).to.equal(true);
    expect(await doctor()).to.deep.include({ status: 0, failed: [] });
    expect(journal.list()).to.deep.equal([]);
    writeFileSync(JSON.parse(/".*"/.exec(first.prompt)[0]), "");
    expect((await doctor()).failed[0]).to.contain("NOT GOVERNED: the client ran the call although it was refused");

    const before = readFileSync(file, "utf8");
    expect(before).not.to.contain(JSON.parse(readFileSync(new URL("../../package.json", import.meta.url))).version);
    await cli(["hooks", "install", "codex"], { cwd });
    expect(readFileSync(file, "utf8")).to.equal(before);
  });

  for (const interrupted of [true, false]) {
    it(`a grant and then a new prompt ${interrupted ? "after" : "without"} an interrupt leaves the call unknown`, async () => {
      const { agent, explain, journal } = await begin();
      await agent.prompt();
      await agent.pre("a");
      const { session } = explain();
      if (interrupted) await agent.interrupt();
      await agent.prompt();
      expect(explain(session).calls.map(({ outcome }) => outcome)).to.deep.equal(["unknown"]);
      expect(await agent.tool()).to.deep.equal({});
      await agent.post("a");
      await agent.stop();
      expect(explain(session)).to.deep.include({ unresolved: [] });
      expect(standings(journal)).to.deep.equal(["open", "finish 2"]);
    });
  }

  it("50 simultaneous hooks give one gapless chain, and a second gateway refuses to start", async () => {
    const { agent, url, token, explain, client, cli } = await begin();
    const hooks = Array.from({ length: 50 }, async (_, i) => {
      const call = { tool_use_id: `c${i}`, tool_name: i % 2 ? "Bash" : "mcp__a__b" };
      const body = JSON.stringify(agent.payload("PreToolUse", call));
      return (
        await fetch(`${url}/hooks/claude`, { method: "POST", headers: { authorization: `Bearer ${token}` }, body })
      ).json();
    });
    expect(await Promise.all(hooks)).to.deep.equal(Array(50).fill({}));
    const { intact, calls, session } = explain();
    expect([intact, calls.length]).to.deep.equal([true, 50]);
    const { firstBadTick, chain } = await auditTraceFile(save(await client.trace(session)));
    expect([firstBadTick, chain.flaw]).to.deep.equal([null, undefined]);
    const second = await cli(["serve", "--port", 0]);
    expect([second.status, second.stderr.includes("another gateway is using")]).to.deep.equal([2, true]);
  });

  it("an empty record and every proper prefix are incomplete", async () => {
    const { client } = await begin();
    await play(client, "a", [...PAID, ""]);
    const lines = (await client.trace("a")).match(/.*\n/g);
    const files = [...lines.keys(), lines.length].map((length) => save(lines.slice(0, length).join("")));
    const { status, json } = await tablet(["verify", "--json", ...files]);
    expect(json.traces.map(({ verdict }) => verdict)).to.deep.equal([...lines.map(() => "incomplete"), "valid"]);
    expect(status).to.equal(3);
  });

  it("installing twice and uninstalling leaves other hooks unchanged, and unparseable settings alone", async () => {
    const cwd = scratch();
    const file = join(cwd, ".claude/settings.local.json");
    const theirs = { matcher: "Bash", hooks: [{ type: "command", command: "safety-net" }] };
    const original = JSON.stringify({ model: "x", hooks: { PreToolUse: [theirs], Stop: [] } });
    mkdirSync(join(cwd, ".claude"));
    writeFileSync(file, original);
    for (const changed of [true, false]) {
      expect((await tablet(["hooks", "install", "--json"], { cwd })).json.changes[0]).to.include({
        client: "claude",
        changed,
      });
    }
    const { PreToolUse } = JSON.parse(readFileSync(file, "utf8")).hooks;
    expect([PreToolUse.length, PreToolUse[0]]).to.deep.equal([2, theirs]);
    await tablet(["hooks", "uninstall"], { cwd });
    expect(readFileSync(file, "utf8")).to.equal(original);

    appendFileSync(file, ",");
    const { status, stderr } = await tablet(["hooks", "install", "claude"], { cwd });
    expect([status, stderr.includes("is left as it is"), readFileSync(file, "utf8")]).to.deep.equal([
      2,
      true,
      `${original},`,
    ]);
  });

  it("changing our hooks is said, recorded and stops payment; other settings and hooks may change", async () => {
    const rewrite = (path, change) => {
      const settings = JSON.parse(readFileSync(path, "utf8"));
      writeFileSync(path, JSON.stringify({ ...settings, ...change(settings) }));
    };
    const theirs = { hooks: [{ type: "command", command: "notify" }] };
    for (const [tamper, violated] of [
      [(file) => rewrite(file, () => ({ permissions: { allow: ["Bash(make)"] }, env: { CI: "1" } })), false],
      [
        (file) =>
          rewrite(file, ({ hooks }) => ({
            hooks: { ...hooks, Stop: [theirs, ...hooks.Stop], Notification: [theirs] },
          })),
        false,
      ],
      [(file) => rewrite(file, ({ hooks }) => ({ hooks: { ...hooks, PreToolUse: [] } })), true],
      [
        (file) =>
          rewrite(file, ({ hooks }) => ({
            hooks: { ...hooks, PreToolUse: [{ ...hooks.PreToolUse[0], matcher: "Read" }] },
          })),
        true,
      ],
      [(file) => writeFileSync(join(file, "../settings.json"), '{"disableAllHooks":true}'), true],
      [(_, context) => (context.shadow = true), true],
    ]) {
      const { file } = await installHooks(scratch());
      const context = { settings: fingerprintSettings(file) };
      const { agent, explain } = await begin({}, "claude", context);
      await agent.prompt();
      await agent.pre("a");
      tamper(file, context);
      context.settings = fingerprintSettings(file);
      const said = /can no longer be paid: the hook settings/.test((await agent.post("a")).systemMessage);
      await agent.stop();
      expect([said, !!explain().violation, explain().ending?.pay ?? 0], String(tamper)).to.deep.equal([
        violated,
        violated,
        violated ? 0 : 2,
      ]);
    }
  });

  it("a changed judge is recorded and gives no grade, until it is put back", async () => {
    const judge = primesJudge();
    const { agent, explain, governor } = await begin({ judge });
    const original = readFileSync(judge.command[1]);
    await agent.prompt();
    writeFileSync(judge.command[1], "echo 2");
    await agent.stop();
    expect([explain().ending, explain().events.at(-1).note]).to.deep.equal([
      undefined,
      "the judge has changed since the session opened",
    ]);
    writeFileSync(judge.command[1], original);
    expect(await governor.regrade(explain().session)).to.contain("finished with full pay");
  });

  it("a child with no record of its own is shown as ungoverned", async () => {
    const { governor, explain, journal } = await begin();
    const send = (event) => governor.handle({ client: "pi", conversation: "c", ...event });
    for (const call of ["governed", "bare"]) {
      await send({ type: "call", call, tool: "subagent", kind: "subagent" });
      if (call === "governed") await send({ type: "prompt", human: true, agent: "child" });
      await send({ type: "result", call, outcome: "returned" });
    }
    const text = describeExplanation(journal.options.tablet, explain()).join("\n");
    expect(text.match(/.*ungoverned/g)).to.have.length(1);
    expect(text).to.match(/\(bare\): a subagent ran with no session of its own/);
    expect(explain().children.map(({ status }) => status)).to.deep.equal(["finished"]);
  });
});
