import { RefusedError } from "../errors.ts";
import { identityOf } from "../govern/clients.ts";
import type { EventBody, GateDecision } from "../govern/events.ts";
import type { Sessions } from "../govern/sessions.ts";
import type { SessionEvent } from "../journal/records.ts";
import { parseHex, toHex } from "../netlist/bits.ts";
import { describeEnding, endingOf } from "../netlist/ending.ts";
import { decodeFields } from "../netlist/pins.ts";
import { zeroState } from "../netlist/step.ts";
import { gradeInputs } from "../rules/grade.ts";
import { type Agent, createAgent } from "./agent.ts";
import { NOTHING_SPENT } from "./budget.ts";
import { type AgentState, readCheckpoint } from "./checkpoint.ts";
import type { AgentSetup, Shared } from "./context.ts";
import { startConversation } from "./conversation.ts";
import { openSession, runLoop, type SessionOptions, stopIfDifferent } from "./loop.ts";
import { ModelError } from "./model.ts";
import { type Govern, workUnderRules } from "./ruled.ts";
import type { Report } from "./subagents.ts";
import { type Grader, turnLoop } from "./turns.ts";

/** Where a run's sessions are recorded, and what the main agent's has that the others lack. */
export interface RunSessions extends Pick<SessionOptions, "compare" | "onTick" | "job"> {
  sessions: Sessions;
  /** The main agent's session. A subagent's is this with its name, as in `ID.s1`; under rules it has none of its own. */
  root: string;
  grade: Grader;
}

type Member = Pick<AgentSetup, "halted" | "active"> & { name: string; prompt: string; parent?: string };

function freshState({ task, tablet }: Shared, session: string, prompt: string): AgentState {
  return {
    session,
    position: { seq: 0, state: toHex(zeroState(tablet)) },
    doing: "model",
    parked: false,
    conversation: startConversation(task.system, prompt),
    intents: [],
    inbox: [],
    loaded: [],
    granted: [],
    subagents: [],
    counts: { calls: 0, subagents: 0 },
    spent: NOTHING_SPENT,
  };
}

/**
 * Runs the main agent and its subagents, each from its checkpoint if it has one, until the tablet ends the session.
 * When this returns or throws, none of them has a call under way.
 */
export async function runAgents(
  shared: Shared,
  { sessions, root, job, grade, compare, onTick }: RunSessions,
): Promise<void> {
  const { tablet, task } = shared;
  const halt = new AbortController();
  const aborted = new RefusedError("the rules aborted the session");
  const identity = { task: root, ...identityOf("harness", tablet, true), compare, onTick };

  async function govern(agent: string | undefined, body: EventBody): Promise<GateDecision> {
    const { workspace } = shared.environment();
    const { ticks, ...decision } = await sessions.govern({
      ...body,
      client: "harness",
      conversation: root,
      agent,
      workspace,
    });
    for (const tick of ticks) {
      const [inputs, outputs] = [parseHex(tick.inputs), parseHex(tick.outputs)];
      if (compare)
        await stopIfDifferent(
          tablet,
          (event) => sessions.event(root, event),
          tick,
          await compare(parseHex(tick.state), inputs),
        );
      onTick?.({ session: root, seq: tick.seq, inputs, outputs, evidence: tick });
      if (endingOf(tablet, outputs)) throw aborted;
    }
    // Only a session that is over, or can grow no more, refuses a call without a tick.
    if (body.type === "call" && !ticks.length) throw new RefusedError(decision.message);
    return decision;
  }

  async function underRules(agent: Agent, name: string | undefined): Promise<Report> {
    const ask: Govern = (body) => govern(name, body);
    if (name) await ask({ type: "start" });
    else if (!agent.state.conversation.messages.length)
      await agent.save().then(() => ask({ type: "prompt", human: true }));
    try {
      const text = await workUnderRules(shared, agent, ask);
      if (name) return { ok: true, text };
      await ask({ type: "stop", running: [] });
      const inputs = decodeFields(tablet.pins.inputs, gradeInputs(tablet, await grade(text, shared.environment())));
      await (await openSession(sessions, tablet, { ...identity, session: root, job })).ask({ inputs });
      return { ok: true, text };
    } finally {
      if (name) await ask({ type: "stop" });
    }
  }

  async function byTurns(agent: Agent, parent: string | undefined): Promise<Report> {
    const { session: id, position: from, intents } = agent.state;
    const session = await openSession(sessions, tablet, {
      ...identity,
      session: id,
      parent,
      job: parent ? undefined : job,
      from,
    });
    const ending = await runLoop(session, turnLoop(shared, agent, session, parent ? undefined : grade));
    if (ending.kind !== "finish") return { ok: false, text: `it ${describeEnding(tablet, ending)}` };
    return { ok: true, text: intents[0]?.kind === "answer" ? intents[0].text : "" };
  }

  async function runMember({ name, prompt, parent, halted, active }: Member): Promise<Report> {
    const id = name ? `${root}.${name}` : root;
    const state = (await readCheckpoint(shared.checkpoints, id)) ?? freshState(shared, id, prompt);
    const note = (event: SessionEvent): Promise<void> => sessions.event(tablet.rules ? root : id, event);
    const agent = createAgent(shared, {
      note,
      state,
      prefix: name && `${name}.`,
      halted,
      active,
      subagent: subagentOf(id),
    });
    return (tablet.rules ? underRules(agent, name || undefined) : byTurns(agent, parent)).finally(
      agent.subagents.settle,
    );
  }

  function subagentOf(parent: string): AgentSetup["subagent"] {
    return (name, prompt) => (halted, active) =>
      runMember({ name, prompt, parent, halted, active }).catch((error: unknown) => {
        if (error instanceof ModelError) return { ok: false, text: "its model gave no reply" };
        // Anything but its own halt, such as a call of unknown effect or a journal that fails, stops the whole run.
        if (!halted.aborted || (error as Error).name !== "AbortError") halt.abort(error);
        return undefined;
      });
  }

  const halted = AbortSignal.any([shared.cancelled, halt.signal]);
  await runMember({ name: "", prompt: task.prompt, halted, active: () => {} }).catch((error: unknown) => {
    const reason: unknown = halted.aborted ? halted.reason : error;
    if (reason !== aborted) throw reason;
  });
}
