import {
  decodeAbiParameters,
  encodeEventTopics,
  formatLog,
  getAbiItem,
  hashTypedData,
  type Hex,
  hexToBytes,
  type Log,
  parseAbiParameters,
  parseEventLogs,
  slice,
  toFunctionSelector,
} from "viem";
import { RefusedError, TabletError } from "../errors.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { decodePages, decodeProof, traceHash } from "../trace/pages.ts";
import type { Trace } from "../trace/trace.ts";
import type { Contracts } from "./contracts.ts";
import { explained } from "./errors.ts";
import { escrowAbi } from "./generated/abi.ts";
import type { Job } from "./jobs.ts";
import { logsInBlock } from "./logs.ts";
import { jobTablet } from "./session.ts";
import { jobLocation } from "./signatures.ts";
import { type Verdict, verdictTypedData } from "./verdict.ts";

/** The proof or claim that a job took, and what its verdict said. */
export interface Admission {
  transaction: Hex;
  traceHash: Hex;
  deliverable: Hex;
  evidence: Hex;
  /** The first release does not keep it, so there it is known only if the transaction's input shows it. */
  grade?: number;
}

type EventName = "Proved" | "ProofTrace" | "Claimed" | "Settled" | "FraudProved" | "Refunded" | "Rejected";

const CLOSING_EVENTS: EventName[] = ["Proved", "Settled", "FraudProved", "Refunded", "Rejected"];
const SUBMITTING_CALLS = ["prove", "proveAndPay", "claim"] as const;
const SELECTOR_DIGITS = 8;

/**
 * A job's logs, from the block that it recorded. All blocks are searched only if that gives none: the first release
 * records no closing block, and some rollups give contracts another chain's block number.
 */
async function logsOf({ client, escrow }: Contracts, { id }: Job, names: EventName[], block?: bigint): Promise<Log[]> {
  const events = names.map((eventName) => encodeEventTopics({ abi: escrowAbi, eventName })[0]);
  const filter = { address: escrow, topics: [events, id] };
  const near = block === undefined ? Promise.resolve([]) : logsInBlock(client, block, filter);
  // A claim's block is the node's own, so a failure there is the node's, and a wider search would only add to its load.
  const logs = await (names.includes("Claimed") ? near : near.catch(() => []));
  if (logs.length > 0) return logs;
  const far = await client
    .request({ method: "eth_getLogs", params: [{ ...filter, fromBlock: "0x0", toBlock: "latest" }] }, { retryCount: 0 })
    .catch(() => []);
  const found = far.filter(({ address, topics }) => address === escrow.toLowerCase() && topics[1] === id);
  return found.length > 0 ? found.map((log) => formatLog(log)) : near;
}

/** The verdict's grade and the trace in a transaction's input, where a wallet may have wrapped the call. */
async function inputOf(
  { client }: Contracts,
  { id }: Job,
  hash: Hex,
): Promise<{ grade: number; pages: Hex } | undefined> {
  const { input } = await explained(() => client.getTransaction({ hash }));
  const starts = SUBMITTING_CALLS.map((name) => toFunctionSelector(getAbiItem({ abi: escrowAbi, name })))
    .map((selector) => input.indexOf(selector.slice(2) + id.slice(2)))
    .filter((start) => start >= 0);
  if (starts.length === 0) return undefined;
  try {
    // Only these are decoded: the escrow may never read the rest, so a sender could make it junk.
    const data: Hex = `0x${input.slice(Math.min(...starts) + SELECTOR_DIGITS)}`;
    const [, verdictAt, pages] = decodeAbiParameters(parseAbiParameters("bytes32, uint256, bytes"), data);
    return { grade: Number(slice(data, Number(verdictAt) + 32, Number(verdictAt) + 64)), pages };
  } catch {
    return undefined;
  }
}

const isVerdictOf = ({ verdictHash }: Job, verdict: Verdict): boolean =>
  hashTypedData(verdictTypedData(verdict)).slice(0, 34) === verdictHash;

