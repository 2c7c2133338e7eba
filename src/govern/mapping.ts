import { randomBytes } from "node:crypto";
import { printable } from "../journal/records.ts";
import { parseHex } from "../netlist/bits.ts";
import { decodeFields, fieldsOf } from "../netlist/pins.ts";
import { ended, onCall, onResult } from "./gate.ts";
import { type Conversation, type Episode, type Lane, MEMO, type Submission } from "./conversation.ts";
import { currentEpisode, openEpisode, overBudget, type Scope } from "../adapters/episode.ts";
import type { AgentEvent, Decision, EventOf } from "./events.ts";
import { abandonCalls, catchUp, closeBatch, tabletOf, tick, whyOver } from "../adapters/lane.ts";
import { admit, expireSlots, finishChild, reconcileSlots, release, slotOf } from "./subagents.ts";

/** A decision, and whether the session now waits for its judge. */
export type Outcome = Decision & { submission?: Submission };

const PROCEED: Decision = { action: "proceed" };
/** The user is told when this many turns are left. */
const TURN_WARNING = 25;

function laneOf(episode: Episode, agent: string | undefined): Lane | undefined {
  return agent === undefined ? episode : slotOf(episode, agent)?.child;
}

function turnWarning(scope: Scope, session: string): string | undefined {
  const { state } = tabletOf(scope, session).pins;
  const width = fieldsOf(state).get("turns")?.pins.length ?? 0;
  const left = 2 ** width - 1 - decodeFields(state, parseHex(scope.draft.get(session).state)).turns;
  return left === TURN_WARNING ? `${left} turns are left in this session; a new prompt opens another` : undefined;
}

/** The model is about to be called again. */
function onTurn(scope: Scope, episode: Episode, { agent, answered = [] }: EventOf<"turn">): Decision {
  const lane = laneOf(episode, agent);
  if (!lane || scope.draft.get(episode.session).ending?.kind === "finish") return PROCEED;
  const answers = new Set(answered.map(printable));
  for (const { call } of lane.open.filter((it) => answers.has(it.call))) onResult(scope, { call, outcome: "answered" });
  abandonCalls(scope, episode, lane);
  closeBatch(scope, lane, true);
  if (overBudget(scope)) tick(scope, lane.session, { budget_low: true });
  return ended(scope, episode, lane) ?? { action: "proceed", message: turnWarning(scope, lane.session) };
}

/** An agent has stopped talking. That is never refused, and it is the judge who says whether the work is done. */
function onStop(scope: Scope, episode: Episode, { agent, running }: EventOf<"stop">): Outcome {
  const { draft, policy } = scope;
  const { session } = episode;
  if (agent !== undefined) {
    const slot = slotOf(episode, agent);
    if (slot) finishChild(scope, episode, slot);
    return PROCEED;
  }
  abandonCalls(scope, episode, episode);
  if (running) reconcileSlots(scope, episode, running.map(printable));
  if (episode.slots.length > 0) {
    closeBatch(scope, episode);
    draft.event(session, { kind: "parked", note: "subagents are still at work" });
    return PROCEED;
  }
  catchUp(scope, episode);
  const { shadow, violation, ticks } = draft.get(session);
  if (whyOver(scope, session)) return PROCEED;
  const budget_low = overBudget(scope);
  if (policy.judge && !shadow && !violation && !budget_low) {
    const { workspace, rules, judge } = episode;
    return { ...PROCEED, submission: { ticks, workspace, rules, judge } };
  }
  tick(scope, session, { model_done: true, budget_low }, { bits: { judge: "unavailable", judge_ok: "unavailable" } });
  return PROCEED;
}

/** Cancelling undoes nothing: open calls become unknown, and the session stays incomplete. */
function onInterrupt(scope: Scope, episode: Episode, { agent }: EventOf<"interrupt">): void {
  const slot = agent === undefined ? undefined : slotOf(episode, agent);
  if (slot) release(scope, episode, slot, "it was interrupted");
  if (agent !== undefined) return;
  abandonCalls(scope, episode, episode);
  if (whyOver(scope, episode.session)) return;
  closeBatch(scope, episode);
  scope.draft.event(episode.session, { kind: "interrupted" });
}

/** Compaction is never refused, since the client may be unable to go on without it. */
function onCompact(scope: Scope, episode: Episode, { agent, automatic }: EventOf<"compact">): void {
  const lane = laneOf(episode, agent) ?? episode;
  scope.draft.event(lane.session, { kind: "compaction" });
  if (!automatic) return;
  catchUp(scope, lane);
  tick(scope, lane.session, { ctx_high: true });
}

function checkTerms({ draft, event, terms }: Scope, episode: Episode): void {
  const { shadow, violation, ending } = draft.get(episode.session);
  if (violation || ending || (terms.rules === episode.rules && !!shadow === !!event.shadow)) return;
  draft.event(episode.session, {
    kind: "violation",
    note: "the hook settings or the policy changed during the session",
  });
}

function dispatch(scope: Scope): Outcome | void {
  const { event, conversation } = scope;
  const { episode } = conversation;
  if (event.type === "prompt" && event.human && event.agent === undefined) return void openEpisode(scope);
  if (episode) {
    checkTerms(scope, episode);
    expireSlots(scope, episode);
  }
  if (event.type === "call") return onCall(scope, event);
  if (event.type === "result") return onResult(scope, event);
  if (event.type === "prompt" || event.type === "start") {
    const current = currentEpisode(scope);
    return void (event.agent === undefined || admit(scope, current, event.agent));
  }
  if (!episode) return;
  if (event.type === "bypass") {
    return scope.draft.event(episode.session, { kind: "violation", note: "an agent ran without its gates" });
  }
  if (event.type === "turn") return onTurn(scope, episode, event);
  if (event.type === "stop") return onStop(scope, episode, event);
  return event.type === "compact" ? onCompact(scope, episode, event) : onInterrupt(scope, episode, event);
}

/** Ids come from models and clients, and end up in the journal and on terminals. */
function withPrintableIds(event: AgentEvent): AgentEvent {
  const agent = event.agent && printable(event.agent);
  return "call" in event ? { ...event, agent, call: printable(event.call) } : { ...event, agent };
}

/** Turns one event into ticks and records, and decides what the client is told. */
export function mapEvent(context: Omit<Scope, "conversation">): Outcome {
  const { journal, draft } = context;
  const event = withPrintableIds(context.event);
  const key = MEMO.conversation(event.client, event.conversation);
  const known = journal.memo<Conversation>(key);
  const task = `${event.client}-${randomBytes(6).toString("hex")}`;
  const conversation: Conversation = known ?? { task, episodes: 0, used: { calls: 0, tokens: 0 } };
  conversation.workspace ??= event.workspace;
  conversation.used.tokens += event.tokens ?? 0;
  const outcome: Outcome = dispatch({ ...context, event, conversation }) ?? PROCEED;
  if (!conversation.episode) return outcome;

  draft.remember(key, conversation);
  if (!known) draft.remember(MEMO.task(task), key);
  const { session } = conversation.episode;
  if (outcome.submission) draft.remember(MEMO.submission(session), outcome.submission);
  return draft.get(session).shadow ? { ...PROCEED, session } : { ...outcome, session };
}
