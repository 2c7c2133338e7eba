import { expect } from "chai";
import { keccak256, parseEther, stringToBytes, zeroHash } from "viem";
import { devSigner, skipTime } from "../../src/chain/dev.ts";
import { openJob, refundJob } from "../../src/chain/funding.ts";
import { creditOf, getJob } from "../../src/chain/jobs.ts";
import { locateTablet, storeTablet } from "../../src/chain/registry.ts";
import { proveJob } from "../../src/chain/submit.ts";
import { NATIVE } from "../../src/chain/tokens.ts";
import { gradeJob } from "../../src/chain/verdict.ts";
import { verdictJson } from "../../src/chain/verdict-file.ts";
import { formatLocation } from "../../src/netlist/circuit.ts";
import { compileRules } from "../../src/rules/compile.ts";
import { inputsOf } from "../../src/rules/moments.ts";
import { parseRules } from "../../src/rules/parse.ts";
import { formatTraceFile } from "../../src/trace/file.ts";
import { recordTrace } from "../../src/trace/trace.ts";
import { CLAIMABLE } from "../support/chain.ts";
import { deployFirstRelease } from "../support/released.ts";
import { button, card, describeBrowser, drop, PHONE, press, select, sees, texts, upload } from "./browser.ts";
import { enter, search, tray, withJobs } from "./jobs.ts";
import { walletOf } from "./wallet.ts";

const outcomes = (page) => texts(page.locator(".outcomes tbody tr"));
const offers = (page) => texts(page.getByRole("group", { name: "What you can do" }).getByRole("button"));

