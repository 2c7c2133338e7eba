import { existsSync } from "node:fs";
import { relative } from "node:path";
import { isWitnessed, jobWarnings } from "../../chain/advice.ts";
import { creditOf } from "../../chain/jobs.ts";
import { chainStepper, type Stepper } from "../../chain/compare.ts";
import { chainTime, type Client } from "../../chain/connect.ts";
import { serviceIdOf } from "../../chain/funding.ts";
import { createSigner, type Signer } from "../../chain/send.ts";
import { displayToken, formatAmount } from "../../chain/tokens.ts";
import { TabletError } from "../../errors.ts";
import { fetchNamedTablet } from "../../files/deployments.ts";
import { accountFromKey } from "../../files/keys.ts";
import { readVerdictFile } from "../../files/verdicts.ts";
import type { SessionStore } from "../../gateway/store.ts";
import { payRun } from "../../harness/pay.ts";
import { finishRun, type RunResult } from "../../harness/run.ts";
import { checkEngagement, type JobParties, type Payment } from "../../judge/pay.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { locateJob, signerFor, type SignerOptions } from "../chain-options.ts";
import type { DataOptions } from "../data-options.ts";
import { findOnChain } from "../../files/locate.ts";
import type { ContractOptions } from "../options.ts";
import { note, table } from "../output.ts";

/** The options of `run` that concern the chain. */
export interface RunChainOptions extends ContractOptions, SignerOptions, DataOptions {
  resume?: string;
  judgeAccount?: number;
  judgeKeystore?: string;
  judgePasswordFile?: string;
}

/** What came of a run's job: its part of the output, and the exit status if that is not the run's own. */
export interface JobOutcome {
  /** The run, once it has taken its grade. */
  result?: RunResult;
  json: object;
  lines: string[];
  status?: number;
}

/** The judge's key, if this machine has it. It never falls back to the worker's. */
async function judgeFor(client: Client, options: RunChainOptions): Promise<Signer | undefined> {
  const { judgeAccount: account, judgeKeystore: keystore, judgePasswordFile: passwordFile } = options;
  if (account !== undefined || keystore) return signerFor(client, { account, keystore, passwordFile });
  const key = process.env.TABLET_JUDGE_PRIVATE_KEY;
  return key ? createSigner(client, accountFromKey(key, "TABLET_JUDGE_PRIVATE_KEY")) : undefined;
}

/** Reads a job and the keys for it. Without `named`, the run takes the job's own tablet. */
export async function partiesOf(id: string, named: Tablet | undefined, options: RunChainOptions): Promise<JobParties> {
  const { contracts, job } = await locateJob(options, id);
  const { client } = contracts;
  const own = await fetchNamedTablet(contracts, job.terms.tablet, options, job.terms.client);
  const [worker, judge] = [await signerFor(client, options), await judgeFor(client, options)];
  const parties = { contracts, job, tablet: named ?? own, worker, judge };
  if (options.resume && job.status === "paid") return parties;
  await checkEngagement(parties);
  if (serviceIdOf(job.terms))
    note("warning: the job is for a judge's service, where its client can cancel it unless you take it by its link");
  for (const warning of jobWarnings(job, own, await chainTime(client))) note(`warning: ${warning}`);
  return parties;
}

/** The chain's `step`: at the tablet's own `ADDRESS:ID`, or else in the registry. */
export async function comparer(
  tablet: Tablet,
  spec: string | undefined,
  parties: JobParties | undefined,
  options: RunChainOptions,
): Promise<Stepper> {
  const sought = { name: tablet.name, spec, hashes: [parties?.job.terms.tablet ?? tablet.hash] };
  const { client, location } = await findOnChain(sought, options);
  return chainStepper(client, location);
}

async function describePayment(
  { contracts, job }: JobParties,
  { folder }: RunResult,
  payment: Payment,
): Promise<string[]> {
  const [trace, deliverable, verdict] = [folder.trace, folder.deliverable, folder.verdict].map((it) =>
    relative(".", it),
  );
  if (payment.status === "paid") {
    const earned = formatAmount(payment.earned, await displayToken(contracts.client, job.terms.token));
    const proof = payment.hash ? `Proved in ${payment.hash}` : "The job is already closed";
    const credit = await creditOf(contracts, job.terms.token, job.terms.worker);
    return [
      `${proof}: the worker earned ${earned}.`,
      ...(credit ? ["To take out its credit: tablet job withdraw"] : []),
    ];
  }
  // The others have no deployment record.
  const where = `--escrow ${contracts.escrow}`;
  const submission = `${job.id} ${trace} --verdict ${verdict} ${where}`;
  const steps = [
    payment.status === "awaiting judge" && [
      "the judge",
      `tablet judge TASK ${deliverable} --job ${job.id} --trace ${trace} --out ${verdict} ${where}`,
    ],
    isWitnessed(job.terms) && ["the witness", `tablet job cosign ${submission}`],
    ["the worker", `tablet job prove ${submission}`],
  ];
  return [
    "Not paid yet. In this order:",
    ...table(
      steps.filter((step) => step !== false),
      "  ",
    ),
  ];
}

/** Goes on from a run to payment. A failure here is reported beside the run, which can be resumed to try again. */
export async function settle(
  parties: JobParties,
  result: RunResult,
  { gateway, sessions }: SessionStore,
  options: RunChainOptions,
): Promise<JobOutcome> {
  const { id: job } = parties.job;
  const { status, session, paused } = result.summary;
  if (status === "open" && (!paused || result.grading)) return { json: { job }, lines: [] };
  if (status !== "finished" && !paused)
    return { json: { job }, lines: [`Nothing is earned. To refund the client: tablet job refund ${job}`] };
  try {
    const payment = await payRun(parties, result, { directory: options.data, gateway });
    const lines = await describePayment(parties, result, payment);
    if (payment.status !== "paid") return { json: { job, payment }, lines, status: 3 };
    const graded = paused && existsSync(result.folder.verdict) && (await readVerdictFile(result.folder.verdict));
    return { json: { job, payment }, lines, result: graded ? await finishRun(sessions, result, graded) : result };
  } catch (error) {
    if (!(error instanceof TabletError)) throw error;
    const lines = [`Not paid: ${error.message}`, `To try again, repeat the command with: --resume ${session}`];
    return { json: { job, error: error.message }, lines, status: error.exitCode };
  }
}
