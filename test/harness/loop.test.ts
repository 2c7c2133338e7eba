import { expect } from "chai";
import { bundledTablet } from "../../src/files/tablets.ts";
import { openSession, openSessionStore, runLoop } from "../../src/harness/index.ts";
import { step } from "../../src/netlist/step.ts";
import { scratch } from "../support/cli.ts";
import { failure } from "./support.ts";

describe("harness: hand-written loops", () => {
  let tablet, store;
  beforeEach(() => {
    tablet = bundledTablet("agents-v3");
    store = openSessionStore(scratch(), tablet);
  });
  afterEach(() => store.close());

  const SEEN = [{}, { model_tool: true, tool_known: true }, { tool_ok: true }, { model_done: true, judge: 1 }];
  const scripted = (session, act) => ({ observe: () => ({ inputs: SEEN[session.position.seq] }), act });

  it("acts on each tick only once it is in the journal, until the tablet ends the session", async () => {
    const session = await openSession(store.sessions, tablet);
    const acted = [];
    const act = async (actions) => acted.push([(await session.summary()).ticks, actions.call_model, actions.run_fn]);
    expect(await runLoop(session, scripted(session, act))).to.eql({ kind: "finish", pay: 1, code: 0 });
    expect(acted).to.eql([
      [1, 1, 0],
      [2, 0, 1],
      [3, 1, 0],
    ]);
    expect((await session.trace()).trim().split("\n")).to.have.length(5);
  });

  it("goes on from where a known session stands, and adds nothing to one that has ended", async () => {
    await (await openSession(store.sessions, tablet, { session: "a" })).ask({ inputs: {} });
    for (const expected of [2, 0]) {
      const session = await openSession(store.sessions, tablet, { session: "a" });
      let acts = 0;
      expect(
        (
          await runLoop(
            session,
            scripted(session, () => acts++),
          )
        ).pay,
      ).to.equal(1);
      expect([acts, (await session.summary()).ticks]).to.eql([expected, 4]);
    }
  });

  it("refuses an observation that names no pin, and records nothing", async () => {
    const session = await openSession(store.sessions, tablet);
    expect((await failure(session.ask({ inputs: { model_don: true } }))).message).to.match(/no pin is named/);
    expect((await session.summary()).ticks).to.equal(0);
  });

  it("stops for good, without acting, at a tick on which the second evaluator differs", async () => {
    const compare = async (state, inputs) =>
      step(tablet, state, session.position.seq === 1 ? new Uint8Array() : inputs);
    const session = await openSession(store.sessions, tablet, { compare });
    let acts = 0;
    const error = await failure(
      runLoop(
        session,
        scripted(session, () => acts++),
      ),
    );
    expect(error.message).to.match(/^tick 1 gives run_fn .* here, but call_model .* on chain/);
    expect([acts, error.exitCode, (await session.summary()).status]).to.eql([1, 1, "stopped"]);
  });

  it("neither records nor acts on a tick that could not be compared", async () => {
    const session = await openSession(store.sessions, tablet, { compare: () => Promise.reject(new Error("down")) });
    expect((await failure(runLoop(session, scripted(session, expect.fail)))).message).to.equal("down");
    expect(await session.summary()).to.include({ ticks: 0, status: "open" });
  });
});
