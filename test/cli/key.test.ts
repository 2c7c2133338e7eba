import { existsSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { encryptKeystoreJson, Wallet } from "ethers";
import { Keystore } from "ox";
import { accountFromKeystore } from "../../src/files/keys.ts";
import { scratch, tablet } from "../support/cli.ts";
import { fails, succeeds } from "../support/expect.ts";

const PASSWORD = "密码，123！";

describe("tablet key", () => {
  const cwd = scratch();
  const key = (line, password = PASSWORD) =>
    tablet(["key", ...line.split(" "), "--json"], {
      cwd,
      env: password === null ? {} : { TABLET_KEYSTORE_PASSWORD: password },
    });

  it("makes a private keystore that it and ethers can open, and never replaces it", async () => {
    const { address } = await succeeds(key("new --out keys/a.json"));
    const path = join(cwd, "keys/a.json");
    const text = readFileSync(path, "utf8");
    expect(statSync(path).mode & 0o777).to.equal(0o600);
    expect((await Wallet.fromEncryptedJson(text, PASSWORD)).address).to.equal(address);
    await fails(key("new --out keys/a.json"), 2, /left as it is/);
    expect(readFileSync(path, "utf8")).to.equal(text);
  });

  it("writes over no other file, through no link, and not without a password", async () => {
    writeFileSync(join(cwd, "notes"), "mine");
    await fails(key("new --out notes"), 2, /exists already/);
    symlinkSync("elsewhere", join(cwd, "link"));
    await fails(key("new --out link"), 2, /already exists/);
    await fails(key("new --out b.json", ""), 2, /password is empty/);
    await fails(key("new --out b.json", null), 2, /give its password/);
    expect(["elsewhere", "b.json"].filter((name) => existsSync(join(cwd, name)))).to.deep.equal([]);
  });

  it("opens a keystore whose password ethers normalised, and one whose password geth did not", async () => {
    const { address, privateKey } = Wallet.createRandom();
    writeFileSync(
      join(cwd, "ethers.json"),
      await encryptKeystoreJson({ address, privateKey }, PASSWORD, { scrypt: { N: 16 } }),
    );
    expect(await succeeds(key("address ethers.json"))).to.deep.equal({ address });
    await fails(key("address ethers.json", "密码"), 2, /password is wrong/);
    const stated = {
      address: "ab".repeat(20),
      ...Keystore.encrypt(privateKey, ...Keystore.scrypt({ password: PASSWORD, n: 16 })),
    };
    writeFileSync(join(cwd, "geth.json"), JSON.stringify(stated));
    expect(await accountFromKeystore(join(cwd, "geth.json"), async () => PASSWORD)).to.include({ address });
  });
});
