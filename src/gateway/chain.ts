import { chainStepper } from "../chain/compare.ts";
import { type Client, connect } from "../chain/connect.ts";
import { findJob } from "../chain/jobs.ts";
import type { Signer } from "../chain/signer.ts";
import { findOnChain } from "../files/locate.ts";
import { findAllContracts, type Whereabouts } from "../files/deployments.ts";
import type { Journal } from "../journal/journal.ts";
import type { Hex } from "../netlist/bits.ts";
import { familyOf } from "../netlist/known.ts";
import { type StepperFinder, startSpotChecks } from "./spot-checks.ts";
import { createWitness, type Witness, type WitnessKey } from "./witness.ts";

/** Where a gateway finds the chain, and who it signs as. */
export interface GatewayChain extends Whereabouts {
  rpc?: string;
  /** The tablet as it was named. At `ADDRESS:ID` it is compared with that processor rather than the registry. */
  spec?: string;
  /** Makes the gateway a witness. */
  signer?: (client: Client) => Promise<Signer>;
}

/** Keeps a result once there is one. A failure is not kept, so a node that comes up later is found. */
function lazy<T>(make: () => Promise<T>): () => Promise<T> {
  let value: Promise<T> | undefined;
  return () =>
    (value ??= make().catch((error: unknown) => {
      value = undefined;
      throw error;
    }));
}

/**
 * Starts a journal's spot checks and, with a signer, its witness. Neither keeps the gateway from answering ticks.
 * `ready` settles once the signer has been made, or has failed to be.
 */
export function attachChain(
  journal: Journal,
  chain: GatewayChain,
  warn: (message: string) => void,
): { witness?: Witness; ready?: Promise<Signer>; close: () => void } {
  const client = lazy(() => connect(chain.rpc));
  const all = lazy(async () => findAllContracts(await client(), chain));
  const locate: StepperFinder = async (hash) => {
    const family = familyOf(hash);
    const hashes = [hash, ...(family ? [family.original.hash, family.bundledHash] : [])] as Hex[];
    const spec = hash === journal.options.tablet.hash ? chain.spec : undefined;
    const found = await findOnChain({ name: `tablet ${hash}`, spec, hashes }, chain, { client });
    return chainStepper(found.client, found.location);
  };
  const checker = startSpotChecks(journal, locate, warn);
  const close = (): void => checker.close();
  const { signer: make } = chain;
  if (!make) return { close };
  const signer = lazy(async () => make(await client()));
  const key = async (job: Hex): Promise<WitnessKey> => ({
    ...(await findJob(await all(), job)),
    signer: await signer(),
  });
  return { witness: createWitness(journal, key, checker), ready: signer(), close };
}
