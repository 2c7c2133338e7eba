import { expect } from "chai";
import { numberToHex, parseEther, zeroHash } from "viem";
import { devAccount, skipTime } from "../../src/chain/dev.ts";
import { creditOf, getJob } from "../../src/chain/jobs.ts";
import { locateTablet } from "../../src/chain/registry.ts";
import { NATIVE } from "../../src/chain/tokens.ts";
import { formatLocation } from "../../src/netlist/circuit.ts";
import { servePage } from "../../src/ui/page.ts";
import { CLAIMABLE, session, startWorld } from "../support/chain.ts";
import { button, card, describeBrowser, press, sees, texts } from "./browser.ts";

describeBrowser("the job view", (open) => {
  let world, server;
  before(async () => {
    [world, server] = await Promise.all([startWorld(), servePage(0)]);
  });
  after(() => Promise.all([world?.stop(), server?.close()]));

  const work = (judge) => session(world.tablet, "", "model_tool,tool_known", "tool_ok", `model_done,judge=${judge}`);
  function badClaim() {
    const trace = work(2);
    trace.outputs[1] ^= 1;
    return world.claim(trace);
  }

  /** An EIP-1193 wallet that holds one of the node's unlocked accounts. It starts on `chain`, and may decline. */
  function wallet(address, { chain = world.node.chain.id, declines = [] } = {}) {
    const asked = [];
    async function answer({ method, params }) {
      asked.push(method);
      if (declines.includes(method)) return { error: { code: 4001, message: "User rejected the request." } };
      if (method === "eth_requestAccounts") return { result: [address] };
      if (method === "eth_chainId") return { result: numberToHex(chain) };
      if (method !== "wallet_switchEthereumChain") return { result: await world.node.request({ method, params }) };
      chain = Number(params[0].chainId);
      return { result: null };
    }
    async function prepare(page) {
      await page.exposeFunction("answer", answer);
      await page.addInitScript(() => {
        globalThis.ethereum = {
          async request(call) {
            const { result, error } = await globalThis.answer(call);
            if (error) throw Object.assign(new Error(error.message), error);
            return result;
          },
        };
      });
    }
    return { prepare, sent: () => asked.filter((method) => method.endsWith("sendTransaction")).length };
  }

  async function openJob(id, { prepare } = {}) {
    const url = `${server.url}#escrow=${world.contracts.escrow}&job=${id}`;
    const page = await open({ url, allow: [world.url], prepare });
    await card(page, "A job on chain").getByLabel("RPC").fill(world.url);
    await press(page, "Open the job");
    return page;
  }
  const outcomes = (page) => texts(page.locator(".outcomes tbody tr"));
  const statusOf = async (job) => (await getJob(world.contracts, job.id)).status;

  it("challenges a bad claim through the wallet, and withdraws the bounty", async () => {
    const job = await badClaim();
    const { address } = world.challenger;
    const page = await openJob(job.id, wallet(address, { chain: 1 }));
    await sees(page, /Claimed\. 4 ticks for full pay, but tick 1 is wrong\. (2h|1h 5\dm) left in the window/);
    await sees(page, "self-reported");
    await sees(page, job.terms.worker);
    expect(await outcomes(page)).to.deep.equal([
      "If challenged nothing 1.05 ETH 0.05 ETH",
      "If nobody challenges 1.1 ETH nothing nothing",
    ]);
    expect(await button(page, "Settle").count()).to.equal(0);
    await press(page, "Compare with the chain's step");
    await sees(card(page, "Tick 1"), "The chain agrees with this page, and disagrees with the claim.");
    await press(page, "Next tick");
    await press(page, "Compare with the chain's step");
    await sees(card(page, "Tick 2"), "The chain agrees with this page, and agrees with the claim.");

    await press(page, "Challenge the claim");
    await sees(page, "Fraud proved.");
    expect(await statusOf(job)).to.equal("fraud");
    expect(await creditOf(world.contracts, NATIVE, address)).to.equal(parseEther("0.05"));
    const before = await world.node.getBalance({ address });
    await press(page, "Withdraw 0.05 ETH");
    await sees(page, `${address} has 0 ETH in credit`);
    expect((await world.node.getBalance({ address })) - before > parseEther("0.049")).to.equal(true);
  });

  it("settles an honest claim only once its window is over, and notices that by itself", async () => {
    const job = await world.claim(work(1));
    const page = await openJob(job.id, wallet(world.worker.address));
    await sees(page, "Valid: every tick is right");
    expect(await outcomes(page)).to.deep.equal(["Once settled 0.6 ETH 0.5 ETH"]);
    expect(await button(page, "Settle").isDisabled()).to.equal(true);
    expect(await button(page, "Challenge the claim").count()).to.equal(0);
    await skipTime(world.node, CLAIMABLE.window);
    await press(page, "Settle");
    await button(page, "Withdraw 0.6 ETH").waitFor();
    expect(await statusOf(job)).to.equal("paid");
  });

  it("shows an open job's warnings and payouts, and refunds it after the deadline", async () => {
    const job = await world.open({ judge: world.client.address, duration: 600 });
    const page = await openJob(job.id, wallet(devAccount(5).address));
    await sees(page, "the client is also the judge");
    await sees(page, /Open\. .* left until the deadline/);
    expect(await outcomes(page)).to.deep.equal([
      "Full pay 1 ETH nothing",
      "Partial pay 0.5 ETH 0.5 ETH",
      "No pay, or refunded nothing 1 ETH",
    ]);
    await skipTime(world.node, 600);
    await press(page, "Open the job");
    await press(page, "Refund the client");
    await sees(page, "The amount went back to the client.");
    expect(await statusOf(job)).to.equal("refunded");
  });

  it("sends nothing without a wallet, on another chain or when the user declines, and says why", async () => {
    const job = await badClaim();
    const { address } = world.challenger;
    const elsewhere = wallet(address, { chain: 56, declines: ["wallet_switchEthereumChain"] });
    const declining = wallet(address, { declines: ["eth_sendTransaction"] });
    for (const [given, reason] of [
      [undefined, "offers the page no wallet"],
      [elsewhere, "the wallet is on chain 56, and did not switch to chain 31337"],
      [declining, "User rejected the request"],
    ]) {
      const page = await openJob(job.id, given);
      await press(page, "Challenge the claim");
      await sees(page.getByRole("alert"), reason);
    }
    expect([elsewhere.sent(), declining.sent(), await statusOf(job)]).to.deep.equal([0, 1, "claimed"]);
  });

  it("never shows a claim as honest when the node has lost its log", async () => {
    const job = await badClaim();
    await skipTime(world.node, CLAIMABLE.window);
    const pruned = (page) =>
      page.route(`${new URL(world.url).origin}/**`, (route) => {
        const { id, method } = route.request().postDataJSON() ?? {};
        return method === "eth_getLogs"
          ? route.fulfill({ json: { jsonrpc: "2.0", id, result: [] } })
          : route.continue();
      });
    const page = await openJob(job.id, { prepare: pruned });
    await sees(page.getByRole("alert"), /The claim could not be checked: the node has no log/);
    expect(await page.getByText("Valid:").or(button(page, "Settle")).count()).to.equal(0);
  });

  it("names what is wrong with an id or an escrow", async () => {
    const page = await openJob(zeroHash);
    await sees(page.getByRole("alert"), `has no job ${zeroHash}`);
    await page.getByLabel("Escrow").fill(world.worker.address);
    await press(page, "Open the job");
    await sees(page.getByRole("alert"), `there is no contract at ${world.worker.address}`);
  });

  it("reads a tablet from an address, and keeps the RPC out of the link", async () => {
    const page = await open({ url: server.url, allow: [world.url] });
    await page.getByRole("combobox", { name: "Tablet" }).selectOption({ label: "agents-v2" });
    await press(page, "Open another…");
    await page.getByLabel("RPC").fill(world.url);
    await page
      .getByLabel("Address and id")
      .fill(formatLocation(await locateTablet(world.contracts, world.tablet.hash)));
    await press(page, "Read the tablet");
    await sees(page, world.tablet.sha256);
    await page.waitForURL(/tablet=agents-v3/);
    expect(new URL(page.url()).hash).not.to.include(new URL(world.url).port);
  });
});
