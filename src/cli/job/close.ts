import type { Command } from "commander";
import { tokenToWithdraw } from "../../chain/credit.ts";
import { challengeJob, settleJob } from "../../chain/dispute.ts";
import { refundJob, withdraw } from "../../chain/funding.ts";
import { formatAmount, NATIVE, parseAmount, readToken } from "../../chain/tokens.ts";
import { parseAddress } from "../../chain/values.ts";
import { RefusedError, within } from "../../errors.ts";
import { describeFault } from "../../trace/verify.ts";
import { contractsFor, partyAddress } from "../chain-options.ts";
import { report } from "../output.ts";
import {
  asSigner,
  credited,
  JOB_HELP,
  jobContext,
  type JobOptions,
  reportChange,
  sendingCommand,
  transactionLine,
} from "./context.ts";

async function challenge(id: string, options: JobOptions): Promise<void> {
  const context = await jobContext(id, options);
  await asSigner(context.contracts, options, async (signer) => {
    const { fault, tablet, ...sent } = await challengeJob(context.contracts, signer, context.job, context.tablet);
    const [headline, ...details] = describeFault(tablet, fault);
    const lines = [`Fraud proved: ${headline}`, ...details];
    await reportChange(context, options, sent, (_, money) => [...lines, credited(money)], { tick: fault.tick });
  });
}

async function settle(id: string, options: JobOptions): Promise<void> {
  const context = await jobContext(id, options);
  await asSigner(context.contracts, options, async (signer) => {
    const sent = await settleJob(context.contracts, signer, context.job);
    await reportChange(context, options, sent, (_, money) => [`Replayed the claim and settled it. ${credited(money)}`]);
  });
}

async function refund(id: string, options: JobOptions): Promise<void> {
  const context = await jobContext(id, options);
  await asSigner(context.contracts, options, async (signer) => {
    const sent = await refundJob(context.contracts, signer, context.job.id);
    await reportChange(context, options, sent, (_, money) => [`Refunded. ${credited(money)}`]);
  });
}

async function withdrawCredit(options: JobOptions & { token?: string; to?: string; amount?: string }): Promise<void> {
  const contracts = await contractsFor(options);
  await asSigner(contracts, options, async (signer) => {
    const { token: named, amount: text } = options;
    // An amount means little unless the user knows its token.
    const given = named ? within("--token", () => parseAddress(named)) : text ? NATIVE : undefined;
    const address = given ?? (await tokenToWithdraw(contracts, signer.address));
    if (!address) throw new RefusedError(`${signer.address} has no credit to withdraw`);
    const token = await readToken(signer.client, address);
    const to = options.to === undefined ? signer.address : partyAddress(signer.client, "--to", options.to);
    const wanted = text === undefined ? undefined : within("--amount", () => parseAmount(text, token));
    const { amount, ...sent } = await withdraw(contracts, signer, { token: token.address, to, amount: wanted });
    report(options, { hash: sent.hash, gas: sent.gas, token: token.address, amount, to }, [
      `Withdrew ${formatAmount(amount, token)} to ${to}.`,
      transactionLine(sent),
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
