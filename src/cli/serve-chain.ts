import { connect } from "../chain/connect.ts";
import { locateTablet } from "../chain/registry.ts";
import { messageOf, TabletError } from "../errors.ts";
import type { Journal } from "../gateway/journal.ts";
import { type Locator, startSpotChecks } from "../gateway/spot-checks.ts";
import { createWitness, type Witness } from "../gateway/witness.ts";
import type { Hex } from "../netlist/bits.ts";
import { parseLocation } from "../netlist/circuit.ts";
import { familyOf } from "../netlist/known.ts";
import { type ContractOptions, contractsFor, signerFor, type SignerOptions } from "./chain-options.ts";
import { note } from "./output.ts";

/** Keeps a result once there is one. A failure is not kept, so a node that comes up later is found. */
function lazy<T>(make: () => Promise<T>): () => Promise<T> {
  let value: Promise<T> | undefined;
  return () =>
    (value ??= make().catch((error: unknown) => {
      value = undefined;
      throw error;
    }));
}

/** The gateway's dealings with the chain. None of them keeps it from starting or from answering ticks. */
export async function attachChain(
  journal: Journal,
  options: ContractOptions & SignerOptions & { tablet: string; hasKey: boolean },
): Promise<{ witness?: Witness; close: () => void }> {
  const contracts = lazy(() => contractsFor(options));
  const client = lazy(() => connect(options.rpc));
  const signer = lazy(async () => signerFor(await client(), options));
  // A keystore may ask for its password, which must happen now.
  if (options.keystore) await signer();
  if (options.hasKey) {
    signer().then(
      ({ address }) => note(`Witness: ${address}`),
      (error: unknown) => note(`The witness cannot sign yet: ${messageOf(error)}`),
    );
  }

  const named = parseLocation(options.tablet);
  const locate: Locator = async (hash) => {
    if (named && hash === journal.options.tablet.hash) return { client: await client(), location: named };
    const found = await contracts();
    const family = familyOf(hash);
    for (const equivalent of new Set([hash, ...(family ? [family.original.hash, family.bundledHash] : [])])) {
      const location = await locateTablet(found, equivalent as Hex);
      if (location) return { client: found.client, location };
    }
    throw new TabletError(`tablet ${hash} is not in the registry; store it with "tablet deploy"`);
  };
  const checker = startSpotChecks(journal, locate, note);
  const witness = createWitness(journal, async () => ({ contracts: await contracts(), signer: await signer() }), checker);
  return { witness: options.hasKey ? witness : undefined, close: () => checker.close() };
}
