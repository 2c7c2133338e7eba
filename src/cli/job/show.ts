import { type Command, Option } from "commander";
import { zeroHash } from "viem";
import { isWitnessed, jobWarnings, payouts } from "../../chain/advice.ts";
import { chainTime } from "../../chain/connect.ts";
import { remainingSteps } from "../../chain/credit.ts";
import { auditClaim } from "../../chain/dispute.ts";
import { STATUSES } from "../../chain/errors.ts";
import { type Job, listJobs } from "../../chain/jobs.ts";
import { formatAmount, NATIVE, displayToken, displayTokens, type Token } from "../../chain/tokens.ts";
import { TabletError } from "../../errors.ts";
import { formatDuration, formatTime, plural } from "../../format.ts";
import { GRADES } from "../../netlist/known.ts";
import { contractsFor, partyAddress } from "../chain-options.ts";
import type { ContractOptions } from "../options.ts";
import { report, table } from "../output.ts";
import { describePayouts, JOB_HELP, type JobContext, jobContext, readingCommand } from "./context.ts";

function jobJson(job: Job): object {
  const { id, number, status, pay, ticks, terms, claim } = job;
  return {
    job: id,
    number,
    status,
    pay,
    ticks,
    selfReported: !isWitnessed(terms),
    terms,
    claim,
    payouts: payouts(job),
  };
}

function statusText({ status, pay }: Job): string {
  return status === "paid" || status === "claimed" ? `${status} (${pay ? GRADES[pay] : "no"} pay)` : status;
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

function termRows({ job: { terms }, tablet }: JobContext, token: Token): string[][] {
  const money = (amount: bigint): string => formatAmount(amount, token);
  return [
    ["tablet", `${tablet.name} (${terms.tablet})`],
    ["client", terms.client],
    ["worker", terms.worker],
    ["judge", terms.judge],
    ["witness", isWitnessed(terms) ? terms.witness : "none: the session is self-reported"],
    ["pay", `${money(terms.amount)} in full, ${money(terms.partialAmount)} in part`],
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
  if (job.status !== "open")
    rows.push([job.status === "claimed" ? "if settled" : "credited", describePayouts(job, token)]);
  report(
    options,
    { ...jobJson(job), token, replay: replay?.outcome, firstBadTick: replay?.firstBadTick, next, warnings },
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
  const contracts = await contractsFor(options);
  const party = options.party === undefined ? undefined : partyAddress(contracts.client, "--party", options.party);
  const jobs = (await listJobs(contracts)).filter(
    ({ status, terms: { client, worker, judge, witness } }) =>
      (options.status ?? status) === status && (!party || [client, worker, judge, witness].includes(party)),
  );
  const shown = options.json ? [] : jobs;
  const tokens = await displayTokens(
    contracts.client,
    shown.map(({ terms }) => terms.token),
  );
  const rows = [["no.", "status", "amount", "session", "job"]];
  for (const job of shown) {
    const token = tokens.get(job.terms.token) as Token;
    const session = isWitnessed(job.terms) ? "witnessed" : "self-reported";
    rows.push([String(job.number), statusText(job), formatAmount(job.terms.amount, token), session, job.id]);
  }
  report(options, { jobs: jobs.map(jobJson) }, jobs.length ? table(rows) : "No jobs.");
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
