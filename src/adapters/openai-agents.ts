import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { quote, RefusedError, TabletError } from "../errors.ts";
import type { EventBody, EventOf, GateDecision } from "../govern/events.ts";
import { digestOf } from "../journal/hash-chain.ts";
import { labelled } from "./denial.ts";
import { type GateOptions, sendEvent } from "./gate.ts";

// The parts of the SDK that are used here, so that users of this package need not install it.
interface RunContext {
  usage: { totalTokens: number };
}

interface GuardrailData {
  context: RunContext;
  toolCall: { callId: string; arguments: string };
  output?: unknown;
}

interface SdkTool {
  type: string;
  name: string;
  timeoutMs?: number;
  inputGuardrails?: unknown[];
  outputGuardrails?: unknown[];
  invoke?: (context: unknown, input: unknown, details?: { toolCall?: { callId: string } }) => Promise<unknown>;
}

/** An `Agent` of the OpenAI Agents SDK. */
export interface SdkAgent {
  tools: readonly object[];
  handoffs: readonly (SdkAgent | { agent: SdkAgent })[];
  getAllTools(...args: never[]): Promise<object[]>;
  getEnabledHandoffs(...args: never[]): Promise<{ agent: SdkAgent }[]>;
}

/** Pass these to the SDK's `run`. */
export interface GovernedRunOptions {
  maxTurns: null;
}

export interface AgentsOptions extends GateOptions {
  /** Runs with the same id share a budget. */
  conversation?: string;
  /** Goes on with the conversation's session, as after an approval, rather than opening one. */
  resume?: boolean;
  /** Agents that run as tools. Each run gets a session of its own; one that is not listed is shown as ungoverned. */
  subagents?: readonly SdkAgent[];
  /** Tools that change nothing, so that a lost result does not hold pay. */
  readOnlyTools?: readonly string[];
  /** Says whether a tool's output means that it failed. The SDK does not, so rules on results need this. */
  failed?: (tool: string, output: unknown) => boolean;
  /** Lets an agent keep hosted, shell, patch and computer tools, which the SDK offers no way to refuse. */
  allowUngated?: boolean;
  /** Where the policy's deliverable is looked for. By default the working directory. */
  workspace?: string;
}

/** What a governed run gave. */
export interface GovernedRun<T> {
  result: T;
  /** Absent only in shadow mode, if the gateway could not be reached. */
  session?: string;
  /** What the judge made of it. */
  message?: string;
}

/** The parts of the SDK's result that are read. The last two belong to a streamed run. */
interface SdkResult {
  finalOutput?: unknown;
  interruptions?: readonly unknown[];
  lastAgent?: object;
  completed?: Promise<void>;
  cancelled?: boolean;
}

interface Run {
  options: AgentsOptions;
  agent?: string;
  /** Whether the main agent has come to the gate for the model. */
  gated?: boolean;
  started: Map<string, number>;
  send(body: EventBody, context?: RunContext): Promise<GateDecision>;
}

// Agents and tools are changed in place, because the SDK knows them by identity. Outside a run the changes do nothing.
const current = new AsyncLocalStorage<Run>();
const governed = new WeakSet<object>();
const UNGOVERNED =
  "the callback ran an agent that governRun was not given, so its calls were not gated and the session cannot be paid";
const ALLOW = { behavior: { type: "allow" } };

function insist({ action, message = "" }: GateDecision): void {
  if (action !== "proceed") throw new RefusedError(labelled(message));
}

function governTool(tool: SdkTool, kind: EventOf<"call">["kind"]): void {
  if (governed.has(tool)) return;
  governed.add(tool);
  const gate = async ({ toolCall: { callId: call, arguments: input }, context }: GuardrailData): Promise<object> => {
    const run = current.getStore();
    if (!run) return ALLOW;
    const details = { tool: tool.name, kind, readOnly: run.options.readOnlyTools?.includes(tool.name) };
    const event = { type: "call", agent: run.agent, call, ...details, input } as const;
    const { action, message = "" } = await run.send(event, context);
    run.started.set(call, performance.now());
    return action === "proceed" ? ALLOW : { behavior: { type: "rejectContent", message: labelled(message) } };
  };
  const receipt = async ({ toolCall: { callId: call }, output }: GuardrailData): Promise<object> => {
    const run = current.getStore();
    // The SDK words a time-out as an ordinary result, while the tool may still be at work. Timers can fire early.
    const late = performance.now() - (run?.started.get(call) ?? 0) >= (tool.timeoutMs ?? Infinity) - 1;
    run?.started.delete(call);
    const outcome = late ? "unknown" : run?.options.failed?.(tool.name, output) ? "failed" : "returned";
    await run?.send({ type: "result", agent: run.agent, call, outcome, digest: digestOf(output) });
    return ALLOW;
  };
  // The user's own guardrails have their say before the grant, and cannot hide the receipt.
  tool.inputGuardrails = [...(tool.inputGuardrails ?? []), { type: "tool_input", name: "agent-tablet", run: gate }];
  tool.outputGuardrails = [
    { type: "tool_output", name: "agent-tablet", run: receipt },
    ...(tool.outputGuardrails ?? []),
  ];

  const { invoke } = tool;
  if (kind !== "subagent" || !invoke) return;
  tool.invoke = (context, input, details) => {
    const run = current.getStore();
    if (!run) return invoke(context, input, details);
    return current.run({ ...run, agent: details?.toolCall?.callId }, invoke, context, input, details);
  };
}

