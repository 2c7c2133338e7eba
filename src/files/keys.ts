import { Keystore } from "ox";
import type { LocalAccount } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { TabletError } from "../errors.ts";
import { isObject } from "../netlist/json.ts";
import { decodeText } from "../netlist/text.ts";
import { readFileWith } from "./io.ts";

/** The account of a private key in hex. No error repeats the key; `source` names where it came from. */
export function accountFromKey(key: string, source: string): LocalAccount {
  try {
    return privateKeyToAccount(`0x${key.trim().replace(/^0x/i, "")}`);
  } catch {
    throw new TabletError(`${source} is not a private key: expected 64 hex digits`);
  }
}

function parseKeystore(bytes: Uint8Array): Keystore.Keystore {
  let json: unknown;
  try {
    json = JSON.parse(decodeText(bytes));
  } catch {
    // The parser's own message would quote the file, which may be a bare key.
  }
  // ethers writes "Crypto", and the others "crypto".
  const crypto = isObject(json) ? (json.crypto ?? json.Crypto) : undefined;
  if (!isObject(crypto)) throw new TabletError("not a keystore file (Web3 Secret Storage, version 3)");
  return { ...(json as object), crypto } as Keystore.Keystore;
}

/** The account in an encrypted keystore file, as geth, Foundry and ethers write them. */
export function accountFromKeystore(path: string, askPassword: () => Promise<string>): Promise<LocalAccount> {
  return readFileWith(path, async (bytes) => {
    const keystore = parseKeystore(bytes);
    const password = await askPassword();
    try {
      return privateKeyToAccount(Keystore.decrypt(keystore, await Keystore.toKeyAsync(keystore, { password })));
    } catch {
      throw new TabletError("the password is wrong, or the keystore is damaged");
    }
  });
}
