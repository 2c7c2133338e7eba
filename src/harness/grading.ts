import { existsSync } from "node:fs";
import { IncompleteError, RefusedError } from "../errors.ts";
import { writeFileWhole } from "../files/io.ts";
import type { EventRequest } from "../gateway/requests.ts";
import { type RunFolder, type RunRecord, writeRecord } from "./folder.ts";
import {
  type Deliverable,
  freezeDeliverable,
  type Grade,
  type JudgeOptions,
  readDeliverable,
  runJudge,
} from "./judge.ts";
import type { Task } from "./task.ts";
import { regularFile, workspacePath } from "./tools/builtin.ts";

/** What grading a run's work needs. */
export interface Grader extends Omit<JudgeOptions, "fingerprint"> {
  task: Task;
  folder: RunFolder;
  record: RunRecord;
  note: (event: EventRequest) => Promise<void>;
}

/** A file that was never written is an empty deliverable, whatever the model says of it. */
async function readSource(path: string): Promise<Deliverable> {
  return existsSync(path) ? readDeliverable(await regularFile(path)) : freezeDeliverable("");
}

/** Whether the files still hold the bytes that were graded. */
async function isFresh(folder: RunFolder, { grading, source }: RunRecord): Promise<boolean> {
  const files = await Promise.all([folder.deliverable, source ?? folder.deliverable].map(readSource));
  return files.every(({ hash }) => hash === grading?.deliverable);
}

/** Refuses to go on with a grade whose deliverable has been edited since. */
export async function checkFresh(folder: RunFolder, record: RunRecord): Promise<void> {
  if (!(await isFresh(folder, record)))
    throw new RefusedError("the deliverable has changed since it was graded, so the grade is void");
}

/** Freezes the model's answer, or the file that the task names, and has the judge grade it. */
export async function gradeWork(grader: Grader, answer: string, workspace: string): Promise<Grade> {
  const { task, folder, record, note, signal, onStderr } = grader;
  record.source = task.deliverable && (await workspacePath(workspace, task.deliverable));
  const deliverable = record.source ? await readSource(record.source) : freezeDeliverable(answer);
  await writeFileWhole(folder.deliverable, deliverable.bytes);
  record.grading = await runJudge(task.judge, deliverable, { fingerprint: record.judge, signal, onStderr });
  if (!(await isFresh(folder, record))) {
    record.grading = {
      ...record.grading,
      grade: "ungraded",
      reason: "the deliverable changed while it was being judged",
    };
  }
  await writeRecord(folder, record);
  const { grading } = record;
  if (grading.grade === "ungraded") {
    await note({ kind: "ungraded", digest: deliverable.hash });
    throw new IncompleteError(`the work is ungraded: ${grading.reason}`);
  }
  await note({ kind: "graded", note: `grade ${grading.grade}`, deliverable: deliverable.hash });
  return grading.grade;
}
