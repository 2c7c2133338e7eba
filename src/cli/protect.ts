import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import type { Command } from "commander";
import { quote, TabletError } from "../errors.ts";

/** What a command may write over, since the result holds all that the input did. */
const IN_PLACE: Record<string, "arguments" | "verdict" | undefined> = { optimize: "arguments", cosign: "verdict" };
/** The marks of files that cannot be made again: a keystore, and a deployment record. */
const IRREPLACEABLE = /"ciphertext"|"agent-tablet\/deployment"/;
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
  if (out === undefined || !existsSync(out)) return;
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
