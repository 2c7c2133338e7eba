import type { Command } from "commander";
import { type Address, toFunctionSelector, zeroHash } from "viem";
import { type Payouts, payouts } from "../../chain/advice.ts";
import type { Contracts } from "../../chain/contracts.ts";
import { getJob, type Job } from "../../chain/jobs.ts";
import { keepingRecords, type Sent, type Signer, UnsignedTransaction } from "../../chain/send.ts";
import { displayToken, formatAmount, type Token } from "../../chain/tokens.ts";
import { parseAddress } from "../../chain/values.ts";
import { within } from "../../errors.ts";
import { fetchNamedTablet } from "../../files/deployments.ts";
import { formatCount } from "../../format.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { locateJob, signerFor, type SignerOptions, withSigner } from "../chain-options.ts";
import { type ContractOptions, withContracts, withRpc } from "../options.ts";
import { report } from "../output.ts";

/** What every `job` command that signs is given. */
export type JobOptions = ContractOptions & SignerOptions;

/** A job with what is needed to act on it and to show it. */
export interface JobContext {
  contracts: Contracts;
  job: Job;
  tablet: Tablet;
}

const APPROVE = toFunctionSelector("approve(address,uint256)");

export const JOB_HELP = "the job's link or id, or on a development chain its number";

/** Adds a subcommand that reads the chain. */
export function readingCommand(parent: Command, name: string, summary: string): Command {
  return withContracts(withRpc(parent.command(name).description(summary)));
}

/** Adds a subcommand that sends a transaction. */
export function sendingCommand(parent: Command, name: string, summary: string): Command {
  return withSigner(readingCommand(parent, name, summary)).option(
    "--from <address>",
    "send nothing; print the transaction for this account, such as a smart wallet, to send",
    (text) => within("--from", () => parseAddress(text)),
  );
}

/** Connects, and reads a job and its tablet. */
export async function jobContext(id: string, options: ContractOptions): Promise<JobContext> {
  const { contracts, job } = await locateJob(options, id);
  return { contracts, job, tablet: await fetchNamedTablet(contracts, job.terms.tablet, options, job.terms.client) };
}

/** Runs `act` with the signer. Under `--from` it stops at the first transaction, and prints that instead. */
export async function asSigner(
  { client }: Contracts,
  options: JobOptions,
  act: (signer: Signer) => Promise<void>,
): Promise<void> {
  const signer = await signerFor(client, options);
  await printingUnsigned(options, () => keepingRecords(signer, () => act(signer)));
}

/** Runs `work`, and prints the transaction that it stops at if its signer signs elsewhere. */
export async function printingUnsigned(options: JobOptions, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof UnsignedTransaction)) throw error;
    const { to, data, value = 0n, gas } = error.transaction;
    const approval = data.startsWith(APPROVE);
    report(options, { unsigned: { from: options.from, to, value, data, gas }, approval }, [
      `Send this from ${options.from}${approval ? " to approve the token, then run the command again" : ""}:`,
      `  to     ${to}`,
      `  value  ${value}`,
      `  data   ${data}`,
    ]);
  }
}

/** Who gets what from a job, in a sentence's worth of words; empty while it is open. */
export function describePayouts(job: Job, token: Token, except?: keyof Payouts): string {
  return Object.entries(payouts(job) ?? {})
    .filter(([who, amount]) => amount > 0n && who !== except)
    .map(([who, amount]) => `${formatAmount(amount as bigint, token)} to the ${who}`)
    .join(", ");
}

/** A party's share that a transaction was to send, where the other shares are credited. */
interface DirectPayment {
  share: "worker" | "client";
  to: Address;
  failed: boolean;
}

/** The sentences for a job that has closed. */
export function describeClosing(job: Job, token: Token, direct?: DirectPayment): string[] {
  const sent = direct && !direct.failed ? direct.share : undefined;
  const [amount, credited] = [sent && payouts(job)?.[sent], describePayouts(job, token, sent)];
  return [
    ...(direct?.failed ? [`Nothing was sent to ${direct.to}, so the ${direct.share} has its share as credit.`] : []),
    ...(amount ? [`Sent ${formatAmount(amount, token)} to ${direct?.to}.`] : []),
    ...(credited ? [`Credited ${credited}; collect with "tablet job withdraw".`] : []),
  ];
}

/** The line that ends the report of a transaction. */
export function transactionLine({ hash, gas }: Sent): string {
  return `Transaction ${hash}, ${formatCount(gas)} gas.`;
}

/** Reports a transaction that changed a job, and where the job now stands. */
export async function reportChange(
  { contracts, job: { id } }: Omit<JobContext, "tablet">,
  options: JobOptions,
  sent: Sent,
  describe: (job: Job, token: Token) => string[],
  extra: object = {},
): Promise<void> {
  const result = { job: id, hash: sent.hash, gas: sent.gas, ...extra };
  const job = await getJob(contracts, id, sent.receipt.blockNumber).catch(() => undefined);
  // The transaction succeeded, whatever the node does now.
  if (!job) return report(options, result, [`Done; see "tablet job show".`, transactionLine(sent)]);
  const token = await displayToken(contracts.client, job.terms.token);
  report(options, { ...result, status: job.status, pay: job.pay }, [...describe(job, token), transactionLine(sent)]);
}

/** What a judge or a witness should see before it signs. */
export async function describeSigning({ client }: Contracts, { id, terms }: Job): Promise<string> {
  const amount = formatAmount(terms.amount, await displayToken(client, terms.token));
  const brief = terms.brief === zeroHash ? "no brief" : `the brief ${terms.brief}`;
  return `Job ${id}: the client ${terms.client} pays ${terms.worker} up to ${amount}, with ${brief}.`;
}
