import { closeSync, copyFileSync, openSync, readFileSync, statSync, writeSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { pruneJournal } from "../../src/journal/upkeep.ts";
import { hookAgent } from "../adapters/support/agent.ts";
import { SCENARIOS } from "../adapters/support/scenarios.ts";
import { scratch, tablet } from "../support/cli.ts";
import { cleanUp, PAID, play, save, startGateway, startServe } from "./support/gateway.ts";

describe("keeping a journal", () => {
  const later = cleanUp();
  const explain = async (data, id = "a") => (await tablet(["sessions", id, "--data", data, "--json"])).json;

  it("leaves journal.db whole when the gateway stops", async () => {
    const [gateway, copy] = [await startServe(later), scratch()];
    await play(gateway.client, "a", PAID);
    await gateway.stop();
    copyFileSync(join(gateway.directory, "journal.db"), join(copy, "journal.db"));
    expect(await explain(copy)).to.include({ ticks: 4, intact: true });
  });

  it("backs up beside a running gateway, privately, and never over a file", async () => {
    const [{ client, cli }, copy] = [await startGateway(later), scratch()];
    const file = join(copy, "journal.db");
    await play(client, "a", PAID);
    expect((await cli(["sessions", "--backup", file])).status).to.equal(0);
    expect([await explain(copy).then((it) => it.ticks), statSync(file).mode & 0o777]).to.deep.equal([4, 0o600]);
    expect((await cli(["sessions", "--backup", file])).stderr).to.contain("file already exists");
  });

  it("prunes idle conversations whole, and keeps jobs and recent work", async () => {
    const gateway = await startGateway(later);
    const { client, journal, directory } = gateway;
    await SCENARIOS["a background subagent"].play(hookAgent(gateway));
    await play(client, "old", PAID);
    await play(client, "job", PAID, { job: `0x${"ab".repeat(32)}` });
    expect((await gateway.cli(["sessions", "--prune", "30d", "--json"])).json.pruned).to.equal(0);
    await sleep(5);
    expect(await pruneJournal(directory, 1)).to.equal(3);
    expect(journal.list().map(({ session }) => session)).to.deep.equal(["job"]);
    await SCENARIOS["a parallel batch"].play(hookAgent(gateway));
    expect([gateway.explain().intact, gateway.explain("job").intact]).to.deep.equal([true, true]);
  });

  it("writes no trace over the gateway's own files", async () => {
    const { client, cli, directory } = await startGateway(later);
    await play(client, "a", PAID);
    const token = readFileSync(join(directory, "token"), "utf8");
    for (const name of ["journal.db", "journal.db-wal", "token"]) {
      const { status, stderr } = await cli(["sessions", "a", "--out", join(directory, name)]);
      expect([status, stderr.includes("the gateway's own files")]).to.deep.equal([2, true]);
    }
    expect([readFileSync(join(directory, "token"), "utf8"), (await explain(directory)).ticks]).to.deep.equal([
      token,
      4,
    ]);
  });

  it("names a damaged journal", async () => {
    const { client, cli, directory, close } = await startGateway(later);
    await play(client, "a", Array(200).fill(""));
    await close();
    const path = join(directory, "journal.db");
    const file = openSync(path, "r+");
    writeSync(file, Buffer.alloc(16_384), 0, 16_384, statSync(path).size - 16_384);
    closeSync(file);
    const { status, stderr } = await cli(["sessions", "a"]);
    expect(stderr).to.match(/^error: the journal in .* is damaged or its disk is failing \(.*\)\n$/);
    expect(status).to.equal(2);
  });

  it("covers a trace's status by its hash chain", async () => {
    const { client } = await startGateway(later);
    const traces = {};
    for (const [status, kind, rows] of [
      ["violated", "violation", PAID],
      ["stopped", "stop", PAID],
      ["paused", "paused", [""]],
      ["open", "remark", [""]],
    ]) {
      await play(client, status, rows);
      await client.event(status, { kind });
      traces[status] = await client.trace(status);
    }
    const edits = Object.entries(traces).flatMap(([status, text]) => {
      const edited = text.replace(`"status":"${status}"`, `"status":"${status === "open" ? "paused" : "finished"}"`);
      return [edited, edited.replace(/"version":\d/, `"version":${status === "open" ? 2 : 1}`)];
    });
    const verdicts = async (texts) =>
      (await tablet(["verify", "--json", ...texts.map((text) => save(text))])).json.traces.map((it) => it.verdict);
    expect(await verdicts(Object.values(traces))).to.deep.equal(["valid", "valid", "incomplete", "incomplete"]);
    expect(await verdicts(edits)).to.deep.equal(edits.map(() => "invalid"));
  });
});
