import { expect } from "chai";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { chainTime, connect } from "../../src/chain/connect.ts";
import { devSigner, skipTime } from "../../src/chain/dev.ts";
import { listJobs } from "../../src/chain/jobs.ts";
import { deployTablet } from "../../src/files/deployments.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { startWorld } from "../support/chain.ts";
import { scratch, startTablet, tablet as runTablet } from "../support/cli.ts";
import { startHardhatNode } from "../support/hardhat.ts";
import { postClaims } from "./claims.ts";
import { rpcError } from "../support/proxy.ts";
import { approvedToken, BAD, eventsOf, HONEST, named, useStage } from "./support.ts";

describe("tablet watch", () => {
  const stage = useStage();
  const once = (flags, options) => stage.cli(["watch", "--once", ...flags], options);

  it("challenges a stranger's bad claims in coin and, with a budget, in a token, and ends before they are final", async () => {
    const token = await approvedToken(stage);
    const ids = await stage.post(BAD, HONEST, { ...BAD, terms: { token, bond: 5_000_000n } });
    const { status, stdout } = await once(["--account", 4, "--budget", "0.1"]);
    expect(status).to.equal(0);
    expect(await stage.statuses(ids)).to.deep.equal(["fraud", "claimed", "fraud"]);
    expect(stdout).to.match(new RegExp(`^\\S+Z bad +job ${ids[0]}: tick 1 breaks the tablet's rules`, "m"));
    expect(stdout).to.match(/summary +block \d+: open claims: 1 honest; \d unfinalized; so far 2 challenged\n$/);
  });

  it("only reports when told to, with nothing but the URL and the address, and exits 1", async () => {
    const ids = await stage.post(BAD, HONEST);
    const flags = ["--report-only", "--json", "--escrow", stage.contracts.escrow];
    const run = await once(flags, { cwd: scratch(), env: { TABLET_PRIVATE_KEY: "not even a key" } });
    expect(run.status).to.equal(1);
    expect(named(eventsOf(run), "skipped")[0]).to.include({ job: ids[0], tick: 1, reason: "report-only" });
    expect(eventsOf(run).at(-1)).to.include({ event: "summary", claims: 2, honest: 1, bad: 1, skipped: 1 });
    expect(await stage.statuses(ids)).to.deep.equal(["claimed", "claimed"]);
  });

  it("takes clients, prices and amounts from its flags", async () => {
    const token = await approvedToken(stage);
    const client = stage.witness.address;
    const plans = [{ client, bond: 1n }, { token, bond: 10n ** 7n }, { bond: 1n }].map((terms) => ({ ...BAD, terms }));
    const ids = await stage.post(...plans);
    const flags = ["--client", "3,7", "--price", `${token.toLowerCase()}=0.001`, "--budget", "0", "--reserve", "1.5"];
    expect((await once(["--account", 4, ...flags])).status).to.equal(0);
    expect(await stage.statuses(ids)).to.deep.equal(["fraud", "fraud", "claimed"]);
  });

  it("keeps the key and the URL's secrets out of the log, even when the node quotes them", async () => {
    await stage.post(BAD);
    const key = generatePrivateKey();
    await stage.anvil.setBalance({ address: privateKeyToAddress(key), value: 10n ** 18n });
    const rpc = `${stage.proxy.url.replace("//", "//me:SECRETword@")}/v3/SECRETpath?key=SECRET%2Bquery`;
    stage.proxy.rule = ({ method }) =>
      method === "eth_sendRawTransaction" ? rpcError(-32000, `no credit for SECRET+query at ${rpc}`) : undefined;
    const { status, stdout, stderr } = await once([], { env: { TABLET_RPC: rpc, TABLET_PRIVATE_KEY: key } });
    expect(status).to.equal(2);
    expect(stdout).to.match(/ALARM .*no credit for \*\*\*/);
    expect(stdout + stderr).not.to.match(new RegExp(`SECRET|${key.slice(2)}`));
  });

  it("waits for a node that is not up yet, though with --once it exits 2", async () => {
    const ids = await stage.post(BAD);
    stage.proxy.rule = () => "drop";
    const run = startTablet(["watch", "--rpc", stage.proxy.url], { cwd: stage.cwd });
    try {
      const [failed] = await Promise.all([
        once(["--rpc", stage.proxy.url]),
        run.waitFor(/ALARM +waiting for the node/),
      ]);
      expect(failed.status).to.equal(2);
      expect(failed.stderr).to.contain("no node answers");
      stage.proxy.rule = () => {};
      await run.waitFor(/challenged/);
    } finally {
      await run.stop();
    }
    expect(await stage.statuses(ids)).to.deep.equal(["fraud"]);
  });

  it("names the cause of bad input, and does not wait for it to mend", async () => {
    for (const [flags, message] of [
      [["--client", "0x12"], /--client: "0x12" is not an address/],
      [["--price", "0.5"], /--price: write the token's address/],
      [["--reserve", "1,5"], /--reserve: "1,5" is not an amount/],
      [["--interval", "3h"], /at most 30m/],
      [["--escrow", stage.client.address], /there is no contract/],
    ]) {
      const { status, stderr } = await stage.cli(["watch", ...flags]);
      expect(stderr).to.match(message);
      expect(status).to.equal(2);
    }
  });
});

describe("tablet watch on both releases", () => {
  let world;
  after(() => world.stop());

  it("challenges and settles on each, also where one id is a job in both", async () => {
    world = await startWorld({ release: 1 });
    const { tablet, cwd } = world;
    const all = [world.contracts, (await deployTablet(world.client, tablet, { cwd })).contracts];
    expect(all.map(({ release }) => release)).to.deep.equal([1, 2]);
    const terms = { salt: `0x${"11".repeat(32)}`, deadline: (await chainTime(world.node)) + 86_400 };
    const post = (contracts) =>
      postClaims({ contracts, tablet }, [{ ...BAD, terms }, HONEST, { calls: 200, wrong: 300 }]);
    expect((await post(all[0]))[0]).to.equal((await post(all[1]))[0]);
    const statuses = () => Promise.all(all.map(async (it) => (await listJobs(it)).map(({ status }) => status)));
    const watch = (...flags) => world.cli(["watch", "--once", "--json", "--account", 4, ...flags]);

    const run = await watch("--client", 0);
    expect(run.status, run.stdout).to.equal(0);
    expect(eventsOf(run).at(-1)).to.include({ challenged: 4, honest: 2 });
    expect(await statuses()).to.deep.equal(Array(2).fill(["fraud", "claimed", "fraud"]));
    await skipTime(world.node, 7200);
    await watch("--settle");
    expect(await statuses()).to.deep.equal(Array(2).fill(["fraud", "paid", "fraud"]));
  });
});

describe("tablet watch on hardhat node", () => {
  let hardhat;
  after(() => hardhat.stop());

  it("challenges and settles", async () => {
    hardhat = await startHardhatNode();
    const { url } = hardhat;
    const [node, cwd, tablet] = [await connect(url), scratch(), bundledTablet("agents-v3")];
    const { contracts } = await deployTablet(devSigner(node, 0), tablet, { cwd });
    await postClaims({ contracts, tablet }, [BAD, HONEST, { calls: 200, wrong: 401 }]);
    await skipTime(node, 7200);
    const run = await runTablet(["watch", "--once", "--settle", "--json", "--account", 4, "--rpc", url], { cwd });
    expect(run.status, run.stdout).to.equal(0);
    expect(eventsOf(run).at(-1)).to.include({ challenged: 2, settled: 1, claims: 0, unfinalized: 0 });
    expect((await listJobs(contracts)).map(({ status }) => status)).to.deep.equal(["fraud", "paid", "fraud"]);
  });
});
