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
  type TypedData,
  type TypedDataDefinition,
  type TypedDataDomain,
  zeroAddress,
} from "viem";
import { RefusedError, TabletError } from "../errors.ts";
import { chainTime, type Client } from "./connect.ts";
import type { Contracts } from "./contracts.ts";
import { explained, ifAnswered } from "./errors.ts";
import type { Job } from "./jobs.ts";
import type { Signer } from "./send.ts";

/** Who signs for a job. */
export type Role = "judge" | "witness";

/** The job that a signature is for. */
export interface JobLocation {
  chainId: number;
  escrow: Address;
  job: Hex;
}

const HALF_CURVE_ORDER = 0x7fffffffffffffffffffffffffffffff5d576e7357a4501ddfe92f46681b20a0n;
const ERC1271_ABI = parseAbi(["function isValidSignature(bytes32 hash, bytes signature) view returns (bytes4)"]);
const ERC1271_VALID = "0x1626ba7e";

/** Where a job is, as its signatures name it. */
export function jobLocation({ client, escrow }: Contracts, { id }: Pick<Job, "id">): JobLocation {
  return { chainId: client.chain.id, escrow, job: id };
}

/** The EIP-712 form of a message. `type` is written as Solidity hashes it, such as `Rejection(bytes32 job)`. */
export function typedData(
  domain: TypedDataDomain,
  type: string,
  message: Record<string, unknown>,
): TypedDataDefinition {
  const [primaryType, list] = type.split(/[()]/);
  const fields = list.split(",").map((field) => ({ name: field.split(" ")[1], type: field.split(" ")[0] }));
  // A wallet's `eth_signTypedData_v4` does not infer the domain's type.
  const types: Record<string, unknown> = { EIP712Domain: getTypesForEIP712Domain({ domain }), [primaryType]: fields };
  return { domain, types: types as TypedData, primaryType, message };
}

/** The domain of verdicts and rejections. */
export function escrowDomain({ chainId, escrow }: JobLocation): TypedDataDomain {
  return { name: "agent-tablet", version: "1", chainId, verifyingContract: escrow };
}

async function recovers(hash: Hex, signature: Hex, signer: Address): Promise<boolean> {
  return isAddressEqual(await recoverAddress({ hash, signature }).catch(() => zeroAddress), signer);
}

/** The escrow takes one form of an ECDSA signature: 65 bytes, with a low `s` and a `v` of 27 or 28. */
function isCanonical(signature: Hex): boolean {
  return /^0x.{128}1[bc]$/i.test(signature) && BigInt(`0x${signature.slice(66, 130)}`) <= HALF_CURVE_ORDER;
}

/** Whether `address` signed a hash, decided as the escrow does: ECDSA, then ERC-1271. */
export async function isSignatureOf(client: Client, address: Address, hash: Hex, signature: Hex): Promise<boolean> {
  if (isCanonical(signature) && (await recovers(hash, signature, address))) return true;
  const answer = await ifAnswered(() =>
    client.readContract({ address, abi: ERC1271_ABI, functionName: "isValidSignature", args: [hash, signature] }),
  );
  return answer === ERC1271_VALID;
}

/** Refuses a job that takes no more verdicts or rejections. */
export async function requireOpen({ client }: Contracts, { status, terms }: Job): Promise<void> {
  if (status !== "open") throw new RefusedError(`the job's status is "${status}", so it takes no verdict`);
  if ((await chainTime(client)) >= terms.deadline) throw new RefusedError("the job's deadline has passed");
}

/** A party's signature, provided that the escrow would accept it. `by` is a signer, or a ready signature. */
export async function signAs(
  contracts: Contracts,
  job: Job,
  role: Role,
  by: Signer | Hex,
  data: TypedDataDefinition,
): Promise<Hex> {
  const sign = ({ wallet, address }: Signer): Promise<Hex> => {
    if (!wallet) throw new TabletError(`${address} signs elsewhere: give its signature of the typed data`);
    return explained(() => wallet.signTypedData(data));
  };
  const [party, hash] = [job.terms[role], hashTypedData(data)];
  let signature = typeof by === "string" ? by : await sign(by);
  // Some hardware wallets end a signature in 0 or 1.
  if (await recovers(hash, signature, party)) signature = serializeSignature(parseSignature(signature));
  if (await isSignatureOf(contracts.client, party, hash, signature)) return signature;
  const who = typeof by === "string" ? "this signature" : by.address;
  throw new RefusedError(`the job's ${role} is ${party}, and ${who} does not sign for it`);
}