describeBrowser("a job", (open) => {
  const site = withJobs(open);
  const { visit, linkTo, badClaim, work, statusOf } = site;

  async function proved(contracts, job, trace, grading) {
    const verdict = await gradeJob(contracts, site.world.judge, job, trace, grading);
    return { verdict, ...(await proveJob(contracts, site.world.worker, job, { trace, verdict })) };
  }

  it("opens at its link, is challenged through the wallet, and pays the challenger", async () => {
    const { challenger, node, contracts } = site.world;
    const job = await badClaim();
    const page = await visit(linkTo(job), { account: challenger, connects: false });
    await sees(page, "This job is on the local chain (31337). To see it, connect a wallet or enter an RPC");
    await press(page, "Connect Test Wallet");
    await sees(page, /Claimed\. 4 ticks for full pay, but tick 1 is wrong\. (2h|1h 5\dm) left in the window/);
    expect(page.url()).to.equal(linkTo(job));
    expect(await outcomes(page)).to.deep.equal([
      "If challenged nothing 1.05 ETH 0.05 ETH",
      "If nobody challenges 1.1 ETH nothing nothing",
    ]);
    expect(await offers(page)).to.deep.equal(["Challenge the claim"]);
    await press(page, "Compare with the chain's step");
    await sees(card(page, "Tick 1"), "The chain agrees with this page, and disagrees with the claim.");
    await press(page, "Next tick");
    await press(page, "Compare with the chain's step");
    await sees(card(page, "Tick 2"), "The chain agrees with this page, and agrees with the claim.");

    await press(page, "Challenge the claim");
    await sees(page, "Fraud proved.");
    expect(await creditOf(contracts, NATIVE, challenger.address)).to.equal(parseEther("0.05"));
    const before = await node.getBalance(challenger);
    await press(page, "Withdraw 0.05 ETH");
    await sees(tray(page), "Withdrew 0.05 ETH");
    await sees(page, "There is nothing for this account to do now.");
    expect((await node.getBalance(challenger)) - before > parseEther("0.049")).to.equal(true);
  });

  it("is always the one in the address bar, and the only one that its buttons act on", async () => {
    const [first, second] = [await badClaim(), await badClaim()];
    const oldLink = (id) => `${site.url}#escrow=${site.world.contracts.escrow}&job=${id}`;
    const page = await visit(oldLink(first.id), { account: site.world.witness });
    await sees(card(page, `Job ${first.number}`), first.id);
    await page.goto(oldLink("0x12"));
    await sees(page.getByRole("alert"), "is not a hash");
    expect(await button(page, "Challenge the claim").count()).to.equal(0);
    await page.goto(oldLink(second.id));
    await press(page, "Challenge the claim");
    await sees(tray(page), `Challenged job ${second.number}`);
    expect([await statusOf(first), await statusOf(second)]).to.deep.equal(["claimed", "fraud"]);

    await search(page, ` https://judge.example/jobs/31337/${first.id}/ `);
    await sees(card(page, `Job ${first.number}`), "but tick 1 is wrong");
    expect(page.url()).to.equal(`${site.url}#chain=31337&job=${first.id}`);
    await page.goBack();
    await sees(card(page, `Job ${second.number}`), "Fraud proved.");
  });

  it("is settled only if honest and once its window is over; a bad one then becomes urgent", async () => {
    const { worker, node } = site.world;
    const [honest, bad] = [await site.world.claim(work(1)), await badClaim()];
    const page = await visit(linkTo(honest), { account: worker });
    await sees(page, "Valid: every tick is right");
    expect(await outcomes(page)).to.deep.equal(["Once settled 0.6 ETH 0.5 ETH"]);
    await sees(page, "There is nothing for this account to do now.");
    await skipTime(node, CLAIMABLE.window);
    await press(page, "Settle");
    await button(page, "Withdraw 0.6 ETH").waitFor();
    expect(await statusOf(honest)).to.equal("paid");

    await search(page, bad.id);
    await sees(page, "Challenge it now: the window is over");
    expect(await button(page, "Settle").count()).to.equal(0);
    await press(page, "Challenge the claim");
    await sees(page, "Fraud proved.");
  });

  it("offers the worker a decline, and anyone a refund once it has expired", async () => {
    const { client, node } = site.world;
    const [worker, stranger] = [devSigner(node, 5), devSigner(node, 6)];
    const offer = { worker: worker.address, judge: client.address, duration: 600 };
    const [declined, expired] = [await site.world.open(offer), await site.world.open(offer)];
    const page = await visit(linkTo(declined), { account: stranger });
    await sees(page, "The client is also the judge");
    await sees(page, "There is nothing for this account to do now.");
    expect(await outcomes(page)).to.include.members(["Full pay 1 ETH nothing", "Partial pay 0.5 ETH 0.5 ETH"]);
    await walletOf(page).set({ account: client.address });
    await sees(page, "As the judge, with tablet job grade: grade the worker's session");
    await walletOf(page).set({ account: worker.address });
    await press(page, "Decline the job");
    await sees(page, "The amount went back to the client.");
    expect([await statusOf(declined), await offers(page)]).to.deep.equal(["refunded", []]);

    await skipTime(node, 600);
    await search(page, expired.id);
    await sees(page, "Expired.");
    expect(await outcomes(page)).to.deep.equal(["Once refunded nothing 1 ETH"]);
    await press(page, "Refund the client");
    await sees(tray(page), `Refunded 1 ETH to the client of job ${expired.number}`);
    expect(await statusOf(expired)).to.equal("refunded");
  });

  it("shows a proved session with its grade and deliverable, and tells whether a file is one of them", async () => {
    const { contracts, tablet } = site.world;
    const deliverable = keccak256(stringToBytes("76127"));
    const { hash, verdict } = await proved(contracts, await site.world.open(), work(1), { grade: 1, deliverable });
    const page = await visit(`${site.url}#jobs`, { rpc: true });
    await drop(page, JSON.stringify(verdictJson(verdict), null, 2), "verdict.json");
    await sees(page, "Valid: every tick is right, and the session finished with partial pay");
    const handed = card(page, "What was handed in");
    for (const text of ["1: partial", deliverable, hash, verdict.traceHash]) await sees(handed, text);
    for (const [content, answer] of [
      [formatTraceFile(tablet, work(1)), "given is this job's session."],
      [formatTraceFile(tablet, work(2)), "given is not this job's session: tick 3 differs."],
      ["76127", "given is this job's deliverable."],
      ["76128", "given is neither a trace nor this job's deliverable."],
    ]) {
      await upload(page.getByLabel("Check a file"), "given", content);
      await sees(handed, answer);
    }
  });

  it("shows the rules that its client published, and explains its session by them", async () => {
    const { contracts, client } = site.world;
    const text =
      "format: agent-tablet/rules\nversion: 1\nevents: {wipe: {runs: rm}}\nrules: {keep_files: {deny: wipe}}";
    const tablet = compileRules(parseRules(text));
    await storeTablet(contracts, client, tablet);
    const moments = [
      { kind: "call", events: ["wipe"] },
      { kind: "end", grade: 2 },
    ];
    const trace = recordTrace(
      tablet,
      moments.map((moment) => inputsOf(tablet, moment)),
    );
    const job = await site.world.open({ tablet });
    await proved(contracts, job, trace, { grade: 2, tablet });
    const page = await visit(linkTo(job), { rpc: true });
    await sees(card(page, "Tick 0"), "Refused by keep_files");
    await sees(card(page, "Rules"), "deny wipe");
  });

  it("is listed for an address with its credit, on both releases, and withdrawn from each", async () => {
    const { node, tablet, worker, judge, contracts } = site.world;
    const client = devSigner(node, 7);
    const old = await deployFirstRelease(client);
    await storeTablet(old, client, tablet);
    const offer = { tablet, worker: worker.address, judge: judge.address };
    const fund = async (on, amount) => getJob(on, (await openJob(on, client, { ...offer, amount })).id);
    const [oldJob, newJob] = [await fund(old, parseEther("3")), await fund(contracts, 1_234_567_890_123_456_789n)];
    const { hash } = await proved(old, oldJob, work(1), { grade: 1 });
    await refundJob(contracts, worker, newJob.id);

    const page = await visit(`${site.url}#jobs`, { rpc: true, account: client, connects: false, viewport: PHONE });
    await search(page, client.address.toLowerCase());
    await sees(card(page, "Jobs"), "Refunded");
    await page.getByText("Jobs made with release 0.1.0").click();
    await enter(page, "Older escrows", old.escrow);
    await sees(card(page, "Jobs"), "Paid in part");
    expect(await texts(card(page, "Credit").locator(".amount"))).to.deep.equal(["1.234567890123456789 ETH", "1.5 ETH"]);
    await sees(page, "To withdraw, connect the wallet that holds this address.");

    await press(page, "Connect Test Wallet");
    await press(page, "Withdraw 1.5 ETH");
    await sees(tray(page), "Withdrew 1.5 ETH");
    expect(await creditOf(old, NATIVE, client.address)).to.equal(0n);
    await press(page, /Paid in part/);
    await sees(card(page, "What was handed in"), hash);
    await press(page, "All jobs");
    await press(page, /Refunded$/);
    await button(page, "Withdraw 1.234567890123456789 ETH").waitFor();
    const lines = await page.locator(".amount").evaluateAll((all) => all.map((it) => it.getClientRects().length));
    expect(new Set(lines)).to.deep.equal(new Set([1]));
    expect(await page.evaluate("document.documentElement.scrollWidth")).to.equal(PHONE.width);
    await press(page, "Withdraw 1.234567890123456789 ETH");
    await sees(page, "There is nothing for this account to do now.");
    expect(await creditOf(contracts, NATIVE, client.address)).to.equal(0n);
  });

  it("is never shown as honest when the node has lost its claim", async () => {
    const job = await badClaim();
    await skipTime(site.world.node, CLAIMABLE.window);
    const prepare = (page) =>
      page.route(`${new URL(site.world.url).origin}/**`, (route) => {
        const { id, method } = route.request().postDataJSON() ?? {};
        const lost = ["eth_getLogs", "eth_getBlockReceipts"].includes(method);
        return lost ? route.fulfill({ json: { jsonrpc: "2.0", id, result: [] } }) : route.continue();
      });
    const page = await visit(linkTo(job), { prepare, rpc: true, account: site.world.worker });
    await sees(page.getByRole("alert"), "The claim could not be checked:");
    expect(await page.getByText("Valid:").or(button(page, "Settle")).count()).to.equal(0);
  });

  it("names what is wrong with an id, an escrow, a chain or a search", async () => {
    const page = await visit(linkTo({ id: zeroHash }), { rpc: true });
    await sees(page.getByRole("alert"), `no job ${zeroHash}`);
    await search(page, `#escrow=${site.world.worker.address}&job=${zeroHash}`);
    await sees(page.getByRole("alert"), `there is no contract at ${site.world.worker.address}`);
    expect(new URL(page.url()).pathname).to.equal("/");
    await search(page, `https://judge.example/jobs/8453/${zeroHash}`);
    await sees(page, "This job is on Base (8453), but the RPC is for the local chain (31337).");
    await search(page, "my job");
    await sees(page.getByRole("alert"), "expected a job's link");
  });

  it("has a tablet that can be read from its address, with the RPC kept out of the link", async () => {
    const { url, contracts, tablet } = site.world;
    const page = await visit(site.url);
    await press(page, "Open another…");
    await page.getByLabel("RPC").fill(url);
    await enter(page, "Address and id", formatLocation(await locateTablet(contracts, tablet.hash)));
    await sees(page, tablet.sha256);
    expect(await select(page, "Tablet").locator("option").count()).to.equal(4);
    expect(page.url()).to.include("tablet=agents-v3").and.not.to.include(new URL(url).port);
  });
});
