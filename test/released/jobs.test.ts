import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { parseEther } from "viem";
import * as at from "../../src/index.ts";
import { CLAIMABLE, startWorld } from "../support/chain.ts";
import { fails, succeeds } from "../support/expect.ts";
import { gradedSession, tamper } from "../support/sessions.ts";

describe("jobs in the contracts of release 0.1.0, after the newest are deployed beside them", () => {
  let world, jobs, full, newest;
  const run = (line) => world.cli(["job", ...line.split(" "), "--json"]);
  const ok = (line) => succeeds(run(line));
  const listed = async () => (await ok("list")).jobs.filter(({ release }) => release === 1).map(({ status }) => status);

  before(async () => {
    world = await startWorld({ release: 1 });
    const { contracts, tablet, worker, judge } = world;
    full = gradedSession(tablet, 2);
    writeFileSync(join(world.cwd, "full"), at.formatTraceFile(tablet, full));
    jobs = {
      paid: await world.open(),
      refunded: await world.open(),
      fraud: await world.claim(tamper(gradedSession(tablet, 2), 3)),
      honest: await world.claim(full),
      bad: await world.claim(tamper(gradedSession(tablet, 2), 2)),
      toProve: await world.open(),
      toClaim: await world.open(CLAIMABLE),
      toExpire: await world.open({ duration: 3600 }),
    };
    const verdict = await at.gradeJob(contracts, judge, jobs.paid, full, { grade: 2 });
    await at.proveJob(contracts, worker, jobs.paid, { trace: full, verdict });
    await at.refundJob(contracts, worker, jobs.refunded.id);
    await at.challengeJob(contracts, world.challenger, jobs.fraud);
    newest = await succeeds(world.cli(["deploy", "--json"]));
  });
  after(() => world.stop());

  it("are listed and shown in every status, with their sessions", async () => {
    expect(newest.escrow).to.equal(at.standardAddresses().escrow);
    expect(await listed()).to.deep.equal(["paid", "refunded", "fraud", "claimed", "claimed", "open", "open", "open"]);
    expect(await ok(`show ${jobs.paid.id}`)).to.include({ escrow: world.contracts.escrow, pay: 2, grade: 2 });
    expect((await ok(`show ${jobs.refunded.id}`)).transaction).to.have.length(66);
    expect(await ok(`show ${jobs.fraud.id}`)).to.include({ firstBadTick: 3 });
    expect((await ok(`show ${jobs.toProve.id}`)).next.map(({ action }) => action)).to.not.include("reject");
    await ok(`trace ${jobs.paid.id} --out again`);
    expect(readFileSync(join(world.cwd, "again"), "utf8")).to.equal(at.formatTraceFile(world.tablet, full));
  });

  it("refuse what only the second release can do, before anything is signed", async () => {
    const { id } = jobs.toProve;
    await fails(run(`grade ${id} full --grade 1 --out v --account 2`), 1, /first release, which cannot pay a session/);
    await fails(run(`reject ${id} --account 2`), 1, /cannot take a rejection/);
    await fails(run(`open --worker 1 --judge 2 --amount 1 --fee 1 --escrow ${world.contracts.escrow}`), 1, /a fee/);
  });

  it("are closed, and one withdrawal empties both escrows", async () => {
    for (const [{ id }, action] of [
      [jobs.toProve, "prove"],
      [jobs.toClaim, "claim"],
    ]) {
      await ok(`grade ${id} full --grade 2 --out v --account 2`);
      await ok(`${action} ${id} full --verdict v --account 1`);
    }
    await ok(`challenge ${jobs.bad.id} --account 4`);
    await at.skipTime(world.node, 7200);
    for (const { id } of [jobs.honest, jobs.toClaim]) await ok(`settle ${id}`);
    await ok(`refund ${jobs.toExpire.id}`);
    expect(await listed()).to.deep.equal(["paid", "refunded", "fraud", "paid", "fraud", "paid", "paid", "refunded"]);

    const { job } = await ok("open --worker 1 --judge 2 --amount 1");
    expect(await ok(`show ${job}`)).to.include({ escrow: newest.escrow });
    await ok(`refund ${job} --account 1`);
    await fails(run("withdraw --amount 1"), 2, /credit in the escrows at/);
    for (const [account, amount] of [
      [0, "5.1"],
      [1, "4.2"],
      [4, "0.1"],
    ]) {
      expect(await ok(`withdraw --account ${account}`)).to.include({ amount: String(parseEther(amount)) });
    }
    for (const address of [world.contracts.escrow, newest.escrow])
      expect(await world.node.getBalance({ address })).to.equal(0n);
  });
});
