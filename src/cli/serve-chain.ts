import { connect } from "../chain/connect.ts";
import { messageOf } from "../errors.ts";
import type { Journal } from "../journal/journal.ts";
import { type Locator, startSpotChecks } from "../gateway/spot-checks.ts";
import { createWitness, type Witness } from "../gateway/witness.ts";
import type { Hex } from "../netlist/bits.ts";
import { familyOf } from "../netlist/known.ts";
import { contractsFor, signerFor, type SignerOptions } from "./chain-options.ts";
import { findOnChain } from "./locate.ts";
import type { ContractOptions } from "./options.ts";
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

  const locate: Locator = (hash) => {
    const family = familyOf(hash);
    const hashes = [hash, ...(family ? [family.original.hash, family.bundledHash] : [])] as Hex[];
    const spec = hash === journal.options.tablet.hash ? options.tablet : undefined;
    return findOnChain({ name: `tablet ${hash}`, spec, hashes }, options, { client, contracts });
  };
  const checker = startSpotChecks(journal, locate, note);
  const witness = createWitness(
    journal,
    async () => ({ contracts: await contracts(), signer: await signer() }),
    checker,
  );
  return { witness: options.hasKey ? witness : undefined, close: () => checker.close() };
}
