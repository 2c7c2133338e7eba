import {
  chmodSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { applyChange, planInstall, planUninstall } from "../../src/adapters/install.ts";
import { gateCommand } from "../../src/adapters/settings.ts";
import { cleanUp, failure, save, startGateway } from "../gateway/support/gateway.ts";
import { scratch, start, tablet } from "../support/cli.ts";
import { installHooks } from "./support/agent.ts";

const read = (path) => readFileSync(path, "utf8");
const install = async (target) => applyChange(await planInstall(target));
const uninstall = async (target) => applyChange(await planUninstall(target));

describe("tablet hooks", () => {
  const later = cleanUp();
  const target = (text, client = "claude") => ({ client, file: save(text, "settings.json"), data: scratch() });

  it("previews without writing, and removes the files that it made", async () => {
    const cwd = scratch();
    const preview = await tablet(["hooks", "install", "claude", "codex", "pi", "--dry-run", "--json"], { cwd });
    expect(readdirSync(cwd)).to.deep.equal([]);
    await tablet(["hooks", "install", "claude", "codex", "pi"], { cwd });
    for (const { file, text } of preview.json.changes) expect(read(file)).to.equal(text);
    await tablet(["hooks", "uninstall"], { cwd });
    expect(preview.json.changes.map(({ file }) => existsSync(file))).to.deep.equal([false, false, false]);
  });

  it("installs for the user where the client's own variable points", async () => {
    const [home, codex] = [scratch(), scratch()];
    await tablet(["hooks", "install", "claude", "codex", "--user"], { env: { HOME: home, CODEX_HOME: codex } });
    expect([join(home, ".claude/settings.json"), join(codex, "hooks.json")].map(existsSync)).to.deep.equal([
      true,
      true,
    ]);
  });

  it("keeps a file's link, permissions, indentation and line ends", async () => {
    const real = save('\ufeff{\r\n\t"model": "x"\r\n}\r\n', "real.json");
    const file = join(scratch(), "settings.json");
    chmodSync(real, 0o600);
    symlinkSync(real, file);
    await install({ client: "claude", file, data: scratch() });
    expect([lstatSync(file).isSymbolicLink(), statSync(real).mode & 0o777]).to.deep.equal([true, 0o600]);
    expect(read(real)).to.match(/^{\r\n\t"model": "x",\r\n\t"hooks"/);
  });

  it("keeps edits made after the install, even inside our group", async () => {
    const where = target('{"model":"x"}');
    await install(where);
    const settings = JSON.parse(read(where.file));
    settings.hooks.Stop[0].hooks.push({ type: "command", command: "notify" });
    writeFileSync(where.file, JSON.stringify({ ...settings, model: "y" }));
    await install({ ...where, shadow: true });
    expect(read(where.file).match(/ claude PreToolUse .*/g)).to.have.length(1);
    await uninstall(where);
    expect(JSON.parse(read(where.file))).to.deep.equal({
      model: "y",
      hooks: { Stop: [{ hooks: [{ type: "command", command: "notify" }] }] },
    });
  });

  it("leaves alone what it does not understand", async () => {
    for (const where of [
      target("[]"),
      target('{"hooks":[]}'),
      target('{"hooks":{"Stop":{}}}'),
      target("export default 1", "pi"),
    ]) {
      expect((await failure(planInstall(where))).message).to.contain("is left as it is");
    }
  });

  it("keeps paths as text in the command", async () => {
    const directory = join(scratch(), `it's a "$(touch made)" folder`);
    const { journal } = await startGateway(later, { directory });
    const where = { ...target(""), data: directory };
    await install(where);
    const cwd = scratch();
    const input = JSON.stringify({
      session_id: "s",
      hook_event_name: "PreToolUse",
      tool_name: "Bash",
      tool_use_id: "c",
    });
    expect((await start("sh", ["-c", gateCommand(read(where.file))], { cwd, input }).done).json).to.deep.equal({});
    expect([journal.list().length, readdirSync(cwd)]).to.deep.equal([1, []]);
  });

  it("lets a shadowed agent work when the gateway is down", async () => {
    const hooks = await installHooks(scratch(), "claude", { shadow: true });
    expect((await hooks.run("PreToolUse")).json).to.deep.equal({});
    expect(hooks.handler("PreToolUse")).not.to.have.property("onFailure");
  });

  it("has a doctor who names an old client, disabled hooks and a gateway that is down", async () => {
    const [data, bin] = [scratch(), scratch()];
    const { cwd } = await installHooks(data);
    writeFileSync(join(cwd, ".claude/settings.json"), '{"disableAllHooks":true}');
    writeFileSync(join(bin, "claude"), "#!/bin/sh\necho 2.1.99", { mode: 0o755 });
    const { status, stdout } = await tablet(["hooks", "doctor", "--data", data], { cwd, env: { PATH: `${bin}:/bin` } });
    expect(status).to.equal(1);
    expect(stdout)
      .to.contain("sets disableAllHooks")
      .and.contain("2.1.99 is older")
      .and.contain("no gateway is running");
  });

  it("uninstalls through a link, and can install there again", async () => {
    for (const client of ["claude", "pi"]) {
      const [real, file] = [save("", "real"), join(scratch(), "settings.json")];
      const where = { client, file, data: scratch() };
      symlinkSync(real, file);
      await install(where);
      await uninstall(where);
      expect([lstatSync(file).isSymbolicLink(), read(real).includes("tablet")]).to.deep.equal([true, false]);
      await install(where);
      expect(read(real)).to.contain("tablet");
    }
  });

  it("refuses to be in both the project's settings and the user's", async () => {
    const where = { cwd: scratch(), env: { HOME: scratch(), PATH: "/bin" } };
    await tablet(["hooks", "install", "codex"], where);
    const second = await tablet(["hooks", "install", "codex", "--user"], where);
    expect([second.status, second.stderr.includes('run "tablet hooks uninstall codex"')]).to.deep.equal([2, true]);
    await install({ client: "codex", file: join(where.env.HOME, ".codex/hooks.json"), data: scratch() });
    expect((await tablet(["hooks", "doctor"], where)).stdout).to.match(/failed +installed .* also has the hooks/);
  });

  it("names a --data that is a file", async () => {
    const data = save("");
    const { status, stderr } = await tablet(["hooks", "install", "claude", "--data", data]);
    expect([status, stderr]).to.deep.equal([2, `error: ${data}: file already exists\n`]);
  });
});
