import { z } from "zod";
import { hash32, hashOr, NEEDS_JOB_ID, OUTCOMES } from "../journal/records.ts";
import { CLIENTS } from "./clients.ts";

const name = z.string().min(1).max(1_000);
const digest = hash32.optional();

/** What an installation adds to each event. */
export const eventContext = z.object({
  job: hashOr(`TABLET_JOB ${NEEDS_JOB_ID}`)
    .optional()
    .describe("Binds the next session that opens to this job, if the job has none yet"),
  shadow: z.boolean().optional().describe("Record without refusing"),
  settings: digest.describe("A hash of the settings that connect the agent; a change stops payment"),
});

const common = eventContext.extend({
  client: z.enum(CLIENTS),
  conversation: name,
  agent: name.optional().describe("The subagent that the event is about; absent for the main agent"),
  workspace: z.string().optional().describe("The folder that the agent is in"),
  reportsFailure: z.boolean().optional().describe("Whether results say that a call failed, if not as usual"),
  tokens: z.int().min(0).optional().describe("Tokens used since the last event"),
});

/** What an agent did, in words that are the same for every client. */
export const agentEvent = z.discriminatedUnion("type", [
  common.extend({ type: z.literal("prompt"), human: z.boolean(), digest }),
  common.extend({
    type: z.literal("call"),
    call: name,
    tool: name,
    kind: z.enum(["function", "mcp", "builtin", "subagent"]),
    readOnly: z.boolean().optional(),
    parallel: z.boolean().optional(),
    input: z
      .unknown()
      .optional()
      .describe("The tool's arguments. Rules are matched on them; only a salted hash is kept"),
    canAsk: z.boolean().optional().describe("The client can ask a person whether the call may run"),
    silentFailure: z.boolean().optional().describe("The client sends no result if this call fails"),
    within: name.optional().describe("The call that this one is made from, which may get no result of its own"),
    digest,
  }),
  common.extend({
    type: z.literal("result"),
    call: name,
    outcome: z.enum([...OUTCOMES, "unknown"]),
    exitCode: z.int().optional(),
    digest,
  }),
  common.extend({
    type: z.literal("turn"),
    answered: z.array(name).optional().describe("Calls that the model was given an answer to"),
  }),
  common.extend({ type: z.literal("start") }),
  common.extend({ type: z.literal("compact"), automatic: z.boolean() }),
  common.extend({ type: z.literal("stopping") }).describe("The agent is about to stop, and can still be sent back"),
  common.extend({
    type: z.literal("stop"),
    answer: z.string().optional(),
    running: z.array(name).optional().describe("The subagents still at work, if the client lists them"),
    background: z.boolean().optional().describe("A command is still running, and will wake the agent when it ends"),
    wait: z.boolean().optional().describe("Answer only once the judge has finished"),
  }),
  common.extend({ type: z.literal("interrupt"), exit: z.boolean().optional().describe("The client is closing") }),
  common.extend({ type: z.literal("bypass") }).describe("The adapter found that work went on without its gates"),
]);

export type AgentEvent = z.input<typeof agentEvent>;
export type EventContext = z.input<typeof eventContext>;
export type EventOf<T extends AgentEvent["type"]> = Extract<AgentEvent, { type: T }>;

/** The fields that are particular to each type of event. */
export type EventBody = { [T in AgentEvent["type"]]: Omit<EventOf<T>, "client" | "conversation"> }[AgentEvent["type"]];

export const decisionReply = z.object({
  action: z
    .enum(["proceed", "ask", "refuse", "halt"])
    .describe("refuse turns down one call or stop; halt also ends the run"),
  message: z.string().optional().describe("The reason for a refusal, or else a notice for the user"),
  session: z.string().optional(),
});

/** What a client is told. */
export type GateDecision = z.output<typeof decisionReply>;

export const PROCEED: GateDecision = { action: "proceed" };
