import type { Hex } from "viem";
import { RefusedError, TabletError } from "../errors.ts";
import { formatCount } from "../format.ts";
import { toHex } from "../netlist/bits.ts";
import type { Circuit, CircuitLocation } from "../netlist/circuit.ts";
import type { Tablet } from "../netlist/tablet.ts";
import type { Contracts } from "./contracts.ts";
import { explained } from "./errors.ts";
import { registryAbi } from "./generated/abi.ts";
import { readTablet } from "./processor.ts";
import { send, type Sent, type Signer } from "./send.ts";

/** The most gates, NAND plus LATCH, and the most inputs that the registry takes. */
export const REGISTRY_LIMITS = { gates: 4_000, inputs: 8_192 } as const;

/** A tablet in the registry. */
export interface Stored {
  id: bigint;
  /** What storing it took: nothing if it was there already, and several transactions for the largest. */
  transactions: Sent[];
  /** The tablet as the chain gave it back. */
  readBack: Tablet;
}

/** Refuses a circuit that the registry would refuse for its size, before any contract is deployed for it. */
export function checkStorable({ gates, nIn }: Circuit): void {
  for (const [what, count] of [["gates", gates.length] as const, ["inputs", nIn] as const]) {
    if (count <= REGISTRY_LIMITS[what]) continue;
    throw new RefusedError(
      `the tablet has ${formatCount(count)} ${what}, and the registry takes at most ${formatCount(REGISTRY_LIMITS[what])}`,
    );
  }
}

/** Where the registry keeps the tablet with this hash, if it does. */
export async function locateTablet({ client, registry }: Contracts, hash: Hex): Promise<CircuitLocation | undefined> {
  const id = await explained(() =>
    client.readContract({ address: registry, abi: registryAbi, functionName: "idOf", args: [hash] }),
  );
  return id === 0n ? undefined : { cpu: registry, id };
}

const fetched = new WeakMap<Contracts, Map<Hex, Tablet>>();
const MAX_CACHED_TABLETS = 256;

/** Reads the tablet with this hash from the registry, and checks the bytes against the hash. */
export async function fetchTablet(contracts: Contracts, hash: Hex): Promise<Tablet> {
  const cache = fetched.get(contracts) ?? new Map<Hex, Tablet>();
  fetched.set(contracts, cache);
  const cached = cache.get(hash);
  if (cached) return cached;
  const location = await locateTablet(contracts, hash);
  if (!location) throw new TabletError(`tablet ${hash} is not in the registry; store it with "tablet deploy"`);
  const tablet = await readTablet(contracts.client, location);
  if (tablet.hash !== hash) throw new TabletError(`the node returned other bytes for tablet ${hash}`);
  if (cache.size >= MAX_CACHED_TABLETS) cache.clear();
  cache.set(hash, tablet);
  return tablet;
}

/**
 * Stores a tablet, with its REF records inlined, and reads it back. It also finishes a half-stored one.
 * @example const { id } = await storeTablet(contracts, signer, await loadTablet("agents-v3"));
 */
export async function storeTablet(contracts: Contracts, signer: Signer, tablet: Tablet): Promise<Stored> {
  checkStorable(tablet);
  const args = [toHex(tablet.flatNetlist), tablet.nIn, tablet.nOut];
  const transactions: Sent[] = [];
  let location = await locateTablet(contracts, tablet.hash);
  while (!location) {
    transactions.push(
      await send(signer, { address: contracts.registry, abi: registryAbi, functionName: "tapeout", args }),
    );
    location = await locateTablet(contracts, tablet.hash);
  }
  return { id: location.id, transactions, readBack: await fetchTablet(contracts, tablet.hash) };
}
