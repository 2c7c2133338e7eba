import { expect } from "chai";
import { auditTraceFile } from "../../src/journal/audit.ts";
import { formatTraceFile } from "../../src/trace/file.ts";
import { session, startWorld } from "../support/chain.ts";
import { tablet } from "../support/cli.ts";
import { cleanUp, PAID, play, save, startGateway } from "./support/gateway.ts";

const edit = (text, line, change) =>
  text
    .trim()
    .split("\n")
    .map((row, i) => (i === line ? JSON.stringify({ ...JSON.parse(row), ...change }) : row))
    .join("\n");

describe("hash chains and anchors", () => {
  const later = cleanUp();
  let world;
  before(async () => (world = await startWorld()));
  after(() => world.stop());

  async function record(name, rows = PAID) {
    const { client } = await startGateway(later);
    await client.open({ session: name, client: "mine:1", bits: { tool_ok: "derived" } });
    await play(client, name, rows);
    return { client, text: await client.trace(name) };
  }

  it("finds every edit that a replay alone would pass", async () => {
    const { text } = await record("a");
    for (const [line, change] of [
      [0, { session: "b" }],
      [0, { shadow: true }],
      [0, { job: `0x${"11".repeat(32)}` }],
      [0, { bits: { tool_ok: "observed" } }],
      [0, { evidenceHead: `0x${"11".repeat(32)}` }],
      [0, { length: 3 }],
      [0, { head: undefined }],
      [1, { inputs: "0x0020" }],
      [2, { evidence: `0x${"11".repeat(32)}` }],
      [3, { bits: { tool_ok: "observed" } }],
    ]) {
      const { verdict, chain } = await auditTraceFile(save(edit(text, line, change)));
      expect([verdict, chain.flaw?.verdict], JSON.stringify(change)).to.deep.equal(["valid", "invalid"]);
    }
    const run = await tablet(["verify", save(edit(text, 1, { inputs: "0x0020" })), "--json"]);
    expect([run.status, run.json.verdict]).to.deep.equal([1, "invalid"]);
  });

  it("verifies a trace as people save it, from a pipe too, without a chain", async () => {
    const { text, client } = await record("a");
    const saved = `\ufeff\r\n${text.replace(/"0x([0-9a-f]+)"/g, (_, hex) => `"${hex.toUpperCase()}"`).replaceAll("\n", "\r\n\r\n")}`;
    const { status, json } = await tablet(["verify", "-", "--json"], { input: saved });
    expect([status, json.verdict, json.head]).to.deep.equal([0, "valid", (await client.summary("a")).head]);
    expect(json).not.to.have.property("anchored");
  });

  it("anchors in one transaction, once, and verifies against the sender's anchor only", async () => {
    const file = save((await record("once")).text);
    const before = await world.node.getBlockNumber();
    const { json } = await world.cli(["anchor", file, "--account", 1, "--json"]);
    expect((await world.node.getTransactionReceipt({ hash: json.hash })).status).to.equal("success");
    expect((await world.cli(["anchor", file, "--account", 1, "--json"])).json).to.include({ hash: null, length: 4 });
    expect(await world.node.getBlockNumber()).to.equal(before + 1n);

    const valid = await world.cli(["verify", file, "--anchor", world.worker.address, "--json"]);
    expect([valid.status, valid.json.anchored]).to.deep.equal([0, true]);
    const stranger = await world.cli(["verify", file, "--anchor", world.judge.address]);
    expect([stranger.status, stranger.stdout]).to.deep.equal([
      1,
      `${file}: invalid: that address has not anchored it\n`,
    ]);

    const rewritten = save((await record("once")).text);
    expect((await world.cli(["verify", rewritten, "--anchor", 1])).stdout).to.contain("not the log that was anchored");
    expect((await world.cli(["anchor", rewritten, "--account", 1])).status).to.equal(1);
  });

  it("notices a shortened log whose header was made to fit", async () => {
    const { client, text: short } = await record("cut");
    await client.step({ session: "cut", seq: 4, inputs: "" });
    await world.cli(["anchor", save(await client.trace("cut"))]);
    expect((await world.cli(["verify", save(short)])).status).to.equal(0);
    const { status, stdout } = await world.cli(["verify", save(short), "--anchor"]);
    expect([status, stdout.includes("5 ticks were anchored, and it has 4")]).to.deep.equal([3, true]);
  });

  it("anchors an open session only by force, and does not vouch for what came later", async () => {
    const { client, text } = await record("open", PAID.slice(0, 2));
    expect((await world.cli(["anchor", save(text)])).status).to.equal(3);
    expect((await world.cli(["anchor", save(text), "--force"])).status).to.equal(0);
    await play(client, "open", PAID);
    const { status, stdout } = await world.cli(["verify", save(await client.trace("open")), "--anchor"]);
    expect([status, stdout.includes("only its first 2 ticks")]).to.deep.equal([3, true]);
  });

  it("anchors a trace that no gateway wrote, and never a wrong one", async () => {
    const text = formatTraceFile(world.tablet, session(world.tablet, ...PAID));
    expect((await world.cli(["anchor", save(edit(text, 2, { outputs: "0x000000" }))])).status).to.equal(1);
    expect((await world.cli(["anchor", save(text)])).status).to.equal(0);
    const both = await world.cli([
      "verify",
      save(text),
      save(edit(text, 1, { inputs: "0x0020" })),
      "--json",
      "--anchor",
    ]);
    expect(both.json.traces.map(({ verdict }) => verdict)).to.deep.equal(["valid", "invalid"]);
  });

  it("cannot vouch for a trace when the anchor cannot be read", async () => {
    const file = save((await record("a")).text);
    const { status, stdout } = await tablet([
      "verify",
      file,
      "--rpc",
      world.url,
      "--anchor",
      "--escrow",
      world.worker.address,
    ]);
    expect([status, stdout]).to.deep.equal([2, ""]);
  });
});
