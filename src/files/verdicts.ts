import { link, rm } from "node:fs/promises";
import { join } from "node:path";
import { hashTypedData, type Hex } from "viem";
import { parseHash } from "../chain/values.ts";
import { parseVerdict, verdictJson } from "../chain/verdict-file.ts";
import { type Verdict, verdictTypedData } from "../chain/verdict.ts";
import { RefusedError, within } from "../errors.ts";
import type { TraceHeader } from "../trace/file.ts";
import { createDataFolder } from "../gateway/folder.ts";
import { readJsonWith, withFile, writeFileWhole } from "./io.ts";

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
