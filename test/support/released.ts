import { readFileSync } from "node:fs";
import { attachContracts } from "../../src/chain/contracts.ts";
import { addressesOf } from "../../src/chain/releases.ts";
import { sendCreation } from "../../src/chain/send.ts";

/** Deploys the contracts of release 0.1.0 as it did, from its real creation code. */
export async function deployFirstRelease(signer) {
  const code = readFileSync(new URL("../released/0.1.0/launcher.hex", import.meta.url), "utf8").trim();
  const { receipt } = await sendCreation(signer, code);
  return attachContracts(signer.client, addressesOf(1, receipt.contractAddress).escrow);
}
