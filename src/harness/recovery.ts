import { RefusedError, type RequestError } from "../errors.ts";
import { resultEvent, sessionsFor } from "../govern/calls.ts";
import type { Sessions } from "../govern/sessions.ts";
import type { SessionSummary } from "../journal/reader.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { blocks, grantOf, labelOf, pendingCalls, type Resolution, resolveCall } from "./calls.ts";
import { type AgentState, writeCheckpoint } from "./checkpoint.ts";
import type { RunFolder } from "./folder.ts";

/** A session, or undefined if it never opened. */
function findSession(sessions: Sessions, id: string): Promise<SessionSummary | undefined> {
  return sessions
    .summary(id)
    .catch((error: RequestError) => (error.status === 404 ? undefined : Promise.reject(error)));
}

/**
 * Refuses to go on from checkpoints that are behind the journal. Recorded ticks would be answered again, and their
 * calls made twice. A checkpoint is saved before each tick, so the journal can be ahead by that one tick only.
 */
export async function checkCheckpoints(
  states: readonly AgentState[],
  { sessions, tablet }: { sessions: Sessions; tablet: Tablet },
  root: string,
): Promise<void> {
  const saved = new Map(states.map((state) => [state.session, state]));
  const unknown = new Set(
    states
      .flatMap(pendingCalls)
      .filter(blocks)
      .map((call) => call.id),
  );
  async function check({ session, ticks, unresolved }: SessionSummary): Promise<void> {
    const state = saved.get(session);
    // Rules are told each call's id, and themselves refuse one that has been made before.
    const accounted = state ? (tablet.rules ? ticks : state.position.seq + (state.asked ? 1 : 0)) : 0;
    if (ticks > accounted || unresolved.some((call) => !unknown.has(call))) {
      throw new RefusedError(
        `the checkpoint of session ${session} is missing or older than the journal, so going on could repeat calls; ` +
          `restore runs/${root}/checkpoints, or start a new session`,
      );
    }
    for (let n = 1; ; n++) {
      const child = await findSession(sessions, `${session}.s${n}`);
      if (child) await check(child);
      else if (n > (state?.counts.subagents ?? 0)) return;
    }
  }
  await check(await sessions.summary(root));
}

/**
 * Records each call of unknown effect, or its resolution, in its own session and in the main one, whose pay it holds.
 * @returns how many remain unknown
 */
export async function accountForCalls(
  states: readonly AgentState[],
  {
    sessions,
    tablet,
    resolutions,
  }: { sessions: Sessions; tablet: Tablet; resolutions?: ReadonlyMap<string, Resolution> },
  root: string,
  folder: RunFolder,
): Promise<number> {
  for (const state of states) {
    for (const call of pendingCalls(state).filter(blocks)) {
      const resolution = resolutions?.get(call.id);
      const outcome = resolution === "not-run" ? "unstarted" : "returned";
      const event = resolution
        ? ({ kind: "resolved", ...labelOf(call), outcome } as const)
        : resultEvent(grantOf(call), { outcome: "unknown" });
      for (const session of sessionsFor(event, tablet.rules ? root : state.session, await sessions.summary(root))) {
        if (resolution || !(await sessions.summary(session)).unresolved.includes(call.id))
          await sessions.event(session, event);
      }
      if (!resolution) continue;
      resolveCall(call, resolution);
      await writeCheckpoint(folder.checkpoints, state);
    }
  }
  return states.flatMap(pendingCalls).filter(blocks).length;
}
