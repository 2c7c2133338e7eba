import { zeroHash } from "viem";
import type { Job } from "../chain/jobs.ts";
import { RefusedError, TabletError } from "../errors.ts";
import { hashFile } from "../files/io.ts";
import { loadTablet } from "../files/tablets.ts";
import { DEFAULT_TABLET } from "../netlist/known.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { type Task, taskFileOf } from "../task/task.ts";
import { freezeDeliverable } from "./deliverable.ts";
import { makeManifest, type Manifest } from "./manifest.ts";

/** The manifest of a task's folder, if the job's brief is its hash. `tablet` is the job's, as the chain names it. */
async function manifestFor(
  { terms }: Job,
  taskPath: string,
  task: Task,
  tablet?: Tablet,
): Promise<Manifest | undefined> {
  const unusable = (error: unknown): undefined => {
    if (!(error instanceof TabletError)) throw error;
  };
  const own = await loadTablet(task.tablet ?? DEFAULT_TABLET).catch(unusable);
  for (const candidate of [own, tablet]) {
    // The client's own machine has the salt with which it sent the task to a service.
    for (const salted of candidate?.hash === terms.tablet ? [false, true] : []) {
      const manifest = await makeManifest(taskPath, candidate as Tablet, { salted }).catch(unusable);
      if (manifest?.brief === terms.brief) return manifest;
    }
  }
  return undefined;
}

/**
 * Refuses a task that is not the one that a job's brief names. The brief may be the task's file, its prompt, or the
 * manifest of its folder, which is then given back. Any other is accepted only as `briefFile`, by which the caller says
 * that this task is the one that it describes.
 */
export async function checkBrief(
  job: Job,
  taskPath: string,
  task: Task,
  briefFile?: string,
  tablet?: Tablet,
): Promise<Manifest | undefined> {
  const { brief } = job.terms;
  if (brief === zeroHash) return undefined;
  const prompts = ["", "\n", "\r\n"].map((end) => task.prompt.trimEnd() + end);
  const files = [taskFileOf(taskPath), ...(briefFile ? [briefFile] : [])];
  const hashes = [
    ...[task.prompt, ...prompts].map((text) => freezeDeliverable(text).hash),
    ...(await Promise.all(files.map(hashFile))),
  ];
  if (hashes.includes(brief)) return undefined;
  const manifest = await manifestFor(job, taskPath, task, tablet);
  if (manifest) return manifest;
  throw new RefusedError(
    `the job's brief, ${brief}, is not the hash of this task's folder, its file or its prompt, so the job is for other work`,
  );
}
