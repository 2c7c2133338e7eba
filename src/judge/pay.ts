import { isAddressEqual } from "viem";
import { isWitnessed, payouts } from "../chain/advice.ts";
import { chainTime } from "../chain/connect.ts";
import type { Contracts } from "../chain/contracts.ts";
import { explained } from "../chain/errors.ts";
import { getJob, type Job } from "../chain/jobs.ts";
import { supports } from "../chain/releases.ts";
import type { Signer } from "../chain/send.ts";
import { keepingRecords } from "../chain/signer.ts";
import { paymentFailed, proveJob } from "../chain/submit.ts";
import type { Verdict } from "../chain/verdict.ts";
import { parseVerdict, verdictJson } from "../chain/verdict-file.ts";
import { RefusedError } from "../errors.ts";
import type { Hex } from "../netlist/bits.ts";
import type { JsonObject } from "../netlist/json.ts";
import { sameBehaviour } from "../netlist/known.ts";
import type { Tablet } from "../netlist/tablet.ts";
import type { SessionFile } from "./session-file.ts";

/** A job, and those of its parties who can sign here. */
export interface JobParties {
  contracts: Contracts;
  job: Job;
  tablet: Tablet;
  worker: Signer;
  judge?: Signer;
}

/** How far a finished run got. `earned` is the worker's pay from the job, in the token's smallest unit. */
export type Payment =
  { status: "awaiting judge" | "awaiting witness" } | { status: "paid"; earned: bigint; hash?: Hex; credited?: true };

/** Refuses, before any work is done, a job that this run could not be paid for. */
export async function checkEngagement({
  contracts: { client },
  job,
  tablet,
  worker,
  judge,
}: JobParties): Promise<void> {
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

/** A session that has finished or paused, and the ways to its signatures. */
export interface PayableSession {
  file: SessionFile;
  /** Gives the judge's signed verdict, or undefined if there is none yet. */
  verdict: () => Promise<Verdict | undefined>;
  /** Has the witness add its signature. */
  cosign?: (verdict: JsonObject) => Promise<JsonObject>;
  /** Hears of each signature before anything is sent. */
  onSigned?: (verdict: Verdict) => Promise<void>;
  /** Submits a session that earns less than its grade. */
  acceptLess?: boolean;
}

/**
 * Takes a session to payment: the judge's verdict, the witness's signature if the job needs one, and the worker's proof
 * of every tick. It stops where a signature is missing, and is safe to repeat.
 */
export async function paySession(
  { contracts, job: { id }, worker }: JobParties,
  session: PayableSession,
): Promise<Payment> {
  const paid = (job: Job, hash?: Hex): Payment => ({ status: "paid", earned: payouts(job)?.worker ?? 0n, hash });
  const job = await getJob(contracts, id);
  if (job.status === "paid") return paid(job);
  let verdict = await session.verdict();
  if (!verdict) return { status: "awaiting judge" };
  await session.onSigned?.(verdict);
  if (isWitnessed(job.terms) && !verdict.witnessSignature) {
    if (!session.cosign) return { status: "awaiting witness" };
    verdict = parseVerdict(await session.cosign(verdictJson(verdict)));
    await session.onSigned?.(verdict);
  }
  const { trace, tablet } = session.file;
  const proof = {
    trace,
    verdict,
    tablet,
    acceptLess: session.acceptLess,
    payee: supports(contracts, "directPay") ? worker.address : undefined,
  };
  const sent = await keepingRecords(worker, () => proveJob(contracts, worker, job, proof));
  const payment = paid(await getJob(contracts, id, sent.receipt.blockNumber), sent.hash);
  return { ...payment, ...(paymentFailed(contracts, sent) && { credited: true }) };
}
