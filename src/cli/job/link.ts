import { relative } from "node:path";
import type { Command } from "commander";
import { jobWarnings, payouts } from "../../chain/advice.ts";
import { chainTime } from "../../chain/connect.ts";
import { getJob } from "../../chain/jobs.ts";
import { EarnsLessError, paymentFailed } from "../../chain/submit.ts";
import { displayToken, formatAmount, NATIVE } from "../../chain/tokens.ts";
import { TabletError, UNPRINTABLE } from "../../errors.ts";
import { formatTime, plural } from "../../format.ts";
import type { JobConnection, Submitted, Taking } from "../../hiring/index.ts";
import { GRADES } from "../../netlist/known.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { allContractsFor, signerFor, withSigner } from "../chain-options.ts";
import { type DataOptions, withData } from "../data-options.ts";
import { note, report, table } from "../output.ts";
import { ACCEPT_TERMS, sandboxOptionsOf } from "../sandbox-options.ts";
import {
  describeClosing,
  type JobOptions,
  printingUnsigned,
  readingCommand,
  sendingCommand,
  transactionLine,
} from "./context.ts";

interface FetchOptions extends JobOptions {
  out: string;
  acceptTerms?: boolean;
}

const LINK_HELP = "the job's link";

/** Connects to a link's job, on chain and at its judge's service. */
export async function linkFor(link: string, options: JobOptions): Promise<JobConnection> {
  const [{ connectJob }, all] = await Promise.all([import("../../hiring/service.ts"), allContractsFor(options)]);
  const key = await signerFor(all[0].client, { ...options, from: undefined });
  return connectJob(all, link, options.from ? await signerFor(key.client, options) : key, key);
}

/** What came of a submission, and the exit status: 0 only if it was paid something. */
export async function describeSubmitted(
  { contracts }: JobConnection,
  { job, grade, payment }: Submitted,
): Promise<{ json: object; lines: string[]; status: number }> {
  const json = { job: job.id, grade, pay: job.pay, payment };
  const graded = `The judge gave grade ${grade} (${GRADES[grade]})`;
  if (!payment) return { json, lines: [`${graded}, so the client has its money back.`], status: 1 };
  if (payment.status !== "paid") {
    return {
      json,
      lines: [`${graded}. The job's witness must sign next: run "tablet serve" with its key, and do this again.`],
      status: 3,
    };
  }
  const earned = formatAmount(payment.earned, await displayToken(contracts.client, job.terms.token));
  const lines = [
    `${graded}, and the job ${payment.hash ? "paid" : "has already paid"} ${earned}.`,
    ...(payment.hash ? [`Transaction ${payment.hash}.`] : []),
    ...(payment.credited ? ['The transfer failed, so the pay is credit; collect it with "tablet job withdraw".'] : []),
  ];
  return { json, lines, status: payment.earned ? 0 : 1 };
}

/** Tells the worker a job's terms before it takes the task. */
export function takingFor(
  { contracts: { client }, job }: JobConnection,
  { acceptTerms }: { acceptTerms?: boolean },
): Taking {
  const { amount, partialAmount, deadline, token: address } = job.terms;
  async function beforeTaking(_: unknown, tablet: Tablet): Promise<void> {
    const [token, now] = await Promise.all([displayToken(client, address), chainTime(client)]);
    const [full, part] = [amount, partialAmount].map((it) => formatAmount(it, token));
    note(
      `The job pays ${full} in full or ${part} in part${address === NATIVE ? "" : `, in the token at ${address}`}, until ${formatTime(deadline)}.`,
    );
    for (const warning of jobWarnings(job, tablet, now)) note(`warning: ${warning}`);
  }
  return { acceptTerms, beforeTaking };
}

/** Names the flag that lifts a refusal of a job's terms. */
export function adviseOnTerms(error: Error): never {
  if (error.name === "OddTermsError") error.message += ". To take it anyway, add --accept-terms";
  throw error;
}

const shown = (path: string): string => relative(".", path) || ".";

async function fetchAsWorker(connection: JobConnection, link: string, options: FetchOptions): Promise<void> {
  const { fetchWorkspace } = await import("../../hiring/workspace.ts");
  const { directory, copy, promptFile, leftOut, unsuited } = await fetchWorkspace(
    connection,
    options.out,
    takingFor(connection, options),
  ).catch(adviseOnTerms);
  const { prompt, deliverable } = copy.task;
  const rows = [
    ["prompt", shown(promptFile)],
    ["deliverable", deliverable?.replace(UNPRINTABLE, " ") ?? "the agent's last answer"],
    ["tablet", copy.tablet.name],
  ];
  report(
    options,
    { job: connection.job.id, role: "worker", directory, prompt, promptFile, deliverable, leftOut, unsuited },
    [
      `The task is in ${shown(directory)}.`,
      ...table(rows, "  "),
      ...(leftOut.length
        ? [`Left out ${plural(leftOut.length, "file")} that could run a command unasked; see .tablet/task/files.`]
        : []),
      "Start Claude Code, Codex or pi there; the job's tablet governs it. Its commands run outside the sandbox.",
      ...Object.entries(unsuited).map(([client, reason]) => `Do not use ${client}: ${reason}`),
      `When the work is done: tablet job submit ${link}`,
    ],
  );
}

