import { type Command, Option } from "commander";
import { zeroHash } from "viem";
import { isWitnessed, jobWarnings, payouts } from "../../chain/advice.ts";
import { chainTime } from "../../chain/connect.ts";
import type { Contracts } from "../../chain/contracts.ts";
import { remainingSteps } from "../../chain/credit.ts";
import { auditClaim } from "../../chain/dispute.ts";
import { STATUSES } from "../../chain/errors.ts";
import { type Admission, findAdmission, findClosing } from "../../chain/history.ts";
import { type Job, jobsOf, listJobs } from "../../chain/jobs.ts";
import { formatAmount, NATIVE, displayToken, displayTokens, type Token } from "../../chain/tokens.ts";
import { TabletError } from "../../errors.ts";
import { formatDuration, formatTime, plural } from "../../format.ts";
import { GRADES } from "../../netlist/known.ts";
import { allContractsFor, partyAddress } from "../chain-options.ts";
import type { ContractOptions } from "../options.ts";
import { report, table } from "../output.ts";
import { describePayouts, JOB_HELP, type JobContext, jobContext, readingCommand } from "./context.ts";

function jobJson({ escrow }: Contracts, job: Job): object {
  const { id, number, release, status, rejected, pay, grade, ticks, terms, fee, claim, closedBlock } = job;
  const progress = { status, rejected, pay, grade, ticks, claim, closedBlock, payouts: payouts(job) };
  return { job: id, number, escrow, release, ...progress, selfReported: !isWitnessed(terms), terms, fee };
}

function statusText({ status, pay, rejected }: Job): string {
  if (rejected) return `${status} (rejected by the judge)`;
  return status === "paid" || status === "claimed" ? `${status} (${pay ? GRADES[pay] : "no"} pay)` : status;
}

/** What the logs say of a job. `transaction` closed it, or else claimed it. */
async function history({ contracts, job }: JobContext, warnings: string[]): Promise<Partial<Admission>> {
  const found: Partial<Admission> = {};
  try {
    if (job.ticks > 0) Object.assign(found, await findAdmission(contracts, job));
    if (job.ticks === 0 || job.claim) found.transaction = (await findClosing(contracts, job)) ?? found.transaction;
  } catch (error) {
    if (!(error instanceof TabletError)) throw error;
    warnings.push(`the job's transaction is not known: ${error.message}`);
  }
  return { ...found, grade: job.grade ?? found.grade };
}

/** What a replay of a claim found. */
interface Replay {
  outcome: "right" | "wrong" | "unchecked";
  text: string;
  firstBadTick?: number | null;
}

async function replayClaim({ contracts, job, tablet }: JobContext): Promise<Replay> {
  try {
    const { fault } = await auditClaim(contracts, job, tablet);
    if (!fault) return { outcome: "right", text: "every tick is right", firstBadTick: null };
    return { outcome: "wrong", text: `WRONG at tick ${fault.tick}`, firstBadTick: fault.tick };
  } catch (error) {
    if (!(error instanceof TabletError)) throw error;
    return { outcome: "unchecked", text: `NOT CHECKED: ${error.message}` };
  }
}

function termRows({ job: { terms, fee }, tablet }: JobContext, token: Token): string[][] {
  const money = (amount: bigint): string => formatAmount(amount, token);
  return [
    ["tablet", `${tablet.name} (${terms.tablet})`],
    ["client", terms.client],
    ["worker", terms.worker],
    ["judge", terms.judge],
    ["witness", isWitnessed(terms) ? terms.witness : "none: the session is self-reported"],
    ["pay", `${money(terms.amount)} in full, ${money(terms.partialAmount)} in part`],
    ...(fee > 0n ? [["judge's fee", money(fee)]] : []),
    ...(terms.token === NATIVE ? [] : [["token", terms.token]]),
    ["deadline", formatTime(terms.deadline)],
    ["claims", terms.window ? `bond ${money(terms.bond)}, window ${formatDuration(terms.window)}` : "no: proof only"],
    ...(terms.brief === zeroHash ? [] : [["brief", terms.brief]]),
  ];
}

