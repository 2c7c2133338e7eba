import { TabletError } from "../errors.ts";
import { redactor } from "./redact.ts";

/** Secrets by name. Their values go to tools' processes, and are taken out of whatever tools send back. */
export interface Vault {
  names: readonly string[];
  /** The named secrets as environment variables. */
  reveal: (names: readonly string[]) => Record<string, string>;
  redact: (text: string) => string;
}

/** A shorter value occurs by chance, and where it was blanked would give it away. */
const MIN_SECRET_LENGTH = 8;

/** Reads a task's secrets from environment variables. The command's own keys are redacted too, but never revealed. */
export function openVault(
  entries: Readonly<Record<string, { env: string }>>,
  source: Readonly<Record<string, string | undefined>>,
): Vault {
  const values = new Map(
    Object.entries(entries).map(([name, { env }]) => {
      const value = source[env];
      if (!value) throw new TabletError(`the vault reads the secret ${name} from $${env}, which is not set`);
      if (value.trim().length < MIN_SECRET_LENGTH) {
        throw new TabletError(`$${env} is under ${MIN_SECRET_LENGTH} characters, too short to hide from the model`);
      }
      return [name, value];
    }),
  );
  const keys = Object.entries(source).flatMap(([name, value = ""]) =>
    /^TABLET_.*(KEY|TOKEN|PASSWORD)$/.test(name) && value.trim().length >= MIN_SECRET_LENGTH
      ? [[name, value.replace(/^0x/, "")] as const]
      : [],
  );
  return {
    names: [...values.keys()],
    reveal: (names) => Object.fromEntries([...values].filter(([name]) => names.includes(name))),
    redact: redactor([...keys, ...values]),
  };
}
