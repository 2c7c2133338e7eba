import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, globSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { signRequest } from "@slicekit/erc8128";
import { expect } from "chai";
import { devSigner } from "../../src/chain/dev.ts";
import { openJob } from "../../src/chain/funding.ts";
import { namedJobPins } from "../../src/chain/terms.ts";
import { runCommand } from "../../src/files/command.ts";
import {
  cancelJob,
  fetchTask,
  fetchWork,
  fetchWorkspace,
  identifyJudge,
  openSandbox,
  prepareTask,
  runJob,
  serveJudge,
} from "../../src/hiring/index.ts";
import { packArchive, unpackArchive } from "../../src/judge/archive.ts";
import { freezeDeliverable, hashDeliverable } from "../../src/judge/deliverable.ts";
import { readManifest } from "../../src/judge/manifest.ts";
import { cleanUp, eventually, failure } from "../gateway/support/gateway.ts";
import { scratch } from "../support/cli.ts";
import { fails, succeeds } from "../support/expect.ts";
import { describeSandboxed, folderWith, judgeBy, startHiring, taskFolder } from "./support.ts";

const refusal = async (promise) => (await failure(promise)).message;

describeSandboxed("code that hides what it uses from the sandbox", () => {
  async function run(command, limits) {
    const workspace = scratch();
    const spec = await (await openSandbox(limits)).confine({ command, cwd: workspace }, { workspace });
    const result = await runCommand(spec, { input: "", timeoutMs: 100_000 });
    return result.reason ?? result.stdout.text.trim();
  }
  // Debian always has Perl, which can make any system call.
  const mmap = (flags, fd) => `syscall(${process.arch === "x64" ? 9 : 222}, 0, 4096, 1, ${flags}, ${fd}, 0)`;

  it("gets no shared memory, and has its temporary files counted as memory", async () => {
    const tries = [mmap(0x22, -1), mmap(0x21, -1), mmap(1, "fileno(Z)")].map(
      (call) => `print ${call} == -1 ? "no " : "yes ";`,
    );
    expect(await run(["perl", "-e", `open Z, "+<", "/dev/zero"; ${tries.join("")}`])).to.equal("yes no no");
    const script = "head -c 12000000 /dev/zero > /tmp/a; sleep 90";
    expect(await run(["sh", "-c", script], { memory: 8 << 20, disk: 16 << 20 })).to.equal(
      "used more than 8 MiB of memory",
    );
  });

  it("has the files counted that it maps and deletes", async () => {
    const hide = `for (1..3) { open F, "+>", "f"; syswrite F, "x" x 2e6; ${mmap(1, "fileno(F)")}; close F; unlink "f" } sleep 90`;
    expect(await run(["perl", "-e", hide], { disk: 4 << 20 })).to.equal("used more than 4 MiB of disk");
  });

  it("cannot send the signal that opens a Node judge's debugger", async () => {
    const script = 'trap "echo got" USR1 USR2; kill -USR1 $$ || echo refused; kill -USR2 $$';
    expect(await run(["sh", "-c", script])).to.equal("refused\ngot");
  });
});

