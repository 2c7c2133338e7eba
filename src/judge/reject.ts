import { hashTypedData, type Hex, type TypedDataDefinition } from "viem";
import type { Contracts } from "../chain/contracts.ts";
import type { Job } from "../chain/jobs.ts";
import { draftRejection, signRejection } from "../chain/rejection.ts";
import type { Signer } from "../chain/send.ts";
import { jobLocation } from "../chain/signatures.ts";
import { signOnce } from "./sign.ts";

/** The rejection for a wallet to sign. It is recorded first, so it is refused if the judge has signed for pay. */
export async function recordRejection(contracts: Contracts, job: Job): Promise<TypedDataDefinition> {
  const typedData = await draftRejection(contracts, job);
  await signOnce(jobLocation(contracts, job), job.terms.judge, hashTypedData(typedData), "rejection");
  return typedData;
}

/**
 * The judge signs a job's rejection, unless it has signed a grade above 0 for it. After this it signs no new verdict.
 * @example await rejectJob(contracts, judge, job, await signRejectionOnce(contracts, judge, job));
 */
export async function signRejectionOnce(contracts: Contracts, judge: Signer, job: Job): Promise<Hex> {
  const signature = await signRejection(contracts, judge, job);
  await recordRejection(contracts, job);
  return signature;
}
