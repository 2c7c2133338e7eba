export type { Spending } from "./budget.ts";
export type { OpenCall, Resolution } from "./calls.ts";
export { chainStepper } from "./compare.ts";
export type { RunFolder } from "./folder.ts";
export { checkJudgeOutside, judgeFingerprint } from "../judge/judge-files.ts";
export {
  type Deliverable,
  freezeDeliverable,
  type Grade,
  type Grading,
  type Judge,
  type JudgeOptions,
  readDeliverable,
  runJudge,
} from "../judge/judge.ts";
export {
  type Actions,
  type GovernedSession,
  type Loop,
  type Observation,
  openSession,
  runLoop,
  type SessionOptions,
  type Stepper,
  type TickReport,
} from "./loop.ts";
export { checkEngagement, type Engagement, type Payment, payRun } from "../judge/pay.ts";
export { type RunOptions, type RunResult, runTask } from "./run.ts";
export { openSessionStore, type SessionStore } from "../gateway/store.ts";
export { parseTask, readTask, type Task } from "./task.ts";
export { type GradedWork, signGrading } from "../judge/sign.ts";
