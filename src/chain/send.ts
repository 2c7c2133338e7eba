import {
  type Abi,
  type Account,
  type Address,
  type Chain,
  createWalletClient,
  custom,
  encodeFunctionData,
  type Hex,
  InternalRpcError,
  keccak256,
  LimitExceededRpcError,
  type LocalAccount,
  type TransactionReceipt,
  type Transport,
  type WalletClient,
} from "viem";
import { messageOf, RefusedError, TabletError } from "../errors.ts";
import { type Client, DEV_CHAIN_ID } from "./connect.ts";
import { explain, explained } from "./errors.ts";

/** The most gas that one transaction may use (EIP-7825). */
export const GAS_CAP = 16_777_216n;
const SEND_RETRIES = 5;
const RECEIPT_TIMEOUT_MS = 600_000;

/** Who sends transactions and signs verdicts. */
export interface Signer {
  client: Client;
  address: Address;
  /** Absent for an account that signs elsewhere, such as a smart wallet: see {@link UnsignedTransaction}. */
  wallet?: WalletClient<Transport, Chain, Account>;
  /** Blocks to wait for, counting the one that holds the transaction. */
  confirmations: number;
}

/** A call to a contract. */
export interface Call {
  address: Address;
  abi: Abi;
  functionName: string;
  args: readonly unknown[];
  value?: bigint;
}

/** A transaction that passed simulation. Without `to`, it deploys a contract. */
export interface Transaction {
  to?: Address;
  data: Hex;
  value?: bigint;
  gas: bigint;
}

/** A transaction that succeeded. */
export interface Sent {
  hash: Hex;
  gas: number;
  receipt: TransactionReceipt;
}

/** Thrown in place of sending when the signer has no wallet. It carries what that account must send next. */
export class UnsignedTransaction extends TabletError {
  override name = "UnsignedTransaction";
  readonly transaction: Transaction;

  constructor(from: Address, transaction: Transaction) {
    super(`this transaction must be sent from ${from}`);
    this.transaction = transaction;
  }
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
  options: { transport?: Transport; confirmations?: number } = {},
): Signer {
  const { transport = custom(client, { retryCount: 0 }), confirmations = defaultConfirmations(client) } = options;
  const wallet = createWalletClient({ account, chain: client.chain, transport });
  return { client, address: wallet.account.address, wallet, confirmations };
}

/** A signer that only simulates, for an account that signs elsewhere. */
export function externalSigner(client: Client, address: Address): Signer {
  return { client, address, confirmations: defaultConfirmations(client) };
}

/** Adds room for storage that turns dearer before the transaction is mined, such as a credit that is withdrawn. */
function gasLimit(estimate: bigint): bigint {
  // anvil estimates past the cap, and such a transaction would fail.
  if (estimate > GAS_CAP)
    throw new RefusedError(`the call needs ${estimate} gas, and a transaction may use ${GAS_CAP}`);
  const padded = estimate + estimate / 10n + 50_000n;
  return padded < GAS_CAP ? padded : GAS_CAP;
}

/** Simulates a call, and gives the transaction that would make it. Throws what the contract would refuse it with. */
export async function simulate({ client, address }: Signer, call: Call): Promise<Transaction> {
  const estimate = await explained(() => client.estimateContractGas({ ...call, account: address }));
  return { to: call.address, data: encodeFunctionData(call), value: call.value, gas: gasLimit(estimate) };
}

/** What a failed request says of the transaction in it. */
function fateOf(error: unknown): "busy" | "unknown" | "refused" {
  const { status, code } = error as { status?: number; code?: number };
  if (status === 429 || code === 429 || code === LimitExceededRpcError.code) return "busy";
  return typeof code === "number" && code !== InternalRpcError.code && code !== -1 ? "refused" : "unknown";
}

/**
 * Sends signed bytes, again and again if need be, which is harmless. It fails only if no attempt can have reached the
 * pool: to report failure for a transaction that is then mined would invite paying twice.
 */
async function sendSigned(client: Client, signed: Hex): Promise<Hex> {
  const hash = keccak256(signed);
  let mayBeTaken = false;
  for (let attempt = 0; ; attempt++) {
    try {
      await client.request({ method: "eth_sendRawTransaction", params: [signed] }, { retryCount: 0 });
      return hash;
    } catch (error) {
      const fate = fateOf(error);
      mayBeTaken ||= fate === "unknown";
      if (fate === "refused" || attempt === SEND_RETRIES) {
        const lookUp = { method: "eth_getTransactionByHash" as const, params: [hash] as [Hex] };
        if (mayBeTaken || (await client.request(lookUp).catch(() => null))) return hash;
        throw explain(error);
      }
    }
    await new Promise((resolve) => setTimeout(resolve, 150 * 2 ** attempt));
  }
}

/** Hands a transaction to the node, with estimated fees and the next nonce unless they are given. */
export async function broadcast(
  { client, address, wallet }: Signer,
  transaction: Transaction & { nonce?: number; maxFeePerGas?: bigint; maxPriorityFeePerGas?: bigint },
): Promise<Hex> {
  if (!wallet) throw new UnsignedTransaction(address, transaction);
  if (wallet.account.type !== "local") return explained(() => wallet.sendTransaction(transaction));
  const signed = await explained(async () =>
    wallet.signTransaction(await wallet.prepareTransactionRequest(transaction)),
  );
  return sendSigned(client, signed);
}

async function confirmed({ client, confirmations }: Signer, hash: Hex): Promise<Sent> {
  let cancelled = false;
  const receipt = await client
    .waitForTransactionReceipt({
      hash,
      confirmations,
      timeout: RECEIPT_TIMEOUT_MS,
      onReplaced: ({ reason }) => (cancelled = reason !== "repriced"),
    })
    .catch((error: unknown) => {
      throw new TabletError(
        `transaction ${hash} may have been sent but is not confirmed (${messageOf(explain(error))}); ` +
          "look it up before you try again",
      );
    });
  if (cancelled) throw new TabletError(`transaction ${hash} was replaced by another from the same account`);
  if (receipt.status !== "success") {
    throw new RefusedError(`transaction ${hash} reverted: the chain changed after it was simulated`);
  }
  return { hash: receipt.transactionHash, gas: Number(receipt.gasUsed), receipt };
}

/** Simulates a call, sends it only if that succeeds, and waits for its confirmations. */
export async function send(signer: Signer, call: Call): Promise<Sent> {
  return confirmed(signer, await broadcast(signer, await simulate(signer, call)));
}

/** {@link send} for creation code. With `to`, the data goes to that contract, which does the creating. */
export async function sendCreation(signer: Signer, data: Hex, to?: Address): Promise<Sent> {
  const estimate = await explained(() => signer.client.estimateGas({ account: signer.address, to, data }));
  return confirmed(signer, await broadcast(signer, { to, data, gas: gasLimit(estimate) }));
}
