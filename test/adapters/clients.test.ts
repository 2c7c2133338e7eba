import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Ajv } from "ajv";
import { expect } from "chai";
import { claude } from "../../src/adapters/claude.ts";
import { codex } from "../../src/adapters/codex.ts";
import { cleanUp, startGateway } from "../gateway/support/gateway.ts";
import { claudeBinary, CLIENTS } from "../support/claude.ts";
import { ROOT, scratch, start } from "../support/cli.ts";
import { batch, call } from "../support/model.ts";
import { hookAgent, installHooks, primesJudge } from "./support/agent.ts";
import { codexBinary, describeClients, startClaude, startClientModel, startCodex } from "./support/clients.ts";
import { BUDGET, SCENARIOS, standings } from "./support/scenarios.ts";

/** The JSON schemas of hooks that Codex carries in its binary, by title. */
function codexSchemas() {
  const binary = readFileSync(codexBinary());
  const opening = '{\n  "$schema": "http://json-schema.org/draft-07/schema#"';
  const schemas = {};
  for (let at = binary.indexOf(opening); at >= 0; at = binary.indexOf(opening, at + 1)) {
    const schema = JSON.parse(binary.toString("utf8", at, binary.indexOf("\n}", at) + 2));
    schemas[schema.title] = schema;
  }
  return schemas;
}

