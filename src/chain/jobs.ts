import { type Address, type ContractFunctionReturnType, type Hex, isAddressEqual } from "viem";
import { TabletError } from "../errors.ts";
import type { Contracts } from "./contracts.ts";
import { ContractRefusedError, explained, STATUSES } from "./errors.ts";
import { escrowAbi } from "./generated/abi.ts";
import { type Release, supports } from "./releases.ts";
import type { ContractCall } from "./send.ts";
import type { Terms } from "./terms.ts";

export type JobStatus = Exclude<(typeof STATUSES)[number], "unknown">;

/** A job as it stands on chain. */
export interface Job {
  id: Hex;
  /** Its place in the order of opening, from 1. A reorg can change it; the id cannot change. */
  number: number;
  /** Of the escrow that holds it. */
  release: Release;
  terms: Terms;
  /** What the judge earns, at any grade, if the job is paid or rejected. The client pays it on top of the amount. */
  fee: bigint;
  status: JobStatus;
  /** Whether the job was refunded because the judge rejected it. */
  rejected: boolean;
  /** What the admitted trace earns: 0 none, 1 partial, 2 full. */
  pay: number;
  ticks: number;
  /** Present if the job was ever claimed. */
  claim?: { block: bigint; settleAt: number; traceHash: Hex };
  /** The grade of the admitted verdict. The first release keeps neither this nor the two below. */
  grade?: number;
  closedBlock?: bigint;
  /** Of a proof: the first 16 bytes of its verdict's EIP-712 hash. */
  verdictHash?: Hex;
}

/** Jobs in one `eth_call`: about 3 million gas, which public nodes allow. */
const JOBS_PER_CALL = 200n;

type Answer<Name extends "getJob" | "getDetails"> = ContractFunctionReturnType<typeof escrowAbi, "view", Name>;

function toJob(release: Release, answer: Answer<"getJob"> | Answer<"getDetails">): Job {
  const { id, terms, progress } = "job" in answer ? answer.job : answer;
  const { number, pay, ticks, claimBlock, settleAt, traceHash } = progress;
  const status = STATUSES[progress.status] as JobStatus;
  const job: Job = { id, number, release, terms, fee: 0n, status, rejected: false, pay, ticks };
  if (settleAt !== 0) job.claim = { block: BigInt(claimBlock), settleAt, traceHash };
  if (!("job" in answer)) return job;
  const { fee, rejected, grade, closedBlock, verdictHash } = answer;
  return {
    ...{ ...job, fee, rejected },
    ...(ticks > 0 && { grade }),
    ...(ticks > 0 && !job.claim && { verdictHash }),
    ...(closedBlock > 0 && { closedBlock: BigInt(closedBlock) }),
  };
}

/** A call to the escrow, for `send`. */
export function escrowCall(
  { escrow }: Contracts,
  functionName: string,
  args: readonly unknown[],
  value?: bigint,
): ContractCall {
  return { address: escrow, abi: escrowAbi, functionName, args, value };
}

/** The escrow has no job with this id. */
export class UnknownJobError extends TabletError {
  override name = "UnknownJobError";
}

/** Reads a job, at the latest block unless another is named. */
export async function getJob(contracts: Contracts, id: Hex, blockNumber?: bigint): Promise<Job> {
  const { client, escrow, release } = contracts;
  const functionName = supports(contracts, "details") ? "getDetails" : "getJob";
  try {
    const call = { address: escrow, abi: escrowAbi, functionName, args: [id], blockNumber } as const;
    return toJob(release, await explained(() => client.readContract(call)));
  } catch (error) {
    if (!(error instanceof ContractRefusedError) || error.reason !== "UnknownJob") throw error;
    throw new UnknownJobError(`the escrow at ${escrow} has no job ${id}`);
  }
}

/**
 * Finds a job by its id, or else by its number in the first deployment that has it. A client can open the same terms
 * in two escrows, so an id that is in both is refused.
 * @example const { contracts, job } = await findJob(await findAllContracts(client), id);
 */
