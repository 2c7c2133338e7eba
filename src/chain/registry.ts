import { type Abi, type Address, type ContractFunctionArgs, type Hex, keccak256 } from "viem";
import { RefusedError, TabletError } from "../errors.ts";
import { formatCount } from "../format.ts";
import { toHex } from "../netlist/bits.ts";
import type { CircuitLocation } from "../netlist/circuit.ts";
import { familyOf } from "../netlist/known.ts";
import type { Tablet } from "../netlist/tablet.ts";
import type { Contracts } from "./contracts.ts";
import { encodeDescription } from "./description.ts";
import { explained } from "./errors.ts";
import { registryAbi } from "./generated/abi.ts";
import { readBareTablet, readDescription } from "./processor.ts";
import { supports } from "./releases.ts";
import { GAS_CAP, send, type Sent, type Signer, simulate } from "./send.ts";

/** The most gates, NAND plus LATCH, inputs, and bytes of pin names, legend and rules that the registry takes. */
export const REGISTRY_LIMITS = { gates: 8_192, inputs: 8_192, description: 65_536 } as const;
const FIRST_RELEASE_GATES = 4_000;

/** A tablet in the registry. */
export interface Stored {
  /** Stands for the netlist together with its pin names, legend and rules. */
  id: bigint;
  /** What storing it took: nothing if it was there already, and several transactions for the largest. */
  transactions: Sent[];
  /** The tablet as the chain gave it back. */
  readBack: Tablet;
}

function checkLimit(what: string, count: number, most: number): void {
  if (count <= most) return;
  throw new RefusedError(
    `the tablet has ${formatCount(count)} ${what}, and the registry takes at most ${formatCount(most)}`,
  );
}

/** Refuses a tablet that the registry would refuse for its size, before any contract is deployed for it. */
export function checkStorable(tablet: Tablet): void {
  checkLimit("gates", tablet.gates.length, REGISTRY_LIMITS.gates);
  checkLimit("inputs", tablet.nIn, REGISTRY_LIMITS.inputs);
  checkLimit("bytes of pin names, legend and rules", encodeDescription(tablet).length, REGISTRY_LIMITS.description);
}

type IdFunction = "idOf" | "idInOrder" | "idWithDescription" | "publishedBy";

async function locate<Name extends IdFunction>(
  { client, registry }: Contracts,
  query: { functionName: Name; args: ContractFunctionArgs<typeof registryAbi, "view", Name> },
): Promise<CircuitLocation | undefined> {
  const call = { address: registry, abi: registryAbi as Abi, functionName: query.functionName as string };
  const id = (await explained(() => client.readContract({ ...call, args: query.args as unknown[] }))) as bigint;
  return id === 0n ? undefined : { cpu: registry, id };
}

/** Where the registry keeps the tablet with this hash, if it does. Whoever stored it first chose this id's names. */
export function locateTablet(contracts: Contracts, hash: Hex): Promise<CircuitLocation | undefined> {
  return locate(contracts, { functionName: "idOf", args: [hash] });
}

const fetched = new WeakMap<Contracts, Map<Hex, Tablet>>();
const MAX_CACHED_TABLETS = 256;

/** Reads the netlist with this hash from the registry, and checks the bytes against the hash. */
export async function fetchTablet(contracts: Contracts, hash: Hex): Promise<Tablet> {
  const cache = fetched.get(contracts) ?? new Map<Hex, Tablet>();
  fetched.set(contracts, cache);
  const cached = cache.get(hash);
  if (cached) return cached;
  const location = await locateTablet(contracts, hash);
  if (!location) throw new TabletError(`tablet ${hash} is not in the registry; store it with "tablet deploy"`);
  const tablet = await readBareTablet(contracts.client, location);
  if (tablet.hash !== hash) throw new TabletError(`the node returned other bytes for tablet ${hash}`);
  if (cache.size >= MAX_CACHED_TABLETS) cache.clear();
  cache.set(hash, tablet);
  return tablet;
}

/** How many of a tablet's ids are searched for its rules, if the publisher that is asked for has not given them. */
const MAX_IDS_SEARCHED = 32n;

/**
 * {@link fetchTablet} with what `publisher` published for it. From anyone else it takes only rules, since those are
 * checked against the hash.
 * @example await fetchPublishedTablet(contracts, job.terms.tablet, job.terms.client)
 */
