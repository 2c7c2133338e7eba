import { type Chain, createPublicClient, defineChain, http, type PublicClient, type Transport } from "viem";
import { TabletError } from "../errors.ts";
import { explained } from "./errors.ts";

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

/**
 * Connects to a node by URL. Failed requests are retried with back-off. Errors name only the URL's origin, since the
 * rest often holds an API key.
 */
export async function connect(rpc: string = LOCAL_RPC): Promise<Client> {
  if (!/^https?:\/\//i.test(rpc) || !URL.canParse(rpc)) {
    throw new TabletError("the RPC must be a URL that starts with http:// or https://");
  }
  const transport = (retryCount: number): Transport =>
    http(rpc, { retryCount, timeout: 30_000, fetchOptions: { redirect: "error" } });
  try {
    return clientFor(await createPublicClient({ transport: transport(2) }).getChainId(), transport(5));
  } catch {
    throw new TabletError(`no node answers at ${new URL(rpc).origin}; start one with "tablet chain", or check --rpc`);
  }
}

/** The chain's clock, in seconds. A development chain mines on demand, so its latest block may be long past. */
export async function chainTime(client: Client): Promise<number> {
  const blockTag = client.chain.id === DEV_CHAIN_ID ? "pending" : "latest";
  return Number((await explained(() => client.getBlock({ blockTag }))).timestamp);
}
