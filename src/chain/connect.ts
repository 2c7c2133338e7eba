import {
  BaseError,
  type Chain,
  createPublicClient,
  defineChain,
  http,
  isHex,
  type PublicClient,
  type Transport,
} from "viem";
import { messageOf, TabletError } from "../errors.ts";
import { explain, explained, NodeError } from "./errors.ts";

/** Where `tablet chain` listens. */
export const LOCAL_RPC = "http://127.0.0.1:8545";
/** The id of anvil and `hardhat node`, on which the well-known accounts may be used. */
export const DEV_CHAIN_ID = 31337;

/** How often a failed request is made again. With {@link backOff} that takes about five seconds. */
export const RETRIES = 5;

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** The wait after the failure of an attempt, counted from 0. */
export const backOff = (attempt: number): Promise<void> => sleep(150 * 2 ** attempt);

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

/** How nodes say that they do not have a block. */
const NO_SUCH_BLOCK = /(header|block).{0,20}not found|unknown block|BlockOutOfRange|invalid block (number|tag)/i;

/** Asks again for a block that the node does not have yet: behind one URL there are often nodes at different heights. */
function awaitingBlocks(retries: number, transport: Transport): Transport {
  return (config) => {
    const inner = transport(config);
    const request = async (...args: Parameters<typeof inner.request>): Promise<unknown> => {
      const { method, params } = args[0] as { method: string; params?: unknown[] };
      const byNumber = method === "eth_getBlockByNumber" && isHex(params?.[0]);
      const tries = params?.[0] === "finalized" ? 0 : (args[1]?.retryCount ?? retries);
      for (let attempt = 0; ; attempt++) {
        try {
          const result = await inner.request(...args);
          if (result !== null || !byNumber || attempt === tries) return result;
        } catch (error) {
          const words = error instanceof BaseError ? error.details : "";
          if (attempt === tries || !NO_SUCH_BLOCK.test(words) || /revert/i.test(words)) throw error;
        }
        await backOff(attempt);
      }
    };
    return { ...inner, request: request as typeof inner.request };
  };
}

/**
 * Connects to a node by URL. Failed requests are retried with back-off. Errors name only the URL's origin, since the
 * rest often holds an API key.
 */
export async function connect(
  rpc: string = LOCAL_RPC,
  { timeoutMs = 30_000, retries = RETRIES }: { timeoutMs?: number; retries?: number } = {},
): Promise<Client> {
  if (!/^https?:\/\//i.test(rpc) || !URL.canParse(rpc)) {
    throw new TabletError("the RPC must be a URL that starts with http:// or https://");
  }
  const url = new URL(rpc);
  const transport = (retryCount: number): Transport => {
    const plain = http(rpc, { retryCount, timeout: timeoutMs, fetchOptions: { redirect: "error" } });
    return hiding(secretsOf(url), awaitingBlocks(retryCount, plain));
  };
  try {
    const id = await createPublicClient({ transport: transport(Math.min(retries, 2)) }).getChainId();
    return clientFor(id, transport(retries));
  } catch (error) {
    const advice = url.origin === LOCAL_RPC ? `; "tablet chain" starts one` : "";
    throw new NodeError(`no node answers at ${url.origin} (${messageOf(explain(error))})${advice}`);
  }
}

/** Creation code that returns `block.number`: NUMBER PUSH0 MSTORE PUSH1 32 PUSH0 RETURN. */
const BLOCK_NUMBER_CODE = "0x435f5260205ff3";

/** The block number that a contract sees, at the latest block unless another is named. */
export async function contractBlockNumber(client: Client, blockNumber?: bigint): Promise<bigint> {
  const { data = "0x0" } = await explained(() => client.call({ data: BLOCK_NUMBER_CODE, blockNumber }));
  return BigInt(data);
}

/** The chain's clock, in seconds. A development chain mines on demand, so its latest block may be long past. */
export async function chainTime(client: Client): Promise<number> {
  const blockTag = client.chain.id === DEV_CHAIN_ID ? "pending" : "latest";
  return Number((await explained(() => client.getBlock({ blockTag }))).timestamp);
}
