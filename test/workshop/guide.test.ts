import { expect } from "chai";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseEther } from "viem";
import { creditOf, getJob } from "../../src/chain/jobs.ts";
import { proveJob } from "../../src/chain/submit.ts";
import { gradeJob } from "../../src/chain/verdict.ts";
import { startChain } from "../../src/devnet/anvil.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { session, startWorld } from "../support/chain.ts";
import { ROOT, scratch } from "../support/cli.ts";
import { itRunsTheCommandsOf } from "../support/manual.ts";
import { bundledSource } from "./support.ts";

const GUIDE = readFileSync(join(ROOT, "docs/change-a-rule.md"), "utf8");

describe("the guide to changing a rule", () => {
  const cwd = scratch();
  let chain;
  before(async () => {
    chain = await startChain();
    copyFileSync(bundledSource("agents-v3"), join(cwd, "tablet.v"));
    const [, file, text] = /as `(\S+)`:\n\n```verilog\n(.*?)```/s.exec(GUIDE);
    writeFileSync(join(cwd, file), text);
  });
  after(() => chain?.stop());

  const steps = itRunsTheCommandsOf(GUIDE, () => ({ cwd, rpc: chain.url }));

  it("builds, proves, deploys and is paid", () => {
    for (const command of ["build", "check", "deploy", "job prove"])
      expect(steps.join("")).to.contain(`tablet ${command} `);
  });
});

describe("a job under agents-v2", () => {
  let world;
  before(async () => (world = await startWorld({ tablet: bundledTablet("agents-v2") })));
  after(() => world?.stop());

  for (const [last, grade, paid] of [
    ["model_done,judge_ok", 2, "1"],
    ["model_done", 0, "0"],
  ]) {
    it(`pays ${paid} of 1 for a session that ends with ${last}`, async () => {
      const { contracts, judge, worker, tablet } = world;
      const job = await world.open();
      const trace = session(tablet, "env=2", "model_tool,tool_known", "tool_ok", last);
      const verdict = await gradeJob(contracts, judge, job, trace, { grade });
      const credit = () => creditOf(contracts, job.terms.token, worker.address);
      const before = await credit();
      await proveJob(contracts, worker, job, { trace, verdict });
      expect((await getJob(contracts, job.id)).status).to.equal("paid");
      expect((await credit()) - before).to.equal(parseEther(paid));
    });
  }
});
