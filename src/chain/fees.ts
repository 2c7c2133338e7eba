import type { Client } from "./connect.ts";
import { explained } from "./errors.ts";

/** A bid for each unit of gas (EIP-1559). */
export interface Fees {
  maxFeePerGas: bigint;
  maxPriorityFeePerGas: bigint;
}

/** What gas costs now. */
export interface Market {
  baseFee: bigint;
  /** A bid that stays good while the base fee doubles. */
  fees: Fees;
}

/** Replacements stop at this multiple of the market's bid, or a halted chain would bid the whole balance away. */
const CEILING = 10n;

export const least = (a: bigint, b: bigint): bigint => (a < b ? a : b);
const most = (a: bigint, b: bigint): bigint => (a > b ? a : b);

export async function readMarket(client: Client): Promise<Market> {
  const [block, tip] = await explained(() => Promise.all([client.getBlock(), client.estimateMaxPriorityFeePerGas()]));
  const baseFee = block.baseFeePerGas ?? 0n;
  return { baseFee, fees: { maxFeePerGas: 2n * baseFee + tip, maxPriorityFeePerGas: tip } };
}

/** What a unit of gas costs with this bid, at the base fee of now. */
export function priceOf({ baseFee }: Market, fees: Fees): bigint {
  return least(fees.maxFeePerGas, baseFee + fees.maxPriorityFeePerGas);
}

/** The bid that replaces `earlier`. Nodes want both parts at least a tenth higher. At the ceiling it stays the same. */
export function outbid({ fees }: Market, earlier: Fees): Fees {
  const raise = (part: keyof Fees): bigint => most(fees[part], earlier[part] + earlier[part] / 4n + 1n);
  const raised = { maxFeePerGas: raise("maxFeePerGas"), maxPriorityFeePerGas: raise("maxPriorityFeePerGas") };
  return raised.maxFeePerGas > CEILING * fees.maxFeePerGas ? earlier : raised;
}
