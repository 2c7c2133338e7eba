import { randomBytes } from "node:crypto";
import { messageOf } from "../errors.ts";
import type { Draft } from "../journal/journal.ts";
import type { JournalReader } from "../journal/reader.ts";
import { printable } from "../journal/records.ts";
import { isPaused } from "../journal/session.ts";
import { parseHex } from "../netlist/bits.ts";
import { decodeFields } from "../netlist/pins.ts";
import { checkClient } from "./clients.ts";
import {
  type ConversationState,
  KEYS,
  type MainAgent,
  overBudget,
  type Pause,
  type EventScope,
  type TrackedAgent,
} from "./conversation.ts";
import { type AgentEvent, type EventOf, type GateDecision, PROCEED } from "./events.ts";
import { ended, onCall, onResult } from "./gate.ts";
import { currentMain, openMain, outlastsPrompts } from "./open.ts";
import { explainStopping } from "./rules.ts";
import { admit, agentNamed, expireSlots, finishChild, reconcileSlots, release, slotOf } from "./subagents.ts";
import { abandonCalls, catchUp, closeBatch, tick, whyOver } from "./ticks.ts";

/** A decision. `paused` says that this event has paused the session, whose work can now be frozen and graded. */
export type MappedEvent = GateDecision & { paused?: boolean };

/** The user is told when this many turns are left. */
const TURN_WARNING = 25;

function turnWarning({ draft }: EventScope, session: string): string | undefined {
  const [{ pins, legend }, { state, job }] = [draft.tabletOf(session), draft.get(session)];
  const left = legend.caps.turns - decodeFields(pins.state, parseHex(state)).turns;
  return left === TURN_WARNING
    ? `${left} turns are left in this session${job ? "" : "; a new prompt opens another"}`
    : undefined;
}

/** The agent has gone on, so its calls are over. Of those with no result, some are known to have been answered. */
function closeCalls(scope: EventScope, main: MainAgent, agent: TrackedAgent, answered: readonly string[] = []): void {
  const answers = new Set(answered.map(printable));
  for (const { call } of agent.open.filter((it) => it.silentFailure || answers.has(it.call))) {
    onResult(scope, call, { outcome: "answered" });
  }
  abandonCalls(scope.draft, main, agent);
}

/** The model is about to be called again. */
function onTurn(scope: EventScope, main: MainAgent, event: EventOf<"turn">): GateDecision {
  const { draft } = scope;
  const agent = agentNamed(main, event.agent);
  if (!agent || draft.get(main.session).ending?.kind === "finish") return PROCEED;
  closeCalls(scope, main, agent, event.answered);
  closeBatch(draft, agent, true);
  if (overBudget(scope)) tick(draft, agent.session, { kind: "nothing", spent: true });
  return ended(scope, main, agent) ?? { ...PROCEED, message: turnWarning(scope, agent.session) };
}

/** Sends the agent back, once for each prompt, if a rule would withhold its pay. */
function onStopping({ draft, event }: EventScope, main: MainAgent): GateDecision {
  const { session, reminded, slots } = main;
  if (event.agent || reminded || slots.length || whyOver(draft, session) || !draft.tabletOf(session).rules)
    return PROCEED;
  const message = explainStopping(draft, session);
  main.reminded = !!message;
  return message ? { action: "refuse", message } : PROCEED;
}

/** Pauses the main session, so that its next tick can be the one that takes the grade. */
export function pauseSession(draft: Draft, task: string, main: MainAgent, background?: boolean): void {
  const { session, workspace, judge } = main;
  draft.event(session, { kind: "paused" });
  draft.keep(KEYS.submission(session), { workspace, judge, background } satisfies Pause, task);
}

