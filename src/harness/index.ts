export { chainStepper, type Stepper } from "../chain/compare.ts";
export { openSessionStore, type SessionStore } from "../gateway/store.ts";
export type { Actions } from "../govern/observe.ts";
export { checkBrief } from "../judge/brief.ts";
export { type Deliverable, freezeDeliverable, hashDeliverable, readDeliverable } from "../judge/deliverable.ts";
export { checkJudgeOutside, judgeFingerprint } from "../judge/judge-files.ts";
export { type Grade, type Grading, type JudgeOptions, runJudge } from "../judge/judge.ts";
export { checkEngagement, type JobParties, type Payment, paySession } from "../judge/pay.ts";
export { signGrading, signVerdict, witnessVerdict } from "../judge/sign.ts";
export { type Judge, parseTask, readTask, type Task } from "../task/task.ts";
export type { Spending } from "./budget.ts";
export type { OpenCall, Resolution } from "./calls.ts";
export type { RunFolder } from "./folder.ts";
export {
  type GovernedSession,
  type Loop,
  type Observation,
  openSession,
  runLoop,
  type SessionOptions,
  type TickReport,
} from "./loop.ts";
export { payRun } from "./pay.ts";
export { finishRun, type RunOptions, type RunResult, runTask } from "./run.ts";
