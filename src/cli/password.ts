import type { Command } from "commander";
import { TabletError } from "../errors.ts";
import { readFileWith } from "../files/io.ts";
import { decodeText } from "../netlist/text.ts";

/** Adds `--password-file`. A password itself is never an argument. */
export function withPasswordFile(command: Command): Command {
  const help = "the keystore's password (default: TABLET_KEYSTORE_PASSWORD, or a prompt)";
  return command.option("--password-file <file>", help);
}

async function ask(message: string): Promise<string> {
  const { default: prompt } = await import("@inquirer/password");
  return prompt({ message }, { output: process.stderr }).catch(() => {
    throw new TabletError("no password was given");
  });
}

/** A keystore's password, from the file, the environment or a prompt. A new one is typed twice. */
export async function keystorePassword({ passwordFile }: { passwordFile?: string }, isNew = false): Promise<string> {
  if (passwordFile) return readFileWith(passwordFile, (bytes) => decodeText(bytes).split(/\r?\n/)[0]);
  if (process.env.TABLET_KEYSTORE_PASSWORD !== undefined) return process.env.TABLET_KEYSTORE_PASSWORD;
  if (!process.stdin.isTTY) throw new TabletError("give its password in --password-file or TABLET_KEYSTORE_PASSWORD");
  const password = await ask("Keystore password");
  if (isNew && password !== (await ask("The same again"))) throw new TabletError("the two passwords differ");
  return password;
}
