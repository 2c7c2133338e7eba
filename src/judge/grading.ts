import { TabletError } from "../errors.ts";
import type { SessionEvent } from "../journal/records.ts";
import type { Judge } from "../task/task.ts";
import { type Deliverable, hashWork, type WorkFile } from "./deliverable.ts";
import { type Grading, JUDGE_CHANGED, type JudgeOptions, runJudge } from "./judge.ts";
import { checkJudgeOutside } from "./judge-files.ts";

/** A session's frozen work, and what its grade depends on. */
export interface FrozenWork {
  deliverable: Deliverable;
  /** Where the agent worked. A judge that it could have edited there gives no grade. */
  workspace?: string;
  /** The original, if it must still be the same once the judge has finished. */
  source?: WorkFile;
}

/** What is stored in place of the reason for no grade, which can quote the judge and so the deliverable. */
export const NO_GRADE = "the judge gave no grade";

/** Has the judge grade an agent's frozen work. Whatever goes wrong leaves the work ungraded, which is neither failed nor paid. */
export async function gradeWork(judge: Judge | undefined, work: FrozenWork, options: JudgeOptions): Promise<Grading> {
  const { deliverable, workspace, source } = work;
  try {
    if (!judge) throw new TabletError("there is no judge here");
    if (workspace) await checkJudgeOutside(judge, workspace);
    const grading = await runJudge(judge, deliverable, options);
    if (!source || (await hashWork(source)) === deliverable.hash) return grading;
    throw new TabletError("the deliverable changed while it was being judged");
  } catch (error) {
    if (!(error instanceof TabletError)) throw error;
    return { deliverable: deliverable.hash, grade: "ungraded", reason: error.message };
  }
}

/** The record of a grading. */
export function gradingEvent(grading: Grading): SessionEvent {
  const { grade, deliverable } = grading;
  if (grade !== "ungraded") return { kind: "graded", grade, deliverable };
  return {
    kind: "ungraded",
    note: grading.reason.startsWith(JUDGE_CHANGED) ? grading.reason : NO_GRADE,
    digest: deliverable,
  };
}
