import {
  type Address,
  domainSeparator,
  erc20Abi,
  type Hex,
  parseAbi,
  parseSignature,
  type TypedDataDomain,
  zeroHash,
} from "viem";
import type { Client } from "./connect.ts";
import { explained, ifAnswered } from "./errors.ts";
import type { Signer } from "./send.ts";
import { typedData } from "./signatures.ts";

/** A holder's signature that stands in for an approval, as the escrow takes it. */
export interface Permit {
  kind: number;
  v: number;
  r: Hex;
  s: Hex;
}

/** What a permit allows. `job` is the nonce of an EIP-3009 authorization. */
export interface Allowance {
  token: Address;
  spender: Address;
  amount: bigint;
  deadline: number;
  job: Hex;
}

const KINDS = { none: 0, eip2612: 1, eip3009: 2 } as const;

export const NO_PERMIT: Permit = { kind: KINDS.none, v: 0, r: zeroHash, s: zeroHash };

const TOKEN_ABI = parseAbi([
  "function DOMAIN_SEPARATOR() view returns (bytes32)",
  "function eip712Domain() view returns (bytes1, string, string, uint256, address, bytes32, uint256[])",
  "function version() view returns (string)",
  "function nonces(address owner) view returns (uint256)",
  "function authorizationState(address authorizer, bytes32 nonce) view returns (bool)",
]);

const PERMIT_TYPE = "Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)";
const AUTHORIZATION_TYPE =
  "ReceiveWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)";

/** The token names only its name and version, so it cannot have a signature made for another contract or chain. */
async function domainOf(client: Client, address: Address): Promise<TypedDataDomain | undefined> {
  const token = { address, abi: TOKEN_ABI } as const;
  const [separator, declared, name, version] = await Promise.all([
    ifAnswered(() => client.readContract({ ...token, functionName: "DOMAIN_SEPARATOR" })),
    ifAnswered(() => client.readContract({ ...token, functionName: "eip712Domain" })),
    ifAnswered(() => client.readContract({ address, abi: erc20Abi, functionName: "name" })),
    ifAnswered(() => client.readContract({ ...token, functionName: "version" })),
  ]);
  const place = { chainId: client.chain.id, verifyingContract: address, name: declared?.[1] ?? name };
  // Many tokens tell neither their domain nor its version, and some have no version.
  const guesses = [declared?.[2] ?? version ?? "1", "1", "2"].map((version) => ({ ...place, version }));
  return [...guesses, place].find((domain) => separator === undefined || domainSeparator({ domain }) === separator);
}

/**
 * Signs a permit of each kind that the token seems to have, the cheaper first, and only when it is asked for the next.
 * Only a simulation can tell whether the token takes one.
 */
export async function* permitsFor({ client, wallet, address }: Signer, allowance: Allowance): AsyncGenerator<Permit> {
  if (!wallet) return;
  const { spender, amount: value, job } = allowance;
  const [token, deadline] = [{ address: allowance.token, abi: TOKEN_ABI } as const, BigInt(allowance.deadline)];
  const [nonce, used] = await Promise.all([
    ifAnswered(() => client.readContract({ ...token, functionName: "nonces", args: [address] })),
    ifAnswered(() => client.readContract({ ...token, functionName: "authorizationState", args: [address, job] })),
  ]);
  const domain = nonce === undefined && used === undefined ? undefined : await domainOf(client, token.address);
  if (!domain) return;
  const sign = async (kind: number, type: string, message: Record<string, unknown>): Promise<Permit> => {
    const signature = await explained(() => wallet.signTypedData(typedData(domain, type, message)));
    // A smart wallet's signature has another form, which these calls cannot carry.
    if (signature.length !== 132) return NO_PERMIT;
    const { r, s, yParity } = parseSignature(signature);
    return { kind, v: 27 + yParity, r, s };
  };
  if (nonce !== undefined) yield sign(KINDS.eip2612, PERMIT_TYPE, { owner: address, spender, value, nonce, deadline });
  if (used === undefined) return;
  const message = { from: address, to: spender, value, validAfter: 0n, validBefore: deadline, nonce: job };
  yield sign(KINDS.eip3009, AUTHORIZATION_TYPE, message);
}
