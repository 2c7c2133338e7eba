import type { OpenRequest } from "../journal/records.ts";
import { knownInputs, requirePins } from "../govern/observe.ts";
import { type Conversation, type Episode, type Lane, lanesOf, type Terms } from "../govern/conversation.ts";
import type { AgentEvent } from "../govern/events.ts";
import { abandonCalls, type Ledger, tick } from "./lane.ts";
import type { Policy } from "../gateway/policy.ts";
import { MAPPING_VERSION, PROFILES } from "../govern/profiles.ts";

/** One event being mapped. */
export interface Scope extends Ledger {
  event: AgentEvent;
  conversation: Conversation;
  policy: Policy;
  /** As they are now. */
  terms: Omit<Terms, "workspace">;
}

const NEEDED = { inputs: ["model_done", "model_tool", "tool_ok"], outputs: ["call_model", "finish"] };

/** Opens a session and gives it its empty first tick. */
export function openLane(scope: Scope, request: OpenRequest): Lane {
  const { draft, journal, event, conversation, policy } = scope;
  const { tablet } = journal.options;
  requirePins(tablet, "govern an agent", NEEDED);
  const { bits, ungated } = PROFILES[event.client];
  const judge = policy.judge && !request.parent && !request.shadow ? "observed" : "unavailable";
  const { session } = draft.open({
    ...request,
    client: `${event.client}:${MAPPING_VERSION}`,
    task: conversation.task,
    bits: knownInputs(tablet, { ...bits, judge, judge_ok: judge }),
  });
  draft.event(session, { kind: "ungated", note: ungated });
  tick(scope, session, {}, { evidence: { digest: event.type === "prompt" ? event.digest : undefined } });
  return { session, open: [], reports: [] };
}

/** Begins a new session for the main agent. The one before is left as it stands, complete or not. */
export function openEpisode(scope: Scope): Episode {
  const { journal, event, conversation, terms } = scope;
  const previous = conversation.episode;
  if (previous) for (const lane of lanesOf(previous)) abandonCalls(scope, previous, lane);
  const { shadow } = event;
  const job = event.job && !shadow && journal.list({ job: event.job }).length === 0 ? event.job : undefined;
  const lane = openLane(scope, { session: `${conversation.task}-${++conversation.episodes}`, job, shadow });
  conversation.episode = { ...lane, ...terms, workspace: conversation.workspace, slots: [], children: 0 };
  return conversation.episode;
}

/**
 * The episode in which work goes on. Work after a finish, as when a timer wakes the agent, gets a new session under
 * the same budget. After an abort only a person can start one.
 */
export function currentEpisode(scope: Scope): Episode {
  const { episode } = scope.conversation;
  if (!episode || episode.released) return openEpisode(scope);
  return scope.draft.get(episode.session).ending?.kind === "finish" ? openEpisode(scope) : episode;
}

/** Whether the conversation has spent its budget, or would by making `calls` more calls. */
export function overBudget({ conversation: { used }, policy: { budget } }: Scope, calls = 0): boolean {
  return used.calls + calls > budget.calls || used.tokens > (budget.tokens ?? Infinity);
}
