import { RefusedError, type RequestError } from "../errors.ts";
import type { Sessions } from "../govern/sessions.ts";
import type { SessionSummary } from "../journal/reader.ts";
import { NOT_STARTED } from "../journal/records.ts";
import { blocks, labelOf, pendingCalls, type Resolution, resolveCall } from "./calls.ts";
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
export async function checkCheckpoints(states: readonly AgentState[], sessions: Sessions, root: string): Promise<void> {
  const saved = new Map(states.map((state) => [state.session, state]));
  const unknown = new Set(
    states
      .flatMap(pendingCalls)
      .filter(blocks)
      .map((call) => call.id),
  );
  async function check({ session, ticks, unresolved }: SessionSummary): Promise<void> {
    const state = saved.get(session);
    const accounted = state ? state.position.seq + (state.asked ? 1 : 0) : 0;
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
  { sessions, resolutions }: { sessions: Sessions; resolutions?: ReadonlyMap<string, Resolution> },
  root: string,
  folder: RunFolder,
): Promise<number> {
  for (const state of states) {
    for (const call of pendingCalls(state).filter(blocks)) {
      const resolution = resolutions?.get(call.id);
      const note = resolution === "not-run" ? NOT_STARTED : "a person says: done";
      for (const session of new Set([state.session, root])) {
        if (resolution) await sessions.event(session, { kind: "resolved", ...labelOf(call), note });
        else if (!(await sessions.summary(session)).unresolved.includes(call.id)) {
          await sessions.event(session, { kind: "unknown", ...labelOf(call) });
        }
      }
      if (!resolution) continue;
      resolveCall(call, resolution);
      await writeCheckpoint(folder.checkpoints, state);
    }
  }
  return states.flatMap(pendingCalls).filter(blocks).length;
}