async function show(id: string, options: ContractOptions): Promise<void> {
  const context = await jobContext(id, options);
  const { contracts, job, tablet } = context;
  const [token, now] = await Promise.all([
    displayToken(contracts.client, job.terms.token),
    chainTime(contracts.client),
  ]);
  const replay = job.claim && (await replayClaim(context));
  const [next, warnings] = [await remainingSteps(contracts, job, now), jobWarnings(job, tablet, now)];
  if (replay?.outcome === "unchecked") warnings.push(`the claim is ${replay.text}`);
  const rows = termRows(context, token);
  if (job.ticks) rows.push(["session", `${plural(job.ticks, "tick")}; ${replay?.text ?? "proved on chain"}`]);
  const past = await history(context, warnings);
  if (past.grade !== undefined) rows.push(["grade", `${past.grade} (${GRADES[past.grade]})`]);
  for (const key of ["traceHash", "deliverable", "transaction"] as const) {
    const hash = past[key];
    if (hash && hash !== zeroHash) rows.push([key === "traceHash" ? "trace hash" : key, hash]);
  }
  if (job.status !== "open") rows.push([job.status === "claimed" ? "if settled" : "gave", describePayouts(job, token)]);
  report(
    options,
    {
      ...jobJson(contracts, job),
      ...past,
      token,
      replay: replay?.outcome,
      firstBadTick: replay?.firstBadTick,
      next,
      warnings,
    },
    [
      `Job ${job.number}, ${statusText(job)}: ${job.id}`,
      ...table(rows, "  "),
      ...(next.length ? ["Next:"] : []),
      ...table(
        next.map(({ who, text }) => [who, text]),
        "  ",
      ),
      ...warnings.map((warning) => `Warning: ${warning}.`),
    ],
  );
}

async function list(options: ContractOptions & { party?: string; status?: string }): Promise<void> {
  const all = await allContractsFor(options);
  const { client } = all[0];
  const party = options.party === undefined ? undefined : partyAddress(client, "--party", options.party);
  const escrows = await Promise.all(
    all.toReversed().map(async (contracts) => {
      const jobs = await (party ? jobsOf(contracts, party) : listJobs(contracts));
      return { contracts, jobs: jobs.filter(({ status }) => (options.status ?? status) === status) };
    }),
  );
  const used = options.json ? [] : escrows.flatMap(({ jobs }) => jobs.map(({ terms }) => terms.token));
  const tokens = await displayTokens(client, used);
  const row = (job: Job): string[] => [
    String(job.number),
    statusText(job),
    formatAmount(job.terms.amount, tokens.get(job.terms.token) as Token),
    isWitnessed(job.terms) ? "witnessed" : "self-reported",
    job.id,
  ];
  const lines = (options.json ? [] : escrows.filter(({ jobs }) => jobs.length > 0)).flatMap(({ contracts, jobs }) => [
    ...(all.length > 1 ? [`In the escrow at ${contracts.escrow}, of release ${contracts.release}:`] : []),
    ...table([["no.", "status", "amount", "session", "job"], ...jobs.map(row)]),
  ]);
  const jobs = escrows.flatMap(({ contracts, jobs }) => jobs.map((job) => jobJson(contracts, job)));
  report(options, { jobs }, jobs.length ? lines : "No jobs.");
}

export function registerShow(parent: Command): void {
  readingCommand(parent, "show", "a job's terms and status, and what each party can do next")
    .argument("<job>", JOB_HELP)
    .action(show);
  readingCommand(parent, "list", "list jobs")
    .option("--party <address>", "only jobs in which this address has a part")
    .addOption(new Option("--status <status>", "only jobs with this status").choices(STATUSES.slice(1)))
    .action(list);
}
