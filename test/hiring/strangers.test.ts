import { globSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { creditOf, getJob } from "../../src/chain/jobs.ts";
import { describeClients, runPi, startClaude, startClientModel, startCodex } from "../adapters/support/clients.ts";
import { cleanUp } from "../gateway/support/gateway.ts";
import { scratch, start, tablet } from "../support/cli.ts";
import { call } from "../support/model.ts";
import { CHAIN_ID, startStrangers } from "./strangers.ts";
import { describeSandboxed, EXAMPLE } from "./support.ts";

const solution = (name) => readFileSync(join(EXAMPLE, `solutions/${name}.mjs`), "utf8");
const textUnder = (folder) =>
  globSync(["**", "**/.*/**"], { cwd: folder })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile())
    .map((path) => readFileSync(path, "latin1"))
    .join("");

describeSandboxed("three strangers who share only a link", () => {
  const later = cleanUp();
  let all, model, modelUrl;
  before(async () => {
    model = start(process.execPath, [join(EXAMPLE, "model.mjs"), 0]);
    [all, [modelUrl]] = await Promise.all([startStrangers(), model.waitFor(/http:\S+/)]);
  });
  after(() => Promise.all([all?.stop(), model.stop()]));

  /** Opens a job, has `work` do it, and gives what each party gained. */
  async function gains(work) {
    const { client, worker, judge, contracts, token } = all;
    const holdings = () =>
      Promise.all(
        [client, worker, judge].map(
          async (it) => (await all.balance(it)) + (await creditOf(contracts, token.address, it.address)),
        ),
      );
    const before = await holdings();
    await work(await client.run(all.openArgs()));
    return (await holdings()).map((amount, i) => Number(amount - before[i]) / 1e6);
  }
  const run = (link, name, status) => all.worker.run(["run", link, "--model-url", modelUrl, "--model", name], status);

  it("finish the example in full with four commands, and the client ends with the work and its session", async () => {
    const { client, worker, judge } = all;
    const gained = await gains(async ({ link, job, files }) => {
      expect(link).to.equal(`${all.url}/jobs/${CHAIN_ID}/${job}`);
      expect(files.worker).to.deep.equal(["workspace/src/csv.mjs", "workspace/test/csv.test.mjs"]);
      expect(files.judge).to.include.members(["judge.mjs", "hidden/cases.json"]);
      await client.run(["job", "fetch", link, "--out", "work"], 3);
      expect(await run(link, "full")).to.include({ pay: 2, grade: 2, status: "finished" });
      expect(await run(link, "none")).to.include({ pay: 2 });

      const fetched = await client.run(["job", "fetch", link, "--out", "work"]);
      expect(readFileSync(join(client.cwd, "work/deliverable/csv.mjs"), "utf8")).to.equal(solution("full"));
      expect((await tablet(["verify", fetched.trace, "--json"], client)).json).to.include({ verdict: "valid" });
      const shown = await tablet(["job", "show", link, "--json"], worker);
      expect(shown.json).to.include({ status: "paid", deliverable: fetched.hash });
    });
    expect(gained).to.deep.equal([-103, 100, 3]);
    expect(await all.balance(worker)).to.equal(100_000_000n);
    await judge.run(["job", "withdraw", "--token", all.token.address]);
    expect(await all.balance(judge)).to.equal(3_000_000n);
    expect(textUnder(worker.cwd))
      .to.contain("splits rows")
      .and.not.match(/Lovelace|judge\.mjs/);
  });

  it("pay in part for work that passes only the plain cases", async () => {
    const gained = await gains(async ({ link }) => {
      expect(await run(link, "partial")).to.include({ pay: 1, grade: 1 });
      expect(await all.client.run(["job", "fetch", link, "--out", "partial"])).to.include({ grade: 1 });
    });
    expect(gained).to.deep.equal([-53, 50, 3]);
  });

  it("send the money back at once on a grade of 0, and keep the work from the client", async () => {
    const before = await all.balance(all.client);
    const gained = await gains(async ({ link }) => {
      expect(await run(link, "none", 1)).to.include({ pay: 0, grade: 0 });
      await all.client.run(["job", "fetch", link, "--out", "none"], 1);
    });
    expect([gained, before - (await all.balance(all.client))]).to.deep.equal([[-3, 0, 3], 3_000_000n]);
  });

  it("let the client cancel by the link, once or twice", async () => {
    const gained = await gains(async ({ link }) => {
      expect((await all.client.run(["job", "cancel", link])).hash).to.match(/^0x/);
      expect(await all.client.run(["job", "cancel", link])).to.include({ status: "refunded", hash: null });
      await run(link, "full", 1);
    });
    expect(gained).to.deep.equal([-3, 0, 3]);
  });

  /** Has an agent work in a fetched folder, and checks that the rules held and the job paid in full. */
  async function withAgent(work) {
    const { client, worker } = all;
    const gained = await gains(async ({ link, job }) => {
      const { directory, prompt } = await worker.run(["job", "fetch", link, "--out", join(scratch(), "job")]);
      later(() => process.kill(Number(readFileSync(join(directory, ".tablet/gateway.pid"), "utf8"))));
      expect(readFileSync(join(directory, "TASK.md"), "utf8")).to.contain(prompt);
      await worker.run(["job", "submit", link], 3, directory);
      await work(directory, link);
      expect(await worker.run(["job", "submit", link], 0, directory)).to.include({ pay: 2 });
      expect(await worker.run(["job", "submit", link])).to.include({ pay: 2 });
      const { deliverable } = await client.run(["job", "fetch", link, "--out", job]);
      expect(readFileSync(join(deliverable, "csv.mjs"), "utf8")).to.equal(solution("full"));
      expect(readFileSync(join(directory, "test/csv.test.mjs"), "utf8")).to.contain("splits rows");
    });
    expect(gained).to.deep.equal([-103, 100, 3]);
  }

  it("finish it with pi as the worker", () =>
    withAgent(async (directory) => {
      const write = (path, content) => call("write", { path, content });
      const script = [
        write("test/csv.test.mjs", ""),
        write("src/csv.mjs", solution("full")),
        call("bash", { command: "node --test" }),
        "Done",
      ];
      const { requests } = await runPi(later, directory, script);
      expect(JSON.stringify(requests.at(-1))).to.contain("Change only the files in src");
    }));

  describeClients("with a real agent as the worker", () => {
    async function prompt(script, launch) {
      const mock = await startClientModel(script);
      later(mock.close);
      const { status, stderr } = await launch(mock).done;
      expect(status, stderr).to.equal(0);
      return JSON.stringify(mock.requests.at(-1));
    }

    it("finish it with Claude Code, under the job's rules, over two prompts", () =>
      withAgent(async (directory, link) => {
        const home = scratch();
        const claude = (script, ...args) =>
          prompt(script, (mock) =>
            startClaude(mock, directory, ["-p", "go", ...args, "--allowedTools", "Bash,Write,Read"], home),
          );
        const [read, write] = ["Read", "Write"].map(
          (tool) => (name, content) => call(tool, { file_path: join(directory, name), content }),
        );
        const told = await claude([
          ...[read("test/csv.test.mjs"), write("test/csv.test.mjs", "")],
          ...[read("src/csv.mjs"), write("src/csv.mjs", solution("full")), "Written"],
        ]);
        expect(told).to.contain("Change only the files in src");
        // The rules pay nothing until the tests have run, and the job's one verdict is not spent on that.
        expect((await all.worker.run(["job", "submit", link], 1, directory)).error).to.contain("nothing was submitted");
        expect(await getJob(all.contracts, link.split("/").at(-1))).to.include({ status: "open" });
        await claude([call("Bash", { command: "node --test" }), "Tested"], "--continue");
      }));

    it("finish it with Codex", () =>
      withAgent(async (directory) => {
        const commands = [
          "echo > test/csv.test.mjs",
          `cp ${join(EXAMPLE, "solutions/full.mjs")} src/csv.mjs`,
          "node --test",
        ];
        const script = [...commands.map((cmd) => call("exec_command", { cmd })), "Done"];
        const args = ["--dangerously-bypass-hook-trust", "-c", "allow_login_shell=false", "go"];
        expect(await prompt(script, (mock) => startCodex(mock, directory, args))).to.contain(
          "Change only the files in src",
        );
      }));
  });
});
