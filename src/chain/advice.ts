import { isAddressEqual, zeroAddress } from "viem";
import { formatDuration, formatTime } from "../format.ts";
import { familyOf } from "../netlist/known.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { findPayment } from "../trace/payable.ts";
import type { Job } from "./jobs.ts";
import { supports } from "./releases.ts";
import { amountFor, type JobPins, namedJobPins, NO_PIN, type Terms } from "./terms.ts";

/** What a job gives each party when it closes. */
export interface Payouts {
  worker: bigint;
  client: bigint;
  judge: bigint;
  challenger: bigint;
}

/** Something that a party can do now, or later. Times are in seconds. */
export interface NextStep {
  who: "client" | "worker" | "judge" | "witness" | "anyone";
  action: "grade" | "reject" | "cosign" | "prove" | "claim" | "challenge" | "settle" | "refund" | "withdraw";
  from?: number;
  until?: number;
  text: string;
}

/** A deadline closer than this leaves little time to work, be graded and submit. */
const NEAR_DEADLINE = 3600;

/** Who gets what from a closed job, or from a claimed one if the claim stands. Undefined while it is open. */
export function payouts({ status, pay, terms, claim, fee, rejected }: Job): Payouts | undefined {
  const { amount, bond } = terms;
  if (status === "open") return undefined;
  if (status === "fraud")
    return { worker: 0n, client: amount + fee + bond - bond / 2n, judge: 0n, challenger: bond / 2n };
  const [earned, judge] = [amountFor(terms, pay), status === "refunded" && !rejected ? 0n : fee];
  return { worker: earned + (claim ? bond : 0n), client: amount - earned + fee - judge, judge, challenger: 0n };
}

/** Whether a witness co-signs the job's verdict. Without one, its observations are self-reported. */
export function isWitnessed({ witness }: Terms): boolean {
  return witness !== zeroAddress;
}

function when(time: number, now: number): string {
  return `${formatTime(time)} (in ${formatDuration(time - now)})`;
}

function openSteps(job: Job, now: number): NextStep[] {
  const { terms } = job;
  const until = terms.deadline;
  if (now >= until) return [{ who: "anyone", action: "refund", text: "refund the client: the deadline has passed" }];
  const by = `until ${when(until, now)}`;
  const steps: (NextStep | false)[] = [
    { who: "judge", action: "grade", until, text: `grade the worker's session, once, ${by}` },
    supports(job, "rejection") && {
      who: "judge",
      action: "reject",
      until,
      text: `or reject the job, which refunds the client, ${by}`,
    },
    isWitnessed(terms) && { who: "witness", action: "cosign", until, text: `cosign the judge's verdict, ${by}` },
    { who: "worker", action: "prove", until, text: `prove the graded session and be paid at once, ${by}` },
    terms.window > 0 && { who: "worker", action: "claim", until, text: `or claim it with the bond, ${by}` },
    { who: "worker", action: "refund", text: "decline the job, which refunds the client" },
    { who: "anyone", action: "refund", from: until, text: `refund the client, from ${when(until, now)}` },
  ];
  return steps.filter((step) => step !== false);
}

/** What each party can do next, and until when. */
export function nextSteps(job: Job, now: number): NextStep[] {
  if (job.status === "open") return openSteps(job, now);
  if (job.status === "claimed" && job.claim) {
    const from = job.claim.settleAt;
    return [
      {
        who: "anyone",
        action: "challenge",
        text: "challenge a wrong tick for half the bond, until the job is settled",
      },
      {
        who: "anyone",
        action: "settle",
        from,
        text: `settle the claim, ${now >= from ? "now" : `from ${when(from, now)}`}`,
      },
    ];
  }
  const credited = payouts(job);
  return (["worker", "client", "judge"] as const)
    .filter((who) => credited?.[who])
    .map((who) => ({ who, action: "withdraw", text: "withdraw what is still in credit, at any time" }));
}

/** What a worker should know before starting on a job. `tablet` is the job's own. */
export function jobWarnings({ terms, status }: Pick<Job, "terms" | "status">, tablet: Tablet, now: number): string[] {
  const named = namedJobPins(tablet);
  const pinsDiffer = named && (Object.keys(named) as (keyof JobPins)[]).some((pin) => named[pin] !== terms[pin]);
  const warnings = [pinsDiffer && "the job's finish, abort or pay pins are not the ones that the tablet names so"];
  if (status !== "open") return warnings.filter((warning) => typeof warning === "string");

  const left = terms.deadline - now;
  const payPins = terms.payLowPin === NO_PIN ? [terms.payHighPin] : [terms.payHighPin, terms.payLowPin];
  const payable = familyOf(tablet.hash) && !pinsDiffer ? "yes" : findPayment(tablet, { ...terms, payPins });
  return [
    ...warnings,
    isAddressEqual(terms.judge, terms.client) && "the client is also the judge, and can refuse to pay for good work",
    isAddressEqual(terms.witness, terms.client) && "the client is also the witness, and can withhold its signature",
    left > 0 && left < NEAR_DEADLINE && `the deadline is only ${formatDuration(left)} away`,
    payable === "never" && "this tablet cannot pay in full: no session reaches such an ending",
    payable === "unknown" && "this tablet may be unable to pay in full: a search found no such session",
  ].filter((warning) => typeof warning === "string");
}
