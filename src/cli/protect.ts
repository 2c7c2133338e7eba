import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Command } from "commander";
import { quote, TabletError } from "../errors.ts";

/** What a command may write over, since the result holds all that the input did. */
const IN_PLACE: Record<string, "arguments" | "verdict" | undefined> = { optimize: "arguments", cosign: "verdict" };
/** The marks of files that cannot be made again: a keystore, and a deployment record. */
const IRREPLACEABLE = /"ciphertext"|"agent-tablet\/deployment"/;
/** A data folder's own files, which are known by the lock beside them. */
const DATA_FILE = /^(journal\.(db|lock)(-\w+)?|token|gateway\.\w+|hook|job\.json|tablet\.json)$/;
const MAX_SNIFFED_BYTES = 1 << 20;

/** Refuses an `--out` that would replace one of the files that a command reads. */
export function protectSources(out: string | undefined, sources: readonly string[]): void {
  if (out === undefined || !existsSync(out)) return;
  if (sources.some((source) => existsSync(source) && realpathSync(source) === realpathSync(out))) {
    throw new TabletError(`--out ${quote(out)} would replace a file that this command reads`);
  }
}

/** Runs before every command: its `--out` may name none of its other files, no key and no deployment record. */
export function protectFiles(command: Command): void {
  const { out, ...options } = command.opts<Record<string, unknown> & { out?: string }>();
  if (out === "-") throw new TabletError("--out needs a file; it cannot be standard output");
  if (out === undefined) return;
  const target = existsSync(out) ? realpathSync(out) : out;
  const inData = ["journal.lock", "journal.db"].some((name) => existsSync(join(dirname(target), name)));
  if (inData && DATA_FILE.test(basename(target)))
    throw new TabletError(`--out ${quote(out)} is one of the gateway's own files`);
  if (!existsSync(out)) return;
  const named = Object.entries({ ...options, arguments: command.args }).filter(
    ([key]) => key !== IN_PLACE[command.name()],
  );
  protectSources(
    out,
    named.flatMap(([, value]): unknown => value).filter((value) => typeof value === "string"),
  );
  const found = statSync(out);
  if (
    found.isFile() &&
    found.size < MAX_SNIFFED_BYTES &&
    IRREPLACEABLE.test(readFileSync(out, "latin1").slice(0, 2048))
  ) {
    throw new TabletError(`--out ${quote(out)} is a keystore or a deployment record, and is left as it is`);
  }
}
