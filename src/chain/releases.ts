import { type Address, concat, getCreate2Address, type Hex, keccak256, pad, zeroHash } from "viem";
import { RefusedError } from "../errors.ts";
import { FIRST_RELEASE_CODE } from "./first-release.ts";
import { anchorsCode, escrowCode, registryCode } from "./generated/code.ts";

/** A release of the contracts. Each keeps the functions of the one before, so one ABI serves them all. */
export type Release = 1 | 2;

/** Newest first. New deployments get the first. */
export const RELEASES: readonly Release[] = [2, 1];

/** What the first release's contracts cannot do, in the words that refuse it. */
const SINCE_SECOND_RELEASE = {
  fee: "pay the judge a fee",
  rejection: "take a rejection",
  permit: "take a token by its holder's signature",
  directPay: "send the pay with the proof",
  lowerGrade: "pay a session whose pay pins are above its grade",
  details: "tell the grade of a job and the block that closed it",
  shortTrace: "take a trace with its constant columns left out",
  description: "keep a tablet's pin names, legend and rules",
} as const;

export type Feature = keyof typeof SINCE_SECOND_RELEASE;

/** Whether the contracts of a release have a feature. */
export function supports({ release }: { release: Release }, feature: Feature): boolean {
  return release >= 2 || !(feature in SINCE_SECOND_RELEASE);
}

/** Refuses to go on with contracts that lack a feature. */
export function requireSupport(contracts: { release: Release; escrow: Address }, feature: Feature): void {
  if (supports(contracts, feature)) return;
  throw new RefusedError(
    `the escrow at ${contracts.escrow} is of the first release, which cannot ${SINCE_SECOND_RELEASE[feature]}`,
  );
}

/** Our three contracts on one chain. */
export interface Addresses {
  registry: Address;
  escrow: Address;
  anchors: Address;
}

/** The newest release's creation code, in the order of deployment. */
export function creationCodes(registry: Address): Record<keyof Addresses, Hex> {
  return { registry: registryCode, escrow: concat([escrowCode, pad(registry)]), anchors: anchorsCode };
}

/** Where a release's contracts are if `launcher` created them, by CREATE2 with a salt of zero. */
export function addressesOf(release: Release, launcher: Address): Addresses {
  const { registryHash, anchorsHash, escrow } =
    release === 1
      ? FIRST_RELEASE_CODE
      : { registryHash: keccak256(registryCode), anchorsHash: keccak256(anchorsCode), escrow: escrowCode };
  const created = (bytecodeHash: Hex): Address => getCreate2Address({ from: launcher, salt: zeroHash, bytecodeHash });
  const registry = created(registryHash);
  return { registry, escrow: created(keccak256(concat([escrow, pad(registry)]))), anchors: created(anchorsHash) };
}
