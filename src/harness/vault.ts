import { TabletError } from "../errors.ts";

/** Secrets by name. Their values go to tools' processes, and are taken out of whatever tools send back. */
export interface Vault {
  names: readonly string[];
  /** The named secrets as environment variables. */
  reveal: (names: readonly string[]) => Record<string, string>;
  redact: (text: string) => string;
}

/** A shorter value occurs by chance, and where it was blanked would give it away. */
const MIN_SECRET_LENGTH = 8;
const MIN_LINE_LENGTH = 16;

/** The base64 characters that depend on `bytes` alone, for each of the three positions that they can start at. */
function base64Cores(bytes: Buffer, encoding: "base64" | "base64url"): string[] {
  return [0, 1, 2].map((shift) => {
    const encoded = Buffer.concat([Buffer.alloc(shift), bytes]).toString(encoding);
    return encoded.slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3));
  });
}

/** The forms in which programs echo a value: in JSON, URLs, `Authorization` headers and dumps, or line by line. */
function spellings(value: string): string[] {
  const bytes = Buffer.from(value);
  const escaped = JSON.stringify(value).slice(1, -1);
  return [
    value,
    escaped,
    escaped.replaceAll("/", "\\/"),
    JSON.stringify(escaped).slice(1, -1),
    encodeURIComponent(value),
    new URLSearchParams({ v: value }).toString().slice(2),
    bytes.toString("hex"),
    bytes.toString("hex").toUpperCase(),
    ...base64Cores(bytes, "base64"),
    ...base64Cores(bytes, "base64url"),
    ...value.split(/\r?\n/).filter((line) => line.length >= MIN_LINE_LENGTH),
  ];
}

/** Replaces each value, in any of its usual spellings, with its label. */
export function redactor(labelled: readonly (readonly [label: string, value: string])[]): (text: string) => string {
  const forms = new Map(labelled.flatMap(([label, value]) => spellings(value.trim()).map((form) => [form, label])));
  // Longest first, so that a secret which contains another is not left half readable.
  const ordered = [...forms].filter(([form]) => form).sort(([a], [b]) => b.length - a.length);
  return (text) => ordered.reduce((rest, [form, label]) => rest.replaceAll(form, () => `[secret ${label}]`), text);
}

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
