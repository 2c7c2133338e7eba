import pMap from "p-map";
import type { Address } from "viem";
import { TabletError } from "../errors.ts";
import { type NextStep, nextSteps } from "./advice.ts";
import type { Contracts } from "./contracts.ts";
import { creditOf, type Job, listJobs } from "./jobs.ts";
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

/**
 * The token to withdraw when the holder names none: the native coin, or else the one token with credit that the holder
 * chose, by opening a job in it or by submitting a session for one. Anyone can give anyone credit in a token whose
 * transfer burns all the gas that it is given. Undefined if there is no credit at all.
 */
export async function tokenToWithdraw(contracts: Contracts, holder: Address): Promise<Address | undefined> {
  if ((await creditOf(contracts, NATIVE, holder)) > 0n) return NATIVE;
  const jobs = await listJobs(contracts);
  const withCredit = async (test: (job: Job) => boolean): Promise<Address[]> => {
    const tokens = [...new Set(jobs.filter(test).map(({ terms }) => terms.token))];
    const credits = await pMap(tokens, (token) => creditOf(contracts, token, holder), { concurrency: READS_AT_ONCE });
    return tokens.filter((_, i) => credits[i] > 0n);
  };
  const listed = (tokens: Address[]): string =>
    tokens.slice(0, MAX_LISTED).join(", ") +
    (tokens.length > MAX_LISTED ? ` and ${tokens.length - MAX_LISTED} more` : "");

  const chosen = await withCredit(
    ({ terms, ticks }) => terms.client === holder || (terms.worker === holder && ticks > 0),
  );
  if (chosen.length === 1) return chosen[0];
  if (chosen.length > 1) throw new TabletError(`there is credit in ${listed(chosen)}; name the token to withdraw`);
  const others = await withCredit(({ terms, status }) => status === "fraud" || terms.judge === holder);
  if (others.length === 0) return undefined;
  throw new TabletError(
    `the only credit is in ${listed(others)}, which someone else chose; a token can burn all the gas of a withdrawal, so name it only if you trust it`,
  );
}
