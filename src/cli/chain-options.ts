import { type Command, Option } from "commander";
import type { Address, LocalAccount } from "viem";
import { type Client, connect, DEV_CHAIN_ID } from "../chain/connect.ts";
import type { Contracts } from "../chain/contracts.ts";
import { devAccount, requireDevChain } from "../chain/dev.ts";
import { findJob, type Job } from "../chain/jobs.ts";
import { isUrl, parseJobLink } from "../chain/link.ts";
import { createSigner, externalSigner, type Signer } from "../chain/send.ts";
import { parseAddress, parseHash } from "../chain/values.ts";
import { TabletError, within } from "../errors.ts";
import { findAllContracts, findContracts } from "../files/deployments.ts";
import { accountFromKey, accountFromKeystore } from "../files/keys.ts";
import { sendRecordsOnDisk } from "../files/sending.ts";
import { type ContractOptions, wholeNumber } from "./options.ts";
import { note } from "./output.ts";
import { keystorePassword, withPasswordFile } from "./password.ts";

/** What {@link withSigner} gives an action. */
export interface SignerOptions {
  account?: number;
  keystore?: string;
  passwordFile?: string;
  from?: Address;
  confirmations?: number;
}

/** Adds the flags that choose who signs. A key itself is never an argument. */
export function withSigner(command: Command): Command {
  const account = new Option("--account <n>", "a well-known account of a development chain (default: 0)");
  command
    .addOption(account.argParser(wholeNumber(0, 2 ** 31 - 1)).conflicts("keystore"))
    .option("--keystore <file>", "an encrypted key file, in place of TABLET_PRIVATE_KEY");
  return withPasswordFile(command).option(
    "--confirmations <n>",
    "blocks to wait for (default: 3, or 1 on a development chain)",
    wholeNumber(1),
  );
}

async function accountFor(client: Client, options: SignerOptions): Promise<LocalAccount> {
  const { account, keystore } = options;
  const key = process.env.TABLET_PRIVATE_KEY;
  if (keystore) return accountFromKeystore(keystore, () => keystorePassword(options));
  if (key && account === undefined) return accountFromKey(key, "TABLET_PRIVATE_KEY");
  if (account === undefined && client.chain.id !== DEV_CHAIN_ID) {
    throw new TabletError(`chain ${client.chain.id} needs a signer: set TABLET_PRIVATE_KEY, or give --keystore`);
  }
  requireDevChain(client, "--account");
  return devAccount(account ?? 0);
}

/** The signer that the flags and the environment name. It records what it sends, and says so before it waits. */
export async function signerFor(client: Client, options: SignerOptions): Promise<Signer> {
  if (options.from) return externalSigner(client, options.from);
  const account = await accountFor(client, options);
  return createSigner(client, account, {
    confirmations: options.confirmations,
    records: sendRecordsOnDisk(client, account.address),
    onSend: ({ message }) => note(`note: ${message}`),
  });
}

/** Connects, finds the contracts and checks that they are ours. */
export async function contractsFor(options: ContractOptions): Promise<Contracts> {
  return findContracts(await connect(options.rpc), options);
}

/** {@link contractsFor} for every release that the chain and the record have, newest first. */
export async function allContractsFor(options: ContractOptions): Promise<Contracts[]> {
  return findAllContracts(await connect(options.rpc), options);
}

const isSmallNumber = (text: string): boolean => /^\d{1,9}$/.test(text);

/** An address, or on a development chain the number of a well-known account. */
export function partyAddress(client: Client, flag: string, text: string): Address {
  if (!isSmallNumber(text)) return within(flag, () => parseAddress(text));
  requireDevChain(client, `an account number for ${flag}`);
  return devAccount(Number(text)).address;
}

/** A job by its link or its id, or on a development chain by its number. Elsewhere a reorg could give the number to another. */
export function jobFor(all: readonly Contracts[], text: string): Promise<{ contracts: Contracts; job: Job }> {
  if (isUrl(text)) return findJob(all, parseJobLink(text, all[0].client).job);
  if (isSmallNumber(text)) requireDevChain(all[0].client, "a job number in place of its id");
  return findJob(all, isSmallNumber(text) ? Number(text) : within("the job id", () => parseHash(text)));
}

/** Connects, and finds a job with the contracts that hold it. */
export async function locateJob(options: ContractOptions, text: string): Promise<{ contracts: Contracts; job: Job }> {
  return jobFor(await allContractsFor(options), text);
}