function governTools(agent: SdkAgent, tools: readonly object[]): void {
  for (const tool of tools as SdkTool[]) {
    const kind = "on" in tool ? "subagent" : agent.tools.includes(tool) ? "function" : "mcp";
    if (tool.type === "function") governTool(tool, kind);
  }
}

/** Gates an agent and those that it hands off to. Known tools are gated at once: a resumed run does not ask for them. */
function governAgent(agent: SdkAgent): void {
  governTools(agent, agent.tools);
  if (governed.has(agent)) return;
  governed.add(agent);
  const [getTools, getHandoffs] = [agent.getAllTools.bind(agent), agent.getEnabledHandoffs.bind(agent)];
  // The SDK asks for the tools before each model call, in nested runs too, which makes this the gate for the model.
  agent.getAllTools = async (...args) => {
    const tools = (await getTools(...args)) as SdkTool[];
    governTools(agent, tools);
    const run = current.getStore();
    if (!run) return tools;
    run.gated = true;
    const ungated = tools.find(({ type }) => type !== "function");
    if (ungated && !run.options.allowUngated && !run.options.shadow) {
      throw new TabletError(`the tablet cannot refuse the tool ${quote(ungated.name)}; set allowUngated to keep it`);
    }
    if (run.agent) await run.send({ type: "start", agent: run.agent });
    insist(await run.send({ type: "turn", agent: run.agent }, args[0]));
    return tools;
  };
  agent.getEnabledHandoffs = async (...args) => {
    const handoffs = await getHandoffs(...args);
    for (const handoff of handoffs) governAgent(handoff.agent);
    return handoffs;
  };
  for (const next of agent.handoffs) governAgent("agent" in next ? next.agent : next);
}

/**
 * Runs an agent of the OpenAI Agents SDK under the gateway's tablet. It throws `RefusedError` if the tablet aborts.
 * `start` must run `agent` itself, and not a clone. A streamed run is awaited to its end.
 * @example const { result, session } = await governRun(agent, (options) => run(agent, "Fix the test", options));
 */
export async function governRun<T extends SdkResult>(
  agent: SdkAgent,
  start: (options: GovernedRunOptions) => Promise<T>,
  options: AgentsOptions = {},
): Promise<GovernedRun<T>> {
  const { conversation = randomUUID(), workspace = process.cwd() } = options;
  let usage: RunContext["usage"] | undefined;
  let counted: number | undefined;
  const send: Run["send"] = (body, context) => {
    usage = context?.usage ?? usage;
    // A resumed run brings tokens that are already counted.
    const tokens = usage && Math.max(0, usage.totalTokens - (counted ?? usage.totalTokens));
    counted = usage?.totalTokens;
    return sendEvent(options, {
      ...body,
      client: "openai-agents",
      conversation,
      workspace,
      tokens,
      reportsFailure: !!options.failed,
    });
  };
  for (const each of [agent, ...(options.subagents ?? [])]) governAgent(each);

  const opened = await send({ type: "prompt", human: !options.resume });
  insist(opened);
  const run: Run = { options, send, started: new Map() };
  let result: T;
  try {
    result = await current.run(run, start, { maxTurns: null });
    await result.completed;
  } catch (error) {
    await send({ type: "interrupt" });
    throw error;
  }
  if (result.cancelled) await send({ type: "interrupt" });
  // A resumed run can end on its approved call, and a cancelled one at once, without ever coming to the model.
  const reached = run.gated || options.resume || result.cancelled;
  if (!reached || (result.lastAgent && !governed.has(result.lastAgent))) {
    await send({ type: "bypass" });
    if (!options.shadow) throw new RefusedError(labelled(UNGOVERNED));
  }
  if (result.cancelled || result.interruptions?.length) return { result, session: opened.session };
  const { finalOutput } = result;
  const answer = typeof finalOutput === "string" ? finalOutput : JSON.stringify(finalOutput);
  const { session = opened.session, message } = await send({ type: "stop", answer, running: [], wait: true });
  // A run can end on a refused call. An abort is thrown, but a gateway that has gone does not cost the result.
  const after = await send({ type: "turn" });
  if (after.session) insist(after);
  return { result, session, message };
}
