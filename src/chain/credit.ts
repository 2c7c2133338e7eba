import pMap from "p-map";
import { type Address, isAddressEqual } from "viem";
import { RefusedError, TabletError } from "../errors.ts";
import { type NextStep, nextSteps } from "./advice.ts";
import type { Contracts } from "./contracts.ts";
import { creditOf, escrowCall, type Job, listJobs } from "./jobs.ts";
import { type ContractCall, send, sendOnce, type Sent, type Signer } from "./send.ts";
import { NATIVE } from "./tokens.ts";

const READS_AT_ONCE = 8;
const MAX_LISTED = 5;

/** {@link nextSteps}, without a withdrawal for a party that has no credit left. */
export async function remainingSteps(contracts: Contracts, job: Job, now: number): Promise<NextStep[]> {
  const steps = nextSteps(job, now);
  const remains = async ({ who, action }: NextStep): Promise<boolean> =>
    action !== "withdraw" || who === "anyone" || (await creditOf(contracts, job.terms.token, job.terms[who])) > 0n;
  const remaining = await Promise.all(steps.map(remains));
  return steps.filter((_, i) => remaining[i]);
}

/** What a holder can withdraw in one token. */
export interface Credit {
  token: Address;
  amount: bigint;
  /**
   * Whether the holder chose the token, by opening a job in it, or by submitting or grading a session for one. Anyone can
   * give anyone credit in a token whose transfer burns all the gas that it is given.
   */
  chosen: boolean;
}

/** A holder's credit in each token, the native coin first. */
export async function creditsOf(contracts: Contracts, holder: Address): Promise<Credit[]> {
  const chosen = new Map([[NATIVE, true]]);
  for (const { terms, ticks, status } of await listJobs(contracts)) {
    const [client, worker, judge] = [terms.client, terms.worker, terms.judge].map((it) => isAddressEqual(it, holder));
    if (client || (ticks > 0 && (worker || judge))) chosen.set(terms.token, true);
    else if ((judge || status === "fraud") && !chosen.has(terms.token)) chosen.set(terms.token, false);
  }
  const read = async ([token, chosen]: [Address, boolean]): Promise<Credit> => ({
    token,
    chosen,
    amount: await creditOf(contracts, token, holder),
  });
  return (await pMap(chosen, read, { concurrency: READS_AT_ONCE })).filter(({ amount }) => amount > 0n);
}

/**
 * The token to withdraw when the holder names none: the native coin, or else the one token with credit that the holder
 * chose. Undefined if there is no credit at all.
 */
export async function tokenToWithdraw(all: readonly Contracts[], holder: Address): Promise<Address | undefined> {
  if ((await holding(all, NATIVE, holder)).length > 0) return NATIVE;
  const credits = (await Promise.all(all.map((contracts) => creditsOf(contracts, holder)))).flat();
  const [chosen, any] = [credits.filter((credit) => credit.chosen), credits].map((some) => [
    ...new Set(some.map(({ token }) => token)),
  ]);
  const listed = (tokens: Address[]): string =>
    tokens.slice(0, MAX_LISTED).join(", ") +
    (tokens.length > MAX_LISTED ? ` and ${tokens.length - MAX_LISTED} more` : "");
  if (chosen.length > 1) throw new TabletError(`there is credit in ${listed(chosen)}; name the token to withdraw`);
  if (chosen.length === 1 || any.length === 0) return chosen.at(0);
  throw new TabletError(
    `the only credit is in ${listed(any)}, which someone else chose; a token can burn all the gas of a withdrawal, so name it only if you trust it`,
  );
}

async function holding(all: readonly Contracts[], token: Address, holder: Address): Promise<Contracts[]> {
  const credits = await Promise.all(all.map((contracts) => creditOf(contracts, token, holder)));
  return all.filter((_, i) => credits[i] > 0n);
}

/** What to take out: by default all of the native coin, to the signer. */
export interface Withdrawal {
  token?: Address;
  to?: Address;
  amount?: bigint;
}

/** Takes the signer's credit out of the escrow. */
export async function withdraw(
  contracts: Contracts,
  signer: Signer,
  options: Withdrawal = {},
): Promise<Sent & { amount: bigint }> {
  const { token = NATIVE, to = signer.address, amount } = options;
  const call = (amount: bigint): ContractCall => escrowCall(contracts, "withdraw", [token, to, amount]);
  // The escrow would pay a part a second time, where it has nothing left after the whole.
  if (amount !== undefined) {
    const key = ["withdraw", contracts.escrow, token, to, amount];
    return sendOnce(signer, { key, details: { amount } }, () => Promise.resolve(call(amount)));
  }
  const credit = await creditOf(contracts, token, signer.address);
  if (credit === 0n) {
    throw new RefusedError(`${signer.address} has no credit in ${token === NATIVE ? "the native coin" : token}`);
  }
  return { ...(await send(signer, call(credit))), amount: credit };
}

/** {@link withdraw} from each escrow in which the signer has credit in the token. It sends nothing if there is none. */
export async function withdrawEverywhere(
  all: readonly Contracts[],
  signer: Signer,
  options: Withdrawal = {},
): Promise<(Sent & { amount: bigint })[]> {
  const held = await holding(all, options.token ?? NATIVE, signer.address);
  if (options.amount !== undefined) {
    if (held.length <= 1) return [await withdraw(held[0] ?? all[0], signer, options)];
    const escrows = held.map(({ escrow }) => escrow).join(" and ");
    throw new TabletError(`there is credit in the escrows at ${escrows}; name one of them, or withdraw it all`);
  }
  return pMap(held, (contracts) => withdraw(contracts, signer, options), { concurrency: 1 });
}
