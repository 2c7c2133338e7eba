import type { Command } from "commander";
import { tokenToWithdraw, withdrawEverywhere } from "../../chain/credit.ts";
import { challengeJob, settleJob } from "../../chain/dispute.ts";
import { refundJob } from "../../chain/funding.ts";
import { formatAmount, NATIVE, parseAmount, readToken } from "../../chain/tokens.ts";
import { parseAddress } from "../../chain/values.ts";
import { within } from "../../errors.ts";
import { fetchNamedTablet } from "../../files/deployments.ts";
import { describeFault, verifyTrace } from "../../trace/verify.ts";
import { allContractsFor, locateJob, partyAddress } from "../chain-options.ts";
import { report } from "../output.ts";
import {
  asSigner,
  describeClosing,
  JOB_HELP,
  type JobOptions,
  reportChange,
  sendingCommand,
  transactionLine,
} from "./context.ts";

async function challenge(id: string, options: JobOptions): Promise<void> {
  const context = await locateJob(options, id);
  await asSigner(context.contracts, options, async (signer) => {
    const { contracts, job } = context;
    const { fault, tablet: bare, trace, ...sent } = await challengeJob(contracts, signer, job);
    const tablet = await fetchNamedTablet(contracts, bare.hash, options, job.terms.client).catch(() => bare);
    const [headline, ...details] = describeFault(tablet, verifyTrace(tablet, trace).fault ?? fault);
    const lines = [`Fraud proved: ${headline}`, ...details];
    await reportChange(context, options, sent, (job, token) => [...lines, ...describeClosing(job, token)], {
      tick: fault.tick,
    });
  });
}

async function settle(id: string, options: JobOptions): Promise<void> {
  const context = await locateJob(options, id);
  await asSigner(context.contracts, options, async (signer) => {
    const sent = await settleJob(context.contracts, signer, context.job);
    await reportChange(context, options, sent, (job, token) => [
      "Replayed the claim and settled it.",
      ...describeClosing(job, token),
    ]);
  });
}

async function refund(id: string, options: JobOptions): Promise<void> {
  const context = await locateJob(options, id);
  await asSigner(context.contracts, options, async (signer) => {
    const sent = await refundJob(context.contracts, signer, context.job.id);
    await reportChange(context, options, sent, (job, token) => ["Refunded.", ...describeClosing(job, token)]);
  });
}

async function withdrawCredit(options: JobOptions & { token?: string; to?: string; amount?: string }): Promise<void> {
  const all = await allContractsFor(options);
  await asSigner(all[0], options, async (signer) => {
    const { token: named, amount: text } = options;
    // An amount means little unless the user knows its token.
    const given = named ? within("--token", () => parseAddress(named)) : text ? NATIVE : undefined;
    const token = await readToken(signer.client, given ?? (await tokenToWithdraw(all, signer.address)) ?? NATIVE);
    const to = options.to === undefined ? signer.address : partyAddress(signer.client, "--to", options.to);
    const wanted = text === undefined ? undefined : within("--amount", () => parseAmount(text, token));
    const sent = await withdrawEverywhere(all, signer, { token: token.address, to, amount: wanted });
    const amount = sent.reduce((sum, one) => sum + one.amount, 0n);
    const gas = sent.reduce((sum, one) => sum + one.gas, 0);
    report(options, { hash: sent.at(-1)?.hash ?? null, gas, token: token.address, amount, to }, [
      amount > 0n
        ? `Withdrew ${formatAmount(amount, token)} to ${to}.`
        : `There is nothing to withdraw: ${signer.address} has no credit${given ? ` in ${token.symbol}` : ""}.`,
      ...sent.map(transactionLine),
    ]);
  });
}

export function registerClosing(parent: Command): void {
  const forJob = (name: string, summary: string): Command =>
    sendingCommand(parent, name, summary).argument("<job>", JOB_HELP);
  forJob("challenge", "find a claim's first bad tick and submit the fraud proof").action(challenge);
  forJob("settle", "replay a claim whose window is over, and pay it").action(settle);
  forJob("refund", "return an open job's amount: as the worker, or as anyone from the deadline").action(refund);
  sendingCommand(parent, "withdraw", "take your credit out of the escrow")
    .option("--token <address>", "the token (default: the native coin, or else the one of your own jobs with credit)")
    .option("--amount <tokens>", "how much (default: all)")
    .option("--to <address>", "the recipient (default: you)")
    .action(withdrawCredit);
}
