import { type Address, isAddressEqual } from "viem";
import { chainTime, type Client } from "../../src/chain/connect.ts";
import { attachContracts, type Contracts, NotDeployedError, standardContracts } from "../../src/chain/contracts.ts";
import { creditsOf } from "../../src/chain/credit.ts";
import { type Job, jobsOf } from "../../src/chain/jobs.ts";
import { displayTokens, type Token } from "../../src/chain/tokens.ts";
import { parseAddress } from "../../src/chain/values.ts";
import { TabletError, within } from "../../src/errors.ts";
import { chainName } from "./chains.ts";

/** What an account can withdraw from one escrow, in one token. */
export interface Balance {
  contracts: Contracts;
  token: Token;
  amount: bigint;
  /** False for a token that somebody else chose. */
  chosen: boolean;
}

/** An address's jobs and credit on one chain. */
export interface AccountReport {
  /** The newest first, within each escrow. */
  jobs: { contracts: Contracts; job: Job; token: Token }[];
  credits: Balance[];
  now: number;
  searched: Contracts[];
  /** Why an escrow that the visitor named was not searched. */
  missing: string[];
}

const ROLES = ["client", "worker", "judge", "witness"] as const;

/** The parts that an address has in a job. */
export function rolesOf({ terms }: Job, address: Address): (typeof ROLES)[number][] {
  return ROLES.filter((role) => isAddressEqual(terms[role], address));
}

/** The addresses in a list that somebody typed. */
export function splitAddresses(text: string): string[] {
  return text.split(/[\s,;]+/).filter(Boolean);
}

/** The standard escrow and those that the visitor named, as far as this chain has them. */
export async function findEscrows(client: Client, named: string): Promise<{ found: Contracts[]; missing: string[] }> {
  const missing: string[] = [];
  const attach = (text: string): Promise<Contracts | undefined> =>
    attachContracts(
      client,
      within("older escrows", () => parseAddress(text)),
    ).catch((error: unknown) => {
      if (!(error instanceof NotDeployedError)) throw error;
      missing.push(error.message);
      return undefined;
    });
  const all = await Promise.all([standardContracts(client), ...splitAddresses(named).map(attach)]);
  const found = [...new Map(all.flatMap((it) => (it ? [[it.escrow, it] as const] : []))).values()];
  if (found.length > 0) return { found, missing };
  const none = `${chainName(client.chain.id)} has no escrow at the standard address; for a job of release 0.1.0, enter its escrow`;
  throw new TabletError(missing[0] ?? none);
}

/** Reads an address's jobs and credit from every escrow that can be found. */
export async function readAccount(client: Client, address: Address, escrows: string): Promise<AccountReport> {
  const { found, missing } = await findEscrows(client, escrows);
  const read = async <T>(list: (contracts: Contracts) => Promise<T[]>): Promise<[Contracts, T][]> =>
    (await Promise.all(found.map(async (it) => (await list(it)).map((item): [Contracts, T] => [it, item])))).flat();
  const [jobs, credits, now] = await Promise.all([
    read(async (contracts) => (await jobsOf(contracts, address)).toReversed()),
    read((contracts) => creditsOf(contracts, address)),
    chainTime(client),
  ]);
  const used = [...jobs.map(([, job]) => job.terms.token), ...credits.map(([, credit]) => credit.token)];
  const tokens = await displayTokens(client, used);
  const tokenAt = (at: Address): Token => tokens.get(at) as Token;
  return {
    jobs: jobs.map(([contracts, job]) => ({ contracts, job, token: tokenAt(job.terms.token) })),
    credits: credits.map(([contracts, credit]) => ({ ...credit, contracts, token: tokenAt(credit.token) })),
    now,
    searched: found,
    missing,
  };
}
