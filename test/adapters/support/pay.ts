import { join } from "node:path";
import { expect } from "chai";
import { getJob } from "../../../src/chain/jobs.ts";
import { deliverablePath } from "../../../src/files/folder.ts";
import { save, startServe } from "../../gateway/support/gateway.ts";
import { scratch } from "../../support/cli.ts";
import { primesJudge } from "./agent.ts";

/** A job with a witness, and a `tablet serve` that is that witness, with a judge and a check of every tick. */
export async function startJob(later, world, policy = {}) {
  const job = await world.open({ witness: world.witness.address });
  const file = save(
    JSON.stringify({ format: "agent-tablet/policy", version: 1, judge: primesJudge(), ...policy }),
    "policy.json",
  );
  const args = ["--policy", file, "--rpc", world.url, "--account", 3, "--spot-check", 1];
  return { job, gateway: await startServe(later, args, { cwd: world.cwd }) };
}

/** Takes the job's session to payment with the commands of the manual, and checks that the worker is paid in full. */
export async function expectPaid(world, { job, gateway }) {
  const run = async (...args) => {
    const { status, stdout, stderr } = await world.cli([...args, "--json"], {
      env: { TABLET_DATA: gateway.directory },
    });
    expect(status, stderr).to.equal(0);
    return JSON.parse(stdout);
  };
  const [trace, verdict] = ["trace.jsonl", "verdict.json"].map((name) => join(scratch(), name));
  const [{ session }] = (await run("sessions", "--job", job.id)).sessions;
  const deliverable = deliverablePath(gateway.directory, session);
  await run("sessions", session, "--out", trace);
  await run(
    "job",
    "grade",
    job.id,
    trace,
    "--grade",
    2,
    "--deliverable",
    deliverable,
    "--out",
    verdict,
    "--account",
    2,
  );
  await run("sessions", session, "--cosign", verdict);
  const held = () => world.node.getBalance({ address: world.contracts.escrow });
  const before = await held();
  await run("job", "prove", job.id, trace, "--verdict", verdict, "--account", 1);
  expect(await getJob(world.contracts, job.id)).to.include({ status: "paid", pay: 2 });
  expect(before - (await held())).to.equal(job.terms.amount);
  const summary = await gateway.client.summary(session);
  expect(summary.spotChecks).to.deep.equal({ matched: summary.ticks, mismatched: 0, unchecked: 0 });
  return session;
}
