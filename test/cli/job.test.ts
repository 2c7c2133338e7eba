import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { keccak256, parseEther } from "viem";
import { creditOf, NATIVE, skipTime } from "../../src/chain/index.ts";
import { formatTraceFile } from "../../src/trace/file.ts";
import { patternTablet } from "../support/awkward.ts";
import { formatTabletFile } from "../../src/netlist/file.ts";
import { startWorld } from "../support/chain.ts";
import { fails, succeeds } from "../support/expect.ts";
import { gradedSession, session, tamper } from "../support/sessions.ts";
import { deployToken, deployWallet } from "../support/tokens.ts";

describe("tablet job", () => {
  let world;
  const run = (line) => world.cli(["job", ...line.split(" ")]);
  const ok = (line) => succeeds(run(`${line} --json`));
  const open = async (flags = "--amount 1", parties = "--worker 1 --judge 2") =>
    (await ok(`open ${parties} ${flags}`)).job;
  const credit = (who, token = NATIVE) => creditOf(world.contracts, token, world[who].address);
  const CLAIMS = "--amount 1 --window 2h --bond 0.2";

  /** A refusal, with no transaction sent. */
  async function refused(line, status, message) {
    const block = await world.node.getBlockNumber();
    await fails(run(line), status, message);
    expect(await world.node.getBlockNumber()).to.equal(block);
  }

  beforeEach(async () => {
    world = await startWorld();
    const { tablet, cwd } = world;
    const traces = {
      full: session(tablet, "", "model_done,judge=2", "model_tool"),
      part: gradedSession(tablet, 1),
      bad: tamper(gradedSession(tablet, 2), 3),
      unfinished: session(tablet, ""),
    };
    for (const [name, trace] of Object.entries(traces)) writeFileSync(join(cwd, name), formatTraceFile(tablet, trace));
  });
  afterEach(() => world.stop());

  it("pays a proved session by its grade, leaving out ticks after the end", async () => {
    const job = await open("--amount 1 --partial 0.3");
    expect(await ok(`grade ${job} part --grade 1 --out v --account 2 --deliverable full`)).to.include({
      grade: 1,
      ticks: 5,
    });
    await refused(`prove ${job} part --verdict v --account 4`, 1, /only the job's worker/);
    await refused(`prove ${job} full --verdict v --account 1`, 1, /verdict is for another trace/);
    await refused(`claim ${job} part --verdict v --account 1`, 1, /no window/);
    const to = `0x${"ab".repeat(20)}`;
    const proved = await ok(`prove ${job} part --verdict v --account 1 --to ${to}`);
    expect(proved).to.include({ status: "paid", pay: 1 });
    expect(await world.node.getBalance({ address: to })).to.equal(parseEther("0.3"));
    expect([await credit("worker"), await credit("client")]).to.deep.equal([0n, parseEther("0.7")]);
    await refused(`prove ${job} part --verdict v --account 1`, 1, /status is "paid"/);

    const file = (name) => readFileSync(join(world.cwd, name));
    expect(await ok(`show ${job}`)).to.include({
      transaction: proved.hash,
      grade: 1,
      deliverable: keccak256(file("full")),
    });
    await ok(`trace ${job} --out again`);
    expect(file("again")).to.deep.equal(file("part"));

    await ok(`withdraw --to ${to}`);
    expect(await world.node.getBalance({ address: to })).to.equal(parseEther("1"));
    expect(await run("withdraw")).to.satisfy(
      ({ status, stdout }) => status === 0 && /nothing to withdraw/.test(stdout),
    );
  });

  it("pays the lower of the pay pins and the grade, but less than was signed only on the worker's word", async () => {
    const [capped, short] = [await open("--amount 1 --fee 0.1"), await open()];
    await ok(`grade ${capped} full --grade 1 --out v --account 2`);
    const { stdout } = await run(`prove ${capped} full --verdict v --account 1`);
    expect(stdout).to.contain(`Sent 0.5 ETH to ${world.worker.address}`).and.contain("0.1 ETH to the judge");
    await ok(`grade ${short} part --grade 2 --out v --account 2`);
    await refused(`prove ${short} part --verdict v --account 1`, 1, /signed for 1 ETH.*only 0.5 ETH.*--accept-less/);
    expect(await ok(`prove ${short} part --verdict v --account 1 --accept-less`)).to.include({ pay: 1 });
  });

  it("lets the judge sign a rejection or a grade above 0 but not both, and anyone submit the rejection", async () => {
    const [job, graded] = [await open("--amount 1 --fee 0.1"), await open()];
    await refused(`reject ${job} --account 4`, 1, /does not sign for it/);
    await refused(`trace ${job} --out none`, 1, /never proved or claimed/);
    const { signature } = await ok(`reject ${job} --account 2 --sign-only`);
    await refused(`grade ${job} full --grade 2 --out v --account 2`, 1, /signs only once/);
    await refused(`reject ${graded} --signature ${signature}`, 1, /did not sign this rejection/);
    const { hash } = await ok(`reject ${job} --signature ${signature} --account 4`);
    expect(await ok(`show ${job}`)).to.include({ status: "refunded", rejected: true, transaction: hash });
    expect([await credit("client"), await credit("judge")]).to.deep.equal([0n, parseEther("0.1")]);

    await ok(`grade ${graded} full --grade 2 --out v --account 2`);
    await refused(`reject ${graded} --account 2`, 1, /signs only once/);

    const failed = await open();
    await ok(`grade ${failed} full --grade 0 --out v --account 2`);
    expect(await ok(`reject ${failed} --account 2`)).to.include({ status: "refunded" });
  });

  it("lets the judge sign one usable verdict, for a right and finished session", async () => {
    const job = await open();
    await refused(`grade ${job} bad --grade 2 --out v --account 2`, 1, /tick 3 breaks the tablet's rules/);
    await refused(`grade ${job} unfinished --grade 2 --out v --account 2`, 3, /incomplete/);
    await refused(`grade ${job} full --grade 2 --out v --account 3`, 1, /does not sign for it/);
    expect(await ok(`grade ${job} full --grade 2 --out v --account 2`)).to.include({ ticks: 2 });
    await refused(`grade ${job} part --grade 1 --out other --account 2`, 1, /signs only once/);
    await refused(`prove ${await open()} full --verdict v --account 1`, 1, /for another job/);
  });

  it("catches a bad claim at its tick, and never settles it", async () => {
    const job = await open(CLAIMS);
    await ok(`grade ${job} bad --grade 2 --out v --account 2 --force`);
    await refused(`claim ${job} bad --verdict v --account 1`, 1, /tick 3 breaks/);
    await ok(`claim ${job} bad --verdict v --account 1 --force`);
    expect(await ok(`show ${job}`)).to.include({ status: "claimed", firstBadTick: 3 });
    await skipTime(world.node, 7200);
    await refused(`settle ${job}`, 1, /breaks the tablet at tick 3; challenge it/);
    expect(await ok(`challenge ${job} --account 4`)).to.include({ tick: 3, status: "fraud" });
    expect([await credit("worker"), await credit("client"), await credit("challenger")]).to.deep.equal([
      0n,
      parseEther("1.1"),
      parseEther("0.1"),
    ]);
  });

  it("settles an honest claim in a token like USDT, with a witness, after its window", async () => {
    const token = await deployToken(world.client, {
      name: "NoReturnToken",
      holders: [world.client.address, world.worker.address],
      amount: 10n ** 7n,
    });
    await token.write("approve", world.contracts.escrow, 1n);
    const terms = `--worker 1 --judge 2 --witness 3 --token ${token.address} --window 2h --bond 0.25`;
    await refused(`open ${terms} --amount 0.0000001`, 2, /more decimals than the 6 of MUTE/);
    await refused(`open ${terms} --amount 11`, 2, /has 10 MUTE and needs 11 MUTE/);
    await refused(`open ${terms} --amount 1 --partial 2`, 1, /partial amount no more than the amount/);
    const job = await open("--amount 1.5", terms);

    await ok(`grade ${job} full --grade 2 --out v --account 2`);
    await refused(`claim ${job} full --verdict v --account 1`, 1, /witness did not sign/);
    await ok(`cosign ${job} full --verdict v --account 3`);
    await ok(`claim ${job} full --verdict v --account 1`);
    await refused(`challenge ${job}`, 1, /the claim is honest/);
    await refused(`settle ${job}`, 1, /window is not over/);
    await refused(`refund ${job} --account 1`, 1, /status is "claimed"/);
    await skipTime(world.node, 7200);
    expect(await ok(`settle ${job} --account 4`)).to.include({ status: "paid", pay: 2 });
    await ok("withdraw --account 1");
    expect(await token.read("balanceOf", world.worker.address)).to.equal(11_500_000n);
  });

  it("works with smart wallets as judge and worker", async () => {
    const [judge, worker] = [await deployWallet(world.judge), await deployWallet(world.worker)];
    const job = await open("--amount 1", `--worker ${worker.address} --judge ${judge.address}`);
    const signature = await world.judge.wallet.signTypedData(
      await ok(`grade ${job} full --grade 2 --out v --typed-data`),
    );
    await refused(`grade ${job} part --grade 1 --out v --signature ${signature}`, 1, /does not sign for it/);
    await ok(`grade ${job} full --grade 2 --out v --signature ${signature}`);
    const { unsigned } = await ok(`prove ${job} full --verdict v --from ${worker.address}`);
    await worker.execute({ ...unsigned, value: BigInt(unsigned.value) });
    expect(await world.node.getBalance(worker)).to.equal(parseEther("1"));
  });

  it("refunds from the deadline, lists jobs, and tells each party what comes next", async () => {
    const job = await open("--amount 1 --deadline 30m --pins finish,abort,12,11", "--worker 1 --judge 0");
    const { stdout } = await run(`show ${job}`);
    for (const text of [
      "self-reported",
      "prove the graded session",
      "client is also the judge",
      "deadline is only",
      "pins are not the ones",
    ]) {
      expect(stdout).to.contain(text);
    }
    await refused(`refund ${job} --account 4`, 1, /only the worker can refund/);
    await skipTime(world.node, 1800);
    expect((await ok("show 1")).next.map(({ action }) => action)).to.deep.equal(["refund"]);
    await ok(`refund ${job.toUpperCase().slice(2)} --account 4`);
    await open();
    expect((await ok("list")).jobs.map(({ status }) => status)).to.deep.equal(["refunded", "open"]);
    expect((await ok("list --party 2")).jobs.map(({ number }) => number)).to.deep.equal([2]);
    await refused(`show 0x${"00".repeat(32)}`, 2, /has no job/);
  });

  it("refuses bad terms before any money moves, and warns of a tablet that cannot pay", async () => {
    await refused("open --worker 1 --judge 1 --amount 1", 1, /must all differ/);
    await refused("open --worker 1 --judge 2 --amount 1 --window 2h", 1, /a window needs a bond/);
    await refused("open --worker 1 --judge 2 --amount 1,5", 2, /not an amount/);
    await refused("open --worker 1 --judge 2 --amount 1 --deadline 24", 2, /duration with a unit/);
    await refused("open --worker 1 --judge 2 --amount 1 --tablet agents-v2", 1, /store it with "tablet deploy"/);
    await refused(`open --worker ${world.worker.address.replace("C", "c")} --judge 2 --amount 1`, 2, /checksum/);

    const miser = patternTablet(1, 3, 3, (i) => ({ op: "nand", a: i ? 1 : 2, b: 1 }));
    writeFileSync(
      join(world.cwd, "miser.json"),
      formatTabletFile({ ...miser, pins: { ...miser.pins, outputs: ["finish", "abort", "pay"] } }),
    );
    const { registry, id } = await succeeds(world.cli(["deploy", "miser.json", "--json"]));
    const { warnings } = await ok(`show ${await open(`--amount 1 --tablet ${registry}:${id}`)}`);
    expect(warnings).to.have.length(1);
    expect(warnings[0]).to.contain("cannot pay in full");
  });
});
