import {
  type Address,
  getTypesForEIP712Domain,
  hashTypedData,
  type Hex,
  isAddressEqual,
  parseAbi,
  parseSignature,
  recoverAddress,
  serializeSignature,
  type TypedDataDefinition,
  zeroAddress,
  zeroHash,
} from "viem";
import { RefusedError, TabletError } from "../errors.ts";
import { traceHash } from "../trace/pages.ts";
import type { Trace } from "../trace/trace.ts";
import type { Contracts } from "./contracts.ts";
import { explained } from "./errors.ts";
import type { Job } from "./jobs.ts";
import type { Signer } from "./send.ts";
import { jobSession, type ReplayOptions } from "./session.ts";

/** A grade for one session of one job. Once signed it cannot be taken back. */
export interface Verdict {
  chainId: number;
  escrow: Address;
  job: Hex;
  traceHash: Hex;
  ticks: number;
  /** 0 none, 1 partial, 2 full: the most that the session can be paid. */
  grade: number;
  /** The keccak-256 of the deliverable, or zero. */
  deliverable: Hex;
  /** The head of the gateway's hash chain, or zero without a gateway. */
  evidence: Hex;
  judgeSignature?: Hex;
  witnessSignature?: Hex;
}

/** Who signs verdicts. */
export type Role = "judge" | "witness";

/** What the judge decides. */
export interface Grading extends ReplayOptions {
  grade: number;
  deliverable?: Hex;
  evidence?: Hex;
}

const MAX_TICKS = 0xffff;
const HALF_CURVE_ORDER = 0x7fffffffffffffffffffffffffffffff5d576e7357a4501ddfe92f46681b20a0n;
const ERC1271_ABI = parseAbi(["function isValidSignature(bytes32 hash, bytes signature) view returns (bytes4)"]);
const ERC1271_VALID = "0x1626ba7e";

/** A verdict as EIP-712 typed data, for any wallet to sign. */
export function verdictTypedData(verdict: Verdict): TypedDataDefinition {
  const { chainId, escrow, job, traceHash, ticks, grade, deliverable, evidence } = verdict;
  const domain = { name: "agent-tablet", version: "1", chainId, verifyingContract: escrow };
  return {
    domain,
    types: {
      // A wallet's `eth_signTypedData_v4` does not infer this from the domain.
      EIP712Domain: getTypesForEIP712Domain({ domain }),
      Verdict: [
        { name: "job", type: "bytes32" },
        { name: "traceHash", type: "bytes32" },
        { name: "ticks", type: "uint16" },
        { name: "grade", type: "uint8" },
        { name: "deliverable", type: "bytes32" },
        { name: "evidence", type: "bytes32" },
      ],
    },
    primaryType: "Verdict",
    message: { job, traceHash, ticks, grade, deliverable, evidence },
  };
}

async function recovers(verdict: Verdict, signature: Hex, signer: Address): Promise<boolean> {
  const hash = hashTypedData(verdictTypedData(verdict));
  return isAddressEqual(await recoverAddress({ hash, signature }).catch(() => zeroAddress), signer);
}

/** The escrow takes one form of an ECDSA signature: 65 bytes, with a low `s` and a `v` of 27 or 28. */
function isCanonical(signature: Hex): boolean {
  return /^0x.{128}1[bc]$/i.test(signature) && BigInt(`0x${signature.slice(66, 130)}`) <= HALF_CURVE_ORDER;
}

/** Whether the job's judge or witness signed a verdict, decided as the escrow does: ECDSA, then ERC-1271. */
export async function isSignedBy({ client }: Contracts, job: Job, verdict: Verdict, role: Role): Promise<boolean> {
  const [address, signature] = [job.terms[role], verdict[`${role}Signature`]];
  if (signature === undefined) return false;
  const hash = hashTypedData(verdictTypedData(verdict));
  if (isCanonical(signature) && (await recovers(verdict, signature, address))) return true;
  const answer = await explained(() =>
    client.readContract({ address, abi: ERC1271_ABI, functionName: "isValidSignature", args: [hash, signature] }),
  ).catch((error: unknown) => {
    if (!(error instanceof RefusedError)) throw error;
  });
  return answer === ERC1271_VALID;
}

