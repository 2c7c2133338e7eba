import type { Evidence } from "../journal/records.ts";
import { type Episode, type Lane, lanesOf, type Slot } from "./conversation.ts";
import { openLane, overBudget, type Scope } from "../adapters/episode.ts";
import { abandonCalls, catchUp, peek, tick } from "../adapters/lane.ts";

/**
 * Asks the tablet for a subagent. A request that would only make it wait is refused without a tick: waiting would
 * shut out the parent's own tools, and asking again would count as time passing.
 */
export function requestSlot(
  scope: Scope,
  episode: Episode,
  lane: Lane,
  evidence: Evidence & { call: string },
): Slot | undefined {
  const asked = scope.event.type === "call" && scope.event.call === evidence.call;
  catchUp(scope, lane);
  const inputs = { sub_req: true, budget_low: overBudget(scope, 1) };
  if (peek(scope, lane.session, inputs).wait_sub) return undefined;
  const { spawn_sub } = tick(scope, lane.session, inputs, {
    evidence,
    bits: asked ? undefined : { sub_req: "derived" },
  });
  if (!spawn_sub) return undefined;
  const slot = { call: evidence.call, owner: lane.session, active: Date.now() };
  episode.slots.push(slot);
  return slot;
}

/** The slot of a subagent that has shown itself. */
export function slotOf(episode: Episode, agent: string): Slot | undefined {
  return episode.slots.find(({ child }) => child?.agent === agent);
}

/** The lane of a subagent. One that nobody asked for needs a slot like any other; undefined if it gets none. */
export function admit(scope: Scope, episode: Episode, agent: string): Lane | undefined {
  const waiting = episode.slots.filter(({ child }) => !child);
  const slot =
    slotOf(episode, agent) ??
    waiting.find(({ call }) => call === agent) ??
    waiting.at(0) ??
    requestSlot(scope, episode, episode, { call: agent });
  if (!slot) return undefined;
  const { shadow } = scope.draft.get(episode.session);
  slot.child ??= {
    ...openLane(scope, { session: `${episode.session}.${++episode.children}`, parent: slot.owner, shadow }),
    agent,
  };
  return slot.child;
}

/** Frees a slot and queues its report. `failure` says why the subagent cannot be counted as done. */
export function release(scope: Scope, episode: Episode, slot: Slot, failure?: string): void {
  const { call, owner, child } = slot;
  if (child) abandonCalls(scope, episode, child);
  episode.slots = episode.slots.filter((it) => it !== slot);
  const lane = lanesOf(episode).find(({ session }) => session === owner);
  lane?.reports.push({ failed: failure !== undefined, call, note: failure });
}

/** {@link release} for a subagent that ran, or may have. Without a session of its own it is shown as ungoverned. */
function releaseStarted(scope: Scope, episode: Episode, slot: Slot, failure?: string): void {
  if (!slot.child) scope.draft.event(slot.owner, { kind: "ungoverned", call: slot.call });
  release(scope, episode, slot, failure);
}

/** Ends a subagent's own session. One whose tablet stopped it has failed, whatever it says. */
export function finishChild(scope: Scope, episode: Episode, slot: Slot): void {
  if (!slot.child) return releaseStarted(scope, episode, slot);
  catchUp(scope, slot.child);
  const { finish } = tick(scope, slot.child.session, { model_done: true });
  release(scope, episode, slot, finish ? undefined : "its own tablet stopped it");
}

/** Fails the subagents that have been silent for too long, so that lost stops cannot fill the slots for good. */
export function expireSlots(scope: Scope, episode: Episode): void {
  const own = scope.event.agent && slotOf(episode, scope.event.agent);
  if (own) own.active = Date.now();
  for (const slot of episode.slots) {
    if (Date.now() - slot.active > scope.policy.subagentTimeoutMs) releaseStarted(scope, episode, slot, "it timed out");
  }
}

/** Fails the subagents that the client no longer lists as running. */
export function reconcileSlots(scope: Scope, episode: Episode, running: readonly string[]): void {
  let starting = running.filter((agent) => !slotOf(episode, agent)).length;
  for (const slot of episode.slots) {
    // A subagent that another one is waiting for is not background work, and is not listed.
    if (episode.slots.some(({ child }) => child?.session === slot.owner)) continue;
    const alive = slot.child ? running.includes(slot.child.agent) : starting-- > 0;
    if (!alive) releaseStarted(scope, episode, slot, "it ended without saying so");
  }
}
