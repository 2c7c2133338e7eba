import { type Address, erc20Abi, formatUnits, parseUnits, zeroAddress } from "viem";
import { quote, TabletError } from "../errors.ts";
import type { Client } from "./connect.ts";
import { explained, ifAnswered } from "./errors.ts";
import { send, type Sent, type Signer } from "./send.ts";

/** The address that stands for the chain's own coin. */
export const NATIVE: Address = zeroAddress;

/** What is needed to show amounts of a token. */
export interface Token {
  address: Address;
  symbol: string;
  decimals: number;
}

const inUnits = (address: Address): Token => ({ address, decimals: 0, symbol: "units" });

/** Anyone can choose a symbol, so only a plain, short one is shown. */
function tokenOf(client: Client, address: Address, decimals: number, symbol: string): Token {
  const plain = /^[\w.$-]{1,12}$/.test(symbol) && symbol.toUpperCase() !== client.chain.nativeCurrency.symbol;
  return { address, decimals, symbol: plain ? symbol : "tokens" };
}

/** Reads a token's decimals and symbol. Both are optional in ERC-20: without decimals, amounts are in its smallest unit. */
export async function readToken(client: Client, address: Address): Promise<Token> {
  if (address === NATIVE) return { address, ...client.chain.nativeCurrency };
  const [decimals, symbol = ""] = await Promise.all([
    ifAnswered(() => client.readContract({ address, abi: erc20Abi, functionName: "decimals" })),
    ifAnswered(() => client.readContract({ address, abi: erc20Abi, functionName: "symbol" })),
  ]);
  if (decimals === undefined || decimals > 255) {
    if (!(await explained(() => client.getCode({ address })))) throw new TabletError(`there is no token at ${address}`);
    return inUnits(address);
  }
  return tokenOf(client, address, decimals, symbol);
}

/** {@link readToken} for showing amounts only. Anyone can open a job in a token that fails, so this never does. */
export function displayToken(client: Client, address: Address): Promise<Token> {
  return readToken(client, address).catch(() => inUnits(address));
}

/** Tokens in one call, which needs no Multicall contract on the chain but may return only 24 KB. */
const TOKENS_PER_CALL = 50;

/** One token can use up the gas of a call or swell its answer, so those that fail are read again in halves. */
async function displayBatch(client: Client, addresses: readonly Address[]): Promise<Token[]> {
  if (addresses.length <= 1) return Promise.all(addresses.map((address) => displayToken(client, address)));
  const contracts = addresses.flatMap((address) =>
    (["decimals", "symbol"] as const).map((functionName) => ({ address, abi: erc20Abi, functionName })),
  );
  const results = await client.multicall({ contracts, deployless: true, batchSize: 0 });
  const [tokens, failed]: [Token[], Address[]] = [[], []];
  for (const [i, address] of addresses.entries()) {
    const [decimals, symbol] = [results[2 * i].result, results[2 * i + 1].result];
    if (typeof decimals !== "number" || decimals > 255 || typeof symbol !== "string") failed.push(address);
    else tokens.push(tokenOf(client, address, decimals, symbol));
  }
  const half = Math.ceil(failed.length / 2);
  for (const some of [failed.slice(0, half), failed.slice(half)]) tokens.push(...(await displayBatch(client, some)));
  return tokens;
}

/** {@link displayToken} for many tokens, in few requests. */
export async function displayTokens(client: Client, addresses: Iterable<Address>): Promise<Map<Address, Token>> {
  const others = [...new Set(addresses)].filter((address) => address !== NATIVE);
  const tokens = [await readToken(client, NATIVE)];
  while (others.length > 0) tokens.push(...(await displayBatch(client, others.splice(0, TOKENS_PER_CALL))));
  return new Map(tokens.map((token) => [token.address, token]));
}

/** Reads an amount in whole tokens, such as `0.5`. It is never rounded. */
export function parseAmount(text: string, { decimals, symbol }: Token): bigint {
  const match = /^(?=\.?\d)\d*(?:\.(\d*?)0*)?$/.exec(text.trim());
  if (!match) throw new TabletError(`${quote(text)} is not an amount: write whole tokens with a point, such as 0.5`);
  if ((match[1] ?? "").length > decimals) {
    throw new TabletError(`${quote(text)} has more decimals than the ${decimals} of ${symbol}`);
  }
  return parseUnits(match[0], decimals);
}

/** An amount in whole tokens, with its symbol. */
export function formatAmount(amount: bigint, { decimals, symbol }: Token): string {
  return `${formatUnits(amount, decimals)} ${symbol}`;
}

/** What `spender` may take of a token from the signer. Refuses if the signer has less than `amount`. */
export async function allowanceFor(
  signer: Signer,
  address: Address,
  spender: Address,
  amount: bigint,
): Promise<bigint> {
  const token = { address, abi: erc20Abi } as const;
  const [balance, allowance] = await explained(() =>
    Promise.all([
      signer.client.readContract({ ...token, functionName: "balanceOf", args: [signer.address] }),
      signer.client.readContract({ ...token, functionName: "allowance", args: [signer.address, spender] }),
    ]),
  );
  if (balance >= amount) return allowance;
  const unit = await readToken(signer.client, address);
  throw new TabletError(`${signer.address} has ${formatAmount(balance, unit)} and needs ${formatAmount(amount, unit)}`);
}

/** Lets `spender` take exactly `amount` of a token from the signer, unless it may already. */
export async function approve(signer: Signer, address: Address, spender: Address, amount: bigint): Promise<Sent[]> {
  const allowance = await allowanceFor(signer, address, spender, amount);
  const sent: Sent[] = [];
  if (allowance >= amount) return sent;
  // Some tokens, USDT among them, refuse to change an allowance that is not zero.
  for (const value of allowance > 0n ? [0n, amount] : [amount]) {
    sent.push(await send(signer, { address, abi: erc20Abi, functionName: "approve", args: [spender, value] }));
  }
  return sent;
}
