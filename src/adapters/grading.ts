import { mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { conflict, TabletError } from "../errors.ts";
import type { Policy } from "../gateway/policy.ts";
import { MEMO, type Submission } from "../govern/conversation.ts";
import type { Journal } from "../journal/journal.ts";
import { payObstacle } from "../journal/session.ts";
import { freezeWork, gradeFrozen, NO_GRADE } from "../judge/deliverable.ts";
import type { Grading } from "../judge/judge.ts";
import { judgeFingerprint } from "../judge/judge-files.ts";
import { GRADES } from "../netlist/known.ts";
import { type Ledger, tick, whyOver } from "./lane.ts";

/** Where the frozen deliverable of a session is kept until it is graded; for good if the session has a job. */
export function deliverablePath(directory: string, session: string): string {
  return join(directory, "deliverables", session);
}

/** Copies what the agent delivered out of its reach: the policy's file, or else its last message. */
export async function freeze(journal: Journal, policy: Policy, session: string, answer = ""): Promise<void> {
  const { workspace = "." } = journal.memo<Submission>(MEMO.submission(session)) ?? {};
  const path = deliverablePath(journal.options.directory, session);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  rmSync(path, { force: true });
  await freezeWork(policy.deliverable ? { workspace, file: policy.deliverable } : undefined, answer, path);
}

function finish(ledger: Ledger, session: string, submission: Submission, grading: Grading): string {
  const { draft } = ledger;
  const current = draft.get(session);
  const obstacle = current.ticks === submission.ticks ? payObstacle(current) : "the agent went on working";
  if (obstacle || grading.grade === "ungraded") {
    draft.event(session, { kind: "ungraded", note: obstacle?.slice(0, 400) ?? NO_GRADE });
    return `is ungraded: ${obstacle ?? ("reason" in grading && grading.reason)}. Details: tablet sessions ${session}`;
  }
  const { grade, deliverable } = grading;
  draft.event(session, { kind: "graded", note: `grade ${grade} (${GRADES[grade]})`, deliverable });
  tick(ledger, session, { model_done: true, judge: grade, judge_ok: grade === 2 });
  return whyOver(ledger, session) ?? "was graded, but the tablet did not finish";
}

async function judgeSubmission(
  policy: Policy,
  path: string,
  submission: Submission,
  signal: AbortSignal,
): Promise<Grading> {
  const { judge } = policy;
  try {
    if (!judge) throw new TabletError("the gateway has no judge");
    return await gradeFrozen(judge, path, submission.workspace, { fingerprint: submission.judge, signal });
  } catch (error) {
    if (!(error instanceof TabletError)) throw error;
    return { deliverable: "0x", grade: "ungraded", reason: error.message };
  }
}

/**
 * Grades a session's frozen deliverable and gives the tablet `model_done`. Without a grade the session stays
 * incomplete, and this can be called again.
 * @returns what happened, in words for the user
 */
export async function grade(journal: Journal, policy: Policy, session: string, signal: AbortSignal): Promise<string> {
  const submission = journal.memo<Submission>(MEMO.submission(session));
  if (journal.summary(session).ending || !submission) throw conflict(`session ${session} is not waiting for a grade`);
  if (policy.judge && (await judgeFingerprint(policy.judge)) !== submission.judge) {
    await journal.write((draft) =>
      draft.event(session, { kind: "violation", note: "the judge changed during the session" }),
    );
  }
  const path = deliverablePath(journal.options.directory, session);
  const grading = await judgeSubmission(policy, path, submission, signal);
  const words = await journal.write((draft) => finish({ journal, draft }, session, submission, grading));
  const { ending, job } = journal.summary(session);
  if (ending && !job) rmSync(path, { force: true });
  return `session ${session} ${words}`;
}
