import {
  type Account,
  type Address,
  type Chain,
  createWalletClient,
  custom,
  type Hex,
  type LocalAccount,
  type Transport,
  type WalletClient,
} from "viem";
import { type Client, DEV_CHAIN_ID } from "./connect.ts";

/** Who sends transactions and signs verdicts. */
export interface Signer {
  client: Client;
  address: Address;
  /** Absent for an account that signs elsewhere, such as a smart wallet: see `UnsignedTransaction`. */
  wallet?: WalletClient<Transport, Chain, Account>;
  /** Blocks to wait for, counting the one that holds the transaction. */
  confirmations: number;
  /** Without these, a program that is killed while it sends cannot find its transaction again. */
  records?: SendRecords;
  /** Told of each transaction before the wait for it, and of trouble on the way. */
  onSend?: (notice: { hash: Hex; message: string }) => void;
}

/** A transaction that has been signed, and whose outcome nobody has been told. */
export interface Unfinished {
  /** One for each bid, oldest first. All have the same nonce. */
  signed: Hex[];
  /** The `details` of its purpose. */
  details: object;
}

/** Where one send keeps its transaction. No other run takes it over until it is released or its process ends. */
export interface SendRecord {
  /** What a run with the same purpose left behind. */
  earlier?: Unfinished;
  save(unfinished: Unfinished): Promise<void>;
  /** For a transaction that can never take effect. */
  discard(): Promise<void>;
  /** Unless the send is `finished`, what was saved stays for the next run. */
  release(finished: boolean): Promise<void>;
}

/** What one account's programs on one machine share. `sendRecordsOnDisk` makes it. */
export interface SendRecords {
  open(key: Hex): Promise<SendRecord>;
  /** Runs `work` while no other program runs work under this name. */
  exclusively<T>(name: string, work: () => Promise<T>): Promise<T>;
  /** Counts no send as finished until `work` has succeeded. */
  keepDuring<T>(work: () => Promise<T>): Promise<T>;
}

function defaultConfirmations(client: Client): number {
  return client.chain.id === DEV_CHAIN_ID ? 1 : 3;
}

/**
 * A signer for a local key, or for an address that the `transport` of a browser or Hardhat wallet signs for.
 * @example createSigner(client, privateKeyToAccount(key))
 */
export function createSigner(
  client: Client,
  account: LocalAccount | Address,
  options: { transport?: Transport; confirmations?: number } & Pick<Signer, "records" | "onSend"> = {},
): Signer {
  const { transport = custom(client, { retryCount: 0 }), confirmations = defaultConfirmations(client) } = options;
  const wallet = createWalletClient({ account, chain: client.chain, transport });
  const { records, onSend } = options;
  return { client, address: wallet.account.address, wallet, confirmations, records, onSend };
}

/** A signer that only simulates, for an account that signs elsewhere. */
export function externalSigner(client: Client, address: Address): Signer {
  return { client, address, confirmations: defaultConfirmations(client) };
}

/**
 * Runs `work`, which sends and then tells its user the result. If it fails or is killed in between, the next run finds
 * what was sent.
 */
export function keepingRecords<T>({ records }: Signer, work: () => Promise<T>): Promise<T> {
  return records ? records.keepDuring(work) : work();
}
