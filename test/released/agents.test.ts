import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { isInstalled, withHooks, withoutHooks } from "../../src/adapters/settings.ts";
import { deliverablePath } from "../../src/files/folder.ts";
import { checkTraceFile, explainSession, readJournal } from "../../src/gateway/index.ts";
import { hookAgent, isDenial } from "../adapters/support/agent.ts";
import { cleanUp, save, startGateway } from "../gateway/support/gateway.ts";
import { ROOT, scratch, start } from "../support/cli.ts";

describe("what release 0.1.0 stored for connected agents", () => {
  const later = cleanUp();
  const file = (name) => join(import.meta.dirname, "0.1.0/agents", name);
  const copy = (directory = scratch()) => (copyFileSync(file("journal.db"), join(directory, "journal.db")), directory);
  const judge = { command: ["sh", "-c", '[ "$(cat)" = 76127 ] && echo 2'], cwd: "/usr" };
  const outcomes = (journal, id) => explainSession(journal, id).calls.map(({ outcome }) => outcome);

  it("is read as it is, with each call's outcome", async () => {
    const journal = readJournal(copy());
    later(() => journal.close());
    const sessions = journal.list().map(({ session }) => session);
    expect(sessions.map((id) => explainSession(journal, id).intact)).to.deep.equal(Array(4).fill(true));
    expect(outcomes(journal, sessions.at(-1))).to.deep.equal(["done", "done", "not started", "running"]);
    expect(await checkTraceFile(file("violated.jsonl"))).to.include({ verdict: "valid", flaw: undefined });
  });

  it("goes on in the middle of a batch, with its subagent and its budget, to full pay", async () => {
    const gateway = await startGateway(later, { directory: copy(), policy: { judge, budget: { calls: 4 } } });
    const agent = hookAgent(gateway, "claude", { settings: `0x${"11".repeat(32)}` }, "working");
    await agent.post("open");
    await agent.as("child").stop();
    expect((await agent.stop()).systemMessage).to.match(/-1 finished with full pay/);
    await agent.prompt();
    expect(isDenial(await agent.tool())).to.equal(true);
  });

  it("still has its ungraded session waiting for a grade", async () => {
    const { journal, governor, directory } = await startGateway(later, { directory: copy(), policy: { judge } });
    const [{ session }] = journal.list().filter(({ paused }) => paused);
    mkdirSync(join(directory, "deliverables"));
    writeFileSync(deliverablePath(directory, session), "76127");
    expect(await governor.regrade(session)).to.contain("finished with full pay");
  });

  for (const client of ["claude", "codex"]) {
    it(`has hooks for ${client} that still govern, and that install replaces and uninstall removes`, async () => {
      const { directory, explain } = await startGateway(later, { policy: { budget: { calls: 1 } } });
      const path = save("", "hooks.json");
      const text = readFileSync(file(`${client}.json`), "utf8")
        .replaceAll("/NODE", process.execPath)
        .replaceAll("/PACKAGE/dist/adapters/hook.js", join(ROOT, "src/adapters/hook.ts"))
        .replaceAll("/DATA", directory)
        .replaceAll("/SETTINGS", path);
      writeFileSync(path, text);
      const { command } = JSON.parse(text).hooks.PreToolUse[0].hooks[0];
      const call = (id) =>
        JSON.stringify({ session_id: "s", hook_event_name: "PreToolUse", tool_name: "Bash", tool_use_id: id });
      const refused = async (id) => isDenial((await start("sh", ["-c", command], { input: call(id) }).done).json);
      expect([await refused("a"), await refused("b"), explain().status]).to.deep.equal([false, true, "aborted"]);
      expect(withHooks({ client, file: path, data: directory }, text)).not.to.contain("--tablet-data");
      expect(withoutHooks(client, text)).to.equal("");
    });
  }

  it("has an extension for pi that is still known as ours, and whose import and options still exist", async () => {
    const text = readFileSync(file("pi.txt"), "utf8").replace(
      "/PACKAGE/dist/adapters/pi.js",
      join(ROOT, "src/adapters/pi.ts"),
    );
    const { directory, journal } = await startGateway(later);
    const handlers = {};
    (await import(save(text.replace("/DATA", directory), "extension.mjs"))).default({
      on: (name, it) => (handlers[name] = it),
    });
    later(() => delete process.env.TABLET_PI_PARENT);
    const context = { cwd: scratch(), sessionManager: { getSessionId: () => "s" } };
    await handlers.tool_call({ toolCallId: "c", toolName: "bash", input: {} }, context);
    expect([isInstalled("pi", text), outcomes(journal, journal.latest())]).to.deep.equal([true, ["running"]]);
  });
});
