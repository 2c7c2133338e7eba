import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { quote, TabletError } from "../errors.ts";
import { withFile, writeFileWhole } from "../files/io.ts";
import { readStored } from "../files/stored.ts";
import { holdLock } from "../journal/database.ts";
import type { WorkFile } from "../judge/deliverable.ts";
import type { Grading } from "../judge/judge.ts";
import type { Hex } from "../netlist/bits.ts";
import type { Spending } from "./budget.ts";

const RUN_FORMAT = { format: "agent-tablet/run", version: 1 } as const;

/** The files of one run. */
export type RunFolder = Record<
  "path" | "record" | "checkpoints" | "workspace" | "deliverable" | "trace" | "verdict",
  string
>;

/** What is fixed when a run starts, and what has come of it. It holds no prompt and no tool output. */
export interface RunRecord {
  task: Hex;
  /** Absent while the judge is elsewhere. */
  judge?: Hex;
  job?: Hex;
  spent?: Spending;
  /** The hash of the frozen work. */
  deliverable?: Hex;
  grading?: Grading;
  /** The workspace's file or folder that was frozen, for a task that names one. */
  source?: WorkFile;
}

/** The folder of a session's run, under a data directory. */
export function runFolder(directory: string, session: string): RunFolder {
  if (!/^[A-Za-z0-9][\w-]{0,63}$/.test(session)) {
    throw new TabletError(`${quote(session)} is not the id of a run: expected 1 to 64 letters, digits, _ or -`);
  }
  const path = resolve(directory, "runs", session);
  return {
    path,
    record: join(path, "run.json"),
    checkpoints: join(path, "checkpoints"),
    workspace: join(path, "workspace"),
    deliverable: join(path, "deliverable"),
    trace: join(path, "trace.jsonl"),
    verdict: join(path, "verdict.json"),
  };
}

export function readRecord(folder: RunFolder): Promise<RunRecord | undefined> {
  return readStored(folder.record, RUN_FORMAT);
}

export function writeRecord(folder: RunFolder, record: RunRecord): Promise<void> {
  return writeFileWhole(folder.record, `${JSON.stringify({ ...RUN_FORMAT, ...record }, null, 2)}\n`);
}

/** Creates the folder for its owner alone, and keeps a second process from driving the same session. */
export async function lockFolder({ path }: RunFolder): Promise<() => void> {
  await withFile(path, () => mkdirSync(path, { recursive: true, mode: 0o700 }));
  const unlock = holdLock(join(path, "run.lock"));
  if (!unlock) throw new TabletError("another process is running this session");
  return unlock;
}
