export { formatJobLink, type JobLink, parseJobLink } from "../chain/link.ts";
export { type Manifest, readTaskCopy, type TaskCopy } from "../judge/manifest.ts";
export { openSandbox, type Sandbox, type SandboxLimits, type SandboxOptions } from "../judge/sandbox.ts";
export { type JudgeService, type JudgeServiceOptions, serveJudge } from "../judge/service/server.ts";
export {
  cancelJob,
  type FetchedWork,
  fetchWork,
  type OpenedJob,
  openTaskJob,
  prepareTask,
  type TaskOffer,
} from "./client.ts";
export { type Allowances, fetchTask, NotAllowedError, OddTermsError, type Taking } from "./fetched-task.ts";
export { type JobRun, type JobRunOptions, runJob } from "./run.ts";
export { connectJob, identifyJudge, type JobConnection } from "./service.ts";
export { GradedEarlierError, payEarlier, type SubmitOptions, type Submitted, submitWork } from "./submit.ts";
export { fetchWorkspace, type JobWorkspace, submitWorkspace, type WorkspaceSubmission } from "./workspace.ts";
