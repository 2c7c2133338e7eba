import { quote } from "../errors.ts";
import { digestOf } from "../journal/hash-chain.ts";
import type { AgentSetup, Shared } from "./context.ts";
import { addMessage, addReply, answerCall, compact, estimateTokens, userMessage } from "./conversation.ts";
import type { Message, ToolDefinition } from "./endpoint.ts";
import { controlArgument, controlDefinition, type ControlName, planIntents } from "./intents.ts";
import { askModel, ContextOverflowError, type ModelCall, ModelError, type Reply } from "./model.ts";
import type { ListedTool } from "./tools/toolbox.ts";

/** One agent's dealings with its model. */
export interface Dialogue {
  /** Whether the context is near its limit. */
  isHigh: () => boolean;
  /** Asks the model, and turns its reply into intents. */
  takeTurn: () => Promise<void>;
  compact: () => Promise<void>;
  /** Answers a search, or a call to a tool that is not loaded, and loads what it finds. */
  search: (request: ModelCall) => void;
}

/** The share of the context from which it counts as high. */
const HIGH_WATER = 0.8;
/** After so many empty or cut replies in a row the run stops, before they use up the turns that the tablet allows. */
const MAX_USELESS_REPLIES = 4;

export function createDialogue({ task, endpoint, toolbox, vault, budget }: Shared, setup: AgentSetup): Dialogue {
  const { state, note, prefix, halted } = setup;
  const { conversation, intents, inbox } = state;
  const { contextTokens } = task.model;
  const listed = [...toolbox.tools.values()];
  const eager = listed.filter((tool) => !tool.deferred).map((tool) => tool.definition);
  const offered: Record<ControlName, boolean> = {
    search_tools: eager.length < listed.length,
    request_secret: vault.names.length > 0,
    spawn_subagent: prefix.split(".").length <= task.subagents.depth,
  };
  const controls = (Object.keys(offered) as ControlName[]).filter((name) => offered[name]);

  let uselessReplies = 0;

  const known = (name: string): ListedTool | undefined => {
    const tool = toolbox.tools.get(name);
    return tool && (!tool.deferred || state.loaded.includes(name)) ? tool : undefined;
  };
  const definitions = (): ToolDefinition[] => [
    ...eager,
    ...controls.map((name) => controlDefinition(name, vault.names)),
    ...state.loaded.map((name) => (toolbox.tools.get(name) as ListedTool).definition),
  ];

  /** Gives undefined when the request does not fit. The call is charged first, as other agents share the budget. */
  async function ask(messages: Message[], tools: ToolDefinition[]): Promise<Reply | undefined> {
    budget.charge({ calls: 1 });
    try {
      const reply = await askModel(endpoint, {
        messages,
        tools,
        signal: halted,
        onWaste: (tokens) => budget.charge({ tokens }),
      });
      const tokens = reply.tokens ?? estimateTokens([messages, tools, reply.message]);
      budget.charge({ tokens });
      setup.active();
      await note({ kind: "reply", note: `${tokens} tokens`, digest: digestOf(reply) });
      return { ...reply, tokens };
    } catch (error) {
      if (error instanceof ContextOverflowError) return undefined;
      throw error;
    }
  }

  async function takeTurn(): Promise<void> {
    for (const content of inbox.splice(0)) addMessage(conversation, userMessage(content));
    // After a tool the tablet calls the model without reading either bit. The next tick reports them instead.
    if (budget.exhausted() || conversation.tokens >= contextTokens) return;
    const reply = await ask([...conversation.opening, ...conversation.messages], definitions());
    if (!reply) return void (conversation.tokens = contextTokens);
    const { text, calls, cut } = reply;
    uselessReplies = cut || !(calls.length || text.trim() || state.subagents.length) ? uselessReplies + 1 : 0;
    if (uselessReplies === MAX_USELESS_REPLIES) {
      throw new ModelError(`the model's last ${MAX_USELESS_REPLIES} replies were empty or cut off by its length limit`);
    }
    addReply(conversation, reply);
    if (calls.length) {
      const nextId = (): string => `${prefix}c${++state.counts.calls}`;
      const reject = (call: ModelCall, reason: string): void => answerCall(conversation, call, `Not run: ${reason}.`);
      intents.push(...planIntents(calls, { controls, known, granted: state.granted, nextId, reject }));
    } else if (cut) inbox.push("Your reply was cut off, and no call in it was run. Give it again, whole and shorter.");
    else if (state.subagents.length) state.parked = true;
    else if (text.trim()) intents.push({ kind: "answer", text });
  }

  async function compactNow(): Promise<void> {
    const before = budget.spent().calls;
    await compact(
      conversation,
      { keepLast: intents.length > 0, contextTokens, tools: definitions() },
      async (request) => {
        return (await ask(request, []))?.text;
      },
    );
    // Even with nothing to summarise it costs a call, or a tablet with no fuse for it could compact for ever.
    if (budget.spent().calls === before) budget.charge({ calls: 1 });
  }

  function search(request: ModelCall): void {
    const { name } = request.function;
    const query = name === "search_tools" ? (controlArgument(name, request) ?? "") : name;
    const found = toolbox.search(query).map((definition) => definition.name);
    state.loaded.push(...found.filter((match) => !known(match)));
    const preface = name === "search_tools" ? "" : `Not run: ${quote(name)} was not among your tools. `;
    const result = found.length
      ? `These tools match, and you can call them now: ${found.join(", ")}.`
      : "No tool matches.";
    answerCall(conversation, request, preface + result);
  }

  return { isHigh: () => conversation.tokens >= HIGH_WATER * contextTokens, takeTurn, compact: compactNow, search };
}
