import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../../src/chain/connect.ts";
import { devSigner } from "../../src/chain/dev.ts";
import { openJob } from "../../src/chain/funding.ts";
import { getJob } from "../../src/chain/jobs.ts";
import { gradeJob } from "../../src/chain/verdict.ts";
import { verdictJson } from "../../src/chain/verdict-file.ts";
import { startChain } from "../../src/devnet/anvil.ts";
import { deployTablet } from "../../src/files/deployments.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { readTraceFile } from "../../src/files/traces.ts";
import { formatCount } from "../../src/format.ts";
import { callGateway, findGateway, type GatewayAddress } from "../../src/gateway/call.ts";
import { gatewayClient } from "../../src/gateway/client.ts";
import { localSessions, type Sessions } from "../../src/govern/sessions.ts";
import { openJournal } from "../../src/journal/journal.ts";
import { BUILT_CLI, inScratch, type Measurement, percentile, timeCall, timeCommand } from "./measure.ts";

const CONCURRENT = 100;
const tablet = bundledTablet("agents-v3");

interface Gateway extends GatewayAddress {
  data: string;
  residentMiB: () => number;
}

/** Runs `work` against the built `tablet serve`, on a new journal. */
export async function withGateway<T>(
  cwd: string,
  args: string[],
  work: (gateway: Gateway) => Promise<T>,
  nodeFlags: string[] = [],
): Promise<T> {
  const data = mkdtempSync(join(cwd, "data-"));
  const command = [...nodeFlags, BUILT_CLI, "serve", "--port", "0", "--data", data, ...args];
  const child = spawn(process.execPath, command, { cwd, env: {}, stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(child, "exit");
  try {
    await Promise.race([once(child.stdout, "data"), exited]);
    const residentMiB = (): number => Number(execFileSync("ps", ["-o", "rss=", "-p", String(child.pid)])) / 1024;
    return await work({ ...findGateway(data), data, residentMiB });
  } finally {
    child.kill();
    await exited;
  }
}

/** A tool call that fails twice and then works, over and over. It reaches the turn cap after about 1,000 ticks. */
const inputsAt = (seq: number): string => ["0x1200", "0x0000", "0x0000", "0x4000"][seq % 4];

/** Runs sessions `from` up to `to`, {@link CONCURRENT} at a time. Gives the time of each tick, and ticks a second. */
async function load(sessions: Sessions, from: number, to: number, ticks: number): Promise<[number[], number]> {
  const samples: number[] = [];
  const start = performance.now();
  const worker = async (): Promise<void> => {
    while (from < to) {
      const session = `s${from++}`;
      for (let seq = 0; seq < ticks; seq++) {
        const sent = performance.now();
        await sessions.step({ session, seq, inputs: inputsAt(seq) });
        samples.push(performance.now() - sent);
      }
    }
  };
  await Promise.all(Array.from({ length: CONCURRENT }, worker));
  return [samples, (samples.length / (performance.now() - start)) * 1000];
}

async function throughput(gateway: Gateway, detail: string): Promise<Measurement[]> {
  const [samples, rate] = await load(gatewayClient(gateway), 0, CONCURRENT, 500);
  const name = `POST /step, ${CONCURRENT} sessions${detail}`;
  return [
    { name, value: rate, unit: "ticks/s", atLeast: 3_000, peakMiB: gateway.residentMiB() },
    { name: `${name}, p99`, value: percentile(samples, 0.99), unit: "ms", atMost: 50 },
  ];
}

/** Opens 100,000 sessions. Gives the growth of resident memory over the last 80,000, and their rate. */
async function growth(gateway: Gateway, heap: string): Promise<[Measurement, number]> {
  const client = gatewayClient(gateway);
  await load(client, 100, 20_000, 1);
  const early = gateway.residentMiB();
  const [, rate] = await load(client, 20_000, 100_000, 1);
  const late = gateway.residentMiB();
  const name = `memory at 100,000 sessions over that at 20,000, ${heap}`;
  return [{ name, value: late / early, unit: "times", peakMiB: late }, rate];
}

async function manySessions(gateway: Gateway): Promise<Measurement[]> {
  const [memory, rate] = await growth(gateway, "default heap");
  return [
    memory,
    { name: "opening sessions 20,000 to 100,000", value: rate, unit: "sessions/s" },
    { name: "GET /sessions of 100,000", value: await timeCall(() => callGateway(gateway, "/sessions")), unit: "ms" },
    await timeCommand("sessions, of 100,000", ["sessions", "--data", gateway.data]),
  ];
}

async function longSession(gateway: Gateway, ticks: number): Promise<Measurement[]> {
  const [client, session, file] = [gatewayClient(gateway), `s${ticks}`, join(gateway.data, "trace.jsonl")];
  const [samples] = await load(client, ticks, ticks + 1, ticks);
  const size = `${formatCount(ticks)} ticks`;
  const command = ["sessions", session, "--data", gateway.data];
  return [
    { name: `POST /step, one session of ${size}`, value: percentile(samples, 0.5), unit: "ms" },
    { name: `GET trace, ${size}`, value: await timeCall(() => client.trace(session), 3), unit: "ms" },
    await timeCommand(`sessions ID, ${size}`, command, { runs: 3 }),
    await timeCommand(`sessions ID --out, ${size}`, [...command, "--out", file], { runs: 3 }),
    await timeCommand(`verify with hash chain, ${size}`, ["verify", file], { runs: 3, status: ticks < 1_000 ? 3 : 0 }),
  ];
}

async function onChain(cwd: string): Promise<Measurement[]> {
  const chain = await startChain({});
  try {
    const node = await connect(chain.url);
    const [client, worker, judge, witness] = [0, 1, 2, 3].map((index) => devSigner(node, index));
    const { contracts } = await deployTablet(client, tablet, { cwd });
    const offer = { tablet, worker: worker.address, judge: judge.address, witness: witness.address, amount: 2n };
    const job = await getJob(contracts, (await openJob(contracts, client, offer)).id);
    return await withGateway(cwd, ["--rpc", chain.url, "--account", "3"], async (gateway) => {
      const [sessions, session, file] = [gatewayClient(gateway), "paid", join(cwd, "paid.jsonl")];
      for (let seq = 0; seq <= 200; seq++) {
        await sessions.step({ session, seq, job: job.id, inputs: seq < 200 ? inputsAt(seq) : "model_done,judge=2" });
      }
      writeFileSync(file, await sessions.trace(session));
      const grading = { grade: 2, evidence: (await sessions.summary(session)).evidenceHead };
      const verdict = verdictJson(await gradeJob(contracts, judge, job, (await readTraceFile(file)).trace, grading));
      return [
        { name: "POST cosign, 201 ticks", value: await timeCall(() => sessions.cosign(session, verdict)), unit: "ms" },
        await timeCommand("anchor, 201 ticks", ["anchor", file, "--rpc", chain.url], { cwd, runs: 1 }),
        await timeCommand("verify --anchor, 201 ticks", ["verify", file, "--rpc", chain.url, "--anchor"], {
          cwd,
          runs: 3,
        }),
        ...(await throughput(gateway, ", spot checks on")),
      ];
    });
  } finally {
    await chain.stop();
  }
}

async function inProcess(directory: string): Promise<Measurement> {
  const journal = openJournal({ directory, tablet });
  const [, value] = await load(localSessions(journal), 0, CONCURRENT, 200);
  journal.close();
  return { name: `localSessions.step, ${CONCURRENT} sessions`, value, unit: "ticks/s" };
}

/** The gateway. Every tick is synced to the disk of the temporary folder. */
export function bench(): Promise<Measurement[]> {
  return inScratch(async (cwd) => {
    const results = await withGateway(cwd, [], async (gateway) => [
      ...(await throughput(gateway, "")),
      ...(await manySessions(gateway)),
    ]);
    // V8 enlarges a busy heap in steps whether or not anything is kept. Under a cap, what is kept would end the process.
    const cap = ["--max-old-space-size=32", "--max-semi-space-size=4"];
    const [capped] = await withGateway(cwd, [], (gateway) => growth(gateway, "heap capped at 32 MiB"), cap);
    results.push({ ...capped, atMost: 1.1 });
    await withGateway(cwd, [], async (gateway) => {
      for (const ticks of [20, 2_000, 20_000]) results.push(...(await longSession(gateway, ticks)));
    });
    return [...results, ...(await onChain(cwd)), await inProcess(join(cwd, "local"))];
  });
}
