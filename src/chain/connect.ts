import { BaseError, type Chain, createPublicClient, defineChain, http, type PublicClient, type Transport } from "viem";
import { TabletError } from "../errors.ts";
import { explained, NodeError } from "./errors.ts";

/** Where `tablet chain` listens. */
export const LOCAL_RPC = "http://127.0.0.1:8545";
/** The id of anvil and `hardhat node`, on which the well-known accounts may be used. */
export const DEV_CHAIN_ID = 31337;

/** A connection to a node whose chain id is known. */
export type Client = PublicClient<Transport, Chain>;

function clientFor(id: number, transport: Transport): Client {
  const symbol = id === 56 || id === 97 ? "BNB" : "ETH";
  const chain = defineChain({
    id,
    name: `chain ${id}`,
    nativeCurrency: { name: symbol, symbol, decimals: 18 },
    rpcUrls: { default: { http: [] } },
  });
  const pollingInterval = id === DEV_CHAIN_ID ? 20 : 1_000;
  // CCIP read would let any contract send us to a host of its choosing.
  return createPublicClient({ chain, transport, ccipRead: false, cacheTime: 0, pollingInterval });
}

/** A client over any viem transport, such as a browser wallet or a Hardhat network. */
export async function connectTransport(transport: Transport): Promise<Client> {
  return clientFor(await explained(() => createPublicClient({ transport }).getChainId()), transport);
}

/** The parts of a URL that may be an API key, as written and as a server reads them. Short ones are words like `v3`. */
function secretsOf({ username, password, pathname, search }: URL): string[] {
  const parts = [username, password, ...`${pathname}${search}`.split(/[/?&=]/)];
  const decoded = parts.map((part) => new URLSearchParams(`part=${part}`).get("part") ?? "");
  return [...parts, ...decoded].filter((part) => part.length >= 6);
}

/** Takes secrets out of a node's own error messages, which tend to quote the key that they refuse. */
function hiding(secrets: readonly string[], transport: Transport): Transport {
  const rethrow = (error: unknown): never => {
    for (let cause = error; cause instanceof BaseError; cause = cause.cause) {
      for (const secret of secrets) cause.details &&= cause.details.replaceAll(secret, "***");
    }
    throw error;
  };
  return (config) => {
    const inner = transport(config);
    const request = (...args: Parameters<typeof inner.request>): Promise<unknown> =>
      inner.request(...args).catch(rethrow);
    return { ...inner, request: request as typeof inner.request };
  };
}

/**
 * Connects to a node by URL. Failed requests are retried with back-off. Errors name only the URL's origin, since the
 * rest often holds an API key.
 */
export async function connect(rpc: string = LOCAL_RPC): Promise<Client> {
  if (!/^https?:\/\//i.test(rpc) || !URL.canParse(rpc)) {
    throw new TabletError("the RPC must be a URL that starts with http:// or https://");
  }
  const transport = (retryCount: number): Transport =>
    hiding(secretsOf(new URL(rpc)), http(rpc, { retryCount, timeout: 30_000, fetchOptions: { redirect: "error" } }));
  try {
    return clientFor(await createPublicClient({ transport: transport(2) }).getChainId(), transport(5));
  } catch {
    throw new NodeError(`no node answers at ${new URL(rpc).origin}; start one with "tablet chain", or check --rpc`);
  }
}

/** The chain's clock, in seconds. A development chain mines on demand, so its latest block may be long past. */
export async function chainTime(client: Client): Promise<number> {
  const blockTag = client.chain.id === DEV_CHAIN_ID ? "pending" : "latest";
  return Number((await explained(() => client.getBlock({ blockTag }))).timestamp);
}
