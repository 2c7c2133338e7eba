import { parseEther } from "viem";
import { connect } from "../../src/chain/connect.ts";
import { devAccount } from "../../src/chain/dev.ts";
import { openJob } from "../../src/chain/funding.ts";
import { getJob } from "../../src/chain/jobs.ts";
import { createSigner } from "../../src/chain/send.ts";
import { claimJob } from "../../src/chain/submit.ts";
import { gradeJob } from "../../src/chain/verdict.ts";
import { startChain } from "../../src/devnet/anvil.ts";
import { deploymentPath, deployTablet } from "../../src/files/deployments.ts";
import { writeFileWhole } from "../../src/files/io.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { scratch, tablet as runTablet } from "./cli.ts";
import { deployFirstRelease } from "./released.ts";

/** The terms that let a job take claims. */
export const CLAIMABLE = { window: 7200, bond: parseEther("0.1") };

export { session } from "./sessions.ts";

/** Leaves a chain and a folder as release 0.1.0 would have. */
async function recordFirstRelease(signer, cwd) {
  const { registry, escrow, anchors } = await deployFirstRelease(signer);
  const record = { format: "agent-tablet/deployment", version: 1, registry, escrow, anchors };
  await writeFileWhole(deploymentPath(signer.client, { cwd }), JSON.stringify(record));
  return escrow;
}

/**
 * A fresh anvil with our contracts and a stored tablet, and a folder that holds the deployment record.
 * The parties are the well-known accounts 0 to 4. Call `stop` when done.
 */
export async function startWorld({ tablet = bundledTablet("agents-v3"), args = [], release = 2 } = {}) {
  const chain = await startChain({ args });
  const node = await connect(chain.url);
  const cwd = scratch();
  const [client, worker, judge, witness, challenger] = [0, 1, 2, 3, 4].map((index) =>
    createSigner(node, devAccount(index), { confirmations: 1 }),
  );
  const escrow = release === 1 ? await recordFirstRelease(client, cwd) : undefined;
  const deployment = await deployTablet(client, tablet, { cwd, escrow });
  const { contracts } = deployment;

  /** Opens a job for 1 coin, or 0.5 in part. */
  const open = async (offer = {}) => {
    const defaults = { tablet, worker: worker.address, judge: judge.address, amount: parseEther("1") };
    return getJob(contracts, (await openJob(contracts, client, { ...defaults, ...offer })).id);
  };
  /** Opens a job and claims it with a trace, right or wrong, graded 2. */
  const claim = async (trace, offer = {}) => {
    const job = await open({ ...CLAIMABLE, ...offer });
    const verdict = await gradeJob(contracts, judge, job, trace, { grade: 2, force: true });
    await claimJob(contracts, worker, job, { trace, verdict, force: true });
    return getJob(contracts, job.id);
  };
  /** Runs the command against this chain, in the folder of its record. */
  const cli = (args, { env = {}, ...options } = {}) =>
    runTablet(args, { cwd, env: { TABLET_RPC: chain.url, ...env }, ...options });

  const parties = { client, worker, judge, witness, challenger };
  return { ...chain, ...parties, node, cwd, tablet, contracts, deployment, open, claim, cli };
}
