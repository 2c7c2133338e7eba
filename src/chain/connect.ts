import { type Chain, createPublicClient, defineChain, http, type PublicClient, type Transport } from "viem";
import { quote, TabletError } from "../errors.ts";

/** Where `tablet chain` listens. */
export const LOCAL_RPC = "http://127.0.0.1:8545";
/** The id of anvil and `hardhat node`, on which the well-known accounts may be used. */
export const DEV_CHAIN_ID = 31337;

/** A connection to a node whose chain id is known. */
export type Client = PublicClient<Transport, Chain>;

/** A client over any viem transport, such as a browser wallet or a Hardhat network. */
export async function connectTransport(transport: Transport): Promise<Client> {
  const id = await createPublicClient({ transport }).getChainId();
  const chain = defineChain({
    id,
    name: `chain ${id}`,
    nativeCurrency: { name: "coin", symbol: id === 56 || id === 97 ? "BNB" : "ETH", decimals: 18 },
    rpcUrls: { default: { http: [] } },
  });
  // CCIP read would let any contract send us to a host of its choosing.
  return createPublicClient({ chain, transport, ccipRead: false, cacheTime: 0 });
}

/** Connects to a node by URL. Errors name only its origin, since the rest of a URL often holds an API key. */
export async function connect(rpc: string = LOCAL_RPC): Promise<Client> {
  if (!/^https?:\/\//i.test(rpc) || !URL.canParse(rpc)) {
    throw new TabletError(`the RPC must be an http or https URL, not ${quote(rpc.slice(0, 24))}`);
  }
  try {
    return await connectTransport(http(rpc));
  } catch {
    throw new TabletError(`no node answers at ${new URL(rpc).origin}; start one with "tablet chain", or check --rpc`);
  }
}
