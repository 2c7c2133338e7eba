import { isAddressEqual } from "viem";
import type { Terms } from "../chain/terms.ts";
import { formatAmount, NATIVE, type Token } from "../chain/tokens.ts";
import type { SkipReason } from "./events.ts";
import { least, type Market, priceOf } from "../chain/fees.ts";
import type { WatchOptions } from "./options.ts";
import type { Errand, Place } from "./outbox.ts";

/** The default reserve, in gas at the market's bid. A share of the balance would shrink with every restart. */
const RESERVE_GAS = 10_000_000n;
/** The default budget: this much gas, but no more than a share of what is above the reserve. */
const BUDGET_GAS = 100_000_000n;
const BUDGET_SHARE = 10n;
const DAY_MS = 86_400_000;

/** A transaction that the watcher could send. */
export interface Proposal {
  errand: Errand;
  terms: Terms;
  place: Place;
  gas: bigint;
}

export interface Refusal {
  reason: SkipReason;
  why: string;
}

/** Decides what gas is spent on. */
export interface Policy {
  reserve(market: Market): bigint;
  /** Why the transaction should not be sent, if it should not. */
  refusal(proposal: Proposal): Refusal | undefined;
  /** Counts a transaction that is being sent. */
  charge(proposal: Proposal): void;
}

export function createPolicy(coin: Token, options: Pick<WatchOptions, "reserve" | "budget" | "prices">): Policy {
  /** By nonce, since a replacement is paid for in place of what it replaces. */
  const charges = new Map<number, { cost: bigint; time: number }>();
  const show = (wei: bigint): string => formatAmount(wei, coin);
  const reserve = (market: Market): bigint => options.reserve ?? RESERVE_GAS * market.fees.maxFeePerGas;
  const costOf = ({ place, gas }: Proposal): bigint => gas * priceOf(place.market, place.fees);

  /** In wei. Undefined for a settlement, and for a token with no price: anyone can mint a token of their own. */
  function bountyOf({ errand, terms }: Proposal): bigint | undefined {
    if (errand.action === "settle") return undefined;
    const bounty = terms.bond / 2n;
    if (terms.token === NATIVE || bounty === 0n) return bounty;
    const price = options.prices?.find(({ token }) => isAddressEqual(token.address, terms.token));
    return price && (bounty * price.wei) / 10n ** BigInt(price.token.decimals);
  }

  function budgetLeft({ nonce, market, available }: Place): bigint {
    let spent = 0n;
    for (const [charged, { cost, time }] of charges) {
      if (Date.now() - time >= DAY_MS) charges.delete(charged);
      else if (charged !== nonce) spent += cost;
    }
    const share = (available + spent - reserve(market)) / BUDGET_SHARE;
    return (options.budget ?? least(share, BUDGET_GAS * priceOf(market, market.fees))) - spent;
  }

  function refusal(proposal: Proposal): Refusal | undefined {
    const { errand, place, gas } = proposal;
    const left = place.available - gas * place.fees.maxFeePerGas;
    if (errand.named) {
      return left < 0n ? { reason: "funds", why: `the account is at least ${show(-left)} short` } : undefined;
    }
    const [bounty, cost, kept] = [bountyOf(proposal), costOf(proposal), reserve(place.market)];
    if (bounty !== undefined && bounty < cost) {
      return { reason: "bounty", why: `a bounty worth ${show(bounty)} does not cover the gas; see --client` };
    }
    if (left < kept) {
      const why = `the last ${show(kept)} is kept for named clients; fund the account, or see --client and --reserve`;
      return { reason: "reserve", why };
    }
    if (bounty === undefined && cost > budgetLeft(place)) {
      const why =
        "it has no bounty of known worth, and the day's budget cannot pay; see --budget, --price and --client";
      return { reason: "budget", why };
    }
    return undefined;
  }

  function charge(proposal: Proposal): void {
    if (proposal.errand.named || bountyOf(proposal) !== undefined) return;
    charges.set(proposal.place.nonce, { cost: costOf(proposal), time: Date.now() });
  }

  return { reserve, refusal, charge };
}
