import { effect, untracked } from "@preact/signals";
import type { Address, Hex } from "viem";
import { ReplacedError } from "../../src/chain/confirm.ts";
import { type Client, sleep } from "../../src/chain/connect.ts";
import { externalSigner, type Transaction, UnsignedTransaction, waitForTransaction } from "../../src/chain/send.ts";
import { messageOf, RefusedError, TabletError } from "../../src/errors.ts";
import type { Offer } from "../model/offers.ts";
import { newKey, type Request, withRequest } from "../model/state.ts";
import { nodeFor, rpcFor } from "./node.ts";
import { select, state, update } from "./store.ts";
import { sendFrom, switchChain } from "./wallet.ts";

const RETRY_MS = 4_000;

const requests = select((it) => it.requests);
const isListed = ({ id }: Request): boolean => requests.peek().some((it) => it.id === id);

/** Records what became of a request, unless the visitor has dismissed it. */
function settle(request: Request, change: Partial<Request>): void {
  if (isListed(request)) update((it) => withRequest(it, { ...request, ...change }));
}

/** Simulates an offer on the node, so that the wallet is asked only for what would succeed. */
async function prepare({ client, send }: Offer, account: Address): Promise<Transaction> {
  try {
    await send(externalSigner(client, account));
  } catch (error) {
    if (error instanceof UnsignedTransaction) return error.transaction;
    throw error;
  }
  throw new TabletError("there is nothing left to send");
}

/** Asks the wallet to send an offer from `account`. */
export async function accept(offer: Offer, account: Address): Promise<void> {
  const { subject, title, result, client } = offer;
  const chain = client.chain.id;
  const request: Request = { id: newKey(), subject, title, result, chain, account, status: "asking" };
  const others = requests.peek().filter((it) => it.subject !== subject || it.status !== "failed");
  update((it) => ({ ...it, requests: [...others, request] }));
  try {
    const transaction = await prepare(offer, account);
    if (isListed(request) && state.peek().wallet?.chain !== chain) await switchChain(chain, rpcFor(chain));
    if (!isListed(request)) return;
    const hash = await sendFrom(account, client.chain, transaction);
    // A transaction that was sent is shown even if the visitor had stopped waiting for the wallet.
    update((it) => withRequest(it, { ...request, status: "pending", hash }));
  } catch (error) {
    settle(request, { status: "failed", problem: messageOf(error) });
  }
}

/** Takes a request off the screen. */
export function dismiss({ id }: Request): void {
  update((it) => ({ ...it, requests: it.requests.filter((request) => request.id !== id) }));
}

/** The node on which each pending request is awaited. */
const awaited = new Map<string, Client>();

async function awaitOn(client: Client, request: Request): Promise<void> {
  awaited.set(request.id, client);
  const isMine = (): boolean => awaited.get(request.id) === client && isListed(request);
  while (isMine()) {
    try {
      const { hash } = await waitForTransaction(externalSigner(client, request.account), request.hash as Hex);
      return settle(request, { status: "confirmed", hash });
    } catch (error) {
      // Trouble with the node says nothing about the transaction.
      const isFinal = error instanceof RefusedError || error instanceof ReplacedError;
      if (isFinal) return settle(request, { status: "failed", problem: messageOf(error) });
      await sleep(RETRY_MS);
    }
  }
}

/** Follows every pending transaction to its confirmation, after a reload or a change of node too. */
export function startRequests(): void {
  effect(() => {
    for (const request of requests.value.filter(({ status }) => status === "pending")) {
      const client = nodeFor(request.chain)?.value;
      if (client && awaited.get(request.id) !== client) untracked(() => void awaitOn(client, request));
    }
  });
}
