import { type Address, isAddressEqual, parseEventLogs } from "viem";
import { RefusedError } from "../errors.ts";
import { toHex } from "../netlist/bits.ts";
import { encodePages, type Encoding, packPages } from "../trace/pages.ts";
import type { Trace } from "../trace/trace.ts";
import type { Contracts } from "./contracts.ts";
import { sendFunded } from "./funding.ts";
import { escrowAbi } from "./generated/abi.ts";
import { escrowCall, type Job } from "./jobs.ts";
import { requireSupport, supports } from "./releases.ts";
import { send, type Sent, type Signer } from "./send.ts";
import { jobSession, payFor, type ReplayOptions } from "./session.ts";
import { amountFor } from "./terms.ts";
import { displayToken, formatAmount } from "./tokens.ts";
import { checkVerdict, type Verdict } from "./verdict.ts";

/** A session and the verdict on it. Ticks after the ending one are left out. */
export interface Submission extends ReplayOptions {
  trace: Trace;
  verdict: Verdict;
  /** The worker's word that the session is to be submitted although it earns less than the signed grade. */
  acceptLess?: boolean;
}

/** A session earns less than its grade, and submitting it would close the job for that. */
export class EarnsLessError extends RefusedError {
  override name = "EarnsLessError";
}

async function checkEarnings({ client }: Contracts, job: Job, session: Trace, { grade }: Verdict): Promise<void> {
  const [earned, signed] = [payFor(job, session, grade), grade].map((pay) => amountFor(job.terms, pay));
  if (earned >= signed) return;
  const token = await displayToken(client, job.terms.token);
  throw new EarnsLessError(
    `the judge signed for ${formatAmount(signed, token)}, but the session's last tick earns only ${formatAmount(earned, token)}; nothing was sent`,
  );
}

async function argumentsOf(
  contracts: Contracts,
  job: Job,
  submission: Submission,
  encoding: Encoding,
): Promise<unknown[]> {
  const session = await jobSession(contracts, job, submission.trace, submission);
  checkVerdict(contracts, job, session, submission.verdict);
  if (!submission.acceptLess && !submission.force) await checkEarnings(contracts, job, session, submission.verdict);
  const { judgeSignature = "0x", witnessSignature = "0x" } = submission.verdict;
  const pages = (supports(contracts, "shortTrace") ? packPages : encodePages)(session, encoding);
  return [job.id, { ...submission.verdict, judgeSignature, witnessSignature }, toHex(pages)];
}

/**
 * The worker has every tick checked on chain, and the job is paid at once. With `payee`, the same transaction sends the
 * worker's pay there; without, it is the worker's credit.
 * @example await proveJob(contracts, worker, job, { trace, verdict, payee: worker.address });
 */
export async function proveJob(
  contracts: Contracts,
  worker: Signer,
  job: Job,
  { payee, ...submission }: Submission & { payee?: Address },
): Promise<Sent> {
  const args = await argumentsOf(contracts, job, submission, "proof");
  if (!payee) return send(worker, escrowCall(contracts, "prove", args));
  requireSupport(contracts, "directPay");
  return send(worker, escrowCall(contracts, "proveAndPay", [...args, payee]));
}

/** Whether the payment in a proof or a rejection failed or was not tried, so that it is credit. */
export function paymentFailed({ escrow }: Contracts, { receipt }: Sent): boolean {
  const logs = parseEventLogs({ abi: escrowAbi, eventName: "PaymentFailed", logs: receipt.logs });
  return logs.some(({ address }) => isAddressEqual(address, escrow));
}

/** The worker posts the bond and the trace. The job is paid after its window, unless a tick is shown to be wrong. */
export async function claimJob(contracts: Contracts, worker: Signer, job: Job, submission: Submission): Promise<Sent> {
  const args = await argumentsOf(contracts, job, submission, "claim");
  return sendFunded(worker, escrowCall(contracts, "claim", args), { token: job.terms.token, amount: job.terms.bond });
}
