import { expect } from "chai";
import fc from "fast-check";
import { sampleRules } from "../../scripts/bench/proofs.ts";
import { auditClaim, challengeJob } from "../../src/chain/dispute.ts";
import { getJob } from "../../src/chain/jobs.ts";
import { stepOnChain } from "../../src/chain/processor.ts";
import { storeTablet } from "../../src/chain/registry.ts";
import { proveJob } from "../../src/chain/submit.ts";
import { gradeJob } from "../../src/chain/verdict.ts";
import { encodeFields, endingOf, zeroState } from "../../src/netlist/index.ts";
import { compileRules, decisionOf, explainTrace, inputsOf } from "../../src/rules/index.ts";
import { recordTrace, setTick } from "../../src/trace/index.ts";
import { startWorld } from "../support/chain.ts";
import { interpreter } from "./interpreter.ts";
import { call, END, ok, randomRules, randomSession, tabletOf, TEAM } from "./support.ts";

describe("rules on chain", () => {
  const team = tabletOf(TEAM);
  const traceOf = (moments) =>
    recordTrace(
      team,
      moments.map((moment) => inputsOf(team, moment)),
    );
  const moments = [call("secret"), ...Array(1000).fill(call("edit")), call("network"), call("tests"), ok("tests"), END];
  const REFUSED = 1001;
  let world;
  before(async () => (world = await startWorld({ tablet: team })));
  after(() => world?.stop());

  it("decides random sessions of random rule files as a plain interpreter does", async () => {
    for (const [file, session] of fc.sample(fc.tuple(randomRules(6), randomSession), { seed: 16, numRuns: 8 })) {
      const tablet = compileRules(file);
      const { id } = await storeTablet(world.contracts, world.client, tablet);
      const expected = interpreter(file.rules);
      let state = zeroState(tablet);
      for (const moment of session) {
        const location = { cpu: world.contracts.registry, id };
        const { newState, outputs } = await stepOnChain(world.node, location, state, inputsOf(tablet, moment));
        const { action, rule } = decisionOf(tablet, outputs);
        const pay = action === "finish" ? endingOf(tablet, outputs).pay : undefined;
        expect({ action, rule: rule?.name, pay }).to.deep.equal({
          rule: undefined,
          pay: undefined,
          ...expected(moment),
        });
        state = newState;
      }
    }
  });

  it("proves and pays a session that holds a refusal", async () => {
    const { contracts, judge, worker } = world;
    const [job, trace] = [await world.open(), traceOf(moments)];
    await proveJob(contracts, worker, job, {
      trace,
      verdict: await gradeJob(contracts, judge, job, trace, { grade: 2 }),
    });
    expect((await getJob(contracts, job.id)).status).to.equal("paid");
  });

  it("stores and steps 200 rules", async () => {
    const tablet = tabletOf(sampleRules(200));
    const { id } = await storeTablet(world.contracts, world.client, tablet);
    const location = { cpu: world.contracts.registry, id };
    const { outputs } = await stepOnChain(world.node, location, zeroState(tablet), inputsOf(tablet, call("e198")));
    expect(decisionOf(tablet, outputs)).to.nested.include({ action: "deny", "rule.name": "r198" });
  });

  it("catches a claim that hides the refusal, at its tick", async () => {
    const { contracts, challenger } = world;
    const trace = traceOf(moments);
    setTick(trace, REFUSED, { outputs: encodeFields(team.pins.outputs, { grant: 1 }) });
    const job = await world.claim(trace);
    const claim = await auditClaim(contracts, job);
    expect(claim.fault.tick).to.equal(REFUSED);
    expect(explainTrace(team, claim.trace)[0]).to.include({ tick: REFUSED, rule: "no_leak", cause: 0, hidden: true });
    await challengeJob(contracts, challenger, job);
    expect((await getJob(contracts, job.id)).status).to.equal("fraud");
  });
});
