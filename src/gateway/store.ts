import { RequestError } from "../errors.ts";
import { bundledTablet } from "../files/tablets.ts";
import { localSessions, type Sessions } from "../govern/sessions.ts";
import { LOCKED } from "../journal/database.ts";
import { openJournal } from "../journal/journal.ts";
import { DEFAULT_TABLET } from "../netlist/known.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { findGateway } from "./call.ts";
import { gatewayClient, type GatewayClient } from "./client.ts";
import type { Overrides } from "./governor.ts";

/** The sessions of a data directory. */
export interface SessionStore {
  sessions: Sessions;
  overrides: Overrides;
  /** The gateway, if one holds the directory. Only it can sign as witness. */
  gateway?: GatewayClient;
  close: () => void;
}

/**
 * Opens a data directory's journal or, if `tablet serve` is its writer, connects to that.
 * @example const { sessions, close } = openSessionStore(".tablet", tablet)
 */
export function openSessionStore(directory: string, tablet: Tablet = bundledTablet(DEFAULT_TABLET)): SessionStore {
  try {
    const journal = openJournal({ directory, tablet });
    // Loaded on demand: a run has no use for it.
    const local = async (): Promise<Overrides> => (await import("./governor.ts")).createGovernor(journal);
    const overrides: Overrides = {
      regrade: async (session) => (await local()).regrade(session),
      pause: async (session) => (await local()).pause(session),
      reset: async (session) => (await local()).reset(session),
    };
    return { sessions: localSessions(journal), overrides, close: () => journal.close() };
  } catch (error) {
    if (!(error instanceof RequestError) || error.status !== LOCKED) throw error;
  }
  try {
    const gateway = gatewayClient(findGateway(directory));
    return { sessions: gateway, overrides: gateway, gateway, close: () => {} };
  } catch {
    const advice = 'to run several tasks at once, start "tablet serve" first, or give each its own data folder';
    throw new RequestError(LOCKED, `another run is writing to ${directory}; ${advice}`);
  }
}

/** Records a person's word that they have checked a session's calls of unknown effect. Gives how many there were. */
export async function resolveCalls(sessions: Sessions, id: string): Promise<number> {
  const { unresolved } = await sessions.summary(id);
  for (const call of unresolved) await sessions.event(id, { kind: "resolved", call, note: "checked by a person" });
  return unresolved.length;
}
