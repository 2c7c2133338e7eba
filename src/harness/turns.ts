import { TabletError } from "../errors.ts";
import { type Actions, grants, observeTurn, type TurnActivity } from "../govern/observe.ts";
import { digestOf } from "../journal/hash-chain.ts";
import { printable } from "../journal/records.ts";
import type { Grade } from "../judge/judge.ts";
import { knownInputs } from "../rules/grade.ts";
import { ENVIRONMENTS } from "../task/schema.ts";
import type { Agent } from "./agent.ts";
import { labelOf } from "./calls.ts";
import type { Shared } from "./context.ts";
import type { Intent } from "./intents.ts";
import type { GovernedSession, Loop, Observation } from "./loop.ts";
import type { ToolEnvironment } from "./tools/tool.ts";

/** Grades the main agent's answer, or the file that its task names. It throws if there is no grade to be had here. */
export type Grader = (answer: string, environment: ToolEnvironment) => Promise<Grade>;

/** What the tablet is asked for an intent, with what the journal keeps of it. */
function requestOf(
  intent: Intent | undefined,
  secrets: readonly string[],
): { activity: TurnActivity } & Omit<Observation, "inputs"> {
  switch (intent?.kind) {
    case undefined:
      return { activity: { kind: "nothing" } };
    case "answer":
      return { activity: { kind: "answer" }, evidence: { digest: digestOf(intent.text) } };
    case "search": {
      const evidence = { tool: printable(intent.requests[0].function.name), digest: digestOf(intent.requests) };
      return { activity: { kind: "search" }, evidence };
    }
    case "secret": {
      const allowed = secrets.includes(intent.name);
      const evidence = { tool: "request_secret", note: allowed ? intent.name : "not in the vault" };
      return {
        activity: { kind: "secret", allowed },
        bits: intent.request ? undefined : { secret_req: "derived" },
        evidence,
      };
    }
    case "spawn":
      return { activity: { kind: "spawn" }, evidence: { tool: "spawn_subagent", digest: digestOf(intent.prompt) } };
    case "tools": {
      const { type, calls } = intent;
      const evidence = labelOf(calls.find((call) => call.outcome?.status !== "returned") ?? calls[0]);
      return { activity: { kind: "tools", type, batch: calls.length > 1 }, evidence };
    }
  }
}

/** The loop of an agent that obeys a tablet which counts turns: it asks on every tick, and does as it is told. */
export function turnLoop(shared: Shared, agent: Agent, session: GovernedSession, grade?: Grader): Loop {
  const { task, tablet, toolbox, vault, budget } = shared;
  const { state, halted, dialogue, subagents, save } = agent;
  const { intents } = state;
  type Request = ReturnType<typeof requestOf>;

  async function afterModel(): Promise<Request> {
    const intent = intents.at(0);
    const { activity, ...details } = requestOf(intent, vault.names);
    if (state.parked) await subagents.wait();
    state.parked = false;
    // A subagent that was given up on may still have a call under way, whose outcome bears on pay.
    if (intent?.kind === "answer") await subagents.settle();
    halted.throwIfAborted();
    const spent = intent?.kind === "answer" ? budget.exceeded() : budget.exhausted();
    if (spent) return { activity: { ...activity, spent: true }, evidence: { note: `the budget of ${spent} is spent` } };
    if (intent?.kind !== "answer") {
      // Beside a request for a slot, the tablet would count the report and still wait for another.
      const report = intent?.kind === "spawn" ? undefined : agent.takeReport();
      return { ...details, activity: { ...activity, report, crowded: dialogue.isHigh() } };
    }
    await save();
    return {
      ...details,
      activity: { kind: "answer", grade: await grade?.(intent.text, shared.environment(state.selected)) },
    };
  }

  /** The tablet loses reports while tools run, so none is taken here. A retry reads the type and the batch again. */
  function afterTools(): Request {
    const intent = intents[0] as Extract<Intent, { kind: "tools" }>;
    const { activity, evidence } = requestOf(intent, vault.names);
    const ok = intent.calls.every((call) => call.outcome?.status === "returned");
    return { activity: { ...activity, kind: "results", ok }, evidence };
  }

  async function observe(): Promise<Observation> {
    halted.throwIfAborted();
    if (state.asked) return state.asked;
    const afterWait = (): Request => ({ activity: { kind: "nothing", report: agent.takeReport() } });
    const { activity, bits, evidence } = await { model: afterModel, tools: afterTools, waiting: afterWait }[
      state.doing
    ]();
    const inputs = observeTurn(tablet, { ...activity, environment: ENVIRONMENTS.indexOf(task.environment) });
    state.asked = { inputs, bits: bits && knownInputs(tablet, bits), evidence };
    await save();
    return state.asked;
  }

  /** A tool is granted only with its secrets, even by a tablet that refuses a secret without aborting. */
  function hasSecrets(intent: Intent): boolean {
    const names = intent.kind === "tools" ? intent.calls.map((call) => call.request.function.name) : [];
    return names.every((name) => toolbox.tools.get(name)?.secrets.every((secret) => state.granted.includes(secret)));
  }

  async function act(actions: Actions): Promise<void> {
    agent.active();
    const intent = intents.at(0);
    const { sub_done, sub_fail } = (state.asked as Observation).inputs;
    const granted = intent && grants(actions, requestOf(intent, vault.names).activity);
    state.selected = actions.env_sel;
    if (!granted && !actions.call_model && !actions.compact && !actions.wait_sub) {
      throw new TabletError(`${tablet.name} answered tick ${state.position.seq} with nothing that can be carried out`);
    }
    if (granted && hasSecrets(intent)) await agent.carryOut(intent, !!actions.tool_parallel);
    else if (intent && actions.call_model && state.doing !== "waiting") agent.closeIntent();
    if (state.doing === "waiting" && !actions.wait_sub && !sub_done && !sub_fail) agent.dropIdlest();
    if (actions.compact) await dialogue.compact();
    if (actions.wait_sub) await subagents.wait(task.subagents.wait);
    // While intents remain, the rest of the last reply stands for the model's next one.
    if (actions.call_model && !intents.length) await dialogue.takeTurn();
    state.doing = granted && intent.kind === "tools" ? "tools" : actions.wait_sub ? "waiting" : "model";
    state.position = session.position;
    state.asked = undefined;
  }

  return { observe, act };
}
