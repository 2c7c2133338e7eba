import { expect } from "chai";
import { parseEther } from "viem";
import { devSigner } from "../../src/chain/dev.ts";
import { openJob, refundJob } from "../../src/chain/funding.ts";
import { creditOf } from "../../src/chain/jobs.ts";
import { NATIVE } from "../../src/chain/tokens.ts";
import { button, card, describeBrowser, press, select, sees } from "./browser.ts";
import { enter, search, tray, withJobs } from "./jobs.ts";
import { walletScript, walletOf } from "./wallet.ts";

const SEND = "eth_sendTransaction";

describeBrowser("the page's wallet", (open) => {
  const site = withJobs(open);
  const { visit, linkTo, badClaim, statusOf } = site;

  async function withCredit(index, amount) {
    const { node, contracts, tablet, worker, judge } = site.world;
    const client = devSigner(node, index);
    const offer = { tablet, worker: worker.address, judge: judge.address, amount: parseEther(amount) };
    const job = await openJob(contracts, client, offer);
    await refundJob(contracts, worker, job.id);
    return { ...client, job, credit: () => creditOf(contracts, NATIVE, client.address) };
  }

  it("is chosen among those that announce themselves, or else is window.ethereum, or is missing", async () => {
    const { worker, judge, url } = site.world;
    const second = { name: "Other Wallet", account: judge.address, chain: 31337, nodes: { 31337: url } };
    const page = await visit(`${site.url}#jobs`, { account: worker, connects: false });
    await page.evaluate(walletScript(second));
    await press(page, "Connect Other Wallet");
    await sees(page, "In Other Wallet, on the local chain (31337)");
    await sees(page.locator(".whose"), judge.address);
    expect(await walletOf(page).asked("eth_requestAccounts")).to.deep.equal([]);

    const old = await visit(`${site.url}#jobs`, { account: worker, wallet: { announces: false } });
    await sees(old.locator(".whose"), worker.address);
    const none = await visit(linkTo(await badClaim()), { rpc: true });
    await sees(none, "This browser offers the page no wallet.");
    expect(await button(none, "Challenge the claim").isDisabled()).to.equal(true);
  });

  it("is followed to another account, and never sends for one that is not shown", async () => {
    const [small, large] = [await withCredit(5, "0.1"), await withCredit(6, "2.2")];
    const page = await visit(linkTo(small.job), { account: small });
    const wallet = walletOf(page);
    await button(page, "Withdraw 0.1 ETH").waitFor();
    await wallet.set({ account: large.address, silently: true });
    await press(page, "Withdraw 0.1 ETH");
    await sees(tray(page), "The wallet has changed to another account, so nothing was sent.");
    await button(page, "Withdraw 2.2 ETH").waitFor();
    expect(await wallet.asked(SEND)).to.deep.equal([]);

    await wallet.set({ account: small.address });
    await press(page, "Withdraw 0.1 ETH");
    await sees(tray(page), new RegExp(`Withdrew 0.1 ETH\\s*Account ${small.address}`));
    expect([await small.credit(), await large.credit()]).to.deep.equal([0n, parseEther("2.2")]);

    await press(page, "All jobs");
    await wallet.set({ account: large.address });
    await sees(card(page, "Credit"), "2.2 ETH");
    await wallet.set({ account: null });
    await button(page, "Connect Test Wallet").waitFor();
    expect(await button(page, /^Withdraw/).count()).to.equal(0);
  });

  it("is followed to another chain, and is asked to add one that it lacks", async () => {
    const { challenger, url } = site.world;
    const job = await badClaim();
    const page = await visit(linkTo(job), { account: challenger });
    const wallet = walletOf(page);
    await button(page, "Challenge the claim").waitFor();
    await wallet.set({ chain: 56 });
    await sees(page, "This job is on the local chain (31337), but the wallet is on BNB Smart Chain (56).");
    expect(await button(page, "Challenge the claim").count()).to.equal(0);
    await press(page, "Switch the wallet to the local chain (31337)");
    await button(page, "Challenge the claim").waitFor();

    await search(page, `/jobs/777/${job.id}`);
    await press(page, "Switch the wallet to chain 777");
    await sees(page.getByRole("alert"), "the wallet lacks chain 777; enter an RPC for it");

    await wallet.set({ chain: 56, nodes: {} });
    await enter(page, "RPC", url);
    await page.goBack();
    await press(page, "Challenge the claim");
    await sees(page, "Fraud proved.");
    const [added] = await wallet.asked("wallet_addEthereumChain");
    expect(added).to.deep.include({ chainId: "0x7a69", rpcUrls: [url] });
  });

  it("may reject anything, and then nothing is sent", async () => {
    const job = await badClaim();
    const rejects = ["eth_requestAccounts"];
    const options = { account: site.world.challenger, rpc: true, connects: false, wallet: { rejects, chain: 56 } };
    const page = await visit(linkTo(job), options);
    const wallet = walletOf(page);
    await press(page, "Connect Test Wallet");
    await sees(page.getByRole("alert"), "you declined it in the wallet");
    for (const [method, sends] of [
      ["wallet_switchEthereumChain", 0],
      [SEND, 1],
    ]) {
      await wallet.set({ rejects: [method] });
      if (sends === 0) await press(page, "Connect Test Wallet");
      await press(page, "Challenge the claim");
      await sees(tray(page), "You declined it in the wallet.");
      expect(await wallet.asked(SEND)).to.have.length(sends);
      await press(page, /^Dismiss/);
    }
    expect(await statusOf(job)).to.equal("claimed");
  });

  it("may hang, which blocks only that request, and a late answer is still shown", async () => {
    const [first, second] = [await badClaim(), await badClaim()];
    const page = await visit(linkTo(first), { account: site.world.challenger, wallet: { hangs: [SEND] } });
    await press(page, "Challenge the claim");
    await page.waitForFunction("standIns['Test Wallet'].asked().length === 2");
    await sees(tray(page), "Waiting for you to confirm it in the wallet.");
    expect(await button(page, "Challenge the claim").isDisabled()).to.equal(true);
    await search(page, second.id);
    await card(page, `Job ${second.number}`).waitFor();
    expect(await button(page, "Challenge the claim").isDisabled()).to.equal(false);

    await press(page, /^Dismiss/);
    await walletOf(page).release();
    await sees(tray(page), `Challenged job ${first.number}`);
    expect([await statusOf(first), await statusOf(second)]).to.deep.equal(["fraud", "claimed"]);
  });
});

