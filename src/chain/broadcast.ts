import { type Hex, InternalRpcError, keccak256, LimitExceededRpcError } from "viem";
import { messageOf } from "../errors.ts";
import { backOff, type Client, RETRIES } from "./connect.ts";
import { explain } from "./errors.ts";

/**
 * What became of a transaction that was handed to a node.
 *
 * - `taken`: it is in the pool or in a block.
 * - `unknown`: the node may have taken it, whatever it answered.
 * - `nonce-used`: a mined transaction has its nonce.
 * - `nonce-held`: a pooled transaction has its nonce, and this one does not outbid it.
 * - `underpriced`: its bid is below what the pool takes.
 * - `refused`: for any other reason.
 */
export type Fate = "taken" | "unknown" | "nonce-used" | "nonce-held" | "underpriced" | "refused";

/** A transaction's fate, and the node's words unless it was taken. */
export interface Broadcast {
  hash: Hex;
  fate: Fate;
  error?: unknown;
}

/** How geth, reth, Erigon, Nethermind, Besu, anvil and Hardhat word each fate. Their error codes do not agree. */
const WORDINGS: readonly (readonly [Fate, RegExp])[] = [
  ["taken", /already ?(known|imported|exists)|\bknown transaction/i],
  ["nonce-used", /nonce.{0,20}too low|OldNonce|nonce has already been used/i],
  ["nonce-held", /replacement|could not replace/i],
  ["underpriced", /underpriced|fee ?too ?low|less than block base fee|below (the )?minimum|tip cap/i],
  ["refused", /enough of the native coin|intrinsic gas|gas limit|invalid (sender|chain)|oversized|pool is full/i],
  ["unknown", /timed? ?out|in time|deadline|upstream/i],
];
/** Codes by which a node, or a proxy in front of it, says that it does not know: geth's time-out is -32002. */
const UNSURE_CODES = [-1, -32002, InternalRpcError.code];

function statusOf(error: unknown): number | undefined {
  if (!(error instanceof Error)) return undefined;
  return (error as { status?: number }).status ?? statusOf(error.cause);
}

/** What a failed request says of the transaction in it. `busy` means that the node did not look at it. */
export function fateOf(error: unknown): Fate | "busy" {
  const [status = 200, { code }] = [statusOf(error), error as { code?: number }];
  const worded = WORDINGS.find(([, words]) => words.test(messageOf(explain(error))))?.[0];
  if (worded) return worded;
  if (status === 429 || code === 429 || code === LimitExceededRpcError.code) return "busy";
  if (status >= 500 || status === 408) return "unknown";
  return status >= 400 || (typeof code === "number" && !UNSURE_CODES.includes(code)) ? "refused" : "unknown";
}

/**
 * Hands signed bytes to the node, again and again if need be, which is harmless. It reports a refusal only if no attempt
 * can have reached the pool: to report one for a transaction that is then mined would invite paying twice.
 */
export async function broadcast(client: Client, signed: Hex, onFailure?: (error: unknown) => void): Promise<Broadcast> {
  const hash = keccak256(signed);
  const once = { retryCount: 0 };
  let mayBeTaken = false;
  for (let attempt = 0; ; attempt++) {
    try {
      await client.request({ method: "eth_sendRawTransaction", params: [signed] }, once);
      return { hash, fate: "taken" };
    } catch (cause) {
      const [fate, error] = [fateOf(cause), explain(cause)];
      const lookUp = { method: "eth_getTransactionByHash" as const, params: [hash] as [Hex] };
      if (fate === "taken" || (await client.request(lookUp, once).catch(() => null))) return { hash, fate: "taken" };
      mayBeTaken ||= fate === "unknown";
      if ((fate !== "unknown" && fate !== "busy") || attempt === RETRIES) {
        return { hash, error, fate: mayBeTaken ? "unknown" : fate === "busy" ? "refused" : fate };
      }
      if (attempt === 0) onFailure?.(error);
    }
    await backOff(attempt);
  }
}
