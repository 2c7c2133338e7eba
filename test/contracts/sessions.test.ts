import { expect } from "chai";
import { network } from "hardhat";
import { bundledTablet } from "../../src/files/tablets.ts";
import { namedJobPins } from "../../src/chain/terms.ts";
import { encodePages, pageProof, traceHash } from "../../src/trace/pages.ts";
import { setTick, tickAt } from "../../src/trace/trace.ts";
import { Escrow__factory, Registry__factory } from "../../types/ethers-contracts/index.ts";
import { session } from "../support/chain.ts";
import { describeShared, sharedTablet } from "../support/shared.ts";

const [AMOUNT, PARTIAL, BOND, WINDOW] = [1000n, 400n, 101n, 7200];
const VERDICT = Object.entries({
  job: "bytes32",
  traceHash: "bytes32",
  ticks: "uint16",
  grade: "uint8",
  deliverable: "bytes32",
  evidence: "bytes32",
}).map(([name, type]) => ({ name, type }));

/** The contracts on Hardhat's own network, reached through ethers. */
async function deploy() {
  const connection = await network.create();
  const { ethers, networkHelpers } = connection;
  const [client, worker, judge, challenger] = await ethers.getSigners();
  const registry = await new Registry__factory(client).deploy();
  const escrow = await new Escrow__factory(client).deploy(registry);
  const { chainId } = await ethers.provider.getNetwork();
  const domain = { name: "agent-tablet", version: "1", chainId, verifyingContract: escrow.target };
  let jobs = 0;

  /** Stores the tablet, opens a job on it, and has the judge grade `trace`. */
  async function work(tablet, trace, grade = 2) {
    await registry.tapeout(tablet.netlist, tablet.nIn, tablet.nOut);
    const terms = {
      ...{ client, worker, judge, witness: ethers.ZeroAddress, token: ethers.ZeroAddress },
      ...{ tablet: tablet.hash, brief: ethers.id("brief"), salt: ethers.id(`salt ${jobs++}`) },
      ...{ amount: AMOUNT, partialAmount: PARTIAL, bond: BOND, window: WINDOW },
      deadline: (await networkHelpers.time.latest()) + 86_400,
      ...namedJobPins(tablet),
    };
    const job = await escrow.open.staticCall(terms, { value: AMOUNT });
    await escrow.open(terms, { value: AMOUNT });
    const graded = { ticks: trace.ticks, grade, deliverable: ethers.id("deliverable"), evidence: ethers.ZeroHash };
    const message = { ...graded, job, traceHash: traceHash(trace) };
    const judgeSignature = await judge.signTypedData(domain, { Verdict: VERDICT }, message);
    const verdict = { ...graded, judgeSignature, witnessSignature: "0x" };
    return {
      prove: () => escrow.connect(worker).prove(job, verdict, encodePages(trace, "proof")),
      claim: () => escrow.connect(worker).claim(job, verdict, encodePages(trace, "claim"), { value: BOND }),
      challenge: (tick) => {
        const { page, carry, path } = pageProof(trace, tick);
        return escrow.connect(challenger).challenge(job, tick, page, carry, path);
      },
      settle: () => networkHelpers.time.increase(WINDOW).then(() => escrow.settle(job)),
    };
  }

  /** What `action` credits to worker, client and challenger. */
  async function credited(action) {
    const read = () =>
      Promise.all([worker, client, challenger].map((party) => escrow.credit(ethers.ZeroAddress, party)));
    const before = await read();
    await action();
    return (await read()).map((credit, i) => credit - before[i]);
  }
  return { connection, registry, escrow, work, credited };
}

/** The most ticks that one turn of agents-v3 can take: three searches, a call, three retries and its result. */
const LONGEST_TURN = [...Array(3).fill("model_tool"), "model_tool,tool_known", ...Array(3).fill("none"), "tool_ok"];

