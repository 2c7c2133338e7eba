import { createTestClient, custom, type LocalAccount } from "viem";
import { HDKey, hdKeyToAccount } from "viem/accounts";
import { Mnemonic } from "ox";
import { TabletError } from "../errors.ts";
import { type Client, DEV_CHAIN_ID } from "./connect.ts";
import { explained } from "./errors.ts";
import { createSigner, type Signer } from "./send.ts";

/** The published phrase behind the funded accounts of anvil and `hardhat node`. */
const DEV_PHRASE = `${"test ".repeat(11)}junk`;
let devRoot: HDKey | undefined;

/** Refuses to go on unless the chain is a development chain. */
export function requireDevChain(client: Client, what: string): void {
  if (client.chain.id !== DEV_CHAIN_ID) {
    throw new TabletError(
      `${what} works only on a development chain (id ${DEV_CHAIN_ID}), not on chain ${client.chain.id}`,
    );
  }
}

/** A well-known account. Everyone has its key. */
export function devAccount(addressIndex: number): LocalAccount {
  devRoot ??= HDKey.fromMasterSeed(Mnemonic.toSeed(DEV_PHRASE));
  return hdKeyToAccount(devRoot, { addressIndex });
}

/** A signer for a well-known account, on a development chain only. */
export function devSigner(client: Client, index: number): Signer {
  requireDevChain(client, "a well-known account");
  return createSigner(client, devAccount(index));
}

/** Moves a development chain's clock on, and mines a block at the new time. */
export async function skipTime(client: Client, seconds: number): Promise<void> {
  requireDevChain(client, "moving the clock");
  const node = createTestClient({ mode: "hardhat", transport: custom(client, { retryCount: 0 }) });
  await explained(async () => {
    await node.increaseTime({ seconds: Math.ceil(seconds) });
    await node.mine({ blocks: 1 });
  });
}
