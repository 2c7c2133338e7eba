import { rejects } from "node:assert/strict";
import { expect } from "chai";
import { encodeFunctionData, hexToBytes, keccak256, parseEther, toHex } from "viem";
import * as at from "../../src/index.ts";
import { CLAIMABLE, startWorld } from "../support/chain.ts";
import { rpcError, startProxy } from "../support/proxy.ts";
import { gradedSession, longestSession, session } from "../support/sessions.ts";
import { deployMock, deployToken, deployWallet } from "../support/tokens.ts";

const [ONE, FEE] = [parseEther("1"), parseEther("0.01")];
const WORK = keccak256(toHex("the work"));

describe("a job through the library", () => {
  let world, contracts, client, worker, judge, proxy, withoutLogs;
  before(async () => {
    world = await startWorld();
    ({ contracts, client, worker, judge } = world);
    proxy = await startProxy(world.url);
    withoutLogs = await at.attachContracts(await at.connect(proxy.url), contracts.escrow);
  });
  beforeEach(() => {
    proxy.rule = ({ method }) => (/Logs|BlockReceipts/.test(method) ? rpcError(-32601, "not served") : undefined);
  });
  after(() => Promise.all([proxy.stop(), world.stop()]));

  const again = (job) => at.getJob(contracts, job.id);
  const nonce = () => world.node.getTransactionCount(client);
  async function graded(offer, trace = gradedSession(world.tablet, 2), grade = 2) {
    const job = await world.open(offer);
    return { job, trace, verdict: await at.gradeJob(contracts, judge, job, trace, { grade, deliverable: WORK }) };
  }

  for (const name of ["PermitToken", "AuthorizationToken"]) {
    it(`takes two transactions in a ${name}, fee included, and leaves no allowance`, async () => {
      const token = await deployMock(client, name, []);
      await token.write("mint", client.address, 2n * (ONE + FEE));
      for (const round of [1n, 2n]) {
        const before = await nonce();
        const work = await graded({ token: token.address, fee: FEE });
        expect(await nonce()).to.equal(before + 1);
        await at.proveJob(contracts, worker, work.job, { ...work, payee: worker.address });
        expect(await token.read("balanceOf", worker.address)).to.equal(round * ONE);
      }
      expect(await token.read("allowance", client.address, contracts.escrow)).to.equal(0n);
      expect(await at.creditsOf(contracts, judge.address)).to.deep.include({
        token: token.address,
        amount: 2n * FEE,
        chosen: true,
      });
    });
  }

  it("approves a token that has no permit, or whose permit the escrow cannot use", async () => {
    const [plain, odd] = [
      await deployToken(client, { holders: [client.address] }),
      await deployMock(client, "PermitToken", []),
    ];
    await odd.write("mint", client.address, ONE);
    const wallet = { ...client.wallet, signTypedData: (data) => judge.wallet.signTypedData(data) };
    for (const [token, signer] of [
      [plain, client],
      [odd, { ...client, wallet }],
    ]) {
      const before = await nonce();
      await at.openJob(contracts, signer, { ...parties(), token: token.address, amount: ONE });
      expect(await nonce()).to.equal(before + 2);
    }
  });
  const parties = () => ({ tablet: world.tablet, worker: worker.address, judge: judge.address });

  it("has its id before it is sent, and the same draft opens once", async () => {
    const draft = await at.draftJob(contracts, client.address, { ...parties(), amount: ONE, fee: FEE });
    await rejects(at.getJob(contracts, draft.id), at.UnknownJobError);
    await at.fundJob(contracts, client, draft);
    expect(await at.getJob(contracts, draft.id)).to.deep.include({ terms: draft.terms, fee: FEE, status: "open" });
    await rejects(at.fundJob(contracts, client, draft), { reason: "JobExists" });
  });

  it("is rejected by anyone who has the judge's signature, which sends the client its amount", async () => {
    const job = await world.open({ fee: FEE });
    await rejects(at.signRejection(contracts, client, job), /does not sign for it/);
    const signature = await at.signRejection(contracts, judge, job);
    const before = await world.node.getBalance(client);
    const sent = await at.rejectJob(contracts, world.challenger, job, signature);
    expect(await world.node.getBalance(client)).to.equal(before + ONE);
    const closed = await again(job);
    expect(closed).to.include({ status: "refunded", rejected: true, closedBlock: sent.receipt.blockNumber });
    expect(at.payouts(closed)).to.deep.equal({ worker: 0n, client: ONE, judge: FEE, challenger: 0n });
    expect(await at.findClosing(withoutLogs, closed)).to.equal(sent.hash);
  });

  it("becomes credit when its payee refuses the pay", async () => {
    const work = await graded();
    const payee = (await deployMock(client, "FixedAnswer", [false, "0x"])).address;
    const before = await at.creditOf(contracts, at.NATIVE, worker.address);
    expect(at.paymentFailed(contracts, await at.proveJob(contracts, worker, work.job, { ...work, payee }))).to.equal(
      true,
    );
    expect(await at.creditOf(contracts, at.NATIVE, worker.address)).to.equal(before + ONE);
  });

  it("is not proved or claimed for less than was signed, unless the worker says so", async () => {
    for (const trace of [
      gradedSession(world.tablet, 0),
      gradedSession(world.tablet, 1),
      session(world.tablet, "budget_low"),
    ]) {
      const work = await graded(CLAIMABLE, trace);
      for (const submit of [at.proveJob, at.claimJob])
        await rejects(submit(contracts, worker, work.job, work), at.EarnsLessError);
      await at.proveJob(contracts, worker, work.job, { ...work, acceptLess: true });
      expect((await again(work.job)).pay).to.be.below(2);
    }
  });

  it("gets no verdict for more ticks than the escrow admits", async () => {
    // It finishes when its one input is set.
    const records = [
      { op: "nand", a: 2, b: 2 },
      { op: "nand", a: 3, b: 3 },
      { op: "nand", a: 1, b: 1 },
      { op: "nand", a: 1, b: 1 },
    ];
    const pins = { inputs: ["done"], outputs: ["finish", "abort", "pay"], state: [] };
    const tablet = at.createTablet({ netlist: at.encodeRecords(records), nIn: 1, nOut: 3, pins });
    await at.storeTablet(contracts, client, tablet);
    const job = await world.open({ tablet });
    const grade = (ticks) =>
      at.gradeJob(contracts, judge, job, session(tablet, ...Array(ticks - 1).fill(""), "done"), { grade: 0, tablet });
    await rejects(grade(16_385), /has 16385 ticks, and the escrow admits 16384/);
    expect(await grade(16_384)).to.include({ ticks: 16_384 });
  });

  it("gives back its session and deliverable on a node with no logs, whether proved or claimed", async () => {
    for (const submit of [at.proveJob, at.claimJob]) {
      const work = await graded(CLAIMABLE, longestSession(world.tablet), 0);
      const { hash } = await submit(contracts, worker, work.job, work);
      const found = await at.fetchJobTrace(withoutLogs, await again(work.job));
      expect(found).to.deep.include({ transaction: hash, deliverable: WORK, grade: 0, trace: work.trace });
    }
  });

  it("gives back a session that a smart wallet hid", async () => {
    const wallet = await deployWallet(worker);
    const work = await graded({ worker: wallet.address });
    const { transaction } = await at
      .proveJob(contracts, at.externalSigner(world.node, wallet.address), work.job, work)
      .catch((it) => it);
    await wallet.write("executeInverted", transaction.to, 0n, toHex(hexToBytes(transaction.data).map((byte) => ~byte)));
    expect((await at.fetchJobTrace(withoutLogs, await again(work.job))).trace).to.deep.equal(work.trace);
  });

  it("gives back a session whose transaction has junk where the escrow does not read", async () => {
    const work = await graded();
    const { transaction } = await at
      .proveJob(contracts, at.externalSigner(world.node, worker.address), work.job, work)
      .catch((it) => it);
    const data = hexToBytes(transaction.data);
    // The offset of the witness's signature: the sixth word of the verdict, which follows the three arguments.
    data.fill(0xff, 4 + 32 * 8 + 29, 4 + 32 * 9);
    await world.node.waitForTransactionReceipt({
      hash: await worker.wallet.sendTransaction({ ...transaction, data: toHex(data) }),
    });
    expect((await at.fetchJobTrace(withoutLogs, await again(work.job))).trace).to.deep.equal(work.trace);
  });

  it("refuses another session or deliverable from a node that lies", async () => {
    const work = await graded();
    await at.proveJob(contracts, worker, work.job, work);
    const job = await again(work.job);
    const lie = (method, edit) => async (call, forward) =>
      call.method === method ? JSON.parse(edit(JSON.stringify(await forward()))) : undefined;
    proxy.rule = lie("eth_getLogs", (text) => text.replace(WORK.slice(2), "ab".repeat(32)));
    await rejects(at.findAdmission(withoutLogs, job), /not that of the verdict/);
    const verdict = { ...work.verdict, witnessSignature: "0x" };
    const other = toHex(at.encodePages(gradedSession(world.tablet, 1), "proof"));
    const input = encodeFunctionData(at.escrowCall(contracts, "prove", [job.id, verdict, other]));
    proxy.rule = lie("eth_getTransactionByHash", (text) => text.replace(/"input":"\w+"/, `"input":"${input}"`));
    await rejects(at.fetchJobTrace(withoutLogs, job), /not the one that was proved/);
  });

  it("tells from its state alone which verdict it was paid for", async () => {
    const work = await graded();
    proxy.rule = ({ method }) => (method === "eth_call" ? undefined : rpcError(-32601, "not served"));
    const paidFor = async (verdict) => at.isPaidFor(withoutLogs, await at.getJob(withoutLogs, work.job.id), verdict);
    expect(await paidFor(work.verdict)).to.equal(false);
    await at.proveJob(contracts, worker, work.job, work);
    expect(await paidFor(work.verdict)).to.equal(true);
    expect(await paidFor({ ...work.verdict, deliverable: keccak256("0x01") })).to.equal(false);
  });
});