/** A session of agents-v3's rules, with as few turns as `ticks` allows, whose last tick asks for `pay`. */
function sessionOf(tablet, ticks, pay = 2) {
  const turns = Array(Math.floor((ticks - 1) / 8)).fill(LONGEST_TURN);
  return session(tablet, ...turns.flat(), ...Array((ticks - 1) % 8).fill("none"), `model_done,judge=${pay}`);
}

/** Flips the first output of a tick, which is `call_model`. */
function forge(trace, tick) {
  const outputs = tickAt(trace, tick).outputs.slice();
  outputs[0] ^= 1;
  setTick(trace, tick, { outputs });
  return trace;
}

describe("contracts through ethers", () => {
  let chain;
  before(async () => (chain = await deploy()));
  after(() => chain.connection.close());

  async function expectPaidOrCaught(tablet, trace, earned) {
    const { escrow, work, credited } = chain;
    const last = trace.ticks - 1;
    expect(await credited((await work(tablet, trace)).prove)).to.deep.equal([earned, AMOUNT - earned, 0n]);

    const honest = await work(tablet, trace);
    await honest.claim();
    await expect(honest.challenge(last)).to.be.revertedWithCustomError(escrow, "TickIsRight");
    expect(await credited(honest.settle)).to.deep.equal([earned + BOND, AMOUNT - earned, 0n]);

    const forged = await work(tablet, forge(trace, last));
    await forged.claim();
    expect(await credited(() => forged.challenge(last))).to.deep.equal([0n, AMOUNT + 51n, 50n]);
  }

  function itHandlesTheFixedCases(load) {
    for (const ticks of [1, 255, 256, 257]) {
      it(`pays an honest session of length ${ticks}, and catches a forged one`, () =>
        expectPaidOrCaught(load(), sessionOf(load(), ticks), AMOUNT));
    }

    it("admits the longest session, whose tick 2,041 aborts at the turn cap", () =>
      expectPaidOrCaught(load(), sessionOf(load(), 2041), 0n));

    const paid = async (pay, grade) =>
      chain.credited((await chain.work(load(), sessionOf(load(), 9, pay), grade)).prove);

    it("pays grade 1 the partial amount and grade 2 the whole", async () => {
      expect(await paid(1, 1)).to.deep.equal([PARTIAL, AMOUNT - PARTIAL, 0n]);
      expect(await paid(1, 2)).to.deep.equal([PARTIAL, AMOUNT - PARTIAL, 0n]);
      expect(await paid(2, 2)).to.deep.equal([AMOUNT, 0n, 0n]);
    });

    it("pays the lower grade for a session that ends with full pay", async () => {
      expect(await paid(2, 1)).to.deep.equal([PARTIAL, AMOUNT - PARTIAL, 0n]);
    });

    it("refuses pay 3", async () => {
      const { prove, claim } = await chain.work(load(), sessionOf(load(), 9, 3), 2);
      for (const submit of [prove, claim]) {
        await expect(submit()).to.be.revertedWithCustomError(chain.escrow, "PayAboveGrade").withArgs(3);
      }
    });
  }

  describe("on agents-v3", () => itHandlesTheFixedCases(() => bundledTablet("agents-v3")));

  describeShared("on the original #284", () => itHandlesTheFixedCases(() => sharedTablet("agents-284")));

  describe("on agents-v2, whose sessions can go on for ever", () => {
    const endless = (tablet, ticks) => session(tablet, ...Array(ticks - 1).fill("ctx_high"), "model_done,judge_ok");

    it("pays and catches the largest number of ticks, and refuses one more", async () => {
      const { registry, escrow, work } = chain;
      const tablet = bundledTablet("agents-v2");
      await registry.tapeout(tablet.netlist, tablet.nIn, tablet.nOut);
      const most = Number(await registry.maxTicks(await registry.idOf(tablet.hash)));
      expect(most).to.be.at.least(8192);
      await expectPaidOrCaught(tablet, endless(tablet, most), AMOUNT);

      const { prove, claim } = await work(tablet, endless(tablet, most + 1));
      for (const submit of [prove, claim]) {
        await expect(submit()).to.be.revertedWithCustomError(escrow, "TickCountOutOfRange").withArgs(most);
      }
    });
  });
});
