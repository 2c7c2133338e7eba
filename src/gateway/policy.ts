import { dirname, isAbsolute, normalize, sep } from "node:path";
import { z } from "zod";
import { readJsonWith } from "../files/io.ts";
import type { ConversationLimits } from "../govern/conversation.ts";
import { parseRequest } from "../journal/records.ts";
import { checkJudgeExists } from "../judge/judge-files.ts";
import { checkFormat, type Format } from "../netlist/json.ts";
import { judgeSchema } from "../task/schema.ts";
import { type Judge, judgeIn } from "../task/task.ts";

const POLICY_FORMAT: Format = { format: "agent-tablet/policy", version: 1 };

/** What connected agents are held to. It is the gateway's own: no request can set any of it. */
export interface AgentPolicy extends ConversationLimits {
  /** Without one, a job's session waits for a grade from elsewhere, and any other finishes with no pay. */
  judge?: Judge;
  /** The file or folder that is graded, from the agent's workspace. Without one, the agent's last message is. */
  deliverable?: string;
  /** How long grading waits for a command that the agent has left running. */
  backgroundTimeoutMs: number;
}

export const DEFAULT_POLICY: AgentPolicy = {
  budget: {},
  subagentTimeoutMs: 30 * 60_000,
  backgroundTimeoutMs: 10 * 60_000,
};

const staysInside = (path: string): boolean => !isAbsolute(path) && normalize(path).split(sep)[0] !== "..";
const policyFile = z.strictObject({
  format: z.string(),
  version: z.number(),
  judge: judgeSchema.optional(),
  deliverable: z.string().min(1).refine(staysInside, "expected a path inside the workspace").optional(),
  budget: z.strictObject({ calls: z.int().min(0).optional(), tokens: z.int().min(0).optional() }).optional(),
  subagentTimeout: judgeSchema.shape.timeout.unwrap().optional(),
  backgroundTimeout: judgeSchema.shape.timeout.unwrap().optional(),
});

/** Reads a policy file. The judge runs in that file's folder. */
export function readPolicy(path: string): Promise<AgentPolicy> {
  return readJsonWith(path, async (json) => {
    checkFormat(json, POLICY_FORMAT);
    const { judge, deliverable, budget = {}, subagentTimeout, backgroundTimeout } = parseRequest(policyFile, json);
    const policy = {
      judge: judge && judgeIn(dirname(path), judge),
      deliverable,
      budget,
      backgroundTimeoutMs: backgroundTimeout ?? DEFAULT_POLICY.backgroundTimeoutMs,
      subagentTimeoutMs: subagentTimeout ?? DEFAULT_POLICY.subagentTimeoutMs,
    };
    if (policy.judge) await checkJudgeExists(policy.judge);
    return policy;
  });
}
