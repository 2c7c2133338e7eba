import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../../src/chain/connect.ts";
import { deployContracts } from "../../src/chain/contracts.ts";
import { devSigner } from "../../src/chain/dev.ts";
import { startChain } from "../../src/devnet/anvil.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { formatCount } from "../../src/format.ts";
import { createGovernor } from "../../src/gateway/governor.ts";
import { connectJob, fetchWorkspace, openTaskJob, prepareTask, submitWork } from "../../src/hiring/index.ts";
import { openJournal } from "../../src/journal/journal.ts";
import { formatTraceFile } from "../../src/trace/file.ts";
import { gradedSession } from "../../test/support/sessions.ts";
import { BUILT_CLI, inScratch, type Measurement, percentile, timeCall, timeCommand } from "./measure.ts";

const TASK = {
  format: "agent-tablet/task",
  version: 1,
  prompt: "Go.",
  deliverable: "work",
  judge: { command: ["echo", "2"] },
};
const [TARGET_MS, AT_ONCE, RUNS] = [2_000, 100, 5];
/** What four times the bytes may add to a process's peak memory. */
const FLAT_MIB = 40;

/** Has an agent answer one prompt in a job's folder, which leaves its session paused. */
async function workIn(folder: string): Promise<void> {
  const journal = openJournal({ directory: join(folder, ".tablet"), tablet: bundledTablet("agents-v3") });
  const [governor, agent] = [createGovernor(journal), { client: "pi", conversation: "a", workspace: folder } as const];
  await governor.handle({ ...agent, type: "prompt", human: true });
  await governor.handle({ ...agent, type: "stop", answer: "Done" });
  await governor.close();
  journal.close();
}

/** The longest wait for `/health` while `work` runs, as another process sees it. */
async function longestWait(url: string, work: () => Promise<void>): Promise<number> {
  const poll = `let most = 0; process.stdin.resume().on("end", () => { console.log(most); process.exit(); });
    for (let first = true; ; first = false) {
      const start = performance.now(); await (await fetch("${url}/health")).text();
      if (first) console.log("ready"); else most = Math.max(most, performance.now() - start);
      await new Promise((resolve) => setTimeout(resolve, 20));
    }`;
  const poller = spawn(process.execPath, ["--input-type=module", "-e", poll]);
  await once(poller.stdout, "data");
  await work().finally(() => poller.stdin.end());
  return Number(String((await once(poller.stdout, "data"))[0]));
}

async function measure(folder: string, rpc: string): Promise<Measurement[]> {
  const node = await connect(rpc);
  const [client, worker, tablet] = [devSigner(node, 0), devSigner(node, 1), bundledTablet("agents-v3")];
  const { contracts } = await deployContracts(client);
  const env = { HOME: folder, TABLET_RPC: rpc, TABLET_HOME: (process.env.TABLET_HOME = join(folder, "home")) };
  const paths = { deliverable: join(folder, "work"), trace: join(folder, "trace.jsonl") };
  mkdirSync(join(folder, "task"));
  writeFileSync(join(folder, "task/task.json"), JSON.stringify(TASK));
  writeFileSync(paths.deliverable, "work");
  writeFileSync(paths.trace, formatTraceFile(tablet, gradedSession(tablet, 2)));
  const manifest = await prepareTask(join(folder, "task"));

  const args = [BUILT_CLI, "judge", "serve", "--account", "2", "--port", "0", "--json"];
  const service = spawn(process.execPath, args, {
    cwd: folder,
    env: { PATH: process.env.PATH, ...env },
    stdio: ["ignore", "pipe", "ignore"],
  });
  try {
    const failed = once(service, "exit").then(() => Promise.reject(new Error("the judge's service did not start")));
    const { url } = JSON.parse(String((await Promise.race([once(service.stdout, "data"), failed]))[0])) as {
      url: string;
    };
    const servicePeak = (): number =>
      Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${service.pid}/status`, "utf8"))?.[1]) / 1024;
    const hire = async (): Promise<string> =>
      (await openTaskJob(contracts, client, { manifest, judge: url, worker: worker.address, amount: 1000n }))
        .link as string;
    async function submit(link: string): Promise<void> {
      const { job } = await submitWork(await connectJob(contracts, link, worker), paths, { tablet });
      if (job.pay !== 2) throw new Error(`${link} was not paid in full`);
    }

    let folders = 0;
    /** Times `job submit` and then `job fetch`, for a deliverable of this many MB, or a folder of this many files. */
    async function byCommand(megabytes: number, files = 0): Promise<Measurement[]> {
      const [link, cwd] = [await hire(), join(folder, `job-${folders++}`)];
      await fetchWorkspace(await connectJob(contracts, link, worker), cwd);
      if (files === 0) writeFileSync(join(cwd, "work"), "work");
      for (let i = 0; i < files; i++) {
        mkdirSync(join(cwd, `work/${i % 97}`), { recursive: true });
        writeFileSync(join(cwd, `work/${i % 97}/${i}.txt`), randomBytes(1000).toString("hex"));
      }
      for (let i = 0; i < megabytes; i++) appendFileSync(join(cwd, "work"), randomBytes(1e6));
      await workIn(cwd);
      const options = { runs: 1, cwd, env };
      const size = files ? `, ${formatCount(files)} files` : megabytes ? `, ${megabytes} MB` : "";
      return [
        await timeCommand(`job submit, to payment${size}`, ["job", "submit", link, "--account", "1"], options),
        await timeCommand(`job fetch${size}`, ["job", "fetch", link, "--out", "fetched"], options),
        { name: `the service, after those${size}`, value: servicePeak(), unit: "MiB" },
      ];
    }

    const [links, small]: [string[], Measurement[][]] = [[], []];
    while (links.length < RUNS) links.push(await hire());
    const library = await timeCall(() => submit(links.pop() as string), RUNS);
    while (small.length < RUNS) small.push(await byCommand(0));
    const median = (row: number): Measurement => ({
      ...small[0][row],
      value: percentile(
        small.map((it) => it[row].value),
        0.5,
      ),
    });

    let large: Measurement[] = [];
    const wait = await longestWait(url, async () => void (large = await byCommand(100)));
    const larger = await byCommand(400);
    const growth = Math.max(...larger.map((it, i) => (it.peakMiB ?? it.value) - (large[i].peakMiB ?? large[i].value)));

    const many = [...(await byCommand(0, 100)), ...(await byCommand(0, 1_000)), ...(await byCommand(0, 10_000))];

    while (links.length < AT_ONCE) links.push(await hire());
    const together = await timeCall(() => Promise.all(links.map(submit)), 1);
    return [
      { name: "submitWork, to payment", value: library, unit: "ms", atMost: TARGET_MS },
      { ...median(0), atMost: TARGET_MS },
      median(1),
      ...large,
      ...larger,
      ...many,
      { name: "most memory added from 100 MB to 400 MB", value: growth, unit: "MiB", atMost: FLAT_MIB },
      { name: "longest wait for /health, during 100 MB", value: wait, unit: "ms" },
      { name: `${AT_ONCE} submissions at once, all paid`, value: together, unit: "ms" },
    ];
  } finally {
    service.kill();
  }
}

export async function bench(): Promise<Measurement[]> {
  const chain = await startChain();
  return inScratch((folder) => measure(folder, chain.url)).finally(() => chain.stop());
}
