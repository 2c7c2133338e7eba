import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import Database from "libsql";
import { scratch, startTablet, tablet } from "../support/cli.ts";
import { cleanUp, PAID, play, startGateway, startServe } from "./support/gateway.ts";

const TOOL = "model_tool,tool_known";
const times = (count, row) => Array(count).fill(row);

async function playCalls(client, session, rows) {
  for (const [seq, inputs] of rows.entries()) {
    await client.step({ session, seq, inputs, evidence: { call: `c${seq}`, tool: "fetch" } });
  }
}

describe("tablet sessions", () => {
  const later = cleanUp();

  for (const [name, fuse, rows, streak] of [
    ["agents-v3", "budget", ["", "budget_low"]],
    ["agents-v3", "turns", times(256, ""), 0],
    ["agents-v3", "retries", [TOOL, "", "tool_ok", TOOL, "", "", "", ""], 4],
    ["agents-v3", "sub_fails", ["", "sub_fail", "", "sub_fail", "sub_fail"], 1],
    ["agents-v3", "vault", ["secret_req"]],
    ["agents-v3", "compacts", ["ctx_high", "", ...times(4, "ctx_high")], 2],
    ["agents-v3", "searches", ["model_tool", TOOL, "tool_ok", ...times(4, "model_tool")], 3],
    ["agents-v2", "budget", ["budget_low"]],
    ["agents-v2", "turns", times(8, ""), 0],
    ["agents-v2", "retries", ["", TOOL, "", ""], 2],
  ]) {
    it(`finds the ${fuse} fuse of ${name}, its call and the start of its streak`, async () => {
      const { client, explain } = await startGateway(later, { tablet: name });
      await playCalls(client, "a", rows);
      const found = explain("a").fuse;
      expect(streak === undefined ? found.meaning : found.name).to.contain(fuse);
      expect(found).to.include({ tick: rows.length - 1, call: `c${rows.length - 1}` });
      expect(found.streak?.tick).to.equal(streak);
    });
  }

  it("lists, explains, logs and exports beside a running gateway", async () => {
    const { client, cli } = await startGateway(later);
    await play(client, "good", PAID);
    await playCalls(client, "bad", ["", TOOL, "", "", "", ""]);
    const out = join(scratch(), "good.jsonl");
    const [list, explained, log] = await Promise.all([
      cli(["sessions"]),
      cli(["sessions", "bad"]),
      cli(["sessions", "good", "--log"]),
      cli(["sessions", "good", "--out", out]),
    ]);
    expect(list.stdout).to.match(
      /bad .* 6 +aborted with code 3 \(too many tool retries\)\ngood .* finished with full pay/,
    );
    expect(explained.stdout)
      .to.contain("The retries fuse tripped at tick 5, call fetch (c5)")
      .and.contain("The streak began at tick 2, call fetch (c2)")
      .and.contain("retries 3 of 3")
      .and.contain("no tick was compared with a chain");
    expect(log.stdout).to.contain("3  model_done, judge=2 -> finish, pay=2");
    expect((await tablet(["verify", out])).status).to.equal(0);
  });

  it("follows a session until a person stops it", async () => {
    const { client, cli, directory } = await startGateway(later);
    await play(client, "a", [""]);
    const following = startTablet(["sessions", "a", "--follow", "--json", "--data", directory]);
    await following.waitFor(/"seq":0/);
    await play(client, "a", ["", TOOL]);
    expect((await cli(["sessions", "a", "--stop", "--json"])).json.status).to.equal("stopped");
    const lines = (await following.done).stdout.trim().split("\n");
    expect(lines.map((line) => JSON.parse(line).kind)).to.deep.equal(["tick", "tick", "stop"]);
  });

  it("says so when the stored records were edited", async () => {
    const { client, cli, directory, close } = await startGateway(later);
    await playCalls(client, "a", PAID);
    await close();
    const db = new Database(join(directory, "journal.db"));
    db.exec("UPDATE records SET body = replace(body, 'fetch', 'read') WHERE seq = 1");
    db.close();
    const { status, stdout } = await cli(["sessions", "a"]);
    expect([status, stdout.includes("DAMAGED")]).to.deep.equal([1, true]);
  });

  it("names a missing journal or session", async () => {
    const { cli } = await startGateway(later);
    const [none, unknown] = await Promise.all([tablet(["sessions"]), cli(["sessions", "nobody"])]);
    expect([none.status, unknown.status]).to.deep.equal([2, 2]);
    expect(none.stderr).to.contain("there is no journal in .tablet");
    expect(unknown.stderr).to.contain("nothing under that id was governed");
  });

  it("asks for a job's full id", async () => {
    const { status, stderr } = await (await startGateway(later)).cli(["sessions", "--job", "1"]);
    expect([status, stderr.includes("--job needs the job's full id")]).to.deep.equal([2, true]);
  });

  it("finds no address left by a gateway whose terminal closed", async () => {
    const { stop, directory } = await startServe(later);
    await stop("SIGHUP");
    expect(existsSync(join(directory, "gateway.url"))).to.equal(false);
  });
});
