import { toHex } from "../netlist/bits.ts";
import type { Sessions } from "../govern/sessions.ts";
import { describeEnding, type Ending } from "../netlist/ending.ts";
import { zeroState } from "../netlist/step.ts";
import { createAgent, type Role, type Shared } from "./agent.ts";
import { NOTHING_SPENT } from "./budget.ts";
import { type AgentState, readCheckpoint } from "./checkpoint.ts";
import { startConversation } from "./conversation.ts";
import { openSession, runLoop, type SessionOptions } from "./loop.ts";
import { CLIENT, provenanceFor } from "./mapping.ts";
import { ModelError } from "./model.ts";
import type { SubagentRunner } from "./subagents.ts";

/** Where a run's sessions are recorded, and what the main agent's has that the others lack. */
export interface Team extends Pick<SessionOptions, "compare" | "onTick" | "job">, Pick<Role, "grade"> {
  sessions: Sessions;
  /** The main agent's session. A subagent's is this with its name, as in `ID.s1`. */
  root: string;
}

type Member = Pick<Role, "halted" | "active"> & { name: string; prompt: string; parent?: string };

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
 * Runs the main agent and its subagents, each in a session of its own and each from its checkpoint if it has one.
 * When this returns or throws, none of them has a call under way.
 */
export async function runTeam(shared: Shared, team: Team): Promise<Ending> {
  const { tablet, task } = shared;
  const { sessions, root, compare, onTick } = team;
  const halt = new AbortController();

  async function runMember({ name, prompt, parent, halted, active }: Member): Promise<[Ending, string]> {
    const id = name ? `${root}.${name}` : root;
    const state = (await readCheckpoint(shared.checkpoints, id)) ?? freshState(shared, id, prompt);
    const identity = { session: id, parent, task: root, client: CLIENT, bits: provenanceFor(tablet) };
    const job = parent ? undefined : team.job;
    const session = await openSession(sessions, tablet, { ...identity, job, from: state.position, compare, onTick });
    const grade = parent ? undefined : team.grade;
    const agent = createAgent(shared, {
      session,
      state,
      prefix: name && `${name}.`,
      halted,
      active,
      grade,
      subagent: subagentOf(id),
    });
    try {
      const ending = await runLoop(session, agent);
      const intent = state.intents.at(0);
      return [ending, intent?.kind === "answer" ? intent.text : ""];
    } finally {
      await agent.settle();
    }
  }

  function subagentOf(parent: string): (name: string, prompt: string) => SubagentRunner {
    return (name, prompt) => async (halted, active) => {
      try {
        const [ending, answer] = await runMember({ name, prompt, parent, halted, active });
        return ending.kind === "finish"
          ? { ok: true, text: answer }
          : { ok: false, text: `it ${describeEnding(tablet, ending)}` };
      } catch (error) {
        if (error instanceof ModelError) return { ok: false, text: "its model gave no reply" };
        // Anything but its own halt, such as a call of unknown effect or a journal that fails, stops the whole run.
        if (!halted.aborted || (error as Error).name !== "AbortError") halt.abort(error);
        return undefined;
      }
    };
  }

  const halted = AbortSignal.any([shared.cancelled, halt.signal]);
  try {
    const [ending] = await runMember({ name: "", prompt: task.prompt, halted, active: () => {} });
    return ending;
  } catch (error) {
    throw halted.aborted ? halted.reason : error;
  }
}