describeBrowser("the page's node", (open) => {
  const site = withJobs(open);

  /** Puts `trouble.answer` in front of the node: an HTTP status, "hang", or a function that may give either. */
  async function troubled(job, answer) {
    const trouble = { answer, struck: 0 };
    const prepare = (page) =>
      page.route(`${new URL(site.world.url).origin}/**`, (route) => {
        const status = typeof trouble.answer === "function" ? trouble.answer() : trouble.answer;
        if (!status) return route.continue();
        trouble.struck++;
        if (status !== "hang") return route.fulfill({ status, body: "no" });
      });
    return { trouble, page: await site.visit(site.linkTo(job), { prepare, rpc: true }) };
  }

  it("is said to hang within seconds, and the warning goes when it is back", async () => {
    const { page, trouble } = await troubled(await site.world.open());
    await sees(page, "Open.");
    trouble.answer = "hang";
    await sees(page, "What follows may be out of date: the node is slow to answer.");
    trouble.answer = undefined;
    await page.getByText("out of date").waitFor({ state: "detached" });
    await sees(page, "Open.");
  });

  it("is quoted when it refuses, and is tried until it answers", async () => {
    const { page, trouble } = await troubled(await site.world.open(), 401);
    for (const status of [401, 429, 500]) {
      trouble.answer = status;
      await sees(page.getByRole("alert"), `HTTP ${status}`);
    }
    trouble.answer = undefined;
    await sees(page, "Open.");
    expect(await page.getByRole("alert").count()).to.equal(0);
  });

  it("may limit the rate of requests", async () => {
    let requests = 0;
    const { page, trouble } = await troubled(await site.badClaim(), () => ++requests % 3 === 0 && 429);
    await sees(page, "but tick 1 is wrong");
    expect(trouble.struck).to.be.above(1);
  });
});

describeBrowser("a transaction that needs three confirmations", (open) => {
  const site = withJobs(open, { args: ["--chain-id", "97"] });

  it("shows its hash at once, and outlasts another tab, another job and a reload", async () => {
    const { node, challenger, url } = site.world;
    const [job, other] = [await site.badClaim(), await site.world.open()];
    const mine = () => node.request({ method: "evm_mine" });
    await node.request({ method: "evm_setAutomine", params: [false] });
    const page = await site.visit(site.linkTo(job), { account: challenger, rpc: true });
    await press(page, "Challenge the claim");
    await sees(tray(page), "Sent. Waiting for the chain to confirm it.");
    const [hash] = (await node.getBlock({ blockTag: "pending" })).transactions;
    await sees(tray(page), hash);

    await search(page, other.id);
    await press(page, "Simulator");
    await select(page, "Tablet").waitFor();
    await sees(tray(page), hash);
    await page.goBack();
    await card(page, `Job ${other.number}`).waitFor();
    await page.goBack();
    await card(page, `Job ${job.number}`).waitFor();
    await page.reload();
    await sees(card(page, `Job ${job.number}`), "Claimed.");
    await sees(page.getByRole("group", { name: "Wallet" }), challenger.address);
    expect(await page.getByRole("textbox", { name: "RPC" }).inputValue()).to.equal(url);
    expect(await button(page, "Challenge the claim").isDisabled()).to.equal(true);

    await mine();
    await mine();
    await sees(page, "Fraud proved.");
    await sees(tray(page), "Sent. Waiting for the chain to confirm it.");
    await mine();
    await sees(tray(page), new RegExp(`Challenged job ${job.number} .* which earns 0.05 BNB`));
    expect(await walletOf(page).asked(SEND)).to.have.length(1);
  });
});
