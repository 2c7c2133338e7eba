import { toHex } from "../netlist/bits.ts";
import { encodePages, type Encoding, packPages } from "../trace/pages.ts";
import type { Trace } from "../trace/trace.ts";
import type { Contracts } from "./contracts.ts";
import { sendFunded } from "./funding.ts";
import { escrowCall, type Job } from "./jobs.ts";
import { supports } from "./releases.ts";
import { send, type Sent, type Signer } from "./send.ts";
import { jobSession, type ReplayOptions } from "./session.ts";
import { checkVerdict, type Verdict } from "./verdict.ts";

/** A session and the verdict on it. Ticks after the ending one are left out. */
export interface Submission extends ReplayOptions {
  trace: Trace;
  verdict: Verdict;
}

async function argumentsOf(
  contracts: Contracts,
  job: Job,
  submission: Submission,
  encoding: Encoding,
): Promise<unknown[]> {
  const session = await jobSession(contracts, job, submission.trace, submission);
  checkVerdict(contracts, job, session, submission.verdict);
  const { judgeSignature = "0x", witnessSignature = "0x" } = submission.verdict;
  const pages = (supports(contracts, "shortTrace") ? packPages : encodePages)(session, encoding);
  return [job.id, { ...submission.verdict, judgeSignature, witnessSignature }, toHex(pages)];
}

/**
 * The worker has every tick checked on chain, and the job is paid at once.
 * @example await proveJob(contracts, worker, job, { trace, verdict });
 */
export async function proveJob(contracts: Contracts, worker: Signer, job: Job, submission: Submission): Promise<Sent> {
  return send(worker, escrowCall(contracts, "prove", await argumentsOf(contracts, job, submission, "proof")));
}

/** The worker posts the bond and the trace. The job is paid after its window, unless a tick is shown to be wrong. */
export async function claimJob(contracts: Contracts, worker: Signer, job: Job, submission: Submission): Promise<Sent> {
  const args = await argumentsOf(contracts, job, submission, "claim");
  return sendFunded(contracts, worker, ["claim", ...args], { token: job.terms.token, amount: job.terms.bond });
}
