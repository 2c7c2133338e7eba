import { type Client, connect } from "../chain/connect.ts";
import type { Contracts } from "../chain/contracts.ts";
import { locateTablet } from "../chain/registry.ts";
import { TabletError } from "../errors.ts";
import type { Hex } from "../netlist/bits.ts";
import { type CircuitLocation, parseLocation } from "../netlist/circuit.ts";
import { findAllContracts, type Whereabouts } from "./deployments.ts";

/** A tablet to look for: as the user gave it, if they did, and the hashes under which the registry may keep it. */
export interface Sought {
  name: string;
  spec?: string;
  hashes: readonly Hex[];
}

/** Where a chain evaluates a tablet: at its own `ADDRESS:ID`, or else in a registry of any release. `known` saves reconnecting. */
export async function findOnChain(
  { name, spec = "", hashes }: Sought,
  options: Whereabouts & { rpc?: string },
  known: { client?: () => Promise<Client>; contracts?: () => Promise<Contracts> } = {},
): Promise<{ client: Client; location: CircuitLocation }> {
  const client = await (known.client?.() ?? connect(options.rpc));
  const named = parseLocation(spec);
  if (named) return { client, location: named };
  for (const contracts of known.contracts ? [await known.contracts()] : await findAllContracts(client, options)) {
    for (const hash of new Set(hashes)) {
      const location = await locateTablet(contracts, hash);
      if (location) return { client, location };
    }
  }
  throw new TabletError(`${name} is not in the registry; store it with "tablet deploy"`);
}
