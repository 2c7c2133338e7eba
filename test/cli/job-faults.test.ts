import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { toFunctionSelector } from "viem";
import { attachContracts, challengeCall, connect, getJob, listClaims, listJobs, send } from "../../src/chain/index.ts";
import { localSessions, openJournal } from "../../src/gateway/index.ts";
import { formatTraceFile } from "../../src/trace/file.ts";
import { startWorld } from "../support/chain.ts";
import { scratch } from "../support/cli.ts";
import { fails, succeeds } from "../support/expect.ts";
import { gradedSession, session, tamper } from "../support/sessions.ts";
import { deployToken, deployWallet } from "../support/tokens.ts";
import { rpcError, startProxy, withoutLogs } from "../support/proxy.ts";

describe("tablet job, when others misbehave", () => {
  let world, proxy;
  const run = (line) => world.cli(["job", ...line.split(" "), "--rpc", proxy.url, "--json"]);
  const ok = (line) => succeeds(run(line));
  const OPEN = "open --worker 1 --judge 2 --amount 1";
  const bad = () => tamper(gradedSession(world.tablet, 2), 3);
  const calls = (signature) => (call) => call.params?.[0]?.data?.startsWith(toFunctionSelector(signature));

  beforeEach(async () => {
    world = await startWorld();
    proxy = await startProxy(world.url);
    writeFileSync(join(world.cwd, "full"), formatTraceFile(world.tablet, gradedSession(world.tablet, 2)));
    writeFileSync(join(world.cwd, "aborted"), formatTraceFile(world.tablet, session(world.tablet, "budget_low")));
  });
  afterEach(() => Promise.all([proxy.stop(), world.stop()]));

  it("reports a job as opened when the node fails right after taking the money", async () => {
    proxy.rule = (call) => (calls("getDetails(bytes32)")(call) ? rpcError(-32000, "header not found") : undefined);
    const { job } = await ok(OPEN);
    expect(await getJob(world.contracts, job)).to.include({ status: "open" });
  });

  it("reports one job as opened when the answer to sending is lost and the node then denies knowing it", async () => {
    let sends = 0;
    proxy.rule = async ({ method }, forward) => {
      if (method === "eth_getTransactionByHash") return { result: null };
      if (method === "eth_sendRawTransaction")
        return sends++ ? rpcError(-32000, "already known") : (await forward(), 502);
    };
    const { job } = await ok(OPEN);
    expect((await listJobs(world.contracts)).map(({ id }) => id)).to.deep.equal([job]);
  });

  it("sends again after a rate limit, and reports a plain refusal as one", async () => {
    let sends = 0;
    proxy.rule = ({ method }) =>
      method === "eth_sendRawTransaction" ? (sends++ ? rpcError(-32000, "txpool is full") : 429) : undefined;
    await fails(run(OPEN), 2, /txpool is full/);
    expect(sends).to.equal(2);
  });

  it("says that a claim is unchecked when the node has pruned its log", async () => {
    const { id } = await world.claim(bad());
    expect(await ok(`show ${id}`)).to.include({ replay: "wrong" });
    proxy.rule = withoutLogs();
    const shown = await ok(`show ${id}`);
    expect(shown.replay).to.equal("unchecked");
    expect(shown.warnings.join()).to.contain("NOT CHECKED");
    for (const action of ["challenge", "settle"]) await fails(run(`${action} ${id}`), 2, /no log of the claim/);
  });

  it("takes no claims on a chain whose contracts see another block number", async () => {
    proxy.rule = ({ method, params }) =>
      method === "eth_call" && !params[0].to ? { result: "0x01000000" } : undefined;
    await fails(run(`${OPEN} --window 2h --bond 1`), 2, /a claim could not be watched/);
    await ok(OPEN);
  });

  it("lists and shows jobs in a token whose every call fails", async () => {
    const token = await deployToken(world.client, { holders: [world.client.address] });
    const { id } = await world.open({ token: token.address, amount: 7n });
    await world.node.request({ method: "anvil_setCode", params: [token.address, "0xfe"] });
    for (const args of [["list"], ["show", id]])
      expect((await world.cli(["job", ...args])).stdout).to.contain("7 units");
  });

  it("gives a smart-wallet witness nothing to sign for a session that it did not see", async () => {
    const { job } = await ok(`${OPEN} --witness ${(await deployWallet(world.witness)).address}`);
    await ok(`grade ${job} full --grade 2 --out v --account 2`);
    await fails(run(`cosign ${job} aborted --verdict v --typed-data`), 1, /for another trace/);
    expect(await ok(`cosign ${job} full --verdict v --typed-data`)).to.include({ primaryType: "Verdict" });
    await fails(run(`grade ${job} aborted --grade 0 --out w --typed-data`), 1, /signs only once/);
  });

  /** Saves a session that a gateway recorded for a job, and gives its text. */
  async function recordFor(job, file, options = {}) {
    const journal = openJournal({ directory: scratch(), tablet: world.tablet });
    const sessions = localSessions(journal);
    await sessions.open({ session: "s", job, ...options });
    const rows = ["", "model_tool,tool_known", "", "tool_ok", `model_done,judge=${options.shadow ? 0 : 2}`];
    for (const [seq, inputs] of rows.entries()) await sessions.step({ session: "s", seq, inputs });
    const text = await sessions.trace("s");
    journal.close();
    writeFileSync(join(world.cwd, file), text);
    return text;
  }

  it("has the witness refuse an evidence head that is not its own, and a second verdict", async () => {
    const { job } = await ok(`${OPEN} --witness 3`);
    await recordFor(job, "recorded");
    await ok(`grade ${job} recorded --grade 2 --out v --account 2 --data judge`);
    await fails(run(`cosign ${job} full --verdict v --account 3`), 1, /another evidence head/);
    await ok(`cosign ${job} recorded --verdict v --account 3`);
    await ok(`grade ${job} full --grade 2 --out w --account 2 --force`);
    await fails(run(`cosign ${job} full --verdict w --account 3`), 1, /signs only once/);
  });

  it("has the judge refuse a gateway's session that is another job's, a shadow, or edited to hide either", async () => {
    const [{ job }, other] = [await ok(OPEN), await ok(OPEN)];
    const grade = (file) => run(`grade ${job} ${file} --grade 2 --out v --account 2`);
    const [foreign, shadow] = [
      await recordFor(other.job, "foreign"),
      await recordFor(undefined, "shadow", { shadow: true }),
    ];
    await fails(grade("foreign"), 1, /opened for another job/);
    await fails(grade("shadow"), 1, /shadow session/);
    for (const edited of [foreign.replace(other.job, job), shadow.replace('"shadow":true,', "")]) {
      writeFileSync(join(world.cwd, "edited"), edited);
      await fails(grade("edited"), 1, /hash chain is broken/);
    }
  });

  it("takes a signature that ends in 0 or 1, and refuses one with a high s as the escrow would", async () => {
    const { job } = await ok(OPEN);
    const signature = await world.judge.wallet.signTypedData(
      await ok(`grade ${job} full --grade 2 --out v --typed-data`),
    );
    const [r, s, v] = [
      signature.slice(0, 66),
      BigInt(`0x${signature.slice(66, 130)}`),
      Number(`0x${signature.slice(130)}`),
    ];
    const order = 0xfffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141n;
    await fails(
      run(`grade ${job} full --grade 2 --out v --signature ${r}${(order - s).toString(16)}${(55 - v).toString(16)}`),
      1,
      /does not sign/,
    );
    await ok(`grade ${job} full --grade 2 --out v --signature ${signature.slice(0, 130)}0${v - 27}`);
    expect(JSON.parse(readFileSync(join(world.cwd, "v"), "utf8")).judgeSignature).to.equal(signature);
    await ok(`prove ${job} full --verdict v --account 1`);
  });

  it("lists every open claim though claims close, and old blocks are forgotten, between pages", async function () {
    this.timeout(300_000);
    const trace = bad();
    const claims = [];
    while (claims.length < 203) claims.push(await world.claim(trace));
    const contracts = await attachContracts(await connect(proxy.url), world.contracts.escrow);
    const block = await world.node.getBlockNumber();
    let closed = 0;
    proxy.rule = async (call, forward) => {
      if (closed && call.params[1] !== "latest") return rpcError(-32000, "missing trie node");
      const answer = await forward();
      await send(world.challenger, challengeCall(world.contracts, claims[closed++], trace, 3));
      return answer;
    };
    const listed = (await listClaims(contracts, block)).map(({ id }) => id);
    expect(listed).to.include.members(claims.slice(closed).map(({ id }) => id));
    expect(new Set(listed).size).to.equal(listed.length);
  });
});
