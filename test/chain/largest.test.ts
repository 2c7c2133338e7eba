import { rejects } from "node:assert/strict";
import { expect } from "chai";
import { size } from "viem";
import { registryAbi } from "../../src/chain/generated/abi.ts";
import {
  challengeJob,
  claimJob,
  GAS_CAP,
  getJob,
  gradeJob,
  NO_PIN,
  proveJob,
  stepOnChain,
  storeTablet,
} from "../../src/chain/index.ts";
import { setBit } from "../../src/netlist/bits.ts";
import { recordTrace, tickAt } from "../../src/trace/trace.ts";
import { CLAIMABLE, startWorld } from "../support/chain.ts";
import { LARGEST_TABLETS, patternTablet } from "../support/awkward.ts";
import { randomTablet, randomVector, referenceStep, seeded } from "../support/circuits.ts";

const BLOCK_LIMIT = 13_000_000;
const POOL_LIMIT = 128 * 1024;
const nand = (a, b) => ({ op: "nand", a, b });

/**
 * Makes a tablet usable in a job, at the same size: its last three gates become finish (when input 0 is low), abort
 * (never) and pay (always).
 */
function withEnding({ nIn, nOut, gates }) {
  const ending = [nand(2, 2), nand(1, 1), nand(0, 0)];
  const tablet = patternTablet(nIn, nOut, gates.length, (i) => ending[i - gates.length + 3] ?? gates[i]);
  return { tablet, pins: { finishPin: nOut - 3, abortPin: nOut - 2, payHighPin: nOut - 1, payLowPin: NO_PIN } };
}

describe("the largest admitted trace, under a block limit of 13,000,000", () => {
  let world;
  // The base fee starts low, since every full block raises it.
  before(async () => (world = await startWorld({ args: ["--gas-limit", String(BLOCK_LIMIT), "--base-fee", "1"] })));
  after(() => world.stop());

  const tablets = {
    ...LARGEST_TABLETS,
    "a fresh circuit of 8,192 gates": () =>
      randomTablet(seeded(8192), { nIn: 64, nOut: 64, nState: 256, nand: 7936, reach: 40 }),
    "2,000 gates with the most ticks": () =>
      patternTablet(50, 10, 2000, (i) => nand(51 + i, i < 1000 ? 2 + (i % 50) : i - 948)),
    "8,192 gates with the widest full page": () => patternTablet(40, 3800, 8192, (i) => nand(41 + i, 2 + (i % 40))),
  };
  for (const [name, make] of Object.entries(tablets)) {
    it(`is proved, claimed and challenged on ${name}`, async function () {
      this.timeout(300_000);
      const { contracts, node, worker, judge } = world;
      const { tablet, pins } = withEnding(make());
      const { id, transactions } = await storeTablet(contracts, world.client, tablet);
      const most = Number(
        await node.readContract({
          address: contracts.registry,
          abi: registryAbi,
          functionName: "maxTicks",
          args: [id],
        }),
      );

      const random = seeded(1);
      const row = [randomVector(random, tablet.nState), randomVector(random, tablet.nIn)];
      expect(await stepOnChain(node, { cpu: contracts.registry, id }, ...row)).to.deep.equal(
        referenceStep(tablet, ...row),
      );

      const sessionOf = (ticks) => {
        const observations = Array.from({ length: ticks }, () => randomVector(random, tablet.nIn));
        observations.forEach((inputs, tick) => setBit(inputs, 0, Number(tick < ticks - 1)));
        return recordTrace(tablet, observations);
      };
      const submit = async (send, trace) => {
        const job = await world.open({ tablet, pins, ...CLAIMABLE });
        const verdict = await gradeJob(contracts, judge, job, trace, { grade: 2, force: true });
        transactions.push(await send(contracts, worker, job, { trace, verdict, force: true }));
        return getJob(contracts, job.id);
      };
      await rejects(submit(claimJob, sessionOf(most + 1)), { reason: "TickCountOutOfRange" });
      const trace = sessionOf(most);
      expect(await submit(proveJob, trace)).to.include({ status: "paid", pay: 2, ticks: most });

      tickAt(trace, most - 1).outputs[0] ^= 1;
      const challenge = await challengeJob(contracts, world.challenger, await submit(claimJob, trace));
      expect(challenge.fault.tick).to.equal(most - 1);
      expect(challenge.gas).to.be.at.most(Number(GAS_CAP) / 2);
      for (const { hash } of [...transactions, challenge]) {
        expect(size(await node.request({ method: "eth_getRawTransactionByHash", params: [hash] }))).to.be.below(
          POOL_LIMIT,
        );
      }
    });
  }
});
