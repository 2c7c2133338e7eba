import { RefusedError } from "../errors.ts";
import { readCall } from "../govern/arguments.ts";
import type { EventBody, GateDecision } from "../govern/events.ts";
import { isObject, type JsonObject } from "../netlist/json.ts";
import type { Agent } from "./agent.ts";
import { type CallGate, labelOf } from "./calls.ts";
import type { Shared } from "./context.ts";
import type { Intent, PendingCall } from "./intents.ts";
import { argumentsOf, ModelError } from "./model.ts";
import type { ListedTool } from "./tools/toolbox.ts";

/** Puts one of an agent's events to the rules, by the same path as a connected agent's. It throws once the session is over. */
export type Govern = (event: EventBody) => Promise<GateDecision>;

/** The most compactions in a row. Rules do not count them. */
const MAX_COMPACTIONS = 3;

/** A function tool runs the command that its task gives it, unless it has a parameter for one. */
function inputOf({ task }: Shared, { request }: PendingCall): JsonObject {
  const spec = task.tools.find(({ name }) => name === request.function.name);
  const given = argumentsOf(request) ?? {};
  if (spec?.type !== "function") return given;
  const declared = Object.keys(isObject(spec.parameters.properties) ? spec.parameters.properties : {});
  const own = readCall(spec.name, Object.fromEntries(declared.map((name) => [name, given[name]]))).command;
  return own ? given : { ...given, command: spec.command, args: undefined };
}

/** Drives an agent under a tablet made from rules, which decides on calls and leaves the loop to us. Gives its answer. */
export async function workUnderRules(shared: Shared, agent: Agent, govern: Govern): Promise<string> {
  const { task, toolbox, vault, budget } = shared;
  const { state, dialogue, subagents, halted } = agent;
  const refusalOf = async (event: EventBody): Promise<string | undefined> => {
    const { action, message } = await govern(event);
    return action === "proceed" ? undefined : message;
  };
  const gate: CallGate = {
    ask(call) {
      const { call: id, tool } = labelOf(call);
      return refusalOf({
        type: "call",
        call: id,
        tool,
        kind: (toolbox.tools.get(tool) as ListedTool).type,
        input: inputOf(shared, call),
      });
    },
    tell: ({ id }, result) => govern({ type: "result", call: id, ...result }),
  };

  async function carryOut(intent: Intent): Promise<void> {
    if (intent.kind === "secret" && !vault.names.includes(intent.name))
      return agent.closeIntent("The vault has no such secret.");
    if (intent.kind === "spawn") {
      const call = `${agent.prefix}s${state.counts.subagents + 1}`;
      const refusal = await refusalOf({
        type: "call",
        call,
        tool: "spawn_subagent",
        kind: "subagent",
        input: intent.prompt,
      });
      if (refusal) return agent.closeIntent(`Refused: ${refusal}`);
      await govern({ type: "result", call, outcome: "returned" });
    }
    await agent.carryOut(intent, true, gate);
    if (intent.kind === "tools") agent.closeIntent();
  }

  for (let compactions = 0; ; await agent.save()) {
    halted.throwIfAborted();
    agent.active();
    const intent = state.intents.at(0);
    const spent = intent?.kind === "answer" ? budget.exceeded() : budget.exhausted();
    if (spent) throw new RefusedError(`the budget of ${spent} is spent`);
    if (intent?.kind === "answer") {
      await subagents.settle();
      const reminder = await refusalOf({ type: "stopping" });
      if (!reminder) return intent.text;
      agent.closeIntent();
      state.inbox.push(reminder);
    } else if (intent) await carryOut(intent);
    else {
      if (state.parked) await subagents.wait(task.subagents.wait);
      if (!agent.takeReport() && state.parked) agent.dropIdlest();
      state.parked = false;
      compactions = dialogue.isHigh() ? compactions + 1 : 0;
      if (compactions > MAX_COMPACTIONS) throw new ModelError("the context stays full after compacting");
      await (compactions ? dialogue.compact() : dialogue.takeTurn());
    }
  }
}
