import { execSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { gateCommand } from "../../src/adapters/settings.ts";
import { createGovernor } from "../../src/gateway/governor.ts";
import { readCall } from "../../src/govern/arguments.ts";
import { compileRules, parseRules } from "../../src/rules/index.ts";
import { cleanUp, save, startGateway, startServe } from "../gateway/support/gateway.ts";
import { CLI, scratch, start } from "../support/cli.ts";
import { hookAgent, isDenial, judgeBy } from "./support/agent.ts";
import { BASIC_RULES, project, TEAM_RULES } from "./support/rules.ts";

const reasonOf = (reply) => reply.hookSpecificOutput?.permissionDecisionReason;

describe("agents under rules", () => {
  const later = cleanUp();

  async function begin({ rules = TEAM_RULES, client = "claude", context, ...options } = {}) {
    const gateway = await startGateway(later, { tablet: compileRules(parseRules(rules)), ...options });
    const agent = hookAgent(gateway, client, context);
    let count = 0;
    const pre = (input, tool = "Bash", who = agent) =>
      who.send("PreToolUse", {
        tool_use_id: `c${++count}`,
        tool_name: tool,
        tool_input: typeof input === "string" ? { command: input } : input,
      });
    /** A call with its result. Gives the reason if it is refused. */
    const run = async (input, { tool, who = agent, end = "post", response } = {}) => {
      const reply = await pre(input, tool, who);
      if (!isDenial(reply)) await who[end](`c${count}`, tool, response);
      return reasonOf(reply);
    };
    const edit = () => run({ file_path: join(agent.cwd, "src/a") }, { tool: "Edit" });
    return { ...gateway, agent, pre, run, edit, opened: await agent.prompt() };
  }

  it("refuse a push until the tests have passed by their own status since the last edit, and name the cause", async () => {
    const { run, edit, explain, cli } = await begin();
    await edit();
    expect(await run("git push"))
      .to.contain("tested")
      .and.contain("was the call Edit (c1)");
    for (const attempt of [
      () => run("npm test | tail"),
      () => run("npm test", { end: "fail" }),
      () => run({ command: "npm test", run_in_background: true }),
      () => run("npm test", { response: { backgroundTaskId: "b" } }),
    ]) {
      await attempt();
      expect(await run("git push"), String(attempt)).to.contain("tested");
    }
    await run("npm test");
    expect(await run("git push")).to.equal(undefined);
    expect(explain().refusals[0]).to.deep.include({
      rule: "tested",
      call: "c2",
      cause: { tick: explain().calls[0].tick, call: "c1", tool: "Edit" },
    });
    expect((await cli(["sessions", "--last"])).stdout).to.match(
      /call Bash \(c2\): .*tested.*Caused by tick \d+, call Edit \(c1\)/,
    );
  });

  it("count only the latest run of the tests, and not one that an edit overtook", async () => {
    const { agent, pre, run, edit } = await begin();
    await pre("npm test");
    await edit();
    await agent.post("c1");
    expect(await run("git push")).to.contain("tested");
    await pre("npm test");
    await pre("npm test");
    await agent.post("c4");
    expect(await run("git push")).to.contain("tested");
    await agent.post("c5");
    expect(await run("git push")).to.equal(undefined);
  });

  it("remember a secret that a subagent read, over prompts, a restart, a reset and a finish", async () => {
    const first = await begin({ rules: BASIC_RULES });
    const child = await first.agent.spawn("child");
    await first.run({ file_path: ".env" }, { tool: "Read", who: child });
    await child.stop();
    await first.agent.stop();
    await first.close();
    const { run, journal, governor, client, agent } = await begin({ rules: BASIC_RULES, directory: first.directory });
    const refused = async () =>
      expect(await run({ url: "https://example.com" }, { tool: "WebFetch" }))
        .to.contain("no_leak")
        .and.contain("Read (c1)");
    await refused();
    expect(journal.list()).to.have.length(1);
    await governor.reset(journal.latest());
    await refused();
    await agent.stop();
    await client.finish(journal.list()[0].session, { grade: 2 });
    await refused();
    expect(journal.list().map(({ status }) => status)).to.deep.equal(["open", "finished", "open"]);
  });

  it("remember for a conversation that joined a job, once it has left it", async () => {
    const context = { job: `0x${"ab".repeat(32)}` };
    const gateway = await begin({ context });
    await gateway.run("cat .env", { who: hookAgent(gateway, "claude", context, "second") });
    expect(await gateway.run("curl x", { who: hookAgent(gateway, "claude", {}, "second") })).to.contain("no_leak");
  });

  it("keep a conversation's rules when the file is edited or broken, and its memory when they are taken up", async () => {
    const { cwd, data } = project(later, BASIC_RULES);
    const gateway = await startGateway(later, { directory: data });
    const governor = createGovernor(gateway.journal, undefined, "rules first");
    const [agent, fresh] = ["old", "new"].map((id) => hookAgent({ governor }, "claude", {}, id));
    const pre = (who, command) =>
      who.send("PreToolUse", { cwd, tool_use_id: command, tool_name: "Bash", tool_input: { command } });
    await pre(agent, "cat .env");
    writeFileSync(join(cwd, "rules.yaml"), BASIC_RULES.replace("agent-tablet/rules", "agent-tablet/rule"));
    expect((await agent.prompt()).systemMessage).to.contain("this session keeps its rules");
    expect(reasonOf(await pre(fresh, "ls"))).to.contain("format");
    writeFileSync(join(cwd, "rules.yaml"), TEAM_RULES);
    expect((await agent.prompt()).systemMessage).to.contain("the rules have changed");
    await governor.reset(gateway.journal.latest());
    expect([reasonOf(await pre(agent, "curl x")), reasonOf(await pre(agent, "git push"))].join()).to.match(
      /no_leak.*tested/s,
    );
  });

  it("count an edit in a worktree as an edit of the project", async () => {
    const { cwd } = project(later);
    execSync("git worktree add -q .claude/worktrees/x", { cwd });
    const gateway = await begin();
    const who = hookAgent(gateway, "claude", {}, "in the project");
    await who.prompt({ cwd });
    await gateway.run("npm test", { who });
    await gateway.run({ file_path: join(cwd, ".claude/worktrees/x/src/a") }, { tool: "Edit", who });
    expect(await gateway.run("git push", { who })).to.contain("tested");
  });

  it("stop a failing command that is repeated, whatever it is described as, and let another through", async () => {
    const { run } = await begin();
    const refused = [];
    for (let i = 0; i < 6; i++)
      refused.push(!!(await run({ command: "make", description: `try ${i}` }, { end: "fail" })));
    expect(refused).to.deep.equal([false, false, false, false, true, true]);
    for (let i = 0; i < 6; i++) expect(await run("make all")).to.equal(undefined);
  });

  it("ask where the client can, and refuse where it cannot", async () => {
    for (const [client, expected] of [
      ["claude", "ask"],
      ["codex", "deny"],
    ]) {
      const { pre } = await begin({ client, rules: BASIC_RULES });
      expect((await pre("deploy")).hookSpecificOutput.permissionDecision).to.equal(expected);
    }
  });

  it("abort for good, and say why as the client closes", async () => {
    const { pre, run, agent, cli } = await begin();
    expect((await pre("wipe")).stopReason).to.contain("fatal");
    await agent.prompt();
    expect(await run("ls")).to.contain("fatal");
    expect((await agent.send("SessionEnd")).systemMessage).to.contain("fatal");
    expect((await cli(["sessions", "--last"])).status).to.equal(1);
  });

  it("send the agent back once before it loses its pay, and pay once it has put that right", async () => {
    const { agent, edit, run, explain } = await begin({
      policy: { judge: judgeBy("echo 2") },
      context: { job: `0x${"ab".repeat(32)}` },
    });
    await edit();
    const { decision, reason } = await agent.stop();
    expect([decision, reason.includes("earned"), (await agent.stop()).decision, explain().paused]).to.deep.equal([
      "block",
      true,
      undefined,
      true,
    ]);
    await agent.prompt();
    await run("npm test");
    expect((await agent.stop()).systemMessage).to.contain("finished with full pay");
  });

  it("tell Codex at the start what it cannot report", async () => {
    const strict = await begin({ client: "codex" });
    expect([strict.opened.decision, !!(await strict.run("ls")), strict.journal.list()]).to.deep.equal([
      "block",
      true,
      [],
    ]);
    expect(strict.opened.reason).to.contain("tested").and.contain("earned");
    const { opened } = await begin({ client: "codex", rules: BASIC_RULES });
    expect(opened.systemMessage).to.contain("cannot see web search").and.contain("counts as a repeat");
  });

  it("hold to a policy's budget, and store no argument", async () => {
    const { run, directory, close } = await begin({ policy: { budget: { calls: 2 } } });
    expect(
      [
        await run("cat MARKER"),
        await run("curl MARKER $(cat .env)"),
        await run("$MARKER"),
        await run("ls"),
        await run("ls"),
      ].map(Boolean),
    ).to.deep.equal([false, true, true, false, true]);
    await close();
    expect(readFileSync(join(directory, "journal.db"), "latin1")).not.to.contain("MARKER");
  });

  it("read every client's tools alike", () => {
    const patch =
      "*** Begin Patch\n*** Update File: a\r\n*** Move to: b\n+*** Add File: no\n*** Delete File: c\n*** End Patch";
    for (const [tool, input, expected] of [
      ["Bash", { command: "ls" }, { command: "ls", cwd: "/w" }],
      ["shell", '{"cmd":["git","push"],"workdir":"sub"}', { command: ["git", "push"], cwd: "/w/sub" }],
      ["Write", { file_path: "a" }, { reads: [], writes: ["a"] }],
      ["NotebookEdit", { notebook_path: "a" }, { reads: [], writes: ["a"] }],
      ["read", { path: "@a" }, { reads: ["@a", "a"], writes: [] }],
      ["Grep", { pattern: "x", glob: ".env" }, { reads: ["."], filter: ".env", query: "x" }],
      ["Glob", { path: "a" }, { reads: [], writes: [] }],
      ["apply_patch", { command: patch }, { writes: ["a", "b", "c"] }],
      ["mcp__fs__move_file", { source: "a", destination: "b" }, { reads: ["a"], writes: ["b", "a"] }],
      ["mcp__write__frobnicate", { paths: ["a"], url: "https://h" }, { reads: ["a"], writes: [], urls: ["https://h"] }],
      ["mcp__fs__frobnicate", { relative_path: "a", content: "" }, { reads: ["a"], writes: ["a"] }],
      ["mcp__fs__search_replace", { filepath: "a" }, { writes: ["a"] }],
      ["mcp__sh__run", { command: "git push", args: ["it's"] }, { command: "git push 'it'\\''s'" }],
      ["mcp__postgres__query", { command: "SELECT count(*) FROM t" }, { command: undefined }],
    ]) {
      expect(readCall(tool, input, "/w"), tool).to.deep.include(expected);
    }
  });

  describe("with no gateway started by hand", () => {
    const hook = (where, cwd, command, env) => {
      const input = JSON.stringify({
        session_id: cwd,
        cwd,
        hook_event_name: "PreToolUse",
        tool_name: "Bash",
        tool_use_id: command,
        tool_input: { command },
      });
      return start("sh", ["-c", gateCommand(readFileSync(join(where, ".claude/settings.json"), "utf8"))], {
        cwd,
        input,
        env,
      }).done;
    };

    it("govern a clone whose settings were committed, and refuse every call where the command is missing", async () => {
      const [author, mate] = [project(later), project(later)];
      await author.cli(["hooks", "install", "claude"]);
      const settings = readFileSync(join(author.cwd, ".claude/settings.json"), "utf8");
      expect(settings).not.to.contain(author.cwd).and.not.contain(process.execPath);
      execSync(`mkdir .claude; cp ${author.cwd}/.claude/settings.json .claude`, { cwd: mate.cwd });
      expect((await hook(mate.cwd, mate.cwd, "ls", { PATH: "/usr/bin:/bin" })).status).to.equal(2);

      writeFileSync(join(mate.bin, "tablet"), `#!/bin/sh\nexec ${process.execPath} ${CLI} "$@"`, { mode: 0o755 });
      const env = { PATH: `${mate.bin}:/usr/bin:/bin` };
      const replies = await Promise.all(
        ["ls", "pwd", "git push"].map((command) => hook(mate.cwd, mate.cwd, command, env)),
      );
      expect(replies.map(({ json }) => isDenial(json))).to.deep.equal([false, false, true]);
      expect([mate.sessions().length, existsSync(join(mate.cwd, ".claude/settings.local.json"))]).to.deep.equal([
        1,
        true,
      ]);
    });

    it("refuse every call under rules that are broken or gone, and make way for tablet serve", async () => {
      const { cwd, cli, data } = project(later);
      await cli(["hooks", "install", "claude"]);
      writeFileSync(join(cwd, "rules.yaml"), TEAM_RULES.replace("after: secret", "after: secert"));
      expect(reasonOf((await hook(cwd, cwd, "ls")).json)).to.match(/rules.yaml: line \d+.*secret/);
      rmSync(join(cwd, "rules.yaml"));
      expect(reasonOf((await hook(cwd, cwd, "ls")).json)).to.contain("there is no rules.yaml");
      await startServe(later, ["--tablet", save(TEAM_RULES, "rules.yaml")], { directory: data, cwd: scratch() });
      expect(reasonOf((await hook(cwd, cwd, "git push")).json)).to.contain("tested");
    });

    it("start again when the old gateway's process id has gone to another program", async () => {
      const { cwd, cli, data, stopGateway } = project(later);
      await cli(["hooks", "install", "claude"]);
      await hook(cwd, cwd, "ls");
      await stopGateway("SIGKILL");
      const other = start("sleep", [600]);
      later(() => other.stop());
      writeFileSync(join(data, "gateway.pid"), `${other.child.pid}\n`);
      expect((await hook(cwd, cwd, "pwd", { CLAUDE_PROJECT_DIR: "." })).json).to.deep.equal({});
    });

    it("are not installed for a client that cannot feed the rules", async () => {
      const { cwd, cli } = project(later);
      const { status, stderr } = await cli(["hooks", "install", "codex"]);
      expect([status, stderr.includes("tested"), existsSync(join(cwd, ".codex"))]).to.deep.equal([2, true, false]);
    });
  });
});
