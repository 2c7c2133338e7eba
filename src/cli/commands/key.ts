import type { Command } from "commander";
import { accountFromKeystore, createKeystore } from "../../files/keys.ts";
import { withJson } from "../options.ts";
import { type OutputOptions, report } from "../output.ts";
import { keystorePassword, withPasswordFile } from "../password.ts";

type Options = OutputOptions & { passwordFile?: string };

export function register(command: Command): void {
  const subcommand = (name: string, summary: string): Command =>
    withJson(withPasswordFile(command.command(name).description(summary)));

  subcommand("new", "make a new key, in an encrypted file")
    .requiredOption("--out <file>", "the keystore to write; it must not exist")
    .action(async (options: Options & { out: string }) => {
      const { out } = options;
      const address = await createKeystore(out, () => keystorePassword(options, true));
      report(options, { address, out }, [
        `Made a key for ${address} in ${out}.`,
        "Back up the file and its password: nothing else can recover the key.",
      ]);
    });

  // The address that a keystore states is not covered by its checksum, so only the key inside is believed.
  subcommand("address", "open a keystore, and show its address")
    .argument("<keystore>", "the file")
    .action(async (path: string, options: Options) => {
      const { address } = await accountFromKeystore(path, () => keystorePassword(options));
      report(options, { address }, address);
    });
}
