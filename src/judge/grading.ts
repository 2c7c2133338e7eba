import { IncompleteError, RefusedError } from "../errors.ts";
import type { EventRequest } from "../journal/records.ts";
import { freezeWork, gradeFrozen, NO_GRADE, readRegular, readWork } from "./deliverable.ts";
import { type RunFolder, type RunRecord, writeRecord } from "../harness/folder.ts";
import type { Grade, JudgeOptions } from "./judge.ts";
import type { Task } from "../harness/task.ts";

/** What grading a run's work needs. */
export interface Grader extends Omit<JudgeOptions, "fingerprint"> {
  task: Task;
  folder: RunFolder;
  record: RunRecord;
  note: (event: EventRequest) => Promise<void>;
}

/** Whether the files still hold the bytes that were graded. */
async function isFresh(folder: RunFolder, { grading, source }: RunRecord): Promise<boolean> {
  const files = [await readRegular(folder.deliverable), ...(source ? [await readWork(source)] : [])];
  return files.every((file) => file && file.hash === grading?.deliverable);
}

/** Refuses to go on with a grade whose deliverable has been edited since. */
export async function checkFresh(folder: RunFolder, record: RunRecord): Promise<void> {
  if (!(await isFresh(folder, record)))
    throw new RefusedError("the deliverable has changed since it was graded, so the grade is void");
}

/** Freezes the model's answer, or the file that the task names, and has the judge grade it. */
export async function gradeWork(grader: Grader, answer: string, workspace: string): Promise<Grade> {
  const { task, folder, record, note, signal, onStderr } = grader;
  record.source = task.deliverable ? { workspace, file: task.deliverable } : undefined;
  await freezeWork(record.source, answer, folder.deliverable);
  const options = { fingerprint: record.judge, signal, onStderr };
  let grading = await gradeFrozen(task.judge, folder.deliverable, workspace, options);
  const { deliverable } = grading;
  if (!(await isFresh(folder, { ...record, grading }))) {
    grading = { deliverable, grade: "ungraded", reason: "the deliverable changed while it was being judged" };
  }
  record.grading = grading.grade === "ungraded" ? { ...grading, reason: NO_GRADE } : grading;
  await writeRecord(folder, record);
  if (grading.grade === "ungraded") {
    await note({ kind: "ungraded", digest: deliverable });
    throw new IncompleteError(`the work is ungraded: ${grading.reason}`);
  }
  await note({ kind: "graded", note: `grade ${grading.grade}`, deliverable });
  return grading.grade;
}
