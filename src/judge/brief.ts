import { zeroHash } from "viem";
import type { Job } from "../chain/jobs.ts";
import { RefusedError } from "../errors.ts";
import { hashFile } from "../files/io.ts";
import { type Task, taskFileOf } from "../task/task.ts";
import { freezeDeliverable } from "./deliverable.ts";

/**
 * Refuses a task that is not the one that a job's brief names. The brief may be the task's file or its prompt. Any other
 * is accepted only as `briefFile`, by which the caller says that this task is the one that it describes.
 */
export async function checkBrief(
  { terms: { brief } }: Job,
  taskPath: string,
  task: Task,
  briefFile?: string,
): Promise<void> {
  if (brief === zeroHash) return;
  const prompts = ["", "\n", "\r\n"].map((end) => task.prompt.trimEnd() + end);
  const files = [taskFileOf(taskPath), ...(briefFile ? [briefFile] : [])];
  const hashes = [
    ...[task.prompt, ...prompts].map((text) => freezeDeliverable(text).hash),
    ...(await Promise.all(files.map(hashFile))),
  ];
  if (hashes.includes(brief)) return;
  throw new RefusedError(
    `the job's brief, ${brief}, is not the hash of this task's file or of its prompt, so the job is for other work`,
  );
}