/** Adds a signature to a verdict, provided that the escrow would accept it. `by` is a signer, or a ready signature. */
async function addSignature(
  contracts: Contracts,
  job: Job,
  verdict: Verdict,
  role: Role,
  by: Signer | Hex,
): Promise<Verdict> {
  if (job.status !== "open") throw new RefusedError(`the job's status is "${job.status}", so it takes no verdict`);
  const sign = ({ wallet, address }: Signer): Promise<Hex> => {
    if (!wallet) throw new TabletError(`${address} signs elsewhere: give its signature of the verdict's typed data`);
    return explained(() => wallet.signTypedData(verdictTypedData(verdict)));
  };
  let signature = typeof by === "string" ? by : await sign(by);
  // Some hardware wallets end a signature in 0 or 1.
  if (await recovers(verdict, signature, job.terms[role])) signature = serializeSignature(parseSignature(signature));
  const signed = { ...verdict, [`${role}Signature`]: signature };
  if (await isSignedBy(contracts, job, signed, role)) return signed;
  const who = typeof by === "string" ? "this signature" : by.address;
  throw new RefusedError(`the job's ${role} is ${job.terms[role]}, and ${who} does not sign for it`);
}

/** Replays a session and writes its verdict, unsigned. */
export async function draftVerdict(contracts: Contracts, job: Job, trace: Trace, grading: Grading): Promise<Verdict> {
  const { grade, deliverable = zeroHash, evidence = zeroHash } = grading;
  if (![0, 1, 2].includes(grade)) throw new TabletError(`the grade is ${grade}, but it must be 0, 1 or 2`);
  const session = await jobSession(contracts, job, trace, grading);
  if (session.ticks > MAX_TICKS) throw new RefusedError(`a session of ${session.ticks} ticks is too long for a job`);
  const place = { chainId: contracts.client.chain.id, escrow: contracts.escrow, job: job.id };
  return { ...place, traceHash: traceHash(session), ticks: session.ticks, grade, deliverable, evidence };
}

/**
 * The judge replays a session and signs its grade. Sign once for a job, after the deliverable is frozen.
 * @example const verdict = await gradeJob(contracts, judge, job, trace, { grade: 2 });
 */
export async function gradeJob(
  contracts: Contracts,
  judge: Signer | Hex,
  job: Job,
  trace: Trace,
  grading: Grading,
): Promise<Verdict> {
  return addSignature(contracts, job, await draftVerdict(contracts, job, trace, grading), "judge", judge);
}

/** Refuses a verdict that is for another chain, escrow, job or session. */
export function checkVerdict(contracts: Contracts, job: Job, session: Trace, verdict: Verdict): void {
  if (verdict.chainId !== contracts.client.chain.id || !isAddressEqual(verdict.escrow, contracts.escrow)) {
    throw new RefusedError(`the verdict is for the escrow at ${verdict.escrow} on chain ${verdict.chainId}`);
  }
  if (verdict.job !== job.id) throw new RefusedError(`the verdict is for another job, ${verdict.job}`);
  if (verdict.ticks !== session.ticks || verdict.traceHash !== traceHash(session)) {
    throw new RefusedError("the verdict is for another trace");
  }
}

/** What the witness saw. Without an evidence head of its own, it signs only a verdict that names none. */
export interface Witnessing extends ReplayOptions {
  evidence?: Hex;
}

/** Refuses a verdict unless the judge signed it for exactly the session that the witness saw. */
export async function checkWitnessed(
  contracts: Contracts,
  job: Job,
  trace: Trace,
  verdict: Verdict,
  seen: Witnessing,
): Promise<void> {
  if (job.terms.witness === zeroAddress) throw new RefusedError("the job names no witness");
  checkVerdict(contracts, job, await jobSession(contracts, job, trace, seen), verdict);
  if (verdict.evidence !== (seen.evidence ?? zeroHash)) {
    throw new RefusedError("the verdict names another evidence head than the session has");
  }
  if (!(await isSignedBy(contracts, job, verdict, "judge")))
    throw new RefusedError("the judge did not sign this verdict");
}

/** The witness adds its signature, after {@link checkWitnessed}. */
export async function cosignVerdict(
  contracts: Contracts,
  witness: Signer | Hex,
  job: Job,
  trace: Trace,
  verdict: Verdict,
  seen: Witnessing = {},
): Promise<Verdict> {
  await checkWitnessed(contracts, job, trace, verdict, seen);
  return addSignature(contracts, job, verdict, "witness", witness);
}
