import type { Hex } from "viem";
import { jobWarnings } from "../../src/chain/advice.ts";
import { chainTime, type Client } from "../../src/chain/connect.ts";
import { attachContracts, type Contracts } from "../../src/chain/contracts.ts";
import { type Admission, fetchJobTrace } from "../../src/chain/history.ts";
import { findJob, getJob, type Job } from "../../src/chain/jobs.ts";
import { jobTablet } from "../../src/chain/session.ts";
import { displayToken, type Token } from "../../src/chain/tokens.ts";
import { parseAddress, parseHash } from "../../src/chain/values.ts";
import { messageOf, within } from "../../src/errors.ts";
import { defaultPins } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { verifyTrace } from "../../src/trace/verify.ts";
import { findEscrows } from "./account.ts";
import type { Inspection } from "./inspection.ts";
import { checkTablet } from "./limits.ts";
import type { JobName } from "./state.ts";

/** The session that a worker proved or claimed, replayed, with what the judge signed for it. */
export interface JobSession extends Admission {
  inspection: Inspection;
}

/** A job with all that the page shows of it. */
export interface JobReport {
  contracts: Contracts;
  job: Job;
  tablet: Tablet;
  token: Token;
  /** The chain's clock when the job was read, in seconds. */
  now: number;
  warnings: string[];
  warnedAt: number;
  session?: JobSession;
  /** Why the session could not be had. Such a claim is never shown as honest. */
  unchecked?: string;
}

/** Warnings can take a search to work out, so they are renewed this seldom, in seconds. */
const WARNING_AGE = 60;

async function readSession({ contracts, job, tablet }: JobReport): Promise<Pick<JobReport, "session" | "unchecked">> {
  if (job.ticks === 0) return {};
  try {
    const { trace, ...admission } = await fetchJobTrace(contracts, job, tablet);
    const title = job.claim ? "The claimed session" : "The proved session";
    return {
      session: { ...admission, inspection: { title, tablet, trace, verification: verifyTrace(tablet, trace) } },
    };
  } catch (error) {
    return { unchecked: messageOf(error) };
  }
}

/** A job's tablet as its client published it. If that has no names, an open tablet with the same gates lends its own. */
async function readTabletOf(contracts: Contracts, job: Job, open: readonly Tablet[]): Promise<Tablet> {
  const published = checkTablet(await jobTablet(contracts, job));
  const isNamed = published.pins.outputs.join() !== defaultPins(published).outputs.join();
  return isNamed ? published : (open.findLast(({ hash }) => hash === published.hash) ?? published);
}

/** Reads a job and replays its session. */
export async function readJob(
  client: Client,
  name: JobName,
  escrows: string,
  open: readonly Tablet[],
): Promise<JobReport> {
  const id = within("the job's id", () => parseHash(name.id));
  const { escrow } = name;
  const searched = escrow
    ? [
        await attachContracts(
          client,
          within("the escrow", () => parseAddress(escrow)),
        ),
      ]
    : (await findEscrows(client, escrows)).found;
  const { contracts, job } = await findJob(searched, id);
  const [tablet, token, now] = await Promise.all([
    readTabletOf(contracts, job, open),
    displayToken(client, job.terms.token),
    chainTime(client),
  ]);
  const report = { contracts, job, tablet, token, now, warnings: jobWarnings(job, tablet, now), warnedAt: now };
  return { ...report, ...(await readSession(report)) };
}

/** Reads a job again. Its session is kept for as long as the escrow holds the same one. */
export async function rereadJob({ session, unchecked, ...last }: JobReport): Promise<JobReport> {
  const { contracts, tablet } = last;
  const [job, now] = await Promise.all([getJob(contracts, last.job.id), chainTime(contracts.client)]);
  const stale = job.status !== last.job.status || now >= last.warnedAt + WARNING_AGE;
  const report = { ...last, job, now, ...(stale && { warnings: jobWarnings(job, tablet, now), warnedAt: now }) };
  // A token is shown in its smallest unit if the node failed to give its decimals.
  if (report.token.decimals === 0) report.token = await displayToken(contracts.client, job.terms.token);
  const placeOf = ({ claim, closedBlock }: Job): Hex | bigint | undefined => claim?.traceHash ?? closedBlock;
  const same = session && unchecked === undefined && job.ticks > 0 && placeOf(job) === placeOf(last.job);
  return { ...report, ...(same ? { session } : await readSession(report)) };
}
