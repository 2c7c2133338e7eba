import { link, rm } from "node:fs/promises";
import { join } from "node:path";
import { hashTypedData } from "viem";
import { parseVerdict, verdictJson } from "../chain/verdict-file.ts";
import { type Verdict, verdictTypedData } from "../chain/verdict.ts";
import { RefusedError } from "../errors.ts";
import { createDataFolder } from "./folder.ts";
import { readJsonWith, withFile, writeFileWhole } from "./io.ts";

/** Reads a verdict file. */
export function readVerdictFile(path: string): Promise<Verdict> {
  return readJsonWith(path, parseVerdict);
}

/** Writes a verdict file. */
export function writeVerdictFile(path: string, verdict: Verdict): Promise<void> {
  return writeFileWhole(path, `${JSON.stringify(verdictJson(verdict), null, 2)}\n`);
}

/**
 * Keeps the first verdict that is signed on a job under `directory`, and refuses any other: a verdict cannot be
 * taken back, so the worker could submit whichever pays more.
 */
export async function keepFirstVerdict(directory: string, verdict: Verdict): Promise<void> {
  const path = join(directory, "verdicts", `${verdict.chainId}-${verdict.escrow}-${verdict.job}.json`);
  const draft = `${path}.${crypto.randomUUID()}`;
  await withFile(directory, () => createDataFolder(directory));
  await writeVerdictFile(draft, verdict);
  // A link fails if the name is taken, so two judges that race cannot both win.
  await withFile(path, () =>
    link(draft, path).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "EEXIST") throw error;
    }),
  ).finally(() => rm(draft));
  const first = await readVerdictFile(path);
  if (hashTypedData(verdictTypedData(first)) !== hashTypedData(verdictTypedData(verdict))) {
    throw new RefusedError(
      `the judge or witness has signed another verdict for this job, and signs only once: see ${path}`,
    );
  }
}