async function fetchAsClient(connection: JobConnection, options: FetchOptions): Promise<void> {
  const { verdict, paths } = await (await import("../../hiring/client.ts")).fetchWork(connection, options.out);
  const { contracts, job } = connection;
  const rest = payouts(job)?.client;
  const token = rest && (await displayToken(contracts.client, job.terms.token));
  report(
    options,
    { job: job.id, role: "client", grade: verdict.grade, pay: job.pay, hash: verdict.deliverable, ...paths },
    [
      `The work got grade ${verdict.grade} (${GRADES[verdict.grade]}). It and its session match the chain.`,
      ...table(
        [
          ["deliverable", shown(paths.deliverable)],
          ["session", shown(paths.trace)],
        ],
        "  ",
      ),
      ...(token
        ? [`The job credited ${formatAmount(rest, token)} back to you; collect it with "tablet job withdraw".`]
        : []),
    ],
  );
}

async function fetch(link: string, options: FetchOptions): Promise<void> {
  const connection = await linkFor(link, options);
  const { parties, job } = connection;
  const asWorker = parties.includes("worker") && (job.status === "open" || !parties.includes("client"));
  await (asWorker ? fetchAsWorker(connection, link, options) : fetchAsClient(connection, options));
}

interface SubmitOptions extends JobOptions, DataOptions {
  acceptLess?: boolean;
  earlier?: boolean;
}

async function submit(link: string, options: SubmitOptions): Promise<void> {
  const [{ submitWorkspace }, { GradedEarlierError }] = await Promise.all([
    import("../../hiring/workspace.ts"),
    import("../../hiring/submit.ts"),
  ]);
  const connection = await linkFor(link, options);
  try {
    await printingUnsigned(options, async () => {
      const submitted = await submitWorkspace(connection, { ...options, secrets: sandboxOptionsOf(options).hidden });
      const { json, lines, status } = await describeSubmitted(connection, submitted);
      report(options, { ...json, deliverable: submitted.deliverable }, lines);
      process.exitCode = status;
    });
  } catch (error) {
    if (!(error instanceof TabletError)) throw error;
    if (error instanceof EarnsLessError) error.message += ", or add --accept-less";
    if (error instanceof GradedEarlierError && connection.job.status === "open")
      error.message += ". To be paid for that one, add --earlier";
    throw error;
  }
}

async function cancel(link: string, options: JobOptions): Promise<void> {
  const { cancelJob } = await import("../../hiring/client.ts");
  const connection = await linkFor(link, options);
  const {
    contracts,
    job: { id, terms },
  } = connection;
  await printingUnsigned(options, async () => {
    const sent = await cancelJob(connection);
    const json = { job: id, status: "refunded", hash: sent?.hash ?? null };
    if (!sent) return report(options, json, "The job is refunded already.");
    const [job, token] = await Promise.all([
      getJob(contracts, id, sent.receipt.blockNumber),
      displayToken(contracts.client, terms.token),
    ]);
    const direct = { share: "client", to: terms.client, failed: paymentFailed(contracts, sent) } as const;
    report(options, json, ["Cancelled.", ...describeClosing(job, token, direct), transactionLine(sent)]);
  });
}

export function registerLink(parent: Command): void {
  withSigner(readingCommand(parent, "fetch", "get a job's task as its worker, or the paid work as its client"))
    .argument("<link>", LINK_HELP)
    .requiredOption("--out <dir>", "the folder to fill")
    .option(...ACCEPT_TERMS)
    .action(fetch);
  withData(sendingCommand(parent, "submit", "send a fetched job's work to its judge and be paid, as the worker"))
    .argument("<link>", LINK_HELP)
    .option("--accept-less", "submit a session that the tablet would not pay in full")
    .option("--earlier", "be paid for what the judge has graded, whatever the folder holds now")
    .action(submit);
  sendingCommand(parent, "cancel", "take your money back before the worker has taken the task, as the client")
    .argument("<link>", LINK_HELP)
    .action(cancel);
}
