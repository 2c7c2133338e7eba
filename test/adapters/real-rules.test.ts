import { execSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { getJob } from "../../src/chain/jobs.ts";
import { cleanUp } from "../gateway/support/gateway.ts";
import { startWorld } from "../support/chain.ts";
import { scratch } from "../support/cli.ts";
import { call } from "../support/model.ts";
import { describeClients, runPi, startClaude, startClientModel, startCodex } from "./support/clients.ts";
import { BASIC_RULES, project } from "./support/rules.ts";

const bash = (command) => call("Bash", { command });
const exec = (cmd) => call("exec_command", { cmd });

describeClients("real agents under a project's rules", () => {
  const later = cleanUp();

  async function run(launch, script) {
    const model = await startClientModel(script);
    later(model.close);
    const running = launch(model);
    later(() => running.stop());
    const { stderr } = await running.done;
    return { stderr, told: JSON.stringify(model.requests.at(-1)) };
  }
  const pathOf = ({ bin }) => `${bin}:${process.env.PATH}`;
  const claude = (work, script, { cwd = work.cwd, home, args = [], env } = {}) =>
    run(
      (model) =>
        startClaude(model, cwd, ["-p", "go", ...args, "--allowedTools", "Bash,Write,Read"], home, {
          PATH: pathOf(work),
          ...env,
        }),
      script,
    );
  const codex = (work, script, { cwd = work.cwd, name = "mock" } = {}) =>
    run(
      (model) =>
        startCodex(
          model,
          cwd,
          ["--dangerously-bypass-hook-trust", "-m", name, "-c", "allow_login_shell=false", "go"],
          undefined,
          { PATH: pathOf(work) },
          work.cwd,
        ),
      script,
    );

  it("Claude Code is refused a push, runs the tests and pushes, and its session is proved on chain and paid", async () => {
    const [work, world] = [project(later), await startWorld()];
    later(world.stop);
    const cli = async (...args) => {
      const { status, stderr, stdout } = await work.cli([...args, "--json"], { env: { TABLET_RPC: world.url } });
      expect(status, stderr).to.equal(0);
      return JSON.parse(stdout);
    };
    await cli("deploy", "rules.yaml");
    const { job } = await cli("job", "open", "--tablet", "rules.yaml", "--worker", 1, "--judge", 2, "--amount", 1);
    await cli("hooks", "install", "claude");
    const script = [
      call("Write", { file_path: join(work.cwd, "src/b"), content: "" }),
      bash("git push"),
      bash("npm test"),
      bash("git push"),
      "Done",
    ];
    const { told } = await claude(work, script, { env: { TABLET_JOB: job } });
    expect(work.ran()).to.deep.equal(["npm", "push"]);
    expect(told).to.contain("tested").and.contain("was the call Write");

    await cli("sessions", "--last", "--out", "trace.jsonl");
    await cli("job", "grade", job, "trace.jsonl", "--grade", 2, "--out", "verdict.json", "--account", 2);
    await cli("job", "prove", job, "trace.jsonl", "--verdict", "verdict.json", "--account", 1);
    expect(await getJob(world.contracts, job)).to.include({ status: "paid", pay: 2 });
  });

  it("Claude Code is refused the network after a subagent read a secret, also after a new prompt and a restart", async () => {
    const [work, home] = [project(later, BASIC_RULES), scratch()];
    await work.cli(["hooks", "install", "claude"]);
    const spawn = call("Agent", {
      description: "child",
      prompt: "CHILD",
      subagent_type: "general-purpose",
      run_in_background: false,
    });
    const [main, child] = [[bash("curl first"), spawn], [call("Read", { file_path: join(work.cwd, ".env") })]];
    await claude(
      work,
      ({ messages }) => (JSON.stringify(messages[0]).includes("CHILD") ? child : main).shift() ?? "Done",
      { home },
    );
    await work.stopGateway("SIGKILL");
    const { told } = await claude(work, [bash("curl second"), "Done"], { home, args: ["--continue"] });
    expect([work.ran(), work.sessions().length]).to.deep.equal([["curl"], 1]);
    expect(told).to.contain("no_leak").and.contain("was the call Read");
  });

  it("Claude Code is sent back once, shows why it was aborted, and a script can tell", async () => {
    const work = project(later);
    await work.cli(["hooks", "install", "claude"]);
    const { stderr, told } = await claude(work, ["Done", bash("wipe")]);
    expect(told).to.contain("earned");
    expect(stderr).to.match(/agent-tablet: the session aborted .*fatal/);
    expect([(await work.cli(["sessions", "--last"])).status, work.ran()]).to.deep.equal([1, []]);
  });

  for (const [client, launch, shell] of [
    ["claude", claude, bash],
    ["codex", codex, exec],
  ]) {
    it(`${client} is governed once in a subfolder and in a worktree, wherever the hooks were installed from`, async () => {
      const [work, tree] = [project(later, BASIC_RULES), join(scratch(), "tree")];
      execSync(`git worktree add -q ${tree}`, { cwd: work.cwd });
      const folders = [join(work.cwd, "src"), tree, work.cwd];
      for (const cwd of folders) await work.cli(["hooks", "install", client], { cwd });
      for (const cwd of folders) {
        await launch(work, [shell(`cat ${work.cwd}/.env`), shell("curl x"), "Done"], { cwd });
        const { calls } = (await work.cli(["sessions", "--last", "--json"], { cwd })).json;
        expect(
          calls.map(({ outcome }) => outcome),
          cwd,
        ).to.deep.equal(["done", "refused"]);
      }
      expect([work.ran(), work.sessions().length]).to.deep.equal([[], 3]);
    });
  }

  it("Codex, under a current model, has its scripted tools and its subagents gated", async () => {
    const work = project(later, `${BASIC_RULES}  solo: { deny: subagent }\n`);
    await work.cli(["hooks", "install", "codex"]);
    const code = (cmd) => ({
      calls: [{ name: "exec", input: `text(await tools.exec_command(${JSON.stringify({ cmd })}))` }],
    });
    const spawn = {
      calls: [{ name: "spawn_agent", namespace: "collaboration", args: { task_name: "child", message: "CHILD" } }],
    };
    const { told, stderr } = await codex(
      work,
      [code("curl a"), code("cat .env"), code("curl b"), spawn, code("wipe"), "Done"],
      { name: "gpt-6.2-sol" },
    );
    expect(work.ran(), stderr).to.deep.equal(["curl"]);
    expect(told).to.contain("no_leak").and.contain("solo");
    expect(stderr).to.match(/the session aborted .*fatal/);
    expect(work.sessions()[0]).to.deep.include({ status: "aborted", unresolved: [] });
  });

  it("pi is refused a push, is sent back for its pay, runs the tests and pushes, in a subfolder too", async () => {
    const work = project(later);
    const cwd = join(work.cwd, "docs");
    mkdirSync(cwd);
    writeFileSync(join(cwd, "a"), "");
    await work.cli(["hooks", "install", "pi"], { cwd });
    const shell = (command) => call("bash", { command });
    const script = [
      call("write", { path: "../src/b", content: "" }),
      shell("git push"),
      "Done",
      shell("npm test"),
      shell("git push"),
      "Done",
    ];
    const { stderr, requests } = await runPi(later, cwd, script, { env: { PATH: pathOf(work) } });
    expect(work.ran(), stderr).to.deep.equal(["npm", "push"]);
    expect(JSON.stringify(requests.at(-1)))
      .to.contain("tested")
      .and.contain("earned");
    expect(stderr).to.contain("The rules cannot see");
  });

  it("Claude Code finishes a session of 1,000 turns", async function () {
    this.timeout(1_200_000);
    const work = project(later, BASIC_RULES);
    await work.cli(["hooks", "install", "claude"]);
    let turn = 0;
    const model = await startClientModel(() => (turn < 1_000 ? bash(`echo ${turn++}`) : "Done"), { record: false });
    later(model.close);
    const { stdout } = await startClaude(model, work.cwd, ["-p", "go", "--allowedTools", "Bash"]).done;
    const { calls, paused } = (await work.cli(["sessions", "--last", "--json"])).json;
    expect([stdout.trim(), paused, calls.filter(({ outcome }) => outcome === "done").length]).to.deep.equal([
      "Done",
      true,
      1_000,
    ]);
  });
});
