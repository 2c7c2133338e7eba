import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { Keystore } from "ox";
import type { Address, LocalAccount } from "viem";
import { generatePrivateKey, privateKeyToAccount, privateKeyToAddress } from "viem/accounts";
import { TabletError } from "../errors.ts";
import { isObject } from "../netlist/json.ts";
import { decodeText } from "../netlist/text.ts";
import { readFileWith, withFile } from "./io.ts";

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
    // geth and Foundry take a password as it was typed, and ethers in its NFKC form.
    for (const form of new Set([password, password.normalize("NFKC")])) {
      try {
        return privateKeyToAccount(Keystore.decrypt(keystore, await Keystore.toKeyAsync(keystore, { password: form })));
      } catch {
        // The other form may open it.
      }
    }
    throw new TabletError("the password is wrong, or the keystore is damaged");
  });
}

/** geth's standard cost. */
const SCRYPT = { n: 262_144, r: 8, p: 1 };

/**
 * Makes a new key, in an encrypted keystore file that only its owner can read. It never replaces a file.
 * @example const address = await createKeystore("judge.json", async () => password);
 */
export function createKeystore(path: string, askPassword: () => Promise<string>): Promise<Address> {
  return withFile(path, async () => {
    if (existsSync(path)) throw new TabletError("it exists already, and is left as it is");
    const password = await askPassword();
    if (password === "") throw new TabletError("the password is empty");
    const privateKey = generatePrivateKey();
    const address = privateKeyToAddress(privateKey);
    const [key, derivation] = await Keystore.scryptAsync({ ...SCRYPT, password: password.normalize("NFKC") });
    const keystore = { address: address.slice(2).toLowerCase(), ...Keystore.encrypt(privateKey, key, derivation) };
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, `${JSON.stringify(keystore, null, 2)}\n`, { flag: "wx", mode: 0o600, flush: true });
    return address;
  });
}
