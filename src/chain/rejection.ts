import type { Hex, TypedDataDefinition } from "viem";
import type { Contracts } from "./contracts.ts";
import { escrowCall, type Job } from "./jobs.ts";
import { requireSupport } from "./releases.ts";
import { send, type Sent, type Signer } from "./send.ts";
import { escrowDomain, jobLocation, requireOpen, signAs, typedData } from "./signatures.ts";

/** The rejection of a job as EIP-712 typed data, for any wallet to sign. Refuses a job that would not take it. */
export async function draftRejection(contracts: Contracts, job: Job): Promise<TypedDataDefinition> {
  requireSupport(contracts, "rejection");
  await requireOpen(contracts, job);
  return typedData(escrowDomain(jobLocation(contracts, job)), "Rejection(bytes32 job)", { job: job.id });
}

/**
 * The judge signs that an open job is to pay the worker nothing. It cannot be taken back, and whoever holds it can
 * close the job ahead of a proof, so never sign it for a job that has a grade above 0.
 */
export async function signRejection(contracts: Contracts, judge: Signer | Hex, job: Job): Promise<Hex> {
  return signAs(contracts, job, "judge", judge, await draftRejection(contracts, job));
}

/**
 * Anyone submits the judge's rejection. The amount is sent to the client, and the judge is credited the fee.
 * @example await rejectJob(contracts, client, job, await signRejection(contracts, judge, job));
 */
export async function rejectJob(contracts: Contracts, signer: Signer, job: Job, signature: Hex): Promise<Sent> {
  requireSupport(contracts, "rejection");
  return send(signer, escrowCall(contracts, "reject", [job.id, signature]));
}