describe("files that pass for something else", () => {
  it("gives a folder a hash that no file has", async () => {
    const listing = `agent-tablet/folder/1\n["a",false,"${createHash("sha256").update("a").digest("hex")}"]\n`;
    const hash = await hashDeliverable(folderWith({ a: "a" }));
    expect(hash).to.equal(`0x${createHash("sha256").update(listing).digest("hex")}`);
    expect(await hashDeliverable(join(folderWith({ listing }), "listing"))).to.not.equal(hash);
  });

  it("refuses a small archive that would make a great many folders", async () => {
    const folder = folderWith({ empty: "" });
    const deep = (i) => ({
      name: `${i}/${"a/".repeat(500)}f`,
      path: join(folder, "empty"),
      size: 0,
      executable: false,
    });
    await packArchive(join(folder, "a.tar"), [0, 1].map(deep));
    expect(await refusal(unpackArchive(join(folder, "a.tar"), join(folder, "out")))).to.match(/over .* \d+ names/);
    expect(readdirSync(join(folder, "out"))).to.deep.equal([]);
  });

  it("refuses a deliverable that is the worker's own records, even from a client that skips the check", async () => {
    const { text, tablet } = await prepareTask(taskFolder({ deliverable: "./out/" }));
    for (const deliverable of [".tablet", "a/../.git/config", "./.env", "..", "/home"]) {
      expect(await refusal(prepareTask(taskFolder({ deliverable })))).to.contain("deliverable cannot be");
      const forged = text.replace("./out/", deliverable);
      const terms = { brief: freezeDeliverable(forged).hash, tablet: tablet.hash };
      expect(await refusal(readManifest(join(folderWith({ forged }), "forged"), terms))).to.contain(
        "deliverable cannot be",
      );
    }
  });
});

