import { effect, signal } from "@preact/signals";
import { custom, type EIP1193Provider, TimeoutError, type Transport, withTimeout } from "viem";
import { type Client, connect, connectTransport } from "../../src/chain/connect.ts";
import { TabletError } from "../../src/errors.ts";
import { keepReading, type Reading } from "./reading.ts";
import { select } from "./store.ts";
import { provider } from "./wallet.ts";

/** Somebody is waiting, and every read is repeated anyway, so the page gives up sooner than a command does. */
export const PATIENCE = { timeoutMs: 8_000, retries: 3 };

const rpc = select((state) => state.rpc);
const walletChain = select(({ wallet }) => wallet?.chain);

/** The connection to the visitor's RPC. */
export const rpcNode = signal<Reading<Client>>({});
const walletNode = signal<Reading<Client>>({});

/** Reads through a wallet for as long as it stays on `chain`. */
function throughWallet(wallet: EIP1193Provider, chain: number): Transport {
  async function request(call: Parameters<EIP1193Provider["request"]>[0]): Promise<unknown> {
    if (walletChain.peek() !== chain) throw new TabletError("the wallet has changed to another chain");
    const errorInstance = new TimeoutError({ body: {}, url: "" });
    return withTimeout(() => wallet.request(call), { timeout: PATIENCE.timeoutMs, errorInstance });
  }
  return custom({ request }, { retryCount: PATIENCE.retries });
}

/** Connects to the visitor's RPC and wallet, and again whenever either changes. */
export function startNodes(): void {
  effect(() => {
    const url = rpc.value;
    rpcNode.value = {};
    return url ? keepReading(rpcNode, () => connect(url, PATIENCE)) : undefined;
  });
  effect(() => {
    const [wallet, chain] = [provider.value, walletChain.value];
    walletNode.value = {};
    if (!wallet || chain === undefined) return undefined;
    return keepReading(walletNode, () => connectTransport(throughWallet(wallet, chain)));
  });
}

/** Where to read a chain from, or any chain: the visitor's RPC if that serves it, otherwise their wallet. */
export function nodeFor(chain?: number): Reading<Client> | undefined {
  const serves = (id: number | undefined): boolean => id !== undefined && id === (chain ?? id);
  const own = rpcNode.value;
  if (serves(own.value?.chain.id)) return own;
  // While an RPC has not answered, the wallet stands in only where it is sure to be the same chain.
  const unanswered = rpc.value !== "" && !own.value;
  if (serves(walletChain.value) && (chain !== undefined || !unanswered)) return walletNode.value;
  return unanswered ? own : undefined;
}

/** The visitor's RPC, if it serves this chain. */
export function rpcFor(chain: number): string | undefined {
  return rpcNode.peek().value?.chain.id === chain ? rpc.peek() : undefined;
}
