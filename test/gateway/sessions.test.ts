import { expect } from "chai";
import fc from "fast-check";
import { bundledTablet } from "../../src/files/tablets.ts";
import { digestOf } from "../../src/journal/hash-chain.ts";
import { applyTick, MAX_SESSION_TICKS, newSession } from "../../src/journal/session.ts";
import { toHex } from "../../src/netlist/bits.ts";
import { parseTraceFile } from "../../src/trace/file.ts";
import { recordTrace } from "../../src/trace/trace.ts";
import { cleanUp, failure, PAID, play, startGateway } from "./support/gateway.ts";

const JOB = `0x${"ab".repeat(32)}`;

describe("gateway sessions", () => {
  const later = cleanUp();

  it("answers a tick with its state, outputs and named actions", async () => {
    const { client } = await startGateway(later);
    expect(await client.step({ session: "a", seq: 0, inputs: "0x0000" })).to.deep.equal({
      seq: 0,
      newState: "0x000001",
      outputs: "0x010000",
      actions: ["call_model"],
    });
    const { actions } = await client.step({ session: "a", seq: 1, inputs: { model_done: true, judge: 1 } });
    expect(actions).to.deep.equal(["finish", "pay=1"]);
    expect(await client.summary("a")).to.deep.include({ status: "finished", ticks: 2 });
  });

  it("records what the offline evaluator does, for any observations", async () => {
    const { client } = await startGateway(later);
    const tablet = bundledTablet("agents-v3");
    let count = 0;
    const rows = fc.array(fc.uint8Array({ minLength: 2, maxLength: 2 }), { minLength: 1, maxLength: 12 });
    const property = fc.asyncProperty(rows, async (inputs) => {
      const session = `s${count++}`;
      await play(client, session, inputs.map(toHex));
      const { trace } = await parseTraceFile([Buffer.from(await client.trace(session))], () => tablet);
      expect(trace).to.deep.equal(recordTrace(tablet, inputs));
    });
    await fc.assert(property, { seed: 5, numRuns: 25 });
  });

  it("gives a repeat the same answer, however the inputs are spelled, and records it once", async () => {
    const { client } = await startGateway(later);
    const last = await play(client, "a", PAID);
    await client.event("a", { kind: "remark" });
    for (const inputs of ["0x0140", "0140", " 0X0140", "judge=2, MODEL_DONE"]) {
      expect(await client.step({ session: "a", seq: 3, inputs })).to.deep.equal(last);
    }
    expect((await client.step({ session: "a", seq: 0, inputs: "" })).actions).to.deep.equal(["call_model"]);
    expect(await client.summary("a")).to.include({ ticks: 4, records: 5 });
  });

  it("refuses a gap, other inputs for a recorded tick, and a state from the caller", async () => {
    const { client, journal } = await startGateway(later);
    await play(client, "a", [""]);
    for (const [request, status, words] of [
      [{ session: "a", seq: 2, inputs: "" }, 409, "the next seq is 1"],
      [{ session: "b", seq: 1, inputs: "" }, 409, "the next seq is 0"],
      [{ session: "a", seq: 0, inputs: "model_done" }, 409, "already recorded"],
      [{ session: "a", seq: 1, inputs: "", state: "0x000000" }, 400, "state"],
      [{ session: "c", seq: 0, inputs: "0x00" }, 400, "1 bytes"],
      [{ session: "c", seq: 0, inputs: "modle_done" }, 400, "no pin is named"],
      [{ session: "c", seq: 0, inputs: "", bits: { nothing: "observed" } }, 400, "no input named"],
      [{ session: "../c", seq: 0, inputs: "" }, 400, "session"],
    ]) {
      const error = await failure(client.step(request));
      expect([error.status, error.message.includes(words)], error.message).to.deep.equal([status, true]);
    }
    expect(journal.list().map(({ session, ticks }) => [session, ticks])).to.deep.equal([["a", 1]]);
  });

  it("lets one of many racing writers have a tick", async () => {
    const { client } = await startGateway(later);
    const racers = ["", "model_tool", "sub_req", "ctx_high"].map((inputs) =>
      client.step({ session: "a", seq: 0, inputs }),
    );
    const results = await Promise.allSettled(racers);
    expect(results.filter(({ status }) => status === "fulfilled")).to.have.length(1);
    expect((await client.summary("a")).ticks).to.equal(1);
  });

  it("binds one session to a job, whatever the spelling of its id", async () => {
    const { client } = await startGateway(later);
    await play(client, "a", ["", ""], { job: JOB });
    const taken = await failure(client.step({ session: "b", seq: 0, inputs: "", job: JOB.slice(2).toUpperCase() }));
    expect(taken.message).to.contain('already has its session, "a"');
    await play(client, "c", [""]);
    expect((await failure(client.step({ session: "c", seq: 1, inputs: "", job: JOB }))).status).to.equal(409);
  });

  it("opens a session again only with the same settings, and only on its own tablet", async () => {
    const { client } = await startGateway(later);
    const request = { session: "a", client: "mine:1", bits: { judge: "observed" } };
    expect(await client.open(request)).to.deep.equal(await client.open(request));
    expect((await failure(client.open({ ...request, shadow: true }))).status).to.equal(409);
    const other = await failure(client.open({ session: "b", tablet: bundledTablet("agents-v2").hash }));
    expect(other.message).to.contain("the gateway runs agents-v3");
  });

  it("never sets the pay pins of a shadow, violated or unresolved session", async () => {
    const { client } = await startGateway(later);
    expect((await failure(client.open({ session: "x", shadow: true, job: JOB }))).status).to.equal(409);
    await client.open({ session: "shadow", shadow: true });
    for (const [session, event] of [
      ["violated", { kind: "violation", note: "test" }],
      ["held", { kind: "unknown", call: "c1" }],
    ]) {
      await client.open({ session });
      await client.event(session, event);
    }
    for (const session of ["shadow", "violated", "held"]) {
      expect((await failure(play(client, session, ["model_done,judge=1"]))).message).to.contain(
        "cannot finish with pay",
      );
    }
    expect((await play(client, "shadow", ["model_done"])).actions).to.deep.equal(["finish"]);
    await client.event("held", { kind: "resolved", call: "c1" });
    expect((await play(client, "held", ["model_done,judge=2"])).actions).to.deep.equal(["finish", "pay=2"]);
  });

  it("takes no tick after a stop, and no event that poses as a tick", async () => {
    const { client } = await startGateway(later);
    await play(client, "a", [""]);
    expect((await failure(client.event("a", { kind: "tick" }))).status).to.equal(400);
    await client.event("a", { kind: "stop", note: "enough" });
    expect((await failure(client.step({ session: "a", seq: 1, inputs: "" }))).message).to.contain("stopped (enough)");
  });

  it("keeps the evidence head of the ending tick when more ticks follow", async () => {
    const { client } = await startGateway(later);
    await play(client, "a", PAID);
    const { head } = await client.summary("a");
    expect((await client.step({ session: "a", seq: 4, inputs: "model_tool" })).actions).to.deep.equal([]);
    const after = await client.summary("a");
    expect([after.evidenceHead === head, after.head === head]).to.deep.equal([true, false]);
  });

  it("salts content hashes and keeps evidence out of the trace", async () => {
    const { client, journal } = await startGateway(later);
    const evidence = { call: "CALL", tool: "TOOL", note: "NOTE", digest: digestOf("yes") };
    await play(client, "a", ["", ""], { evidence, bits: { tool_ok: "derived" } });
    const digests = [...journal.records("a")].map(({ digest }) => digest);
    expect(new Set([...digests, evidence.digest]).size).to.equal(3);
    const text = await client.trace("a");
    expect(text).not.to.match(/CALL|TOOL|NOTE/);
    expect(JSON.parse(text.split("\n")[1]).bits).to.deep.equal({ tool_ok: "derived" });
  });

  it("keeps a session on the tablet that it opened with when the gateway changes tablets", async () => {
    const first = await startGateway(later, { tablet: "agents-v2" });
    await play(first.client, "old", [""]);
    await first.close();
    const { client } = await startGateway(later, { directory: first.directory });
    expect((await client.step({ session: "old", seq: 1, inputs: "model_done,judge_ok" })).actions).to.include("pay");
    expect((await play(client, "new", PAID)).actions).to.include("pay=2");
  });

  it("exports and lists in order across pages", async () => {
    const { client, journal, explain } = await startGateway(later, { tablet: "agents-v2" });
    await journal.write((draft) => {
      for (const session of ["a", "b", "c"]) draft.open({ session });
      for (let i = 0; i < 700; i++) {
        draft.tick("a", { inputs: Uint8Array.of(0x80, 0) });
        for (let event = 0; event < i % 3; event++) draft.event("a", { kind: "remark" });
      }
    });
    expect((await client.trace("a")).trim().split("\n")).to.have.length(701);
    expect(explain("a").intact).to.equal(true);
    expect(journal.list({ before: "c" }).map(({ session }) => session)).to.deep.equal(["b", "a"]);
  });

  it("refuses ticks past the limit", () => {
    const tablet = bundledTablet("agents-v2");
    const session = { ...newSession(tablet, { session: "a" }), ticks: MAX_SESSION_TICKS - 1 };
    const tick = () => applyTick(tablet, session, { inputs: new Uint8Array(2) });
    tick();
    expect(tick).to.throw("limit of 262,144 ticks");
  });

  it("gives no tick or grant to a stopped session or its descendants, but lets shadows record", async () => {
    const { client } = await startGateway(later);
    for (const [session, parent, shadow] of [["a"], ["b", "a"], ["c", "b"], ["s", "a", true], ["loop", "loop"]]) {
      await client.open({ session, parent, shadow });
    }
    await client.event("a", { kind: "stop" });
    for (const session of ["a", "b", "c"]) {
      expect((await failure(play(client, session, [""]))).message).to.contain("was stopped");
      expect((await failure(client.event(session, { kind: "grant", call: "x" }))).status).to.equal(409);
      await client.event(session, { kind: "receipt", call: "earlier" });
    }
    for (const session of ["s", "loop"]) await play(client, session, [""]);
    await client.event("s", { kind: "stop" });
    await client.event("s", { kind: "grant", call: "x" });
    expect((await client.summary("s")).records).to.equal(3);
  });

  it("grants no call under an id that holds pay", async () => {
    const { client } = await startGateway(later);
    await client.open({ session: "a" });
    await client.event("a", { kind: "unknown", call: "c" });
    expect((await failure(client.event("a", { kind: "grant", call: "c" }))).message).to.contain("an id of its own");
  });
});
