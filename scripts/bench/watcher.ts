import { connect } from "../../src/chain/connect.ts";
import { deployContracts } from "../../src/chain/contracts.ts";
import { devAccount, devSigner, skipTime } from "../../src/chain/dev.ts";
import { escrowCall } from "../../src/chain/jobs.ts";
import { storeTablet } from "../../src/chain/registry.ts";
import { startChain } from "../../src/devnet/anvil.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { formatCount } from "../../src/format.ts";
import { createWatcher, type WatchEvent, watchOnce, type WatchOptions } from "../../src/watcher/index.ts";
import { controls, mixedPlans, postClaims, type Scene, sendAll } from "../../test/watcher/claims.ts";
import { type Measurement, percentile, timeCall, timeCommand } from "./measure.ts";

const TARGET_MS = 10_000;
const BAD_EVERY = 10;
const CLOSED_JOBS = 2_000;

/** Times a new watcher until it has replayed every claim and sent each bad one's challenge. Then it undoes that. */
async function firstPass({ contracts }: Scene, claims: number, runs: number): Promise<number> {
  const [node, signer] = [controls(contracts.client), devSigner(contracts.client, 4)];
  const samples: number[] = [];
  while (samples.length < runs) {
    const id = await node.snapshot();
    const start = performance.now();
    let end = start;
    const onEvent = ({ event }: WatchEvent): void => {
      if (event === "honest" || event === "sent") end = performance.now();
    };
    const { honest, challenged } = await watchOnce(contracts, { signer, onEvent });
    if (honest + challenged !== claims || challenged !== claims / BAD_EVERY) {
      throw new Error(`of ${claims} claims, ${honest} were found honest and ${challenged} challenged`);
    }
    samples.push(end - start);
    await node.revert({ id });
  }
  return percentile(samples, 0.5);
}

/** Times a pass that finds nothing new. */
async function laterPass({ contracts }: Scene, options?: WatchOptions): Promise<number> {
  const watcher = createWatcher(contracts, options);
  await watcher.pass();
  return timeCall(() => watcher.pass(), 3);
}

export async function bench(): Promise<Measurement[]> {
  const chain = await startChain();
  try {
    const client = await connect(chain.url);
    const [owner, tablet] = [devSigner(client, 0), bundledTablet("agents-v3")];
    const { contracts } = await deployContracts(owner);
    await storeTablet(contracts, owner, tablet);
    const scene = { contracts, tablet };
    const results: Measurement[] = [];
    const add = (name: string, value: number, more?: Partial<Measurement>): number =>
      results.push({ name: `watcher: ${name}`, value, unit: "ms", ...more });

    await postClaims(scene, mixedPlans(10, BAD_EVERY));
    add("first pass, 10 claims", await firstPass(scene, 10, 3));
    await postClaims(scene, mixedPlans(90, BAD_EVERY));
    add("first pass, 100 claims", await firstPass(scene, 100, 3));
    const quiet = await laterPass(scene);
    add("later pass, 100 claims", quiet);

    const closed = await postClaims(scene, Array(CLOSED_JOBS).fill({ calls: 0 }));
    await skipTime(client, 7200);
    await sendAll(
      client,
      closed.map((id) => [owner.address, escrowCall(contracts, "settle", [id])]),
    );
    const among = `among ${formatCount(CLOSED_JOBS)} closed jobs`;
    add(`first pass, 100 claims ${among}`, await firstPass(scene, 100, 3));
    add(`later pass, 100 claims ${among}`, await laterPass(scene), { beside: `${Math.round(quiet)} ms among none` });

    await postClaims(scene, mixedPlans(900, BAD_EVERY));
    add(`first pass, 1,000 claims ${among}`, await firstPass(scene, 1000, 1), { atMost: TARGET_MS });
    add(`later pass, 1,000 claims ${among}`, await laterPass(scene));
    const args = ["watch", "--once", "--account", "4", "--rpc", chain.url, "--escrow", contracts.escrow];
    const name = "tablet watch --once, 1,000 claims of which 100 are bad";
    results.push(await timeCommand(name, args, { runs: 1 }));

    const friend = { clients: [devAccount(6).address], only: true };
    add("a client's pass, among 900 claims of others", await laterPass(scene, friend));
    return results;
  } finally {
    await chain.stop();
  }
}
