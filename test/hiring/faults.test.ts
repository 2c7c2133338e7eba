import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { creditOf, listJobs } from "../../src/chain/jobs.ts";
import { cleanUp, eventually } from "../gateway/support/gateway.ts";
import { call, startModel } from "../support/model.ts";
import { startProxy } from "../support/proxy.ts";
import { startStrangers } from "./strangers.ts";
import { describeSandboxed, judgeBy, taskFolder } from "./support.ts";

describeSandboxed("a job whose parties are killed", () => {
  const later = cleanUp();

  it("is opened once, graded once and paid once, however often each command is run again", async function () {
    this.timeout(600_000);
    const all = await startStrangers();
    later(all.stop);
    const { client, worker, judge, contracts, token } = all;
    const proxy = await startProxy(all.chain.url);
    later(proxy.stop);

    /** Runs a command until `moment` has come, and kills it there. */
    async function killed(party, args, moment) {
      const running = party.start(args, party.cwd, { TABLET_RPC: proxy.url });
      const ended = running.done.then(({ status, stderr }) => expect(status, stderr).to.equal(null));
      await Promise.race([moment(), ended]);
      await running.stop("SIGKILL");
      await ended;
      proxy.rule = () => {};
    }
    /** The moment of a request to the node that passes `test`, which is never answered. */
    const at = (test, reaches) => () =>
      new Promise((resolve) => {
        proxy.rule = async (request, forward) => {
          if (!test(request)) return undefined;
          if (reaches) await forward();
          return new Promise(() => resolve());
        };
      });
    const sent = new Set();
    const isNewTransaction = ({ method, params }) =>
      method === "eth_sendRawTransaction" && !sent.has(params[0]) && sent.add(params[0]);
    const killService = () => all.service.stop("SIGKILL");
    const restartService = () => all.serve(new URL(all.url).port);

    const tools = [{ type: "function", name: "slow", command: ["sh", "-c", "echo ran >> runs; sleep 600"] }];
    const toss = judgeBy("sleep 2; echo $((1 + $(od -An -N1 -tu1 /dev/urandom) % 2))");
    const open = all.openArgs(taskFolder({ tools, ...toss }));
    // The client: as it stores the tablet, before its approval reaches the node, and as it opens the job.
    for (const reaches of [true, false, true]) await killed(client, open, at(isNewTransaction, reaches));
    expect(await listJobs(contracts)).to.have.length(1);
    // The service: after it has proved itself, and before it has the task.
    proxy.rule = async ({ method }) => void (method === "eth_getTransactionReceipt" && (await killService()));
    expect((await client.start(open, client.cwd, { TABLET_RPC: proxy.url }).done).stderr).to.contain(
      "The job is funded",
    );
    proxy.rule = () => {};
    await restartService();
    const { link, job } = await client.run(open);

    let asked = false;
    const model = await startModel([() => ((asked = true), new Promise(() => {})), call("slow"), "done"]);
    later(model.close);
    const run = ["run", link, "--model-url", model.url, "--model", "mock"];
    const runs = join(worker.cwd, ".tablet/jobs", job, "workspace/runs");
    // The worker: while it asks the model, while a tool runs, and while the judge grades. The service dies then too.
    await killed(worker, run, () => eventually(() => asked));
    await killed(worker, run, () => eventually(() => existsSync(runs) && readFileSync(runs, "utf8")));
    await killed(worker, run, () =>
      eventually(() => existsSync(join(judge.cwd, "data/archives", job, "work.tar"))).then(killService),
    );
    await restartService();
    // Both again: once the verdict is given, and the proof is signed but not sent.
    await killed(worker, run, at(isNewTransaction, false));
    const { grade } = JSON.parse(
      readFileSync(join(worker.cwd, ".tablet/runs", `job-${job.slice(2, 18)}`, "verdict.json"), "utf8"),
    );
    await killService();
    await restartService();
    await killed(
      worker,
      run,
      at(({ method }) => method === "eth_sendRawTransaction", true),
    );
    expect(await worker.run(run)).to.include({ pay: grade, grade });

    const fetch = ["job", "fetch", link, "--out", "work"];
    await killed(client, fetch, () => eventually(() => existsSync(join(client.cwd, "work"))));
    await client.run(fetch);
    expect(readdirSync(join(client.cwd, "work")).sort()).to.deep.equal([
      "deliverable",
      "tablet.json",
      "trace.jsonl",
      "verdict.json",
    ]);
    expect([readFileSync(runs, "utf8"), model.requests.length]).to.deep.equal(["ran\n", 3]);
    expect((await listJobs(contracts)).map(({ id, status }) => [id, status])).to.deep.equal([[job, "paid"]]);
    expect(readdirSync(join(judge.home, ".agent-tablet/signed", judge.address.toLowerCase()))).to.have.length(1);
    const money = [all.balance(client), all.balance(worker), creditOf(contracts, token.address, judge.address)];
    expect(await Promise.all(money)).to.deep.equal([9_897_000_000n, BigInt(grade) * 50_000_000n, 3_000_000n]);
  });
});
