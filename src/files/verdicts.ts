import { join } from "node:path";
import { hashTypedData } from "viem";
import { type Verdict, verdictTypedData } from "../chain/verdict.ts";
import { parseVerdict, verdictJson } from "../chain/verdict-file.ts";
import { RefusedError } from "../errors.ts";
import { createDataFolder } from "./folder.ts";
import { readJsonWith, withFile, writeFileOnce, writeFileWhole } from "./io.ts";

/** Reads a verdict file. */
export function readVerdictFile(path: string): Promise<Verdict> {
  return readJsonWith(path, parseVerdict);
}

/** Writes a verdict file. */
export function writeVerdictFile(path: string, verdict: Verdict): Promise<void> {
  return writeFileWhole(path, `${JSON.stringify(verdictJson(verdict), null, 2)}\n`);
}

/** Where {@link keepFirstVerdict} keeps a job's verdict. */
export function keptVerdictPath(directory: string, { chainId, escrow, job }: Verdict): string {
  return join(directory, "verdicts", `${chainId}-${escrow}-${job}.json`);
}

/**
 * Keeps the first verdict that is signed on a job under `directory`, and refuses any other: a verdict cannot be
 * taken back, so the worker could submit whichever pays more.
 */
export async function keepFirstVerdict(directory: string, verdict: Verdict): Promise<void> {
  const path = keptVerdictPath(directory, verdict);
  await withFile(directory, () => createDataFolder(directory));
  await writeFileOnce(path, JSON.stringify(verdictJson(verdict)));
  const first = await readVerdictFile(path);
  if (hashTypedData(verdictTypedData(first)) !== hashTypedData(verdictTypedData(verdict))) {
    throw new RefusedError(
      `the judge or witness has signed another verdict for this job, and signs only once: see ${path}`,
    );
  }
}
