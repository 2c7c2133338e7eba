import { isAddressEqual } from "viem";
import { isWitnessed, payouts } from "../chain/advice.ts";
import { chainTime } from "../chain/connect.ts";
import type { Contracts } from "../chain/contracts.ts";
import { explained } from "../chain/errors.ts";
import { getJob, type Job } from "../chain/jobs.ts";
import type { Signer } from "../chain/send.ts";
import { proveJob } from "../chain/submit.ts";
import { parseVerdict, verdictJson } from "../chain/verdict-file.ts";
import { RefusedError } from "../errors.ts";
import { writeVerdictFile } from "../files/verdicts.ts";
import type { GatewayClient } from "../gateway/client.ts";
import { readSessionFile } from "./session-file.ts";
import { payObstacle } from "../journal/session.ts";
import type { Hex } from "../netlist/bits.ts";
import { sameBehaviour } from "../netlist/known.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { readRecord } from "../harness/folder.ts";
import { checkFresh } from "./grading.ts";
import type { RunResult } from "../harness/run.ts";
import { signGrading } from "./sign.ts";

/** A job, and those of its parties who can sign here. */
export interface Engagement {
  contracts: Contracts;
  job: Job;
  tablet: Tablet;
  worker: Signer;
  judge?: Signer;
}

/** How far a finished run got. `earned` is the worker's credit from the job, in the token's smallest unit. */
export type Payment =
  { status: "awaiting judge" | "awaiting witness" } | { status: "paid"; earned: bigint; hash?: Hex };

/** Refuses, before any work is done, a job that this run could not be paid for. */
export async function checkEngagement({
  contracts: { client },
  job,
  tablet,
  worker,
  judge,
}: Engagement): Promise<void> {
  const { terms, status } = job;
  if (status !== "open") throw new RefusedError(`the job's status is "${status}", so there is nothing to earn`);
  if ((await chainTime(client)) >= terms.deadline) throw new RefusedError("the job's deadline has passed");
  if (!sameBehaviour(tablet.hash, terms.tablet)) {
    throw new RefusedError(`the job's tablet is ${terms.tablet}, not ${tablet.name}`);
  }
  if (!isAddressEqual(worker.address, terms.worker)) {
    throw new RefusedError(`the job's worker is ${terms.worker}, but the signer is ${worker.address}`);
  }
  if (!judge || isAddressEqual(judge.address, terms.judge)) return;
  // A judge that is a contract may take another account's signature.
  if (!(await explained(() => client.getCode({ address: terms.judge })))) {
    throw new RefusedError(`the job's judge is ${terms.judge}, but the judge's key is that of ${judge.address}`);
  }
}

/**
 * Takes a finished run to payment: the judge signs, the witness cosigns, and the worker proves every tick on chain.
 * It stops where a signature is missing, and is safe to repeat.
 */
export async function payRun(
  { contracts, job: { id }, tablet, worker, judge }: Engagement,
  { summary, folder }: RunResult,
  { directory, gateway }: { directory: string; gateway?: GatewayClient },
): Promise<Payment> {
  const paid = (job: Job, hash?: Hex): Payment => ({ status: "paid", earned: payouts(job)?.worker ?? 0n, hash });
  const job = await getJob(contracts, id);
  if (job.status === "paid") return paid(job);
  const record = await readRecord(folder);
  const obstacle = payObstacle(summary);
  if (obstacle || !record?.grading)
    throw new RefusedError(`the session cannot be paid: ${obstacle ?? "it has no grade"}`);
  await checkFresh(folder, record);
  if (!judge) return { status: "awaiting judge" };

  const file = await readSessionFile(folder.trace, id, tablet);
  let verdict = await signGrading(contracts, judge, job, { file, grading: record.grading }, directory);
  await writeVerdictFile(folder.verdict, verdict);
  if (isWitnessed(job.terms)) {
    if (!gateway) return { status: "awaiting witness" };
    verdict = parseVerdict(await gateway.cosign(summary.session, verdictJson(verdict)));
    await writeVerdictFile(folder.verdict, verdict);
  }
  const { hash } = await proveJob(contracts, worker, job, { trace: file.trace, verdict, tablet });
  return paid(await getJob(contracts, id), hash);
}
