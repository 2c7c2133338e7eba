import { constants } from "node:fs";
import { open, stat } from "node:fs/promises";
import { TabletError } from "../errors.ts";
import { MAX_FILE_BYTES, withFile, writeFileWhole } from "../files/io.ts";
import { checkJudgeOutside } from "./judge-files.ts";
import { type Deliverable, freezeDeliverable, type Grading, type Judge, type JudgeOptions, runJudge } from "./judge.ts";
import { workspacePath } from "../files/paths.ts";

/** The file that an agent was asked to write. */
export interface WorkFile {
  workspace: string;
  file: string;
}

/** What is stored in place of the reason for no grade, which can quote the judge and so the deliverable. */
export const NO_GRADE = "the judge gave no grade";

/** A regular file as it is now, or undefined if the path holds none. */
export async function readRegular(path: string): Promise<Deliverable | undefined> {
  if (!(await stat(path).catch(() => undefined))?.isFile()) return undefined;
  return withFile(path, async () => {
    // The agent may swap in a pipe at any moment, and opening that must not block.
    const handle = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const found = await handle.stat();
      if (found.size > MAX_FILE_BYTES) throw new TabletError(`the file is larger than ${MAX_FILE_BYTES >> 20} MiB`);
      return found.isFile() ? freezeDeliverable(await handle.readFile()) : undefined;
    } finally {
      await handle.close();
    }
  });
}

/** Anything but a regular file in the workspace is empty work: nothing, a folder, a pipe, a link that leads out. */
export async function readWork({ workspace, file }: WorkFile): Promise<Deliverable> {
  const path = await workspacePath(workspace, file).catch(() => undefined);
  return (path === undefined ? undefined : await readRegular(path)) ?? freezeDeliverable("");
}

/** Writes the agent's file, or else its answer, to `copy`. */
export async function freezeWork(source: WorkFile | undefined, answer: string, copy: string): Promise<void> {
  await writeFileWhole(copy, source ? (await readWork(source)).bytes : answer);
}

/** Has a judge that the agent could not reach grade what {@link freezeWork} wrote. */
export async function gradeFrozen(
  judge: Judge,
  copy: string,
  workspace: string | undefined,
  options: JudgeOptions,
): Promise<Grading> {
  if (workspace) await checkJudgeOutside(judge, workspace);
  const deliverable = await readRegular(copy);
  if (!deliverable) throw new TabletError(`the frozen deliverable ${copy} is missing`);
  return runJudge(judge, deliverable, options);
}