describeClients("Claude Code and Codex", () => {
  const later = cleanUp();

  /** Every scenario, and what the command hook says when the gateway is down. */
  async function transcriptOf(client) {
    const gateway = await startGateway(later, { policy: { judge: primesJudge(), budget: BUDGET } });
    const transcript = [];
    for (const [name, { play }] of Object.entries(SCENARIOS)) {
      const agent = hookAgent(gateway, client, {}, name);
      await play(agent);
      await agent.send("PreCompact", {
        trigger: "auto",
        ...(client === "claude" ? { custom_instructions: null } : { permission_mode: undefined }),
      });
      transcript.push(...agent.transcript);
    }
    const down = await installHooks(scratch(), client);
    for (const hook of ["UserPromptSubmit", "PreToolUse", "Stop"]) {
      const { input } = transcript.find((entry) => entry.input.hook_event_name === hook);
      transcript.push({ input, reply: (await down.run(hook)).json });
    }
    return { transcript, settings: readFileSync(down.file, "utf8") };
  }

  it("Claude Code's published types accept every input, reply and setting", async () => {
    const { transcript, settings } = await transcriptOf("claude");
    const folder = scratch();
    symlinkSync(CLIENTS, join(folder, "node_modules"));
    writeFileSync(
      join(folder, "check.mts"),
      `import type { HookEvent, HookInput, Settings, SyncHookJSONOutput } from "@anthropic-ai/claude-agent-sdk";
      export const hooks: HookEvent[] = ${JSON.stringify(Object.keys(claude.hooks))};
      export const settings: Settings = ${settings};
      // @ts-expect-error A denial at the top level is ignored, so the types must refuse it.
      export const misplaced: SyncHookJSONOutput = { permissionDecision: "deny" };
      ${transcript
        .map(
          ({ input, reply }, i) =>
            `export const e${i}: [HookInput, SyncHookJSONOutput] = ${JSON.stringify([input, reply])};`,
        )
        .join("\n")}`,
    );
    const tsc = [
      join(ROOT, "node_modules/typescript/bin/tsc"),
      "--noEmit",
      "--strict",
      "--skipLibCheck",
      "--module",
      "nodenext",
      "check.mts",
    ];
    expect(await start(process.execPath, tsc, { cwd: folder }).done).to.include({ status: 0, stdout: "" });
    for (const { input, reply } of transcript.filter(({ reply }) => reply.hookSpecificOutput)) {
      expect(reply.hookSpecificOutput.hookEventName).to.equal(input.hook_event_name);
    }
  });

  it("Codex's own schemas accept every input and reply", async () => {
    const [schemas, ajv] = [codexSchemas(), new Ajv({ strict: false })];
    const schemaOf = (hook, side) => schemas[`${hook.replace(/\B[A-Z]/g, "-$&").toLowerCase()}.command.${side}`];
    for (const hook of Object.keys(codex.hooks)) expect(schemaOf(hook, "input"), hook).to.be.an("object");
    for (const { input, reply } of (await transcriptOf("codex")).transcript) {
      const hook = input.hook_event_name;
      expect(
        ajv.validate(schemaOf(hook, "input"), JSON.parse(JSON.stringify(input))),
        `${hook}: ${ajv.errorsText()}`,
      ).to.equal(true);
      expect(ajv.validate(schemaOf(hook, "output"), reply), `${hook}: ${ajv.errorsText()}`).to.equal(true);
    }
    expect(ajv.validate(schemaOf("PreToolUse", "output"), { permissionDecision: "deny" })).to.equal(false);
  });

  const REAL = {
    claude: {
      binary: claudeBinary,
      launch: (model, cwd) => startClaude(model, cwd, ["-p", "go", "--allowedTools", "Bash"]),
      shell: (command) => ["Bash", { command }],
      spawn: call("Agent", { description: "child", prompt: "CHILD", subagent_type: "general-purpose" }),
      isChild: ({ messages }) => JSON.stringify(messages[0]).includes("CHILD"),
      wait: () => "Waiting",
    },
    codex: {
      binary: codexBinary,
      launch: (model, cwd) => startCodex(model, cwd, ["--dangerously-bypass-hook-trust", "go"]),
      shell: (cmd) => ["exec_command", { cmd }],
      spawn: { calls: [{ name: "spawn_agent", namespace: "multi_agent_v1", args: { message: "CHILD" } }] },
      isChild: ({ input }) => input.some((item) => item.role === "user" && JSON.stringify(item).includes('"CHILD"')),
      wait: ({ input }) => {
        const targets = [JSON.parse(input.at(-1).output).agent_id];
        return { calls: [{ name: "wait_agent", namespace: "multi_agent_v1", args: { targets, timeout_ms: 60_000 } }] };
      },
    },
  };

  async function runReal(launch, cwd, script) {
    const model = await startClientModel(script);
    later(model.close);
    const running = launch(model, cwd);
    later(() => running.stop());
    const { status, stderr } = await running.done;
    return { status, stderr, requests: model.requests, made: (name) => existsSync(join(cwd, name)) };
  }

  for (const [client, { binary, launch, shell, spawn, isChild, wait }] of Object.entries(REAL)) {
    const run = (command) => batch(shell(command));

    it(`the real ${client} earns full pay through failing commands, a batch, a bad call and a subagent`, async () => {
      const { directory, journal, explain } = await startGateway(later, { policy: { judge: primesJudge() } });
      const main = [
        ...Array(5).fill(run("exit 1")),
        batch(shell("true"), shell("touch a"), [shell()[0], {}]),
        spawn,
        wait,
      ];
      const child = [run("sleep 1; touch b")];
      const script = (request) => {
        const reply = (isChild(request) ? child : main).shift() ?? "76127";
        return typeof reply === "function" ? reply(request) : reply;
      };
      const { made, stderr } = await runReal(launch, (await installHooks(directory, client)).cwd, script);
      expect([made("a"), made("b"), standings(journal)], stderr).to.deep.equal([true, true, ["finish 2"]]);
      expect(explain().children.map(({ status }) => status)).to.deep.equal(["finished"]);
    });

    it(`the real ${client} does not run a tool that the tablet refuses`, async () => {
      const { directory, journal } = await startGateway(later, { policy: { budget: { calls: 1 } } });
      const { made } = await runReal(
        launch,
        (await installHooks(directory, client)).cwd,
        ["a", "b", "c"].map((name) => run(`touch ${name}`)),
      );
      expect([["a", "b", "c"].map(made), standings(journal)]).to.deep.equal([[true, false, false], ["abort 1"]]);
    });

    it(`the real ${client} runs no tool while the gateway is down, and stops at its first try`, async () => {
      const { made, requests, status } = await runReal(launch, (await installHooks(scratch(), client)).cwd, [
        run("touch a"),
        "Done",
      ]);
      expect([made("a"), requests.length, status]).to.deep.equal([false, 2, 0]);
    });

    it(`the real ${client} satisfies the doctor by being refused`, async () => {
      const { directory, cli } = await startGateway(later);
      const { cwd } = await installHooks(directory, client);
      const doctor = () => cli(["hooks", "doctor", "--json"], { cwd, env: { PATH: `${dirname(binary())}:/bin` } });
      await runReal(launch, cwd, [run(/touch .*/.exec((await doctor()).json.clients[0].prompt)[0])]);
      expect((await doctor()).json.clients[0].findings.map(({ result }) => result)).to.deep.equal(Array(5).fill("ok"));
    });
  }

  it("a grant does not get the real claude past the user's own permissions", async () => {
    const { directory, explain } = await startGateway(later, { policy: { judge: primesJudge() } });
    const { cwd } = await installHooks(directory);
    const { made } = await runReal(REAL.claude.launch, cwd, [
      call("Write", { file_path: join(cwd, "a"), content: "" }),
      "76127",
    ]);
    expect([made("a"), explain().calls[0].outcome, explain().ending.pay]).to.deep.equal([false, "answered", 2]);
  });

  it("the doctor catches the real codex skipping hooks that are not trusted", async () => {
    const { directory, cli, journal } = await startGateway(later);
    const { cwd } = await installHooks(directory, "codex");
    const doctor = () => cli(["hooks", "doctor", "--json"], { cwd, env: { PATH: "/bin" } });
    const probe = /touch .*/.exec((await doctor()).json.clients[0].prompt)[0];
    await runReal((model) => startCodex(model, cwd, ["go"]), cwd, [batch(REAL.codex.shell(probe))]);
    const { status, json } = await doctor();
    expect([status, journal.list()]).to.deep.equal([1, []]);
    expect(json.clients[0].findings.at(-1).detail).to.contain(
      "NOT GOVERNED: the call ran without reaching the gateway",
    );
  });
});
