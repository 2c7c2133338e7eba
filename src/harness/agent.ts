import { IncompleteError, TabletError } from "../errors.ts";
import type { FieldValues } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";
import type { Budget } from "./budget.ts";
import { blocks, runCalls } from "./calls.ts";
import { type AgentState, writeCheckpoint } from "./checkpoint.ts";
import { coalesce } from "./coalesce.ts";
import { answerCall, clip } from "./conversation.ts";
import { createDialogue } from "./dialogue.ts";
import type { Grade } from "../judge/judge.ts";
import type { Actions, GovernedSession, Loop, Observation } from "./loop.ts";
import { observeIntent } from "./mapping.ts";
import type { ModelEndpoint } from "./endpoint.ts";
import { type Intent, requestsOf } from "./intents.ts";
import { knownInputs, reportInputs, TOOL_PINS } from "../govern/observe.ts";
import { createSubagents, type SubagentRunner } from "./subagents.ts";
import { ENVIRONMENTS } from "./task-schema.ts";
import type { Task } from "./task.ts";
import type { ToolEnvironment } from "./tools/tool.ts";
import type { Toolbox } from "./tools/toolbox.ts";
import type { Vault } from "./vault.ts";

/** What an agent shares with all its subagents. */
export interface Shared {
  task: Task;
  tablet: Tablet;
  endpoint: ModelEndpoint;
  toolbox: Toolbox;
  vault: Vault;
  budget: Budget;
  checkpoints: string;
  /** The environment that `env_sel` selects, or the task's own on a tablet without it. */
  place: (selected?: number) => ToolEnvironment;
  /** Kills the tools that are running. */
  cancelled: AbortSignal;
}

/** One agent's part in a run. */
export interface Role {
  session: GovernedSession;
  state: AgentState;
  /** Empty for the main agent; `s1.` for its first subagent, and `s1.s2.` below that. */
  prefix: string;
  /** Stops the agent before its next tick or call. Calls under way are left to end. */
  halted: AbortSignal;
  active: () => void;
  subagent: (name: string, prompt: string) => SubagentRunner;
  /** Only the main agent is graded. */
  grade?: (answer: string, place: ToolEnvironment) => Promise<Grade>;
}

/** An agent's loop, and the wait for its subagents that must follow it. */
export interface Agent extends Loop {
  settle: () => Promise<void>;
}

const MAX_RESULT_CHARS = 64_000;
const MIN_RESULT_CHARS = 500;

/** The output that grants each kind of intent. */
function grantOf(intent: Intent): string {
  if (intent.kind === "tools") return TOOL_PINS[intent.type].run;
  return { answer: "finish", search: "tool_search", secret: "vault_grant", spawn: "spawn_sub" }[intent.kind];
}

