import { relative } from "node:path";
import { isWitnessed, jobWarnings } from "../../chain/advice.ts";
import { chainTime, type Client } from "../../chain/connect.ts";
import { createSigner, type Signer } from "../../chain/send.ts";
import { formatAmount, displayToken } from "../../chain/tokens.ts";
import { TabletError } from "../../errors.ts";
import { fetchNamedTablet } from "../../files/deployments.ts";
import { accountFromKey } from "../../files/keys.ts";
import { chainStepper } from "../../harness/compare.ts";
import type { Stepper } from "../../harness/loop.ts";
import { checkEngagement, type Engagement, type Payment, payRun } from "../../judge/pay.ts";
import type { RunResult } from "../../harness/run.ts";
import type { SessionStore } from "../../gateway/store.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { locateJob, signerFor, type SignerOptions } from "../chain-options.ts";
import type { DataOptions } from "../data-options.ts";
import { findOnChain } from "../locate.ts";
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
export async function engage(id: string, named: Tablet | undefined, options: RunChainOptions): Promise<Engagement> {
  const { contracts, job } = await locateJob(options, id);
  const { client } = contracts;
  const own = await fetchNamedTablet(contracts, job.terms.tablet, options);
  const [worker, judge] = [await signerFor(client, options), await judgeFor(client, options)];
  const engagement = { contracts, job, tablet: named ?? own, worker, judge };
  if (options.resume && job.status === "paid") return engagement;
  await checkEngagement(engagement);
  for (const warning of jobWarnings(job, own, await chainTime(client))) note(`warning: ${warning}`);
  return engagement;
}

/** The chain's `step`: at the tablet's own `ADDRESS:ID`, or else in the registry. */
export async function comparer(
  tablet: Tablet,
  spec: string | undefined,
  engagement: Engagement | undefined,
  options: RunChainOptions,
): Promise<Stepper> {
  const sought = { name: tablet.name, spec, hashes: [engagement?.job.terms.tablet ?? tablet.hash] };
  const { client, location } = await findOnChain(sought, options);
  return chainStepper(client, location);
}

async function describePayment(
  { contracts, job }: Engagement,
  { folder }: RunResult,
  payment: Payment,
): Promise<string[]> {
  const [trace, deliverable, verdict] = [folder.trace, folder.deliverable, folder.verdict].map((it) =>
    relative(".", it),
  );
  if (payment.status === "paid") {
    const earned = formatAmount(payment.earned, await displayToken(contracts.client, job.terms.token));
    const proof = payment.hash ? `Proved in ${payment.hash}` : "The job is already closed";
    return [
      `${proof}: the worker earned ${earned}.`,
      ...(payment.earned ? ["To take it out: tablet job withdraw"] : []),
    ];
  }
  const submission = `${job.id} ${trace} --verdict ${verdict}`;
  const steps = [
    payment.status === "awaiting judge" && [
      "the judge",
      `tablet judge TASK ${deliverable} --job ${job.id} --trace ${trace} --out ${verdict}`,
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
  engagement: Engagement,
  result: RunResult,
  { gateway }: SessionStore,
  options: RunChainOptions,
): Promise<JobOutcome> {
  const { id: job } = engagement.job;
  const { status, session } = result.summary;
  if (status === "open") return { json: { job }, lines: [] };
  if (status !== "finished")
    return { json: { job }, lines: [`Nothing is earned. To refund the client: tablet job refund ${job}`] };
  try {
    const payment = await payRun(engagement, result, { directory: options.data, gateway });
    const lines = await describePayment(engagement, result, payment);
    return { json: { job, payment }, lines, status: payment.status === "paid" ? undefined : 3 };
  } catch (error) {
    if (!(error instanceof TabletError)) throw error;
    const lines = [`Not paid: ${error.message}`, `To try again, repeat the command with: --resume ${session}`];
    return { json: { job, error: error.message }, lines, status: error.exitCode };
  }
}
