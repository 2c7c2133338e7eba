import { RefusedError } from "../errors.ts";
import type { Tablet } from "../netlist/tablet.ts";
import type { Client } from "./connect.ts";
import { readMarket } from "./fees.ts";
import type { Terms } from "./terms.ts";
import { formatAmount, NATIVE } from "./tokens.ts";

/** A challenge's gas limit: the call and its credits, each gate, and each pin's column in a full page of calldata. */
const CHALLENGE_GAS = { call: 200_000, gate: 30, pin: 1_300 };

/**
 * Refuses a bond whose half, the bounty, would not pay for a challenge at today's price of gas. What a token is worth is
 * not known, so only a bond in the native coin can be weighed.
 */
export async function checkBond(
  client: Client,
  { gates, nIn, nOut, nState }: Tablet,
  { token, bond, window }: Pick<Terms, "token" | "bond" | "window">,
): Promise<void> {
  if (token !== NATIVE || bond === 0n || window === 0) return;
  const gas = CHALLENGE_GAS.call + CHALLENGE_GAS.gate * gates.length + CHALLENGE_GAS.pin * (nIn + nOut + nState);
  const least = 2n * BigInt(gas) * (await readMarket(client)).fees.maxFeePerGas;
  if (bond >= least) return;
  const show = (wei: bigint): string => formatAmount(wei, { address: NATIVE, ...client.chain.nativeCurrency });
  throw new RefusedError(
    `a bond of ${show(bond)} is too small: half of it must pay for a challenge, so at today's price of gas it must be at least ${show(least)}`,
  );
}
