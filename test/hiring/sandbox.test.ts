import { once } from "node:events";
import { chmodSync, copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect } from "chai";
import { runCommand } from "../../src/files/command.ts";
import { freezeDeliverable, listFolder, readDeliverable } from "../../src/judge/deliverable.ts";
import { runJudge } from "../../src/judge/judge.ts";
import { diskUse } from "../../src/judge/sandbox-watch.ts";
import { openSandbox } from "../../src/judge/sandbox.ts";
import { cleanUp, failure } from "../gateway/support/gateway.ts";
import { ROOT, scratch, start, tablet } from "../support/cli.ts";
import { fails } from "../support/expect.ts";
import { describeSandboxed, folderWith, judgeBy, taskFolder } from "./support.ts";

const LIMITS = { memory: 150 << 20, processes: 30, disk: 4 << 20 };
/** Prints how many of 60 processes it could start. */
const FORK = "(for i in $(seq 60); do sleep 60 > /dev/null & echo $i; done) 2> /dev/null | tail -1";

describeSandboxed("the sandbox", () => {
  const later = cleanUp();
  let sandbox;
  before(async () => (sandbox = await openSandbox(LIMITS)));

  async function run(script, { workspace = scratch(), env, using = sandbox } = {}) {
    const spec = await using.confine({ command: ["sh", "-c", script], cwd: workspace, env }, { workspace });
    const result = await runCommand(spec, { input: "", timeoutMs: 100_000 });
    return result.reason ?? result.stdout.text.trim();
  }
  const judge = (script, { timeoutMs, files = [], deliverable = freezeDeliverable("work") } = {}) =>
    runJudge({ command: ["sh", "-c", script], timeoutMs }, deliverable, { confined: { sandbox, files } });

  it("keeps a judge's test from a planted file and from our own listener, both of which it reaches outside", async () => {
    const planted = join(folderWith({ planted: "secret" }), "planted");
    const listener = createServer((socket) => socket.end());
    await once(listener.listen(0, "127.0.0.1"), "listening");
    later(() => listener.close());
    const connect = `${process.execPath} -e 'net.connect(${listener.address().port}, "127.0.0.1").resume()'`;
    for (const attempt of [`cat ${planted}`, connect]) {
      const script = `${attempt} > /dev/null 2>&1 && echo 2 || echo 0`;
      expect(await runJudge({ command: ["sh", "-c", script] }, freezeDeliverable(""))).to.include({ grade: 2 });
      expect(await judge(script)).to.include({ grade: 0 });
    }
  });

  it("gives a judge's test its files and the deliverable, in copies that it may change", async () => {
    const [task, work] = [folderWith({ "hidden/want": "2\n" }), folderWith({ "src/a": "a" })];
    const given = { files: await listFolder(task), deliverable: await readDeliverable(work) };
    const script = 'echo b >> "$TABLET_DELIVERABLE/src/a" && ln -s hidden/want link && cat link && rm -r hidden';
    expect(await judge(script, given)).to.include({ grade: 2 });
    expect([readdirSync(task), readFileSync(join(work, "src/a"), "utf8")]).to.deep.equal([["hidden"], "a"]);
  });

  it("stops a judge's test that fills the disk, wherever it writes, or that never ends", async () => {
    const filled = (folder) => `head -c 6000000 /dev/zero > ${folder}/big`;
    const anywhere = [".", "/tmp", "/dev/shm", "/dev", "/", "/etc"].map(filled).join(" || ");
    expect(await judge(`{ ${anywhere}; } 2> /dev/null && echo 2 || echo 0`)).to.include({ grade: 0 });
    expect(await judge("head -c 3000000 /dev/zero > big && echo 2")).to.include({ grade: 2 });
    expect((await judge("setsid sleep 600 & sleep 600", { timeoutMs: 300 })).reason).to.contain("timed out");
  });

  it("limits a workspace's disk, over many files, deleted files and many commands", async () => {
    const write = "head -c 1500000 /dev/zero";
    const workspace = scratch();
    expect(await run(`for i in 1 2 3 4; do ${write} > $i; done; sleep 90`, { workspace })).to.equal(
      "used more than 4 MiB of disk",
    );
    const full = await diskUse(workspace);
    await run(`${write} > more`, { workspace });
    expect(await diskUse(workspace)).to.be.at.most(full + 4096);
    expect(await run("sleep 0.3; rm *; echo emptied", { workspace })).to.equal("emptied");
    const deleted = [3, 4, 5, 6].map((fd) => `exec ${fd}> f; rm f; ${write} >&${fd};`).join("");
    expect(await run(`${deleted} sleep 90`)).to.equal("used more than 4 MiB of disk");
  });

  it("limits processes, and the memory of all of them together", async () => {
    expect(Number(await run(FORK))).to.be.within(20, 30);
    const holder = "node -e 'held = Buffer.alloc(90e6, 1); setTimeout(() => {}, 90e3)'";
    expect(await run(`${holder} & ${holder}`)).to.equal("used more than 150 MiB of memory");
  });

  it("lets a tool make no link or pipe in its workspace, and no namespace", async () => {
    const workspace = folderWith({ given: "a" });
    const script = "ln -s given link; mkfifo pipe; unshare -U true && touch namespace; echo b >> given; touch made";
    await run(script, { workspace });
    expect([readdirSync(workspace), readFileSync(join(workspace, "given"), "utf8")]).to.deep.equal([
      ["given", "made"],
      "ab\n",
    ]);
  });

  it("passes on only the task's variables, which neither steer the sandbox nor show on a command line", async () => {
    const env = { PATH: "/usr/bin:/bin:/nowhere", TOKEN: "a 'b' $c\nd" };
    expect(await run('printf "%s|%s|%s" "$TOKEN" "$HOME" "$TABLET_HOME"', { env })).to.equal(`${env.TOKEN}|/tmp|`);
    const spec = await sandbox.confine({ command: ["true"], env }, {});
    expect(JSON.stringify([spec.command, spec.env]))
      .to.not.contain("nowhere")
      .and.not.contain("$c");
  });

  it("holds for an ordinary user whose Node is in its home folder", async () => {
    const home = folderWith({ "key.json": "secret" });
    mkdirSync(join(home, "bin"));
    copyFileSync(process.execPath, join(home, "bin/node"));
    for (const folder of [join(home, ".."), home]) chmodSync(folder, 0o755);
    const scripts = [`node -p 6*7; cat ${home}/key.json`, FORK, "head -c 6000000 /dev/zero > /tmp/big || echo full"];
    const program = `
      const { openSandbox } = await import(${JSON.stringify(join(ROOT, "src/judge/sandbox.ts"))});
      const { runCommand } = await import(${JSON.stringify(join(ROOT, "src/files/command.ts"))});
      if (process.getuid() === 0) process.setgid(65534), process.setuid(65534);
      const sandbox = await openSandbox(${JSON.stringify(LIMITS)});
      const run = async (script) => runCommand(await sandbox.confine({ command: ["sh", "-c", script] }, {}), { input: "", timeoutMs: 1e5 });
      for (const script of process.argv.slice(1)) console.log((await run(script)).stdout.text);
      console.log((await run("node -e 'held = Buffer.alloc(2e8, 1); setTimeout(() => {}, 9e4)'")).reason);`;
    const { stdout, stderr } = await start(join(home, "bin/node"), ["--input-type=module", "-e", program, ...scripts], {
      cwd: home,
      env: { HOME: home },
    }).done;
    expect(stdout.split(/\n+/).join("|"), stderr).to.match(/^42\|2\d\|full\|used more than 150 MiB of memory\|$/);
  });

  it("runs in the operator's own container, which is told what to mount", async () => {
    const bin = folderWith({
      container: 'echo "$@" > "$(dirname "$0")/asked"; while [ "$1" != env ]; do shift; done; exec "$@"',
    });
    const using = await openSandbox({ prefix: ["sh", join(bin, "container"), "{mounts}", "image"] });
    const workspace = scratch();
    expect(await run("echo $A", { workspace, using, env: { A: "b" } })).to.equal("b");
    expect(readFileSync(join(bin, "asked"), "utf8")).to.contain(
      `--volume ${workspace}:${workspace} --workdir ${workspace} image env A=b`,
    );
    expect((await failure(openSandbox({ prefix: ["env"], memory: 1 }))).message).to.contain("its own command");
  });

  it("refuses to run a judge with no sandbox, and says what to install", async () => {
    const marker = join(scratch(), "ran");
    const task = taskFolder(judgeBy(`touch ${marker}; echo 2`));
    await fails(tablet(["judge", task, "-", "--sandbox"], { env: { PATH: scratch() } }), 2, /apt install bubblewrap/);
    await fails(tablet(["judge", task, "-", "--max-disk", "1MB"]), 2, /--max-disk is only for/);
    expect((await tablet(["judge", task, "-", "--sandbox", "--json"])).json).to.include({ grade: 2 });
    expect(existsSync(marker)).to.equal(false);
  });
});
