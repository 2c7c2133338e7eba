import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { signRequest } from "@slicekit/erc8128";
import { expect } from "chai";
import Database from "libsql";
import { createTestClient, http, parseEther } from "viem";
import { skipTime } from "../../src/chain/dev.ts";
import { listJobs } from "../../src/chain/jobs.ts";
import { externalSigner } from "../../src/chain/send.ts";
import { cancelJob, fetchTask, fetchWork, identifyJudge, payEarlier, serveJudge } from "../../src/hiring/index.ts";
import { serviceOf } from "../../src/hiring/service.ts";
import { packArchive } from "../../src/judge/archive.ts";
import { listFolder } from "../../src/judge/deliverable.ts";
import { PAGE_FILE } from "../../src/ui/page.ts";
import { cleanUp, eventually, failure } from "../gateway/support/gateway.ts";
import { scratch } from "../support/cli.ts";
import { deployWallet } from "../support/tokens.ts";
import { describeSandboxed, folderWith, judgeBy, startHiring, taskFolder } from "./support.ts";

describeSandboxed("the judge's service", () => {
  const later = cleanUp();
  let h;
  before(async () => (h = await startHiring()));
  after(() => h?.stop());

  const refusal = async (promise) => (await failure(promise)).message;
  const take = async (job) => fetchTask(await h.as(h.worker, job), join(scratch(), "task"));
  const fetched = async (job, out = scratch()) => fetchWork(await h.as(h.client, job), out);
  const cancel = async (job) => cancelJob(await h.as(h.client, job));
  const sign = ({ address, wallet }, url, method = "GET", options = {}) => {
    const signMessage = (raw) => wallet.signMessage({ message: { raw } });
    return signRequest(url, { method }, { address, chainId: options.chainId ?? 31337, signMessage }, options);
  };
  const status = async (request) => (await fetch(await request)).status;
  /** Has work graded for a worker who then sends no proof. */
  const withhold = async (job, work) =>
    expect(await failure(h.submit(job, work, externalSigner(h.node, h.worker.address), h.worker))).to.have.property(
      "transaction",
    );
  const verdictOf = async (job) => (await (await fetch(await sign(h.worker, `${job.link}/verdict`))).json()).verdict;
  const restartWith = async (settings) => (later(() => h.restart()), h.restart(settings));

  it("answers /health on loopback, shows the page at a link, and keeps a second service out of its folder", async () => {
    expect(h.service.url).to.match(/^http:\/\/127\.0\.0\.1:/);
    expect(await status(`${h.service.url}/health`)).to.equal(200);
    const page = await fetch((await h.hire()).link);
    expect(page.headers.get("content-type")).to.contain("text/html");
    expect(Buffer.from(await page.arrayBuffer()).equals(readFileSync(PAGE_FILE))).to.equal(true);
    expect(await refusal(serveJudge(h))).to.contain("another service is using it");
  });

  describe("the brief binds the task", () => {
    it("takes no task but the one that the brief names", async () => {
      const [other, real] = [
        await h.hire(),
        await h.open({ brief: `0x${"11".repeat(32)}`, service: (await identifyJudge(h.node, h.service.url)).id }),
      ];
      const service = serviceOf(await h.as(h.client, { link: other.link.replace(other.id, real.id) }), "client");
      expect(await refusal(service.upload("task", join(h.directory, "archives", other.id, "task.tar")))).to.contain(
        "for other work",
      );
    });

    it("is found out by the worker and by the client if it changes what it holds", async () => {
      const job = await h.hire(taskFolder({ files: ["a"] }, { a: "agreed" }));
      const swap = (name, from, to) => {
        const path = join(h.directory, "archives", job.id, name);
        writeFileSync(path, readFileSync(path, "latin1").replace(from, to), "latin1");
      };
      await h.submit(job, "honest work\n2");
      swap("worker.tar", "agreed", "forged");
      expect(await refusal(take(job))).to.contain("not the one that the job's brief names");
      swap("work.tar", "honest", "forged");
      const out = scratch();
      expect(await refusal(fetched(job, out))).to.contain("the deliverable's hash is");
      expect(readdirSync(out)).to.deep.equal([]);
    });
  });

  describe("work for pay", () => {
    it("gives the client neither the work nor its hash until the job has paid, with confirmations", async () => {
      await restartWith({ judge: { ...h.judge, confirmations: 3 } });
      const job = await h.hire();
      const asClient = () =>
        Promise.all(["work", "verdict"].map((route) => status(sign(h.client, `${job.link}/${route}`))));
      expect(await verdictOf(job)).to.equal(undefined);
      await withhold(job, "2");
      expect(existsSync(join(h.directory, "archives", job.id, "work.tar"))).to.equal(true);
      expect(await asClient()).to.deep.equal([402, 402]);
      await h.submit(job, "2");
      expect(await asClient()).to.deep.equal([425, 425]);
      await createTestClient({ mode: "anvil", transport: http(h.url) }).mine({ blocks: 2 });
      expect(readFileSync((await fetched(job)).paths.deliverable, "utf8")).to.equal("2");
    });

    it("keeps work for which the job paid nothing", async () => {
      const job = await h.hire(taskFolder(), { partialAmount: 0n });
      expect((await h.submit(job, "1")).job).to.include({ status: "paid", pay: 1 });
      expect(await refusal(fetched(job))).to.contain("paid the worker nothing");
    });

    it("passes a folder, empty or not, and replaces none of the client's files", async () => {
      for (const files of [{}, { "a/b": "c", ".env": "left out" }]) {
        const [job, out] = [await h.hire(taskFolder(judgeBy("echo 2"))), scratch()];
        await h.submit(job, files);
        const { paths } = await fetched(job, out).then(() => fetched(job, out));
        expect((await listFolder(paths.deliverable)).map(({ name }) => name)).to.deep.equal(
          Object.keys(files).slice(0, 1),
        );
        expect(existsSync(join(paths.deliverable, ".env"))).to.equal(false);
        writeFileSync(join(paths.deliverable, "mine"), "");
        expect(await refusal(fetched(job, out))).to.contain("has been changed");
        expect(await refusal(fetched(job, folderWith({ "trace.jsonl": "mine" })))).to.contain("is there already");
      }
    });
  });

  describe("one verdict", () => {
    const COIN_TOSS = judgeBy("echo $((1 + $(od -An -N1 -tu1 /dev/urandom) % 2))");
    const gradings = ({ id }) => h.log.filter((line) => line.startsWith(`job ${id}: grade`)).length;

    it("is the same for the same submission across races and restarts, and refuses another", async () => {
      const job = await h.hire(taskFolder(COIN_TOSS));
      await Promise.all([1, 2, 3].map(() => withhold(job, "work")));
      const first = await verdictOf(job);
      await h.restart();
      expect(await refusal(h.submit(job, "other"))).to.contain("earlier submission");
      const hash = first.traceHash;
      expect(
        await status(sign(h.worker, `${job.link}/work?deliverable=${hash}&trace=${hash}&sha256=0`, "PUT")),
      ).to.equal(409);
      const paid = await payEarlier(await h.as(h.worker, job), h);
      expect([paid.verdict.judgeSignature, paid.job.pay, gradings(job)]).to.deep.equal([
        first.judgeSignature,
        first.grade,
        1,
      ]);
    });

    it("grades one of several different submissions that race", async () => {
      const job = await h.hire();
      const results = await Promise.allSettled(["a\n2", "b\n1", "c\n2"].map((work) => h.submit(job, work)));
      expect([results.filter((it) => it.status === "fulfilled").length, gradings(job)]).to.deep.equal([1, 1]);
    });

    it("keeps to a grade that it had not finished signing", async () => {
      const job = await h.hire(taskFolder(COIN_TOSS));
      await withhold(job, "work");
      const first = await verdictOf(job);
      for (let round = 0; round < 4; round++) {
        new Database(join(h.directory, "judge.db")).exec(
          `UPDATE jobs SET body = json_remove(body, '$.signed') WHERE id = '${job.id}'`,
        );
        expect(await verdictOf(job)).to.deep.equal(first);
      }
    });

    it("gives no grade when the judge crashes or times out, quotes none of its output, and can be asked again", async () => {
      const script =
        "case $(cat) in crash) cat hidden >&2; exit 77;; leak) cat hidden;; hang) sleep 600;; *) echo 2;; esac";
      const job = await h.hire(taskFolder(judgeBy(script, { timeout: "4s" }), { hidden: "the hidden answer" }));
      for (const [work, reason] of Object.entries({
        crash: "gave no grade",
        leak: "gave no grade",
        hang: "timed out after 4 s",
      })) {
        expect(await failure(h.submit(job, work))).to.include({
          exitCode: 3,
          message: `the work is ungraded, and can be submitted again: the judge ${reason}`,
        });
      }
      expect(h.log.join()).to.not.contain("hidden answer");
      expect((await h.submit(job, "good")).job).to.include({ status: "paid", pay: 2 });
    });

    it("grades a job while another's test never ends, and shows neither the other's files", async () => {
      const stuck = await h.hire(taskFolder(judgeBy("sleep 600", { timeout: "10m" })));
      const [waiting, peeking] = [
        failure(h.submit(stuck, "2")),
        await h.hire(taskFolder(judgeBy(`ls ${h.directory} >&2 && echo 1 || echo 2`))),
      ];
      await eventually(() => existsSync(join(h.directory, "archives", stuck.id, "work.tar")));
      expect(await h.submit(peeking, "")).to.include({ grade: 2 });
      await restartWith({ sandbox: { timeMs: 1 } });
      expect((await waiting).message).to.contain("timed out");
    });
  });

  describe("only the parties", () => {
    it("refuses a request that is unsigned, another's, replayed, stale, or signed for something else", async () => {
      const job = await h.hire();
      const url = `${job.link}/verdict`;
      const good = await sign(h.worker, url);
      expect(await status(good.clone())).to.equal(200);
      await h.restart();
      const moved = async (from, method) => new Request(url, { headers: (await sign(h.worker, from, method)).headers });
      const refused = [
        ...[
          url,
          good,
          sign(h.challenger, url),
          sign(h.judge, url),
          sign({ ...h.challenger, address: h.worker.address }, url),
        ],
        ...[{ created: 1_000 }, { replay: "replayable" }, { ttlSeconds: 86_400 }, { chainId: 1 }].map((it) =>
          sign(h.worker, url, "GET", it),
        ),
        ...[moved(`${job.link}/task`), moved(url, "POST"), moved(url.replace(/:\d+/, ":1"))],
        ...[
          sign(h.client, `${job.link}/task`),
          sign(h.worker, `${job.link}/cancel`, "POST"),
          sign(h.worker, `${job.link}/task`, "PUT"),
        ],
      ];
      expect(await Promise.all(refused.map(status))).to.deep.equal(refused.map(() => 401));
      expect(await refusal(h.as(h.challenger, job))).to.contain("neither the job's client");
    });

    it("takes a task only for a funded job that names it", async () => {
      const put = (id) => status(sign(h.client, `${h.service.url}/jobs/31337/${id}/task`, "PUT"));
      expect(await put(`0x${"22".repeat(32)}`)).to.equal(404);
      expect(await put((await h.open({ judge: h.witness.address })).id)).to.equal(403);
    });

    it("serves smart wallets as the client, the worker and the judge", async () => {
      const [client, worker, judge] = [
        await deployWallet(h.client),
        await deployWallet(h.worker),
        await deployWallet(h.judge),
      ];
      await createTestClient({ mode: "anvil", transport: http(h.url) }).setBalance({
        ...client,
        value: parseEther("2"),
      });
      const service = await serveJudge({
        contracts: h.contracts,
        judge: h.judge,
        wallet: judge.address,
        directory: scratch(),
      });
      later(service.close);
      const [asClient, asWorker] = [client, worker].map(({ address }) => externalSigner(h.node, address));
      const [task, offer] = [taskFolder(), { judge: service.url, worker: worker.address, key: h.client }];
      async function through(wallet, act) {
        for (let sent = 0; ; sent++) {
          const result = await act().catch((error) => (error.transaction && sent < 3 ? error : Promise.reject(error)));
          if (!result.transaction) return result;
          await wallet.execute(result.transaction);
        }
      }
      const job = await through(client, () => h.hire(task, offer, asClient));
      expect((await through(worker, () => h.submit(job, "2", asWorker, h.worker))).job).to.include({
        status: "paid",
        pay: 2,
      });
      expect(readFileSync((await fetched(job)).paths.deliverable, "utf8")).to.equal("2");
    });

    it("is the only service that is sent a task or work: not an impostor, a relay, or one without HTTPS", async () => {
      const job = await h.hire();
      const impostor = await serveJudge({ contracts: h.contracts, judge: h.witness, directory: scratch() });
      later(impostor.close);
      const asked = [];
      const relay = createServer(async (request, response) => {
        asked.push(request.url.split("?")[0]);
        response.end(await (await fetch(h.service.url + request.url)).text());
      });
      await once(relay.listen(0, "127.0.0.1"), "listening");
      later(() => relay.close().closeAllConnections());
      const relayed = `http://127.0.0.1:${relay.address().port}`;
      const at = (url) => ({ link: job.link.replace(h.service.url, url) });
      const jobs = (await listJobs(h.contracts)).length;
      for (const url of [impostor.url, relayed])
        expect(await refusal(h.submit(at(url), "2"))).to.contain("does not prove");
      expect(await refusal(h.hire(taskFolder(), { judge: relayed }))).to.contain("does not prove");
      expect(asked).to.deep.equal(["/judge", "/judge"]);
      const plain = h.service.url.replace("127.0.0.1", "0.0.0.0");
      expect(await refusal(h.submit(at(plain), "2"))).to.contain("not HTTPS");
      expect(await refusal(h.hire(taskFolder(), { judge: plain }))).to.contain("not HTTPS");
      expect(await listJobs(h.contracts)).to.have.length(jobs);
    });

    it("limits a party's rate, a judge's time, its clients and its storage", async () => {
      const job = await h.hire();
      const statuses = await Promise.all(
        Array.from({ length: 65 }, () => status(sign(h.worker, `${job.link}/verdict`))),
      );
      expect(statuses.filter((it) => it === 429)).to.have.length(5);
      expect(await refusal(h.hire(taskFolder(judgeBy("true", { timeout: "11m" }))))).to.contain("at most 10m");
      await restartWith({ directory: scratch(), storage: 4 << 20, clients: [h.client.address] });
      expect(await refusal(h.hire(taskFolder(), {}, h.challenger))).to.contain("takes no jobs from");
      expect(await refusal(h.submit(await h.hire(), "2".repeat(2 << 20)))).to.contain("at most 1 MiB for one client");
      const [, link] = /cancel (\S+)$/.exec(await refusal(h.hire(taskFolder({}, { big: "a".repeat(2 << 20) }))));
      await cancel({ link });
      expect(await h.state({ id: link.slice(-66) })).to.include({ status: "refunded" });
    });

    it("refuses a body that is not the one signed for", async () => {
      const [job, archive, hash] = [await h.hire(), join(scratch(), "a.tar"), `0x${"33".repeat(32)}`];
      await packArchive(
        archive,
        await listFolder(folderWith({ deliverable: "2", "trace.jsonl": readFileSync(h.trace) })),
      );
      const service = serviceOf(await h.as(h.worker, job), "worker");
      expect(await refusal(service.upload(`work?deliverable=${hash}&trace=${hash}&sha256=00`, archive))).to.contain(
        "signed for",
      );
    });
  });

  describe("nobody waits for nothing", () => {
    it("lets the client cancel until the worker has taken the task, and never both", async () => {
      const [first, second] = [await h.hire(), await h.hire()];
      await take(first);
      expect(await refusal(cancel(first))).to.contain("the worker has taken the task");
      // The client holds the rejection back, hoping for work that it need not pay for.
      expect(await status(sign(h.client, `${second.link}/cancel`, "POST"))).to.equal(200);
      expect(await refusal(take(second))).to.contain("cancelled");
      expect(await refusal(h.submit(second, "2"))).to.contain("cancelled");
      for (let round = 0; round < 3; round++) {
        const job = await h.hire();
        const results = await Promise.allSettled([take(job), cancel(job)]);
        expect(results.filter((it) => it.status === "fulfilled")).to.have.length(1);
      }
    });

    it("sends the money back at once on a grade of 0, even if the judge has no gas", async () => {
      const anvil = createTestClient({ mode: "anvil", transport: http(h.url) });
      for (const value of [0n, parseEther("1")]) {
        await anvil.setBalance({ address: h.judge.address, value });
        const job = await h.hire();
        const before = await h.node.getBalance(h.client);
        expect((await h.submit(job, "0")).job).to.include({ status: "refunded", rejected: true });
        expect((await h.node.getBalance(h.client)) - before).to.equal(parseEther("1"));
        expect(h.log.some((line) => line.includes(`${job.id}: the rejection is left`))).to.equal(value === 0n);
      }
    });
  });

  it("deletes a refunded job's files soon, and a paid job's 30 days after its deadline", async () => {
    const [refunded, paid] = [await h.hire(), await h.hire()];
    await Promise.all([cancel(refunded), h.submit(paid, "2")]);
    const holds = ({ id }) => existsSync(join(h.directory, "archives", id));
    for (const [days, gone] of [
      [1, refunded],
      [37, paid],
    ]) {
      expect([holds(gone), holds(paid)]).to.deep.equal([true, true]);
      await skipTime(h.node, days * 86_400);
      await h.restart();
      await eventually(() => !holds(gone));
    }
  });
});
