import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startChain } from "../../src/devnet/anvil.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { formatCount } from "../../src/format.ts";
import { formatTabletFile } from "../../src/netlist/file.ts";
import { formatTraceFile } from "../../src/trace/file.ts";
import type { Trace } from "../../src/trace/trace.ts";
import { randomSession, randomTablet, seeded } from "../../test/support/circuits.ts";
import { gradedSession, longestSession, tamper } from "../../test/support/sessions.ts";
import { inScratch, type Measurement, timeCommand, timeNode } from "./measure.ts";

/** The least that any reader of a trace must do. */
const PARSE_LINES = `for (const line of fs.readFileSync(process.argv[1], "utf8").split("\\n")) if (line) JSON.parse(line)`;

const tablet = bundledTablet("agents-v3");

function within(measured: Measurement, times: number, baseline: Measurement): Measurement {
  return {
    ...measured,
    atMost: times * baseline.value,
    beside: `${(measured.value / baseline.value).toFixed(2)} times ${baseline.name}`,
  };
}

async function offline(cwd: string): Promise<Measurement[]> {
  const empty = await timeNode("an empty Node process", ["-e", ""], { runs: 21 });
  const starting = async (name: string, args: string[]): Promise<Measurement> =>
    within(await timeCommand(name, args, { cwd, runs: 21 }), 3, empty);
  const results = [
    empty,
    await starting("tablet step", ["step", "agents-v3", "--inputs", "model_done,judge=2"]),
    await starting("tablet verify, 5 ticks", ["verify", "short.jsonl"]),
    await timeCommand("tablet info, 4,000 gates", ["info", "large.json"], { cwd }),
    await timeCommand("tablet step, 4,000 gates", ["step", "large.json", "--inputs", "in3"], { cwd }),
  ];
  for (const ticks of [2_041, 100_000, 1_000_000]) {
    writeFileSync(join(cwd, "long.jsonl"), formatTraceFile(tablet, randomSession(seeded(ticks), tablet, ticks)));
    const [size, options] = [`${formatCount(ticks)} ticks`, { cwd, runs: 3 }];
    const verify = await timeCommand(`tablet verify, ${size}`, ["verify", "long.jsonl"], options);
    const parse =
      ticks === 1_000_000 && (await timeNode("JSON.parse of its lines", ["-e", PARSE_LINES, "long.jsonl"], options));
    results.push(...(parse ? [within(verify, 1, parse), parse] : [verify]));
    const args = ["record", "agents-v3", "long.jsonl", "--out", "out.jsonl"];
    const record = await timeCommand(`tablet record, ${size}`, args, options);
    results.push(parse ? within(record, 3, verify) : record);
  }
  const huge = randomTablet(seeded(1), { nIn: 64, nOut: 64, nState: 62_500, nand: 937_500, reach: 40 });
  writeFileSync(join(cwd, "huge.json"), formatTabletFile(huge));
  const name = "tablet step, 1,000,000 gates";
  const stepped = await timeCommand(name, ["step", "huge.json", "--inputs", "none"], { cwd, runs: 3 });
  results.push(stepped, { name: `${name}: memory`, value: (stepped.peakMiB ?? 0) * 1.048576, unit: "MB", atMost: 300 });
  mkdirSync(join(cwd, "many"));
  const files = Array.from({ length: 1_000 }, (_, i) => `many/${i}.jsonl`);
  files.forEach((file, i) =>
    writeFileSync(join(cwd, file), formatTraceFile(tablet, randomSession(seeded(i), tablet, 50))),
  );
  return [...results, await timeCommand("tablet verify, 1,000 files of 50 ticks", ["verify", ...files], { cwd })];
}

async function onChain(cwd: string, rpc: string): Promise<Measurement[]> {
  const results: Measurement[] = [];
  const run = async (name: string, line: string): Promise<void> => {
    const measured = await timeCommand(`tablet ${name}`, line.split(" "), { cwd, runs: 1, env: { TABLET_RPC: rpc } });
    if (!results.some((earlier) => earlier.name === measured.name)) results.push(measured);
  };
  await run("deploy, with the contracts", "deploy agents-v3");
  await run("deploy, 4,000 gates", "deploy large.json");
  await run("step --on-chain", "step agents-v3 --inputs none --on-chain");
  const { registry } = JSON.parse(readFileSync(join(cwd, "deployments/31337.json"), "utf8")) as { registry: string };
  await run("read", `read ${registry}:1`);
  await run("read, 4,000 gates", `read ${registry}:2`);
  let job = 0;
  for (const [file, size, submit, close] of [
    ["short", "5 ticks", "prove"],
    ["longest", "2,041 ticks", "prove"],
    ["bad", "2,041 ticks", "claim", "challenge"],
    ["longest", "2,041 ticks", "claim", "settle"],
  ]) {
    await run("job open", "job open --worker 1 --judge 2 --amount 1 --window 2h --bond 0.1");
    await run(`job grade, ${size}`, `job grade ${++job} ${file}.jsonl --grade 2 --out v.json --account 2 --force`);
    await run(`job ${submit}, ${size}`, `job ${submit} ${job} ${file}.jsonl --verdict v.json --account 1 --force`);
    if (!close) continue;
    await run("job show, with a replay", `job show ${job}`);
    await run("chain skip", "chain skip 2h");
    await run(`job ${close}, ${size}`, `job ${close} ${job}`);
  }
  await run("job open", "job open --worker 1 --judge 2 --witness 3 --amount 1");
  await run("job grade, 5 ticks", `job grade ${++job} short.jsonl --grade 2 --out v.json --account 2`);
  await run("job cosign, 5 ticks", `job cosign ${job} short.jsonl --verdict v.json --account 3`);
  await run("job refund", `job refund ${job} --account 1`);
  await run("job list", "job list");
  await run("job withdraw", "job withdraw --account 1");
  return results;
}

export function bench(): Promise<Measurement[]> {
  return inScratch(async (cwd) => {
    const traces: Record<string, Trace> = {
      short: gradedSession(tablet, 2),
      longest: longestSession(tablet),
      bad: tamper(longestSession(tablet), 2_000),
    };
    for (const [name, trace] of Object.entries(traces))
      writeFileSync(join(cwd, `${name}.jsonl`), formatTraceFile(tablet, trace));
    const large = randomTablet(seeded(Date.now() % 2 ** 31), {
      nIn: 64,
      nOut: 64,
      nState: 250,
      nand: 3_750,
      reach: 40,
    });
    writeFileSync(join(cwd, "large.json"), formatTabletFile(large));

    const results = [
      { ...(await timeCommand("tablet demo", ["demo"], { cwd, runs: 3 })), atMost: 5_000 },
      ...(await offline(cwd)),
    ];
    const node = await startChain();
    try {
      return [...results, ...(await onChain(cwd, node.url))];
    } finally {
      await node.stop();
    }
  });
}
