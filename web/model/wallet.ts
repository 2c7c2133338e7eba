import { type Address, createWalletClient, custom, type EIP1193Provider, type Transport } from "viem";
import type { Client } from "../../src/chain/connect.ts";
import { explained } from "../../src/chain/errors.ts";
import { createSigner, type Signer } from "../../src/chain/send.ts";
import { messageOf, TabletError } from "../../src/errors.ts";

function walletTransport(): Transport {
  const { ethereum } = globalThis as { ethereum?: EIP1193Provider };
  if (!ethereum) {
    throw new TabletError(
      `this browser offers the page no wallet; most wallets need it served by "tablet ui" rather than opened as a file`,
    );
  }
  // A request that the user declined must not come up again.
  return custom(ethereum, { retryCount: 0 });
}

/** The account that the wallet has in front now. It asks the user only the first time. */
export async function walletAccount(): Promise<Address> {
  const wallet = createWalletClient({ transport: walletTransport() });
  const [account] = await explained(() => wallet.requestAddresses());
  if (!account) throw new TabletError("the wallet shared no account");
  return account;
}

/** The browser's wallet as a signer on the chain of `client`. Reads and simulations still go to the user's RPC. */
export async function walletSigner(client: Client): Promise<Signer> {
  const account = await walletAccount();
  const transport = walletTransport();
  const wallet = createWalletClient({ transport });
  const [found, { id }] = [await explained(() => wallet.getChainId()), client.chain];
  if (found !== id) {
    await explained(() => wallet.switchChain({ id })).catch((error: unknown) => {
      throw new TabletError(`the wallet is on chain ${found}, and did not switch to chain ${id} (${messageOf(error)})`);
    });
  }
  return createSigner(client, account, { transport });
}
