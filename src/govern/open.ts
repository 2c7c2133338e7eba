import type { Draft } from "../journal/journal.ts";
import type { OpenRequest } from "../journal/records.ts";
import { parseHex } from "../netlist/bits.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { rulesOf } from "../rules/compile.ts";
import { decisionOf, momentOf } from "../rules/moments.ts";
import { checkClient, identityOf, PROFILES } from "./clients.ts";
import { agentsOf, type MainAgent, type EventScope, type TrackedAgent } from "./conversation.ts";
import type { Activity } from "./observe.ts";
import { abandonCalls, peek, tick, whyOver } from "./ticks.ts";

/** Opens a session for the main agent or a subagent. A tablet that counts turns gets an empty first tick. */
export function openAgent(scope: EventScope, tablet: Tablet, request: OpenRequest): TrackedAgent {
  const { draft, event, conversation, setup } = scope;
  const graded = !!(setup.judge ?? request.job) && !request.parent && !request.shadow;
  const { session } = draft.open(
    { ...request, ...identityOf(event.client, tablet, graded), task: conversation.task },
    tablet,
  );
  draft.event(session, { kind: "ungated", note: PROFILES[event.client].ungated });
  tick(
    draft,
    session,
    { kind: "nothing" },
    { evidence: { digest: event.type === "prompt" ? event.digest : undefined } },
  );
  return { session, open: [], reports: [] };
}

/**
 * Rules remember for a whole conversation, so a later session replays the earlier one, but for the tick that ended it.
 * Rules that have been edited hear of the events that keep their names.
 */
function carryOver(draft: Draft, from: string, to: string): void {
  const [{ ending }, old, rules] = [draft.get(from), draft.tabletOf(from), rulesOf(draft.tabletOf(to))];
  if (!old.rules || !rules) return;
  const known = (names: readonly string[] = []): string[] => names.filter((name) => Object.hasOwn(rules.events, name));
  for (const { seq, inputs, outputs, call, tool } of draft.ticks(from)) {
    const moment = momentOf(old, parseHex(inputs));
    if (seq === ending?.tick || moment.kind === "end") return;
    if (decisionOf(old, parseHex(outputs)).action === "deny") continue;
    const lists = Object.entries(moment).flatMap(([key, value]) => (Array.isArray(value) ? [[key, known(value)]] : []));
    const activity = { ...moment, ...Object.fromEntries(lists) } as Activity;
    if (!peek(draft, to, activity).abort)
      tick(draft, to, activity, { evidence: { call, tool, note: `carried over from ${from}` } });
  }
}

/** The event's job, if it has no session yet. */
function waitingJob({ draft, event: { job, shadow } }: EventScope): string | undefined {
  return job && !shadow && draft.journal.list({ job }).length === 0 ? job : undefined;
}

/** Begins a new session for the main agent. The one before is left as it stands, complete or not. */
export function openMain(scope: EventScope): MainAgent {
  const { draft, event, conversation, setup, limits } = scope;
  const { main: previous, workspace, task } = conversation;
  const fresh = { ...setup, workspace, slots: [], children: 0 };
  // The harness opens its own session.
  if (event.client === "harness") return (conversation.main = { ...fresh, session: task, open: [], reports: [] });

  const { tablet, root } = scope.assign(workspace);
  checkClient(event.client, { tablet, ...limits, reportsFailure: event.reportsFailure });
  if (previous) for (const agent of agentsOf(previous)) abandonCalls(draft, previous, agent);
  const [{ shadow }, job] = [event, waitingJob(scope)];
  const agent = openAgent(scope, tablet, { session: `${task}-${++conversation.sessions}`, job, shadow });
  if (previous) carryOver(draft, previous.session, agent.session);
  return (conversation.main = { ...fresh, ...agent, root });
}

/**
 * The main agent, in the session in which work goes on. Work after a finish, as when a timer wakes the agent, gets a
 * new session under the same budget. After an abort only a person can start one.
 */
export function currentMain(scope: EventScope): MainAgent {
  const { main } = scope.conversation;
  return !main || main.released || scope.draft.get(main.session).ending?.kind === "finish" ? openMain(scope) : main;
}

/** Whether a person's prompt goes on in the present session: one under rules, or a job's that has not ended. */
export function outlastsPrompts(scope: EventScope, { session }: MainAgent): boolean {
  const { draft } = scope;
  return (
    (!!draft.tabletOf(session).rules && !waitingJob(scope)) || (!!draft.get(session).job && !whyOver(draft, session))
  );
}
