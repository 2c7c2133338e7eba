import { type Address, concat, getCreate2Address, type Hex, isAddressEqual, pad, zeroHash } from "viem";
import { RefusedError, TabletError } from "../errors.ts";
import type { Client } from "./connect.ts";
import { explained } from "./errors.ts";
import { registryAbi } from "./generated/abi.ts";
import { anchorsCode, escrowCode, launcherCode, registryCode } from "./generated/code.ts";
import { type Sent, sendCreation, type Signer } from "./send.ts";

/** Our three contracts on one chain. */
export interface Addresses {
  registry: Address;
  escrow: Address;
  anchors: Address;
}

/** Contracts whose code has been checked, and the connection to them. */
export interface Contracts extends Addresses {
  client: Client;
}

/** An address has no code, or none of ours. */
export class NotDeployedError extends TabletError {
  override name = "NotDeployedError";
}

function addressesFrom(launcher: Address): Addresses {
  const created = (bytecode: Hex): Address => getCreate2Address({ from: launcher, salt: zeroHash, bytecode });
  const registry = created(registryCode);
  return { registry, escrow: created(concat([escrowCode, pad(registry)])), anchors: created(anchorsCode) };
}

/** Deploys a registry, an escrow and the anchors, in one transaction. */
export async function deployContracts(signer: Signer): Promise<Sent & { contracts: Contracts }> {
  const sent = await sendCreation(signer, launcherCode);
  return { ...sent, contracts: { client: signer.client, ...addressesFrom(sent.receipt.contractAddress as Address) } };
}

/**
 * Finds all three contracts from the address of the escrow or the registry, and checks that they are ours.
 * A CREATE2 address is a hash of the creation code, so a match proves the code and the initial storage alike.
 */
export async function attachContracts(client: Client, address: Address): Promise<Contracts> {
  const hasCode = async (at: Address): Promise<boolean> => !!(await explained(() => client.getCode({ address: at })));
  const where = `${address} on chain ${client.chain.id}`;
  if (!(await hasCode(address))) throw new NotDeployedError(`there is no contract at ${where}`);
  const notOurs = new NotDeployedError(`the contract at ${where} is not this release's escrow or registry`);
  const launcher = await explained(() =>
    client.readContract({ address, abi: registryAbi, functionName: "launcher" }),
  ).catch((error: unknown) => {
    throw error instanceof RefusedError ? notOurs : error;
  });
  const { registry, escrow, anchors } = addressesFrom(launcher);
  if (!isAddressEqual(address, escrow) && !isAddressEqual(address, registry)) throw notOurs;
  if ((await Promise.all([registry, escrow, anchors].map(hasCode))).includes(false)) throw notOurs;
  return { client, registry, escrow, anchors };
}