export async function findJob(
  all: readonly Contracts[],
  id: Hex | number,
): Promise<{ contracts: Contracts; job: Job }> {
  const found: { contracts: Contracts; job: Job }[] = [];
  for (const contracts of all) {
    try {
      if (typeof id === "number") return { contracts, job: await getJobByNumber(contracts, id) };
      found.push({ contracts, job: await getJob(contracts, id) });
    } catch (error) {
      if (!(error instanceof UnknownJobError)) throw error;
    }
  }
  if (found.length === 1) return found[0];
  if (found.length > 1) {
    const places = found.map(({ contracts, job }) => `${contracts.escrow} (${job.status})`).join(" and ");
    throw new TabletError(`two jobs have the id ${id}, in the escrows at ${places}; name the escrow`);
  }
  throw new UnknownJobError(`the escrow at ${all.map(({ escrow }) => escrow).join(" or ")} has no job ${id}`);
}

async function listPage(
  contracts: Contracts,
  functionName: "listJobs" | "listClaims",
  args: readonly [bigint, bigint],
  blockNumber?: bigint,
): Promise<{ jobs: Job[]; total: bigint }> {
  const { client, escrow, release } = contracts;
  const call = { address: escrow, abi: escrowAbi, blockNumber } as const;
  const [jobs, total] = await explained<readonly [readonly (Answer<"getJob"> | Answer<"getDetails">)[], bigint]>(() =>
    supports(contracts, "details")
      ? client.readContract({ ...call, functionName: "listDetails", args: [functionName === "listClaims", ...args] })
      : client.readContract({ ...call, functionName, args }),
  );
  return { jobs: jobs.map((job) => toJob(release, job)), total };
}

/**
 * Reads from the last page down. Closing a claim moves only the last one, to a lower place, so no claim that stays open
 * is missed, and the pages need not come from one block, which a node may forget before a long list has been read.
 */
async function listAll(contracts: Contracts, functionName: "listJobs" | "listClaims", block?: bigint): Promise<Job[]> {
  const first = await listPage(contracts, functionName, [0n, JOBS_PER_CALL], block);
  if (first.total <= JOBS_PER_CALL) return first.jobs;
  const pages: Job[][] = [];
  for (let page = (first.total - 1n) / JOBS_PER_CALL; page >= 0n; page--) {
    pages.unshift((await listPage(contracts, functionName, [page * JOBS_PER_CALL, JOBS_PER_CALL])).jobs);
  }
  return [...new Map(pages.flat().map((job) => [job.id, job])).values()];
}

/** Every job, oldest first. */
export function listJobs(contracts: Contracts): Promise<Job[]> {
  return listAll(contracts, "listJobs");
}

/** The jobs in which an address is the client, the worker, the judge or the witness, oldest first. */
export async function jobsOf(contracts: Contracts, party: Address): Promise<Job[]> {
  return (await listJobs(contracts)).filter(({ terms: { client, worker, judge, witness } }) =>
    [client, worker, judge, witness].some((address) => isAddressEqual(address, party)),
  );
}

/** Every job that is claimed and not yet closed, as of `blockNumber` or later. It reads no logs or closed jobs. */
export function listClaims(contracts: Contracts, blockNumber?: bigint): Promise<Job[]> {
  return listAll(contracts, "listClaims", blockNumber);
}

/** The job that was opened `number`th. */
export async function getJobByNumber(contracts: Contracts, number: number): Promise<Job> {
  const { jobs } = await listPage(contracts, "listJobs", [BigInt(Math.max(number - 1, 0)), 1n]);
  if (jobs[0]?.number !== number) throw new UnknownJobError(`the escrow at ${contracts.escrow} has no job ${number}`);
  return jobs[0];
}

/** What `holder` can withdraw in `token`. */
export function creditOf({ client, escrow }: Contracts, token: Address, holder: Address): Promise<bigint> {
  return explained(() =>
    client.readContract({ address: escrow, abi: escrowAbi, functionName: "credit", args: [token, holder] }),
  );
}