/** An agent has stopped talking. That is never refused, and it is the judge who says whether the work is done. */
function onStop(scope: EventScope, main: MainAgent, { agent, running, background }: EventOf<"stop">): MappedEvent {
  const { draft, setup, conversation } = scope;
  const { session } = main;
  if (agent !== undefined) {
    const slot = slotOf(main, agent);
    if (slot?.child) closeCalls(scope, main, slot.child);
    if (slot) finishChild(scope, main, slot);
    return PROCEED;
  }
  closeCalls(scope, main, main);
  if (running) reconcileSlots(scope, main, running.map(printable));
  if (main.slots.length > 0) {
    closeBatch(draft, main);
    draft.event(session, { kind: "parked", note: "subagents are still at work" });
    return PROCEED;
  }
  catchUp(draft, main);
  if (whyOver(draft, session)) return PROCEED;
  const { shadow, violation, job } = draft.get(session);
  const spent = overBudget(scope);
  if (draft.tabletOf(session).rules || ((setup.judge ?? job) && !shadow && !violation && !spent)) {
    pauseSession(draft, conversation.task, main, background);
    return { ...PROCEED, paused: true };
  }
  tick(draft, session, { kind: "answer", spent }, { bits: { judge: "unavailable", judge_ok: "unavailable" } });
  return PROCEED;
}

/** Cancelling undoes nothing: open calls become unknown, and the session stays incomplete. */
function onInterrupt(scope: EventScope, main: MainAgent, { agent, exit }: EventOf<"interrupt">): GateDecision {
  const { draft } = scope;
  const slot = agent === undefined ? undefined : slotOf(main, agent);
  if (slot) release(scope, main, slot, "it was interrupted");
  if (agent !== undefined) return PROCEED;
  abandonCalls(draft, main, main);
  if (!whyOver(draft, main.session) && !isPaused(draft.get(main.session))) {
    closeBatch(draft, main);
    draft.event(main.session, { kind: "interrupted" });
  }
  // Clients report success whatever a hook said, so the reason is given once more as they close.
  return (exit && draft.get(main.session).ending?.kind !== "finish" && ended(scope, main)) || PROCEED;
}

/** Compaction is never refused, since the client may be unable to go on without it. */
function onCompact({ draft }: EventScope, main: MainAgent, event: EventOf<"compact">): void {
  const agent = agentNamed(main, event.agent) ?? main;
  draft.event(agent.session, { kind: "compaction" });
  if (!event.automatic) return;
  catchUp(draft, agent);
  tick(draft, agent.session, { kind: "nothing", crowded: true });
}

/** A person has spoken. */
function onPrompt(scope: EventScope, { client, digest, reportsFailure }: EventOf<"prompt">): GateDecision {
  const { draft, conversation, limits } = scope;
  const earlier = conversation.main;
  const main = earlier && outlastsPrompts(scope, earlier) ? currentMain(scope) : openMain(scope);
  const tablet = draft.tabletOf(main.session);
  const notice = checkClient(client, { tablet, ...limits, reportsFailure });
  if (main === earlier) abandonCalls(draft, main, main);
  main.reminded = false;
  tick(draft, main.session, { kind: "prompt" }, { evidence: { digest } });
  const { job } = draft.get(main.session);
  const bound =
    job &&
    `This is the one session of job ${job}, and is paid only if ${tablet.name} (${tablet.hash}) is that job's tablet.`;
  return {
    ...PROCEED,
    message:
      main !== earlier || client === "harness" ? [notice, bound].filter(Boolean).join(" ") : whatToRenew(scope, main),
  };
}

/** What a person should know as a prompt goes on in an earlier session: that it is over, or that its rules are old. */
function whatToRenew({ draft, conversation, assign }: EventScope, { session }: MainAgent): string | undefined {
  const [{ job, tablet }, over] = [draft.get(session), whyOver(draft, session)];
  const reset = `run: tablet sessions ${session} --reset`;
  const renew = job
    ? `${reset}. The job has no other session, so that work is unpaid`
    : `start a new conversation, or ${reset}`;
  if (over) return `the session ${over}, so no tools will run. To go on, ${renew}`;
  try {
    if (job || assign(conversation.workspace).tablet.hash === tablet) return undefined;
    return `the rules have changed, but a session keeps its own. To take them up, ${renew}`;
  } catch (error) {
    return `this session keeps its rules, but no new one can start: ${messageOf(error)}`;
  }
}