export async function fetchPublishedTablet(contracts: Contracts, hash: Hex, publisher?: Address): Promise<Tablet> {
  const bare = await fetchTablet(contracts, hash);
  if (!supports(contracts, "description") || familyOf(hash)) return bare;
  const describedAt = async (location: CircuitLocation): Promise<Tablet> =>
    (await readDescription(contracts.client, location, bare)).tablet;

  const own = publisher && (await locate(contracts, { functionName: "publishedBy", args: [hash, publisher] }));
  const named = own ? await describedAt(own) : bare;
  // Rules come before a publisher's names, which could otherwise hide them.
  for (let index = 0n; !named.rules && index < MAX_IDS_SEARCHED; index++) {
    const location = await locate(contracts, { functionName: "idInOrder", args: [hash, index] });
    if (!location) break;
    const described = location.id === own?.id ? named : await describedAt(location);
    if (described.rules) return described;
  }
  return named;
}

/**
 * A gas limit for `publish`, which does as much as its gas allows, so that an estimate says little. It is the first that
 * finishes when the gas of one step is doubled again and again, or else the most that the node takes.
 */
async function gasToPublish(
  { registry }: Contracts,
  signer: Signer,
  args: [Hex, number, number, Hex],
): Promise<bigint> {
  const { client, address: account } = signer;
  const call = { address: registry, abi: registryAbi, args } as const;
  const [step, { gasLimit }] = await Promise.all([
    simulate(signer, { ...call, functionName: "publishStep" }),
    explained(() => client.getBlock()),
  ]);
  const lower = (a: bigint, b: bigint): bigint => (a < b ? a : b);
  const most = lower(gasLimit, GAS_CAP);
  let taken = lower(step.gas, gasLimit);
  for (let gas = taken; ; gas = lower(2n * gas, most)) {
    const tried = await client.simulateContract({ ...call, functionName: "publish", account, gas }).catch(() => null);
    if (tried) taken = gas;
    if (tried?.result || gas >= most) return taken;
  }
}

/** The first release's registry keeps no descriptions, and chooses for itself how much to do in a call. */
async function tapeOut(contracts: Contracts, signer: Signer, tablet: Tablet): Promise<Stored> {
  checkLimit("gates", tablet.gates.length, FIRST_RELEASE_GATES);
  const args = [toHex(tablet.flatNetlist), tablet.nIn, tablet.nOut];
  const transactions: Sent[] = [];
  for (;;) {
    const location = await locateTablet(contracts, tablet.hash);
    if (location) return { id: location.id, transactions, readBack: await fetchTablet(contracts, tablet.hash) };
    transactions.push(
      await send(signer, { address: contracts.registry, abi: registryAbi, functionName: "tapeout", args }),
    );
  }
}

/** The id that has this description, once it also stands as the word of `publisher`. */
async function locatePublished(
  contracts: Contracts,
  hash: Hex,
  description: Hex,
  publisher: Address,
): Promise<CircuitLocation | undefined> {
  const location = await locate(contracts, { functionName: "idWithDescription", args: [hash, keccak256(description)] });
  if (!location || description === "0x") return location;
  const own = await locate(contracts, { functionName: "publishedBy", args: [hash, publisher] });
  return own?.id === location.id ? location : undefined;
}

/**
 * Stores a tablet, with its REF records inlined, publishes its pin names, legend and rules, and reads it all back.
 * It also finishes a half-stored one.
 * @example const { id } = await storeTablet(contracts, signer, await loadTablet("agents-v3"));
 */
export async function storeTablet(contracts: Contracts, signer: Signer, tablet: Tablet): Promise<Stored> {
  checkStorable(tablet);
  if (!supports(contracts, "description")) return tapeOut(contracts, signer, tablet);
  const description = toHex(encodeDescription(tablet));
  const args: [Hex, number, number, Hex] = [toHex(tablet.flatNetlist), tablet.nIn, tablet.nOut, description];
  const transactions: Sent[] = [];
  let location: CircuitLocation | undefined;
  while (!(location = await locatePublished(contracts, tablet.hash, description, signer.address))) {
    const gas = await gasToPublish(contracts, signer, args);
    transactions.push(
      await send(signer, { address: contracts.registry, abi: registryAbi, functionName: "publish", args, gas }),
    );
  }
  const bare = await fetchTablet(contracts, tablet.hash);
  const { tablet: readBack, refusal } = await readDescription(contracts.client, location, bare);
  if (refusal) throw new TabletError(`the description that was read back is refused: ${refusal}`);
  return { id: location.id, transactions, readBack };
}
