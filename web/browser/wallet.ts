import { computed, effect, signal } from "@preact/signals";
import { createStore } from "mipd";
import {
  type Address,
  BaseError,
  type Chain,
  createWalletClient,
  custom,
  type EIP1193Provider,
  getAddress,
  type Hex,
  ResourceUnavailableRpcError,
  SwitchChainError,
  UserRejectedRequestError,
  type WalletClient,
} from "viem";
import type { Transaction } from "../../src/chain/send.ts";
import { messageOf, TabletError, UNPRINTABLE } from "../../src/errors.ts";
import { chainName, describeChain } from "../model/chains.ts";
import type { Wallet } from "../model/state.ts";
import { select, state, update } from "./store.ts";

/** A wallet that the browser has. */
export interface FoundWallet {
  id: string;
  name: string;
  icon?: string;
  provider: EIP1193Provider;
}

/** The wallets that announce themselves by EIP-6963; failing those, `window.ethereum`. */
export const wallets = signal<readonly FoundWallet[]>([]);

const chosenId = select(({ wallet }) => wallet?.id);

/** The wallet that the visitor connected. */
export const chosenWallet = computed(() => wallets.value.find(({ id }) => id === chosenId.value));

/** The provider of that wallet, which stays the same as others announce themselves. */
export const provider = computed(() => chosenWallet.value?.provider);

// A request that the user declined must not come up again.
const clientOf = (it: EIP1193Provider): WalletClient =>
  createWalletClient({ transport: custom(it, { retryCount: 0 }) });

/** Whether a wallet's error has a code. Some wallets wrap the real error in their own. */
function hasCode(error: unknown, code: number): boolean {
  const matches = (cause: unknown): boolean => {
    const found = cause as { code?: number; data?: { originalError?: { code?: number } } } | undefined;
    return found?.code === code || found?.data?.originalError?.code === code;
  };
  return error instanceof BaseError && error.walk(matches) !== null;
}

async function asking<T>(request: () => Promise<T>): Promise<T> {
  try {
    return await request();
  } catch (error) {
    if (error instanceof TabletError) throw error;
    if (hasCode(error, UserRejectedRequestError.code)) throw new TabletError("you declined it in the wallet");
    if (hasCode(error, ResourceUnavailableRpcError.code)) {
      throw new TabletError("the wallet is waiting for your answer to an earlier request");
    }
    const words = error instanceof BaseError ? error.details || error.shortMessage : messageOf(error);
    throw new TabletError(`the wallet says: ${words.replace(UNPRINTABLE, " ").slice(0, 300)}`);
  }
}

function report(from: EIP1193Provider, change: Partial<Wallet>): void {
  if (provider.peek() === from) update((it) => ({ ...it, wallet: it.wallet && { ...it.wallet, ...change } }));
}

/** Asks a wallet for its account and chain, which shows no prompt. */
async function refresh(from: EIP1193Provider): Promise<Partial<Wallet>> {
  const [[account], chain] = await Promise.all([clientOf(from).getAddresses(), clientOf(from).getChainId()]);
  report(from, { account, chain });
  return { account, chain };
}

function follow(from: EIP1193Provider): () => void {
  const onAccounts = ([first]: Address[]): void => report(from, { account: first && getAddress(first) });
  const onChain = (chain: string): void => report(from, { chain: Number(chain) });
  // Some wallets have no events. They are asked again before anything is sent.
  from.on?.("accountsChanged", onAccounts);
  from.on?.("chainChanged", onChain);
  refresh(from).catch(() => report(from, { account: undefined }));
  return () => {
    from.removeListener?.("accountsChanged", onAccounts);
    from.removeListener?.("chainChanged", onChain);
  };
}

/** Finds the browser's wallets, and keeps the state in step with the one that is connected. */
export function startWallets(): void {
  createStore().subscribe(
    (announced) => {
      const { ethereum } = globalThis as { ethereum?: EIP1193Provider };
      const found = announced.map(({ info: { rdns, name, icon }, provider }) => ({ id: rdns, name, icon, provider }));
      const injected = ethereum ? [{ id: "injected", name: "the browser's wallet", provider: ethereum }] : [];
      wallets.value = found.length > 0 ? found : injected;
    },
    { emitImmediately: true },
  );
  effect(() => provider.value && follow(provider.value));
}

/** Asks a wallet to share its account. */
export async function connectWallet({ id, provider: from }: FoundWallet): Promise<void> {
  await asking(() => clientOf(from).requestAddresses());
  update((it) => ({ ...it, wallet: { id } }));
  if (!(await asking(() => refresh(from))).account) throw new TabletError("the wallet shared no account");
}

/** Stops using the wallet. */
export function forgetWallet(): void {
  update((it) => ({ ...it, wallet: undefined }));
}

function connected(): EIP1193Provider {
  const found = provider.peek();
  if (!found) throw new TabletError("no wallet is connected");
  return found;
}

/** Asks the wallet to go to a chain, and to add that chain if it lacks it. `rpc` is the visitor's own, for that chain. */
export function switchChain(id: number, rpc?: string): Promise<void> {
  return asking(async () => {
    const wallet = clientOf(connected());
    await wallet.switchChain({ id }).catch(async (error: unknown) => {
      if (!hasCode(error, SwitchChainError.code)) throw error;
      const chain = describeChain(id, rpc);
      if (!chain) throw new TabletError(`the wallet lacks ${chainName(id)}; enter an RPC for it, and it can be added`);
      await wallet.addChain({ chain });
      await wallet.switchChain({ id });
    });
    await refresh(connected());
  });
}

/** Has the wallet send a transaction from `account`, and from no other, even if the wallet changed without a word. */
export function sendFrom(account: Address, chain: Chain, transaction: Transaction): Promise<Hex> {
  return asking(async () => {
    const from = connected();
    const now = await refresh(from);
    if (now.account !== account || state.peek().wallet?.account !== account) {
      throw new TabletError("the wallet has changed to another account, so nothing was sent");
    }
    if (now.chain !== chain.id)
      throw new TabletError(`the wallet is not on ${chainName(chain.id)}, so nothing was sent`);
    return clientOf(from).sendTransaction({ ...transaction, account, chain });
  });
}
