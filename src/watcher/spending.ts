import { getAddress, isAddressEqual, maxUint128 } from "viem";
import { least, type Market, priceOf } from "../chain/fees.ts";
import type { Signer } from "../chain/signer.ts";
import type { Terms } from "../chain/terms.ts";
import { formatAmount, NATIVE } from "../chain/tokens.ts";
import { openBudget } from "./budget.ts";
import type { ClaimFilter } from "./claims.ts";
import type { SkipReason } from "./events.ts";
import type { Price, WatchOptions } from "./options.ts";
import type { WatcherAction, Position } from "./outbox.ts";

/** No challenge or settlement has a lower gas limit, so dust is turned away without a request. */
export const LEAST_GAS = 75_000n;
/** The default reserve, in gas at the market's bid. A share of the balance would shrink with every restart. */
const RESERVE_GAS = 10_000_000n;
/** The default budget for settlements: this much gas, but no more than a share of what is above the reserve. */
const BUDGET_GAS = 100_000_000n;
const BUDGET_SHARE = 10n;

/** A transaction that the watcher could send. */
export interface Proposal {
  action: WatcherAction;
  terms: Terms;
  position: Position;
  gas: bigint;
}

export interface Skip {
  reason: SkipReason;
  why: string;
}

/** Decides what gas is spent on. */
export interface GasSpending {
  reserve(market: Market): bigint;
  /** Why the transaction should not be sent, if it should not. */
  refusal(proposal: Proposal): Promise<Skip | undefined>;
  /** Counts a transaction that is about to be sent. */
  charge(proposal: Proposal): Promise<void>;
}

const unitOf = ({ token }: Price): bigint => 10n ** BigInt(token.decimals);

/** For the native coin and each token with a price, the largest bond whose bounty is sure not to pay for a challenge. */
export function dustBonds(market: Market, prices: readonly Price[] = []): ClaimFilter["bonds"] {
  const bond = 2n * LEAST_GAS * priceOf(market, market.fees);
  const inTokens = prices
    .filter(({ wei }) => wei > 0n)
    .map((price) => ({
      token: getAddress(price.token.address),
      bond: least((bond * unitOf(price)) / price.wei, maxUint128),
    }));
  return [{ token: NATIVE, bond }, ...inTokens];
}

export function createSpending(signer: Signer, options: WatchOptions): GasSpending {
  const budget = openBudget(signer, options.home);
  const show = (wei: bigint): string => formatAmount(wei, { address: NATIVE, ...signer.client.chain.nativeCurrency });
  const reserve = (market: Market): bigint => options.reserve ?? RESERVE_GAS * market.fees.maxFeePerGas;
  const costOf = ({ position, gas }: Proposal): bigint => gas * priceOf(position.market, position.fees);

  /** In wei. Undefined for a settlement, and for a token with no price: anyone can mint a token of their own. */
  function bountyOf({ action, terms }: Proposal): bigint | undefined {
    if (action.kind === "settle") return undefined;
    const bounty = terms.bond / 2n;
    if (terms.token === NATIVE || bounty === 0n) return bounty;
    const price = options.prices?.find(({ token }) => isAddressEqual(token.address, terms.token));
    return price && (bounty * price.wei) / unitOf(price);
  }

  async function budgetLeft({ nonce, market, available }: Position): Promise<bigint> {
    const spent = await budget.spent(nonce);
    const share = (available + spent - reserve(market)) / BUDGET_SHARE;
    return (options.budget ?? least(share, BUDGET_GAS * priceOf(market, market.fees))) - spent;
  }

  async function refusal(proposal: Proposal): Promise<Skip | undefined> {
    const { action, terms, position, gas } = proposal;
    const left = position.available - gas * position.fees.maxFeePerGas;
    if (action.named) {
      return left < 0n ? { reason: "funds", why: `the account is at least ${show(-left)} short` } : undefined;
    }
    const [bounty, cost, kept] = [bountyOf(proposal), costOf(proposal), reserve(position.market)];
    if (bounty !== undefined && bounty < cost) {
      return {
        reason: "bounty",
        why: `a bounty worth ${show(bounty)} does not cover the gas, and its client is not named`,
      };
    }
    if (bounty === undefined && action.kind === "challenge" && options.budget === undefined) {
      return {
        reason: "token",
        why: `its client is not named, and its token ${terms.token} has neither a price nor a budget`,
      };
    }
    if (left < kept)
      return { reason: "reserve", why: `the last ${show(kept)} is kept for named clients; fund the account` };
    if (bounty === undefined && cost > (await budgetLeft(position))) {
      return { reason: "budget", why: "it has no bounty of known worth, and the day's budget cannot pay" };
    }
    return undefined;
  }

  async function charge(proposal: Proposal): Promise<void> {
    if (proposal.action.named || bountyOf(proposal) !== undefined) return;
    await budget.charge(proposal.position.nonce, costOf(proposal));
  }

  return { reserve, refusal, charge };
}
