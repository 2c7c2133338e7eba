import { setTimeout as delay } from "node:timers/promises";
import { erc20Abi, maxUint256 } from "viem";
import { connect } from "../../src/chain/connect.ts";
import { devSigner } from "../../src/chain/dev.ts";
import { getJob } from "../../src/chain/jobs.ts";
import { send } from "../../src/chain/send.ts";
import { createWatcher } from "../../src/watcher/index.ts";
import { startWorld } from "../support/chain.ts";
import { scratch } from "../support/cli.ts";
import { deployToken } from "../support/tokens.ts";
import { controls, postClaims } from "./claims.ts";
import { startProxy } from "../support/proxy.ts";

export const BAD = { wrong: 1 };
export const HONEST = {};

/** Waits for a condition, and gives its value. */
export async function until(what, test) {
  for (const deadline = Date.now() + 100_000; Date.now() < deadline; await delay(25)) {
    const value = await test();
    if (value) return value;
  }
  throw new Error(`gave up waiting until ${what}`);
}

/** The whole lines of a `--json` log. */
export const eventsOf = ({ stdout }) => stdout.split("\n").slice(0, -1).map(JSON.parse);

/** The events with one of these names. */
export const named = (events, ...names) => events.filter(({ event }) => names.includes(event));

/** A token that accounts 0 and 1 hold, and have approved the escrow for. */
export async function approvedToken({ client, worker, contracts }) {
  const { address } = await deployToken(client, { holders: [client.address, worker.address] });
  for (const holder of [client, worker]) {
    await send(holder, { address, abi: erc20Abi, functionName: "approve", args: [contracts.escrow, maxUint256] });
  }
  return address;
}

/** Gives each test of the suite a fresh chain, with a proxy in front of it. The watcher is account 4. */
export function useStage() {
  const stage = {};
  beforeEach(async () => {
    const world = await startWorld();
    const proxy = await startProxy(world.url);
    const client = await connect(proxy.url);
    const signer = devSigner(client, 4);
    const events = [];
    const watched = { ...world.contracts, client };
    const options = { signer, home: scratch(), onEvent: (event) => events.push(event) };
    const anvil = controls(world.node);
    Object.assign(stage, world, {
      ...{ proxy, events, watched, options, anvil },
      post: (...plans) => postClaims(world, plans),
      watcher: (more) => createWatcher(watched, { ...options, ...more }),
      statuses: (ids) => Promise.all(ids.map(async (id) => (await getJob(world.contracts, id)).status)),
      nonce: () => world.node.getTransactionCount({ address: signer.address }),
      requests: (method) => proxy.calls.filter((call) => call.method === method),
      /** Runs a pass, mines what it sent, and gives the summary of the pass after it. */
      round: async (watcher) => (await watcher.pass(), await anvil.mine({ blocks: 1 }), watcher.pass()),
    });
  });
  afterEach(() => Promise.all([stage.proxy.stop(), stage.stop()]));
  return stage;
}