/** Turns what an agent sees into ticks, and carries out what its tablet answers. */
export function createAgent(shared: Shared, role: Role): Agent {
  const { task, tablet, toolbox, vault, budget } = shared;
  const { session, state, halted } = role;
  const { conversation, intents, inbox } = state;
  const dialogue = createDialogue(shared, role);
  const subagents = createSubagents(halted);
  const save = coalesce(() => writeCheckpoint(shared.checkpoints, { ...state, spent: budget.spent() }));
  for (const { name, prompt } of state.subagents) subagents.start(name, role.subagent(name, prompt));

  function retire(name: string, message: string): void {
    state.subagents = state.subagents.filter((it) => it.name !== name);
    inbox.push(`Subagent ${name} ${clip(message, resultLimit(1))}`);
  }

  /** At some four characters a token, a batch's results take at most half of the context. */
  function resultLimit(results: number): number {
    return Math.max(MIN_RESULT_CHARS, Math.min(MAX_RESULT_CHARS, (2 * task.model.contextTokens) / results));
  }

  /** One report a tick. */
  function takeReport(): FieldValues {
    const report = subagents.take();
    if (!report) return {};
    retire(report.name, report.ok ? `reports:\n${report.text}` : `failed: ${report.text}`);
    return reportInputs(tablet, !report.ok);
  }

  async function observeModel(): Promise<Observation> {
    const intent = intents.at(0);
    const seen = observeIntent(intent, vault.names);
    if (state.parked) await subagents.wait();
    state.parked = false;
    // A subagent that was given up on may still have a call under way, whose outcome bears on pay.
    if (intent?.kind === "answer") await subagents.settle();
    halted.throwIfAborted();
    const spent = intent?.kind === "answer" ? budget.exceeded() : budget.exhausted();
    if (spent)
      return { inputs: { ...seen.inputs, budget_low: true }, evidence: { note: `the budget of ${spent} is spent` } };
    if (intent?.kind !== "answer") {
      // Beside a request for a slot, the tablet would count the report and still wait for another.
      const report = intent?.kind === "spawn" ? {} : takeReport();
      return { ...seen, inputs: { ...seen.inputs, ...report, ctx_high: dialogue.isHigh() } };
    }
    if (!role.grade) return seen;
    await save();
    const grade = await role.grade(intent.text, shared.place(state.selected));
    return { ...seen, inputs: { ...seen.inputs, judge: grade, judge_ok: grade === 2 } };
  }

  /** The tablet loses reports while tools run, so none is taken here. A retry reads the type and the batch again. */
  function observeTools(): Observation {
    const intent = intents[0] as Extract<Intent, { kind: "tools" }>;
    const { inputs, evidence } = observeIntent(intent, vault.names);
    const ok = intent.calls.every((call) => call.outcome?.status === "returned");
    return { inputs: { tool_ok: ok, tool_type: inputs.tool_type, tool_batch: inputs.tool_batch }, evidence };
  }

  async function observe(): Promise<Observation> {
    halted.throwIfAborted();
    if (state.asked) return state.asked;
    const seen: Observation =
      state.doing === "model"
        ? await observeModel()
        : state.doing === "tools"
          ? observeTools()
          : { inputs: takeReport() };
    const inputs = knownInputs(tablet, { ...seen.inputs, env: ENVIRONMENTS.indexOf(task.environment) });
    state.asked = { ...seen, inputs, bits: seen.bits && knownInputs(tablet, seen.bits) };
    await save();
    return state.asked;
  }

  async function runTools({ calls }: Extract<Intent, { kind: "tools" }>, parallel: boolean): Promise<void> {
    const place = shared.place(state.selected);
    await runCalls(calls, {
      parallel,
      halted,
      save,
      note: session.note,
      async run({ request }) {
        const outcome = await toolbox.run(request, place, shared.cancelled);
        role.active();
        return { ...outcome, text: clip(outcome.text, resultLimit(calls.length)) };
      },
    });
    const unknown = calls.find(blocks);
    if (unknown) throw new IncompleteError(`the effect of call ${unknown.id} is unknown: ${unknown.outcome?.text}`);
    halted.throwIfAborted();
  }

  async function carryOut(intent: Intent, actions: Actions): Promise<void> {
    if (intent.kind === "tools") return runTools(intent, !!actions.tool_parallel);
    intents.shift();
    if (intent.kind === "search") for (const request of intent.requests) dialogue.search(request);
    if (intent.kind === "secret") {
      state.granted.push(intent.name);
      if (intent.request) answerCall(conversation, intent.request, "Granted: your tools can now use it.");
    }
    if (intent.kind === "spawn") {
      const name = `${role.prefix}s${++state.counts.subagents}`;
      state.subagents.push({ name, prompt: intent.prompt });
      subagents.start(name, role.subagent(name, intent.prompt));
      answerCall(conversation, intent.request, `Subagent ${name} has started.`);
    }
  }

  /** The tablet has moved on from the first intent: its calls get their results, or learn that they were refused. */
  function closeIntent(): void {
    const intent = intents.shift() as Intent;
    const results = intent.kind === "tools" ? intent.calls.map((call) => call.outcome) : [];
    requestsOf(intent).forEach((request, i) => {
      const outcome = results.at(i);
      const failure = outcome ? `No result: ${outcome.text}` : "Refused by the rules of this session.";
      answerCall(conversation, request, outcome?.status === "returned" ? outcome.text : failure);
    });
    if (intent.kind === "answer") inbox.push("Your answer was not accepted as final. Go on.");
  }

  /** A tool is granted only with its secrets, even by a tablet that refuses a secret without aborting. */
  function hasSecrets(intent: Intent): boolean {
    const names = intent.kind === "tools" ? intent.calls.map((call) => call.request.function.name) : [];
    return names.every((name) => toolbox.tools.get(name)?.secrets.every((secret) => state.granted.includes(secret)));
  }

  async function act(actions: Actions): Promise<void> {
    role.active();
    const intent = intents.at(0);
    const { sub_done, sub_fail } = (state.asked as Observation).inputs;
    const granted = intent && actions[grantOf(intent)];
    state.selected = actions.env_sel;
    if (!granted && !actions.call_model && !actions.compact && !actions.wait_sub) {
      throw new TabletError(`${tablet.name} answered tick ${state.position.seq} with nothing that can be carried out`);
    }
    if (granted && hasSecrets(intent)) await carryOut(intent, actions);
    else if (intent && actions.call_model && state.doing !== "waiting") closeIntent();
    if (state.doing === "waiting" && !actions.wait_sub && !sub_done && !sub_fail) {
      const name = subagents.dropIdlest();
      if (name) retire(name, "was given up on, as it made no progress.");
    }
    if (actions.compact) await dialogue.compact();
    if (actions.wait_sub) await subagents.wait(task.subagents.wait);
    // While intents remain, the rest of the last reply stands for the model's next one.
    if (actions.call_model && !intents.length) await dialogue.takeTurn();
    state.doing = granted && intent.kind === "tools" ? "tools" : actions.wait_sub ? "waiting" : "model";
    state.position = session.position;
    state.asked = undefined;
  }

  return { observe, act, settle: subagents.settle };
}
