import { jobWarnings, payouts, type Payouts } from "../../src/chain/advice.ts";
import { chainTime, connect } from "../../src/chain/connect.ts";
import { attachContracts, type Contracts } from "../../src/chain/contracts.ts";
import { auditClaim } from "../../src/chain/dispute.ts";
import { getJob, type Job } from "../../src/chain/jobs.ts";
import { jobTablet } from "../../src/chain/session.ts";
import { displayToken, type Token } from "../../src/chain/tokens.ts";
import { parseAddress, parseHash } from "../../src/chain/values.ts";
import { messageOf, within } from "../../src/errors.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { verifyTrace } from "../../src/trace/verify.ts";
import type { Inspection } from "./inspection.ts";

/** Where to find a job, as the user typed it. */
export interface JobQuery {
  escrow: string;
  job: string;
}

/** A job with all that the page shows of it. */
export interface Dossier {
  contracts: Contracts;
  job: Job;
  tablet: Tablet;
  token: Token;
  /** The chain's clock when the job was read, in seconds. */
  now: number;
  warnings: string[];
  warnedAt: number;
  /** The claimed trace, replayed. */
  inspection?: Inspection;
  /** Why a claimed trace could not be had. Such a claim is never shown as honest. */
  unchecked?: string;
}

/** Warnings can take a search to work out, so they are renewed this seldom, in seconds. */
const WARNING_AGE = 60;

async function replayClaim(
  contracts: Contracts,
  job: Job,
  tablet: Tablet,
): Promise<Pick<Dossier, "inspection" | "unchecked">> {
  if (!job.claim) return {};
  try {
    const { trace } = await auditClaim(contracts, job, tablet);
    return { inspection: { title: "The claimed trace", tablet, trace, verification: verifyTrace(tablet, trace) } };
  } catch (error) {
    return { unchecked: messageOf(error) };
  }
}

/** Reads a job and replays its claim. An open tablet with the job's hash lends its pin names. */
export async function openDossier(rpc: string, query: JobQuery, open: readonly Tablet[]): Promise<Dossier> {
  const escrow = within("Escrow", () => parseAddress(query.escrow));
  const id = within("Job id", () => parseHash(query.job));
  const contracts = await attachContracts(await connect(rpc.trim()), escrow);
  const job = await getJob(contracts, id);
  const named = open.find(({ hash }) => hash === job.terms.tablet);
  const [tablet, token, now] = await Promise.all([
    jobTablet(contracts, job, named),
    displayToken(contracts.client, job.terms.token),
    chainTime(contracts.client),
  ]);
  const warnings = jobWarnings(job, tablet, now);
  return {
    contracts,
    job,
    tablet,
    token,
    now,
    warnings,
    warnedAt: now,
    ...(await replayClaim(contracts, job, tablet)),
  };
}

/** Reads a job again. A claim that was replayed is kept for as long as the escrow holds the same hash. */
export async function refreshDossier(dossier: Dossier): Promise<Dossier> {
  const { contracts, tablet, inspection, unchecked, ...old } = dossier;
  const [job, now] = await Promise.all([getJob(contracts, old.job.id), chainTime(contracts.client)]);
  const replayed = inspection && unchecked === undefined && job.claim?.traceHash === old.job.claim?.traceHash;
  const stale = job.status !== old.job.status || now >= old.warnedAt + WARNING_AGE;
  return {
    ...{ ...old, contracts, tablet, job, now },
    ...(stale && { warnings: jobWarnings(job, tablet, now), warnedAt: now }),
    ...(replayed ? { inspection } : await replayClaim(contracts, job, tablet)),
  };
}

/** Who gets what: for a closed job what was credited, otherwise each way in which it can still end. */
export function outcomesOf({ job, inspection }: Dossier): [title: string, payouts: Payouts][] {
  const row = (title: string, change: Partial<Job> = {}): [string, Payouts] => [
    title,
    payouts({ ...job, ...change }) as Payouts,
  ];
  if (job.status === "open") {
    return [
      row("Full pay", { status: "paid", pay: 2 }),
      row("Partial pay", { status: "paid", pay: 1 }),
      row("No pay, or refunded", { status: "paid", pay: 0 }),
    ];
  }
  if (job.status !== "claimed") return [row("Credited")];
  const honest = inspection && !inspection.verification.fault;
  return honest ? [row("Once settled")] : [row("If challenged", { status: "fraud" }), row("If nobody challenges")];
}
