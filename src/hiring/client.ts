import { existsSync, readdirSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { type Address, type Hex, isAddressEqual } from "viem";
import type { Contracts } from "../chain/contracts.ts";
import { type JobDraft, draftJob, type JobOffer, openJob, serviceIdOf } from "../chain/funding.ts";
import { isPaidFor } from "../chain/history.ts";
import { getJob, type Job, jobsOf } from "../chain/jobs.ts";
import { formatJobLink, isUrl, parseServiceUrl } from "../chain/link.ts";
import { storeTablet } from "../chain/registry.ts";
import { rejectJob } from "../chain/rejection.ts";
import { keepingRecords, type Sent, type Signer } from "../chain/send.ts";
import { checkVerdict, type Verdict } from "../chain/verdict.ts";
import { parseVerdict } from "../chain/verdict-file.ts";
import { jobSession } from "../chain/session.ts";
import { IncompleteError, RefusedError, TabletError } from "../errors.ts";
import { fetchNamedTablet } from "../files/deployments.ts";
import { withFile, withScratch, writeFileWhole } from "../files/io.ts";
import { loadTablet, type LoadOptions, saveTablet } from "../files/tablets.ts";
import { readVerdictFile, writeVerdictFile } from "../files/verdicts.ts";
import { formatDuration } from "../format.ts";
import { checkGoverns } from "../govern/clients.ts";
import { ArchiveError, packArchive } from "../judge/archive.ts";
import { hashDeliverable, listFolder } from "../judge/deliverable.ts";
import { makeManifest, type Manifest, type ManifestOptions, readTaskCopy, writeTaskCopy } from "../judge/manifest.ts";
import { outcomeSchema } from "../judge/service/protocol.ts";
import { gradedTrace, unpackWork } from "../judge/submission.ts";
import { DEFAULT_TABLET } from "../netlist/known.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { readTask } from "../task/task.ts";
import { formatTraceFile } from "../trace/file.ts";
import { identifyJudge, type JobConnection, requireParty, serviceOf } from "./service.ts";

/**
 * Reads a task's folder, and settles who sees each of its files. It sends nothing.
 * @example const manifest = await prepareTask("./task");
 */
export async function prepareTask(
  path: string,
  { tablet, salted = true, ...options }: { tablet?: Tablet } & ManifestOptions & LoadOptions = {},
): Promise<Manifest> {
  const chosen = tablet ?? (await loadTablet((await readTask(path)).tablet ?? DEFAULT_TABLET, options));
  checkGoverns(chosen);
  return makeManifest(path, chosen, { ...options, salted });
}

/** What a client chooses beside the task. `judge` is a service's URL, or the address of a judge who is reached by hand. */
export interface TaskOffer extends Omit<JobOffer, "tablet" | "judge" | "brief" | "service"> {
  manifest: Manifest;
  judge: string;
  /** Signs the request that sends the task, if the client is a smart wallet. */
  key?: Signer;
  /** A folder that gets the `worker` and `judge` copies of the task, to be carried by hand. */
  out?: string;
}

/** A job with a task. `sent` is absent if a smart wallet had opened it. */
export interface OpenedJob extends JobDraft {
  link?: string;
  sent?: Sent;
}

/** The judge and the id of a service that would take this task. */
async function judgeAt(
  url: string,
  contracts: Contracts,
  client: Address,
  { task }: Manifest,
): Promise<{ judge: Address; service?: Hex }> {
  const { id, judge, escrow, maxTimeMs, clients } = await identifyJudge(contracts.client, url);
  if (!isAddressEqual(escrow, contracts.escrow)) {
    throw new TabletError(`${url} judges the jobs of the escrow at ${escrow}, not ${contracts.escrow}`);
  }
  if (clients?.some((it) => isAddressEqual(it, client)) === false)
    throw new RefusedError(`${url} takes no jobs from ${client}`);
  if ((task.judge?.timeoutMs ?? 0) <= maxTimeMs) return { judge, service: id };
  throw new TabletError(
    `${url} gives a judge at most ${formatDuration(maxTimeMs / 1000)}; shorten the task's judge.timeout`,
  );
}

async function fund(contracts: Contracts, client: Signer, offer: JobOffer): Promise<OpenedJob> {
  // Bad terms are refused before a tablet is paid for.
  const { terms: wanted } = await draftJob(contracts, client.address, offer);
  if (!client.wallet) {
    // A wallet that signs elsewhere leaves no record here of what it sent.
    const same = ({ status, terms }: Job): boolean =>
      status === "open" &&
      serviceIdOf(terms) === offer.service &&
      (["client", "worker", "judge", "token", "amount", "brief"] as const).every((it) => terms[it] === wanted[it]);
    const opened = (await jobsOf(contracts, client.address)).findLast(same);
    if (opened) return opened;
  }
  await storeTablet(contracts, client, offer.tablet);
  const { id, terms, fee, ...sent } = await openJob(contracts, client, offer);
  return { id, terms, fee, sent };
}

/**
 * Stores a task's tablet if it must, opens a job whose brief binds the task, and sends the task to the judge's service.
 * If it is cut short, the same call finishes that job and opens no other.
 * @example const { link } = await openTaskJob(contracts, client, { manifest, judge: url, worker, amount });
 */
export async function openTaskJob(contracts: Contracts, client: Signer, offer: TaskOffer): Promise<OpenedJob> {
  const { manifest, key = client, out, ...rest } = offer;
  const { tablet, brief } = manifest;
  const url = isUrl(offer.judge) ? parseServiceUrl(offer.judge) : undefined;
  const judge = url ? await judgeAt(url, contracts, client.address, manifest) : { judge: offer.judge as Address };
  const copies = out ? (["worker", "judge"] as const).map((party) => [party, join(out, party)] as const) : [];

  return withScratch(async (scratch) => {
    const [folder, archive] = [join(scratch, "task"), join(scratch, "task.tar")];
    await writeTaskCopy(manifest, "judge", folder);
    for (const [party, path] of copies) if (!existsSync(path)) await writeTaskCopy(manifest, party, path);
    // A file may have changed since it was hashed, and the job would then be for a task that nobody has.
    for (const path of [folder, ...copies.map(([, it]) => it)])
      await readTaskCopy(path, { brief, tablet: tablet.hash });
    if (url) await packArchive(archive, await listFolder(folder));

    return keepingRecords(client, async () => {
      const opened = await fund(contracts, client, { ...rest, tablet, brief, ...judge });
      if (!url) return opened;
      const link = { url, chainId: contracts.client.chain.id, job: opened.id };
      try {
        const job = await getJob(contracts, opened.id, opened.sent?.receipt.blockNumber);
        // An earlier run's job may have been cancelled since, and must then not hold up a new one for ever.
        if (job.status === "refunded") return undefined;
        await serviceOf({ contracts, job, link, signer: client, key, parties: ["client"] }, "client").upload(
          "task",
          archive,
        );
      } catch (error) {
        if (error instanceof TabletError) {
          error.message += `. The job is funded: do the same again to send its task, or cancel ${formatJobLink(link)}`;
        }
        throw error;
      }
      return { ...opened, link: formatJobLink(link) };
    });
  }).then((opened) => opened ?? openTaskJob(contracts, client, offer));
}

/**
 * The client takes its money back from a job whose worker has not taken the task, or whose work was graded 0.
 * It gives no transaction if the job is refunded already.
 */
export async function cancelJob(connection: JobConnection): Promise<Sent | undefined> {
  const { contracts, job, signer } = connection;
  const service = serviceOf(connection, "client");
  if (job.status === "refunded") return undefined;
  if (job.status !== "open") throw new RefusedError(`the job's status is "${job.status}", so it cannot be cancelled`);
  const outcome = await service.ask("POST", "cancel", outcomeSchema);
  if (outcome.status !== "rejected") throw new TabletError("the judge's service gave no rejection");
  return rejectJob(contracts, signer, job, outcome.rejection);
}

/** Starts the name of a download that has not been checked yet. */
const UNFINISHED = ".tablet-fetch-";

/** Paid work on the client's disk, with the paths of its files. */
export interface FetchedWork {
  verdict: Verdict;
  paths: Record<"deliverable" | "trace" | "tablet" | "verdict", string>;
}

/** Refuses a folder in which something of the user's would be replaced. */
async function checkVacant({ paths, verdict }: FetchedWork, directory: string): Promise<void> {
  const taken = Object.values(paths).find(existsSync);
  if (!taken) return;
  const earlier = await readVerdictFile(paths.verdict).catch(() => undefined);
  if (earlier?.job !== verdict.job)
    throw new TabletError(`${taken} is there already; name another folder than ${directory}`);
  if (!existsSync(paths.deliverable) || (await hashDeliverable(paths.deliverable)) === verdict.deliverable) return;
  throw new TabletError(`${paths.deliverable} has been changed since it was fetched; name another folder`);
}

/**
 * The client gets a paid job's deliverable and session, each checked against the chain.
 * @example const { paths } = await fetchWork(await connectJob(contracts, link, client), "work");
 */
export async function fetchWork(connection: JobConnection, directory: string): Promise<FetchedWork> {
  const { contracts, job } = connection;
  requireParty(connection, "client");
  if (job.status === "open" || job.status === "claimed")
    throw new IncompleteError("the job has not paid for any work yet");
  if (job.status !== "paid") throw new RefusedError(`the job's status is "${job.status}", so it has paid for no work`);
  const service = serviceOf(connection, "client");
  const outcome = await service.ask("GET", "verdict", outcomeSchema);
  const verdict = outcome.status === "graded" ? parseVerdict(outcome.verdict) : undefined;
  if (!verdict || !(await isPaidFor(contracts, job, verdict))) {
    throw new RefusedError("the service's verdict is not the one that the job was paid on");
  }
  const [deliverable, trace, tabletPath, verdictPath] = [
    "deliverable",
    "trace.jsonl",
    "tablet.json",
    "verdict.json",
  ].map((name) => resolve(directory, name));
  const fetched = { verdict, paths: { deliverable, trace, tablet: tabletPath, verdict: verdictPath } };
  await checkVacant(fetched, directory);
  const tablet = await fetchNamedTablet(contracts, job.terms.tablet, {}, job.terms.client);

  await withFile(directory, () => mkdir(directory, { recursive: true }));
  for (const name of readdirSync(directory).filter((it) => it.startsWith(UNFINISHED))) {
    await rm(join(directory, name), { recursive: true });
  }
  await withScratch(
    async (scratch) => {
      const archive = join(scratch, "work.tar");
      await service.download("work", archive);
      const work = await unpackWork(archive, join(scratch, "work"), { ...verdict, job, tablet }).catch(
        async (error: unknown) => {
          if (!(error instanceof ArchiveError)) throw error;
          // Names that differ only in case, or that Windows forbids, are good work on the worker's system.
          const kept = resolve(directory, `work-${job.id.slice(2, 10)}.tar`);
          await rename(archive, kept);
          throw new TabletError(
            `${error.message}. It is kept, unchecked, as ${kept}; on Linux, this command can unpack any name`,
          );
        },
      );
      const session = await jobSession(contracts, job, gradedTrace(work.session, verdict.grade), { tablet });
      checkVerdict(contracts, job, session, verdict);
      // The verdict comes first, as the mark that the other files here are this job's.
      await writeVerdictFile(verdictPath, verdict);
      await saveTablet(tabletPath, tablet);
      await writeFileWhole(trace, formatTraceFile(tablet, session, { job: job.id }));
      if (!existsSync(deliverable)) await rename(work.deliverable.path, deliverable);
    },
    join(directory, UNFINISHED),
  );
  return fetched;
}
