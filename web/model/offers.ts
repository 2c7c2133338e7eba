import { type Address, isAddressEqual } from "viem";
import { type NextStep, nextSteps, payouts } from "../../src/chain/advice.ts";
import type { Client } from "../../src/chain/connect.ts";
import { challengeJob, settleJob } from "../../src/chain/dispute.ts";
import { withdraw } from "../../src/chain/credit.ts";
import { refundJob } from "../../src/chain/funding.ts";
import type { Signer } from "../../src/chain/send.ts";
import { formatAmount } from "../../src/chain/tokens.ts";
import { type Balance, rolesOf } from "./account.ts";
import type { JobReport } from "./job.ts";

/** A transaction that can be sent now. It is made from what is on screen, and so acts on nothing else. */
export interface Offer {
  client: Client;
  /** The job or the credit that it acts on. Only one request at a time is under way for each. */
  subject: string;
  label: string;
  effect: string;
  /** What it does, and the same in the past tense, for wherever the job is not shown. */
  title: string;
  result: string;
  send: (signer: Signer) => Promise<unknown>;
}

/** What can be done about a job now: by anyone, or by `account` alone. A claim that is not known to be right is never settled. */
export function jobOffer(
  { contracts, job, tablet, token, now, session }: JobReport,
  account?: Address,
): Offer | undefined {
  const { client, escrow } = contracts;
  const { terms, status, claim } = job;
  const about = { client, subject: `${client.chain.id}/${escrow}/${job.id}` };
  const name = `job ${job.number} (${job.id.slice(0, 10)})`;
  const amount = formatAmount(terms.amount, token);
  const refund = { ...about, send: (signer: Signer) => refundJob(contracts, signer, job.id) };
  if (status === "claimed" && session?.inspection.verification.fault) {
    const reward = formatAmount(payouts({ ...job, status: "fraud" })?.challenger ?? 0n, token);
    return {
      ...about,
      label: "Challenge the claim",
      effect: `The client gets the money back, and you earn ${reward}.`,
      title: `Challenge ${name}`,
      result: `Challenged ${name}, which earns ${reward}`,
      send: (signer) => challengeJob(contracts, signer, job, tablet),
    };
  }
  if (status === "claimed" && session && claim && now >= claim.settleAt) {
    return {
      ...about,
      label: "Settle",
      effect: "Each party gets its share as credit.",
      title: `Settle ${name}`,
      result: `Settled ${name}`,
      send: (signer) => settleJob(contracts, signer, job),
    };
  }
  if (status !== "open") return undefined;
  const effect = `The client gets ${amount} back, as credit.`;
  if (now >= terms.deadline) {
    const texts = { title: `Refund ${name}`, result: `Refunded ${amount} to the client of ${name}` };
    return { ...refund, ...texts, label: "Refund the client", effect };
  }
  if (!account || !isAddressEqual(account, terms.worker)) return undefined;
  return { ...refund, label: "Decline the job", effect, title: `Decline ${name}`, result: `Declined ${name}` };
}

/** What an account can do about an open job, but not from here: it takes a session, or a record of what was signed. */
export function commandSteps({ job, now }: JobReport, account: Address): NextStep[] {
  const roles: string[] = job.status === "open" ? rolesOf(job, account) : [];
  return nextSteps(job, now).filter(({ who, action }) => roles.includes(who) && action !== "refund");
}

/** Withdrawing exactly the credit that is shown. */
export function creditOffer({ contracts, token, amount, chosen }: Balance, account: Address): Offer {
  const { client, escrow } = contracts;
  const shown = formatAmount(amount, token);
  return {
    client,
    subject: `${client.chain.id}/${escrow}/${token.address}/${account}`,
    label: `Withdraw ${shown}`,
    effect: chosen
      ? "The account's credit in this escrow, from all its jobs."
      : "Somebody else chose this token. A token can burn all the gas of a withdrawal, so take it only if you trust it.",
    title: `Withdraw ${shown}`,
    result: `Withdrew ${shown}`,
    send: (signer) => withdraw(contracts, signer, { token: token.address, amount }),
  };
}
