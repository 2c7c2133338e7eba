import pMap from "p-map";
import { type Address, formatLog, type Hex, isAddressEqual, type Log, numberToHex, type RpcLog } from "viem";
import type { Client } from "./connect.ts";
import { explained } from "./errors.ts";

/** The logs of one contract that begin with these topics. `null` matches any. */
export interface LogFilter {
  address: Address;
  topics: readonly (Hex | Hex[] | null)[];
}

const RECEIPTS_AT_ONCE = 8;

/**
 * The logs of one block. BNB Chain's own nodes serve no `eth_getLogs`, so where that fails or finds nothing, the block's
 * receipts are read: all in one request if the node allows it, and otherwise one by one.
 */
export async function logsInBlock(client: Client, block: bigint, { address, topics }: LogFilter): Promise<Log[]> {
  const number = numberToHex(block);
  const matching = (logs: readonly RpcLog[]): Log[] =>
    logs
      .filter((log) => isAddressEqual(log.address, address))
      .filter((log) => topics.every((topic, i) => topic === null || [topic].flat().includes(log.topics[i])))
      .map((log) => formatLog(log));
  const once = { retryCount: 0 };

  const filter = { address, topics: [...topics], fromBlock: number, toBlock: number };
  const logs = matching(await client.request({ method: "eth_getLogs", params: [filter] }, once).catch(() => []));
  if (logs.length > 0) return logs;
  const receipts = await client.request({ method: "eth_getBlockReceipts", params: [number] }, once).catch(() => null);
  if (receipts) return matching(receipts.flatMap((receipt) => receipt.logs));

  const { transactions } = await explained(() => client.getBlock({ blockNumber: block, includeTransactions: true }));
  const logsOf = async ({ hash }: { hash: Hex }): Promise<RpcLog[]> =>
    (await explained(() => client.request({ method: "eth_getTransactionReceipt", params: [hash] })))?.logs ?? [];
  // A smart wallet's call is addressed to the wallet, so the rest of the block is read if direct calls give nothing.
  for (const direct of [true, false]) {
    const some = transactions.filter(({ to }) => (!!to && isAddressEqual(to, address)) === direct);
    const found = matching((await pMap(some, logsOf, { concurrency: RECEIPTS_AT_ONCE })).flat());
    if (found.length > 0) return found;
  }
  return [];
}
