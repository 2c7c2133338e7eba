import type { Evidence } from "../journal/records.ts";
import { agentsOf, type MainAgent, overBudget, type EventScope, type Slot, type TrackedAgent } from "./conversation.ts";
import { grants } from "./observe.ts";
import { openAgent } from "./open.ts";
import { abandonCalls, catchUp, peek, tick } from "./ticks.ts";

/**
 * Asks the tablet for a subagent. A request that would only make it wait is refused without a tick: waiting would
 * shut out the parent's own tools, and asking again would count as time passing.
 */
export function requestSlot(
  scope: EventScope,
  main: MainAgent,
  parent: TrackedAgent,
  evidence: Evidence & { call: string },
): Slot | undefined {
  const { draft, event } = scope;
  // Rules have had their say on the call that spawns it.
  if (!draft.tabletOf(main.session).rules) {
    catchUp(draft, parent);
    const activity = { kind: "spawn", spent: overBudget(scope, 1) } as const;
    if (peek(draft, parent.session, activity).wait_sub) return undefined;
    const bits = event.type === "call" && event.call === evidence.call ? undefined : ({ sub_req: "derived" } as const);
    if (!grants(tick(draft, parent.session, activity, { evidence, bits }), activity)) return undefined;
  }
  const slot = { call: evidence.call, owner: parent.session, active: Date.now() };
  main.slots.push(slot);
  return slot;
}

/** The slot of a subagent that has shown itself. */
export function slotOf(main: MainAgent, agent: string): Slot | undefined {
  return main.slots.find(({ child }) => child?.agent === agent);
}

/** The main agent, or a subagent by its name. */
export function agentNamed(main: MainAgent, agent: string | undefined): TrackedAgent | undefined {
  return agent === undefined ? main : slotOf(main, agent)?.child;
}

/** A subagent, with a slot. One that nobody asked for needs a slot like any other; undefined if it gets none. */
export function admit(scope: EventScope, main: MainAgent, agent: string): TrackedAgent | undefined {
  const waiting = main.slots.filter(({ child }) => !child);
  const slot =
    slotOf(main, agent) ??
    waiting.find(({ call }) => call === agent) ??
    waiting.at(0) ??
    requestSlot(scope, main, main, { call: agent });
  if (!slot) return undefined;
  const [{ shadow }, tablet] = [scope.draft.get(main.session), scope.draft.tabletOf(main.session)];
  const own = (): TrackedAgent =>
    openAgent(scope, tablet, { session: `${main.session}.${++main.children}`, parent: slot.owner, shadow });
  slot.child ??= { ...(tablet.rules ? { session: main.session, open: [], reports: [] } : own()), agent };
  return slot.child;
}

/** Frees a slot and queues its report. `failure` says why the subagent cannot be counted as done. */
export function release(scope: EventScope, main: MainAgent, slot: Slot, failure?: string): void {
  const { call, owner, child } = slot;
  if (child) abandonCalls(scope.draft, main, child);
  main.slots = main.slots.filter((it) => it !== slot);
  const parent = agentsOf(main).find(({ session }) => session === owner);
  parent?.reports.push({ failed: failure !== undefined, call, note: failure });
}

/** {@link release} for a subagent that ran, or may have. Without a session of its own it is shown as ungoverned. */
function releaseStarted(scope: EventScope, main: MainAgent, slot: Slot, failure?: string): void {
  if (!slot.child) scope.draft.event(slot.owner, { kind: "ungoverned", call: slot.call });
  release(scope, main, slot, failure);
}

/** Ends a subagent's own session. One whose tablet stopped it has failed, whatever it says. */
export function finishChild(scope: EventScope, main: MainAgent, slot: Slot): void {
  if (!slot.child) return releaseStarted(scope, main, slot);
  if (slot.child.session === main.session) return release(scope, main, slot);
  catchUp(scope.draft, slot.child);
  const { finish } = tick(scope.draft, slot.child.session, { kind: "answer" });
  release(scope, main, slot, finish ? undefined : "its own tablet stopped it");
}

/** Fails the subagents that have been silent for too long, so that lost stops cannot fill the slots for good. */
export function expireSlots(scope: EventScope, main: MainAgent): void {
  const own = scope.event.agent && slotOf(main, scope.event.agent);
  if (own) own.active = Date.now();
  for (const slot of main.slots) {
    if (Date.now() - slot.active > scope.limits.subagentTimeoutMs) releaseStarted(scope, main, slot, "it timed out");
  }
}

/** Fails the subagents that the client no longer lists as running. */
export function reconcileSlots(scope: EventScope, main: MainAgent, running: readonly string[]): void {
  let starting = running.filter((agent) => !slotOf(main, agent)).length;
  for (const slot of main.slots) {
    // A subagent that another one is waiting for is not background work, and is not listed.
    if (slot.owner !== main.session && main.slots.some(({ child }) => child?.session === slot.owner)) continue;
    const alive = slot.child ? running.includes(slot.child.agent) : starting-- > 0;
    if (!alive) releaseStarted(scope, main, slot, "it ended without saying so");
  }
}