/** Records a change to what governs an open session. What it opened without, it takes on. */
function checkSetup({ draft, event, setup }: EventScope, main: MainAgent): void {
  const { shadow, violation, ending } = draft.get(main.session);
  if (violation || ending) return;
  if (!main.policy) Object.assign(main, { policy: setup.policy, judge: main.judge ?? setup.judge });
  const settings = ((main.settings ??= {})[event.client] ??= event.settings);
  if (settings === event.settings && (setup.policy ?? main.policy) === main.policy && !!shadow === !!event.shadow)
    return;
  draft.event(main.session, { kind: "violation", note: "the hook settings or the policy changed during the session" });
}

function dispatch(scope: EventScope): MappedEvent | void {
  const { draft, event, conversation } = scope;
  const { main } = conversation;
  if (event.type === "prompt" && event.human && event.agent === undefined) return onPrompt(scope, event);
  if (main) {
    checkSetup(scope, main);
    expireSlots(scope, main);
  }
  if (event.type === "call") return onCall(scope, event);
  if (event.type === "result") return onResult(scope, event.call, event);
  if (event.type === "prompt" || event.type === "start") {
    const current = currentMain(scope);
    return void (event.agent === undefined || admit(scope, current, event.agent));
  }
  if (!main) return;
  if (event.type === "bypass")
    return draft.event(main.session, { kind: "violation", note: "an agent ran without its gates" });
  if (event.type === "turn") return onTurn(scope, main, event);
  if (event.type === "stopping") return onStopping(scope, main);
  if (event.type === "stop") return onStop(scope, main, event);
  return event.type === "compact" ? onCompact(scope, main, event) : onInterrupt(scope, main, event);
}

/** The key of an event's conversation. A job has one session, so every conversation that works on it joins the first. */
export function conversationKey(journal: JournalReader, { job, shadow, client, conversation }: AgentEvent): string {
  const [session] = job && !shadow ? journal.list({ job }) : [];
  const own = KEYS.conversation(client, conversation);
  const joined = (session?.task && journal.kept(KEYS.task(session.task))) || journal.kept(own);
  return typeof joined === "string" ? joined : own;
}

/** The one path from an agent's event to ticks and records, and to what its client is told. */
export function mapEvent(context: Omit<EventScope, "conversation">): MappedEvent {
  const { draft } = context;
  // Ids come from models and clients, and end up in the journal and on terminals.
  const event = { ...context.event, agent: context.event.agent && printable(context.event.agent) };
  if ("call" in event) event.call = printable(event.call);
  const key = conversationKey(draft.journal, event);
  const known = draft.journal.kept<ConversationState>(key);
  const task =
    known?.task ??
    (event.client === "harness" ? event.conversation : `${event.client}-${randomBytes(6).toString("hex")}`);
  const conversation = known ?? { task, sessions: 0, used: { calls: 0, tokens: 0 } };
  conversation.workspace ??= event.workspace;
  conversation.used.tokens += event.tokens ?? 0;
  const scope = { ...context, event, conversation };
  const violated = conversation.main && draft.get(conversation.main.session).violation;
  const mapped: MappedEvent = dispatch(scope) ?? PROCEED;
  if (!conversation.main) return mapped;

  checkSetup(scope, conversation.main);
  draft.keep(key, conversation, task);
  if (!known) draft.keep(KEYS.task(task), key, task);
  const own = KEYS.conversation(event.client, event.conversation);
  if (own !== key) draft.keep(own, key, task);
  const { session, shadow, violation } = draft.get(conversation.main.session);
  if (shadow) return { ...PROCEED, session };
  const news = violation && !violated ? `session ${session} can no longer be paid: ${violation}` : undefined;
  return { ...mapped, message: [mapped.message, news].filter(Boolean).join(" Also, ") || undefined, session };
}
