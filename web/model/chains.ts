import type { Chain } from "viem";
import { arbitrum, base, baseSepolia, bsc, bscTestnet, foundry, mainnet, optimism, sepolia } from "viem/chains";

const KNOWN: readonly Chain[] = [
  ...[mainnet, sepolia, bsc, bscTestnet, base, baseSepolia, optimism, arbitrum],
  { ...foundry, name: "the local chain" },
];

const knownChain = (id: number): Chain | undefined => KNOWN.find((chain) => chain.id === id);

/** A chain for a sentence: `Base (8453)`, `chain 777`. */
export function chainName(id: number): string {
  const known = knownChain(id);
  return known ? `${known.name} (${id})` : `chain ${id}`;
}

/** What a wallet needs to add a chain: with the visitor's RPC, or else the chain's own public one, if it is known. */
export function describeChain(id: number, rpc: string | undefined): Chain | undefined {
  const known = knownChain(id);
  if (rpc === undefined) return known;
  const unknown = { id, name: `Chain ${id}`, nativeCurrency: mainnet.nativeCurrency };
  return { ...(known ?? unknown), rpcUrls: { default: { http: [rpc] } } };
}
