import { payouts, type Payouts } from "../../src/chain/advice.ts";
import type { Job } from "../../src/chain/jobs.ts";
import { formatDuration, plural } from "../../src/format.ts";
import { GRADES } from "../../src/netlist/known.ts";
import type { Tone } from "./explanation.ts";
import type { JobReport } from "./job.ts";

const payName = (pay: number): string => `${pay ? GRADES[pay] : "no"} pay`;

/** A job's status in a word or two, from the escrow's state alone. */
export function statusOf({ status, terms, pay, rejected }: Job, now: number): [title: string, tone: Tone] {
  if (status === "open") return now < terms.deadline ? ["Open", "info"] : ["Expired", "warn"];
  if (status === "claimed") return ["Claimed", "warn"];
  if (status === "paid") return pay ? [pay === 2 ? "Paid" : "Paid in part", "good"] : ["Closed with no pay", "info"];
  return status === "fraud" ? ["Fraud proved", "bad"] : [rejected ? "Rejected" : "Refunded", "info"];
}

function claimStanding({ job, now, session }: JobReport, left: number): [string, Tone] {
  const claimed = `${plural(job.ticks, "tick")} for ${payName(job.pay)}`;
  const fault = session?.inspection.verification.fault;
  const window = left > now ? `${formatDuration(left - now)} left in the window.` : "The window is over.";
  if (!fault) return [`${claimed}. ${window}`, session ? "info" : "warn"];
  const urgent = "Challenge it now: the window is over, so the worker can settle it and be paid at any moment.";
  return [`${claimed}, but tick ${fault.tick} is wrong. ${left > now ? window : urgent}`, "bad"];
}

/** Where a job stands, and how long is left. */
export function standingOf(report: JobReport): [text: string, tone: Tone] {
  const { job, now, session } = report;
  const { status, terms, claim } = job;
  const ticks = plural(job.ticks, "tick");
  if (status === "claimed" && claim) return claimStanding(report, claim.settleAt);
  if (status === "fraud") return ["A challenger showed a wrong tick, and the worker lost the bond.", "bad"];
  if (status === "refunded") {
    return [`${job.rejected ? "The judge rejected the work. " : ""}The amount went back to the client.`, "info"];
  }
  if (status === "open") {
    return now < terms.deadline
      ? [`The worker has ${formatDuration(terms.deadline - now)} left to hand in a graded session.`, "info"]
      : ["The deadline has passed, so the job can only be refunded.", "warn"];
  }
  if (!claim) return [`The chain checked every tick of the session: ${ticks}, for ${payName(job.pay)}.`, "good"];
  const fault = session?.inspection.verification.fault;
  if (fault) return [`Nobody challenged the claim, although tick ${fault.tick} is wrong.`, "bad"];
  return [`Nobody challenged the claim of ${ticks}, for ${payName(job.pay)}.`, session ? "good" : "warn"];
}

/** Who gets what: for a closed job what each party got, otherwise each way in which it can still end. */
export function outcomesOf({ job, now, session }: JobReport): [title: string, payouts: Payouts][] {
  const row = (title: string, change: Partial<Job> = {}): [string, Payouts] => [
    title,
    payouts({ ...job, ...change }) as Payouts,
  ];
  if (job.status === "open") {
    if (now >= job.terms.deadline) return [row("Once refunded", { status: "refunded" })];
    return [
      row("Full pay", { status: "paid", pay: 2 }),
      row("Partial pay", { status: "paid", pay: 1 }),
      row("No pay", { status: "paid", pay: 0 }),
      row("Declined or expired", { status: "refunded" }),
    ];
  }
  if (job.status !== "claimed") return [row("In the end")];
  const honest = session && !session.inspection.verification.fault;
  return honest ? [row("Once settled")] : [row("If challenged", { status: "fraud" }), row("If nobody challenges")];
}
