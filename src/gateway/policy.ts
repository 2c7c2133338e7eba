import { dirname, isAbsolute, normalize, resolve, sep } from "node:path";
import { z } from "zod";
import { readJsonWith } from "../files/io.ts";
import { parseRequest } from "../journal/records.ts";
import { checkJudgeExists } from "../judge/judge-files.ts";
import type { Judge } from "../judge/judge.ts";
import { taskSchema } from "../harness/task-schema.ts";
import { checkFormat, type Format } from "../netlist/json.ts";

const POLICY_FORMAT: Format = { format: "agent-tablet/policy", version: 1 };

/** What connected agents are held to. It is the gateway's own: no request can set any of it. */
export interface Policy {
  /** Without one, sessions finish with no pay. */
  judge?: Judge;
  /** The file that is graded, from the agent's workspace. Without one, the agent's last message is. */
  deliverable?: string;
  /** For a whole conversation. */
  budget: { calls: number; tokens?: number };
  /** A subagent that is silent for this long has failed. */
  subagentTimeoutMs: number;
}

export const DEFAULT_POLICY: Policy = { budget: { calls: 10_000 }, subagentTimeoutMs: 30 * 60_000 };

const staysInside = (path: string): boolean => !isAbsolute(path) && normalize(path).split(sep)[0] !== "..";
const judge = taskSchema.shape.judge;
const policyFile = z.strictObject({
  format: z.string(),
  version: z.number(),
  judge: judge.optional(),
  deliverable: z.string().min(1).refine(staysInside, "expected a path inside the workspace").optional(),
  budget: z.strictObject({ calls: z.int().min(0).optional(), tokens: z.int().min(0).optional() }).optional(),
  subagentTimeout: judge.shape.timeout.unwrap().optional(),
});

/** Reads a policy file. The judge runs in that file's folder. */
export function readPolicy(path: string): Promise<Policy> {
  return readJsonWith(path, async (json) => {
    checkFormat(json, POLICY_FORMAT);
    const { judge, deliverable, budget, subagentTimeout } = parseRequest(policyFile, json);
    const policy = {
      judge: judge && { command: judge.command, env: judge.env, timeoutMs: judge.timeout, cwd: resolve(dirname(path)) },
      deliverable,
      budget: { ...DEFAULT_POLICY.budget, ...budget },
      subagentTimeoutMs: subagentTimeout ?? DEFAULT_POLICY.subagentTimeoutMs,
    };
    if (policy.judge) await checkJudgeExists(policy.judge);
    return policy;
  });
}