/** What the logs say of a job's proof or claim. `pages` is the trace, if they hold it. */
async function readAdmission(contracts: Contracts, job: Job): Promise<Admission & { pages?: Hex }> {
  const { claim, grade, ticks } = job;
  if (ticks === 0) throw new RefusedError(`the job was never proved or claimed: its status is "${job.status}"`);
  const block = claim?.block ?? job.closedBlock;
  const logs = await logsOf(contracts, job, claim ? ["Claimed"] : ["Proved", "ProofTrace"], block);
  const [claimed] = parseEventLogs({ abi: escrowAbi, eventName: "Claimed", logs });
  if (claim && claimed) {
    const { deliverable, evidence, trace: pages } = claimed.args;
    return { transaction: claimed.transactionHash, traceHash: claim.traceHash, deliverable, evidence, grade, pages };
  }
  const [proved] = parseEventLogs({ abi: escrowAbi, eventName: "Proved", logs });
  if (!proved) {
    const what = `${claim ? "claim" : "proof"}${block === undefined ? "" : ` in block ${block}`}`;
    throw new TabletError(`the node has no log of the ${what}; try a node that keeps old logs`);
  }
  const { traceHash, deliverable, evidence } = proved.args;
  const said = { traceHash, deliverable, evidence };
  if (grade !== undefined && !isVerdictOf(job, { ...jobLocation(contracts, job), ...said, grade, ticks })) {
    throw new TabletError("the log that the node returned is not that of the verdict which the job took");
  }
  const pages = parseEventLogs({ abi: escrowAbi, eventName: "ProofTrace", logs }).at(0)?.args.trace;
  return { transaction: proved.transactionHash, ...said, grade, pages };
}

/** Finds the proof or claim that a job took, in one block's logs or, on a node that serves none, in its receipts. */
export async function findAdmission(contracts: Contracts, job: Job): Promise<Admission> {
  const { transaction, traceHash, deliverable, evidence, grade } = await readAdmission(contracts, job);
  // A wallet can put a decoy in its input, so only a grade that could have given the job's pay is believed.
  const shown = grade === undefined ? (await inputOf(contracts, job, transaction))?.grade : grade;
  return { transaction, traceHash, deliverable, evidence, grade: (shown ?? -1) >= job.pay ? shown : undefined };
}

/** The transaction that closed a job, if it is closed and the node still has its logs. */
export async function findClosing(contracts: Contracts, job: Job): Promise<Hex | undefined> {
  if (job.status === "open" || job.status === "claimed") return undefined;
  return (await logsOf(contracts, job, CLOSING_EVENTS, job.closedBlock)).at(0)?.transactionHash ?? undefined;
}

/**
 * Whether a job is paid, and for the session and the deliverable of this very verdict. For a proof on the second
 * release the job itself tells, so it needs no log, however old the job is.
 */
export async function isPaidFor(contracts: Contracts, job: Job, verdict: Verdict): Promise<boolean> {
  if (job.status !== "paid" || verdict.job !== job.id) return false;
  if (job.verdictHash) return isVerdictOf(job, verdict);
  const { traceHash, deliverable } = await readAdmission(contracts, job);
  return traceHash === verdict.traceHash && deliverable === verdict.deliverable;
}

/**
 * The session of a proved or claimed job, checked against its hash. It does not say whether a claim's ticks are right.
 * @example const { trace, deliverable } = await fetchJobTrace(contracts, await getJob(contracts, id));
 */
export async function fetchJobTrace(
  contracts: Contracts,
  job: Job,
  named?: Tablet,
): Promise<Admission & { tablet: Tablet; trace: Trace }> {
  const [tablet, { pages: logged, ...admission }] = await Promise.all([
    jobTablet(contracts, job, named),
    readAdmission(contracts, job),
  ]);
  const pages = logged ?? (await inputOf(contracts, job, admission.transaction))?.pages;
  if (!pages) throw new TabletError(`the input of transaction ${admission.transaction} does not show the session`);
  const trace = (job.claim ? decodePages : decodeProof)(tablet, job.ticks, hexToBytes(pages));
  if (traceHash(trace) !== admission.traceHash) {
    throw new TabletError(
      `the trace that the node returned is not the one that was ${job.claim ? "claimed" : "proved"}`,
    );
  }
  return { ...admission, tablet, trace };
}