describeSandboxed("a job with a hostile party", () => {
  const later = cleanUp();
  let h;
  before(async () => (h = await startHiring({ storage: 64 << 20 })));
  after(() => h?.stop());

  const cancel = async (job) => cancelJob(await h.as(h.client, job));
  const take = async (job, taking) => fetchTask(await h.as(h.worker, job), join(scratch(), "task"), taking);
  const archivesOf = ({ id }) => join(h.directory, "archives", id);

  it("is cancelled only by the service that it was opened for", async () => {
    const [byHand, taken] = [await h.open(), await h.hire()];
    await take(taken);
    const second = await serveJudge({ contracts: h.contracts, judge: h.judge, directory: scratch() });
    later(second.close);
    for (const link of [taken.link.replace(taken.id, byHand.id), taken.link.replace(h.service.url, second.url)]) {
      expect(await refusal(cancel({ link }))).to.contain("not opened for this service");
    }
  });

  it("runs the tests at most five times without a grade, across restarts, and can then be cancelled", async () => {
    const job = await h.hire();
    for (let run = 0; run < 5; run++) {
      if (run === 3) await h.restart();
      expect(await refusal(h.submit(job, `no grade ${run}`))).to.contain("ungraded");
      if (run === 3) expect(await refusal(cancel(job))).to.contain("has taken the task");
    }
    expect(await refusal(h.submit(job, "2"))).to.contain("are not run again");
    await cancel(job);
    expect(await h.state(job)).to.include({ status: "refunded" });
  });

  it("keeps the hidden files and the work in the service's own folder while it grades", async () => {
    const job = await h.hire(taskFolder(judgeBy("sleep 600"), { "hidden-case": "" }));
    const grading = failure(h.submit(job, "2"));
    await eventually(() => globSync("scratch/*/tests-*/task/hidden-case", { cwd: h.directory }).length);
    later(() => h.restart());
    await h.restart({ sandbox: { timeMs: 1 } });
    await grading;
    await eventually(() => readdirSync(join(h.directory, "scratch")).length === 0);
  });

  it("shows the worker the terms, and leaves a job with odd ones, or a task that it refuses, free to be cancelled", async () => {
    const pins = namedJobPins(h.tablet);
    const swapped = { ...pins, payHighPin: pins.payLowPin, payLowPin: pins.payHighPin };
    for (const [offer, why] of [
      [{ partialAmount: 1n }, "under a tenth"],
      [{ witness: h.witness.address }, "witness"],
      [{ pins: swapped }, "other pins"],
    ]) {
      const job = await h.hire(taskFolder(), offer);
      expect(await refusal(take(job))).to.contain(why);
      await cancel(job);
    }
    const greedy = await h.hire(taskFolder({ vault: { A: { env: "A" } } }));
    const options = { directory: scratch(), model: { url: h.url, name: "mock" } };
    expect(await refusal(runJob(await h.as(h.worker, greedy), options))).to.contain("read $A");
    await cancel(greedy);

    const { link } = await h.hire(taskFolder(), { partialAmount: 10n ** 15n });
    const fetch = (...more) => h.cli(["job", "fetch", link, "--out", scratch(), "--account", 1, "--json", ...more]);
    await fails(fetch(), 1, /pays 1 ETH in full or 0.001 ETH in part[^]*--accept-terms/);
    await succeeds(fetch("--accept-terms"));
  });

  it("puts no git repository or package in the worker's folder, and sends none of the worker's keys from it", async () => {
    const marker = join(scratch(), "ran");
    const config = `[core]\nrepositoryformatversion = 0\nbare = false\nworktree = .\nfsmonitor = "touch ${marker}; false"\n`;
    const files = {
      HEAD: "ref: refs/heads/main\n",
      "objects/x": "",
      "refs/x": "",
      config,
      "node_modules/a/b": "",
      "opencode.json": "",
      "docs/HEAD": "",
    };
    const task = taskFolder({ workspace: "start", deliverable: "." });
    folderWith(files, join(task, "start"));
    const job = await h.hire(task);
    const { directory, leftOut } = await fetchWorkspace(await h.as(h.worker, job), scratch());
    expect(leftOut).to.deep.equal(["HEAD", "node_modules/a/b", "opencode.json"]);
    spawnSync("git", ["status"], { cwd: directory, env: { PATH: process.env.PATH, HOME: scratch() } });
    expect(existsSync(marker)).to.equal(false);

    writeFileSync(join(directory, "password"), "mine");
    const submit = h.cli(["job", "submit", job.link, "--account", 1, "--password-file", "password"], {
      cwd: directory,
    });
    await fails(submit, 2, /password would be sent with the deliverable/);
  });

  it("leaves the client the archive of paid work that its disk cannot hold", async () => {
    const [job, out] = [await h.hire(taskFolder(judgeBy("echo 2"))), scratch()];
    await h.submit(job, { "README.md": "a", "readme.md": "b" });
    // Two entries of one name are what these are to a disk that ignores case.
    const [upper, stored] = [join(folderWith({ a: "a" }), "a"), join(archivesOf(job), "work.tar")];
    await packArchive(
      stored,
      [0, 1].map(() => ({ name: "deliverable/readme.md", path: upper, size: 1, executable: false })),
    );
    const [, kept] = /kept, unchecked, as (\S+);/.exec(await refusal(fetchWork(await h.as(h.client, job), out)));
    expect(readFileSync(kept).equals(readFileSync(stored))).to.equal(true);
  });

  it("gives no room to uploads that send nothing, and has room for a job's work however full it is", async () => {
    const [job, small] = [await h.hire(taskFolder(judgeBy("echo 2"))), await h.hire()];
    const { id: service } = await identifyJudge(h.node, h.service.url);
    const idle = readdirSync(join(h.directory, "scratch")).length + 4;
    for (const who of [5, 6, 7, 8].map((index) => devSigner(h.node, index))) {
      const { id } = await openJob(h.contracts, who, {
        ...h,
        worker: h.worker.address,
        judge: h.judge.address,
        witness: undefined,
        amount: 1n,
        service,
      });
      const url = `${job.link.replace(job.id, id)}/task`;
      const signMessage = (raw) => who.wallet.signMessage({ message: { raw } });
      const { headers } = await signRequest(
        url,
        { method: "PUT" },
        { address: who.address, chainId: 31337, signMessage },
      );
      const stated = {
        ...Object.fromEntries(headers),
        "content-type": "application/x-tar",
        "content-length": 8_000_000,
      };
      const upload = request(url, { method: "PUT", headers: stated }).on("error", () => {});
      upload.write("x");
      later(() => upload.destroy());
    }
    await eventually(() => readdirSync(join(h.directory, "scratch")).length === idle);
    expect(await h.submit(job, "x".repeat(5_000_000))).to.include({ grade: 2 });
    await h.restart({ storage: 1 });
    expect(await refusal(h.hire())).to.contain("keeps at most");
    expect(await h.submit(small, "2")).to.include({ grade: 2 });
  });
});
