import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Hex } from "viem";
import { parseHash } from "../chain/values.ts";
import { parseVerdict, verdictJson } from "../chain/verdict-file.ts";
import type { Verdict } from "../chain/verdict.ts";
import { RefusedError, within } from "../errors.ts";
import type { TraceHeader } from "../trace/file.ts";
import { readJsonWith, writeFileWhole } from "./io.ts";

/** Reads a verdict file. */
export function readVerdictFile(path: string): Promise<Verdict> {
  return readJsonWith(path, parseVerdict);
}

/** Writes a verdict file. */
export function writeVerdictFile(path: string, verdict: Verdict): Promise<void> {
  return writeFileWhole(path, `${JSON.stringify(verdictJson(verdict), null, 2)}\n`);
}

/** The evidence head in a gateway's trace, if it has one. Refuses a session that the gateway marks as unpayable. */
export function evidenceOf(header: TraceHeader | undefined): Hex | undefined {
  const mark = header?.shadow === true ? "shadow" : header?.status;
  if (mark === "shadow" || mark === "violated" || mark === "stopped") {
    throw new RefusedError(`this is a ${mark} session, which is never paid`);
  }
  const head = header?.evidenceHead;
  return typeof head === "string" ? within(`"evidenceHead"`, () => parseHash(head)) : undefined;
}

/**
 * Keeps a copy of a verdict that the judge is about to hand out, and gives the one signed for that job before.
 * A lower grade is refused: it would look like a correction, while the worker could still use the higher one.
 */
export async function rememberVerdict(verdict: Verdict, directory = ".tablet"): Promise<Verdict | undefined> {
  const path = join(directory, "verdicts", `${verdict.chainId}-${verdict.escrow}-${verdict.job}.json`);
  const earlier = existsSync(path) ? await readVerdictFile(path) : undefined;
  if (earlier && earlier.grade > verdict.grade) {
    throw new RefusedError(
      `grade ${earlier.grade} is already signed for this job, and cannot be taken back; see ${path}`,
    );
  }
  await writeVerdictFile(path, verdict);
  return earlier;
}
