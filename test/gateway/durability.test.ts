import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { explainSession } from "../../src/journal/explain.ts";
import { readJournal } from "../../src/journal/reader.ts";
import { cleanUp, eventually, failure, onSmallDisk, play, startGateway, startServe } from "./support/gateway.ts";

describe("the journal under faults", () => {
  const later = cleanUp();

  it("loses and doubles no acknowledged tick when it is killed under load", async () => {
    const acknowledged = Array.from({ length: 30 }, () => []);
    const tick = (i, seq) => ({ session: `s${i}`, seq, inputs: seq % 2 ? "tool_ok" : "model_tool,tool_known" });
    let directory;
    for (let round = 1; round <= 3; round++) {
      const gateway = await startServe(later, [], { directory });
      directory = gateway.directory;
      const load = acknowledged.map(async (replies, i) => {
        for (;;) replies.push(await gateway.client.step(tick(i, replies.length)));
      });
      const ended = Promise.all(load.map(failure));
      const target = acknowledged.flat().length + 300;
      await eventually(() => acknowledged.flat().length >= target);
      await gateway.stop("SIGKILL");
      expect((await ended).map(({ status }) => status)).to.deep.equal(acknowledged.map(() => 503));
      // A write that the kill cut short.
      appendFileSync(join(directory, "journal.db-wal"), Buffer.alloc(1000, round));
    }

    const journal = readJournal(directory);
    later(() => journal.close());
    acknowledged.forEach((replies, i) => {
      const stored = [...journal.records(`s${i}`)];
      expect(stored.length - replies.length).to.be.within(0, 1);
      const pick = ({ seq, newState, outputs }) => [seq, newState, outputs];
      expect(stored.slice(0, replies.length).map(pick)).to.deep.equal(replies.map(pick));
      expect(explainSession(journal, `s${i}`).intact).to.equal(true);
    });
  });

  it("refuses the tick when the disk is full, and goes on once there is room", async () => {
    const full = await startServe(later, [], { launch: onSmallDisk });
    let seq = 0;
    const error = await failure(
      (async () => {
        for (; seq < 250; seq++) await full.client.step({ session: "a", seq, inputs: "" });
      })(),
    );
    expect([error.status, error.message.includes("nothing was recorded")], error.message).to.deep.equal([507, true]);
    expect(seq).to.be.above(0);
    expect((await full.client.summary("a")).ticks).to.equal(seq);
    await full.stop();

    const { client, explain } = await startGateway(later, { directory: full.directory });
    expect((await client.step({ session: "a", seq, inputs: "model_done" })).actions).to.deep.equal(["finish"]);
    expect(explain("a")).to.include({ ticks: seq + 1, intact: true });
  });

  it("writes nothing of a change that throws, and all of its neighbours", async () => {
    const { journal, client } = await startGateway(later);
    await play(client, "a", [""]);
    const broken = journal.write((draft) => {
      draft.tick("a", { inputs: new Uint8Array(2) });
      draft.keep("key", 1);
      throw new Error("halfway");
    });
    const neighbour = journal.write((draft) => draft.open({ session: "b" }));
    expect((await failure(broken)).message).to.equal("halfway");
    await neighbour;
    expect([journal.find("a").ticks, journal.kept("key"), journal.find("b").ticks]).to.deep.equal([1, undefined, 0]);
  });
});
