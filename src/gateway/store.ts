import { RequestError } from "../errors.ts";
import { localSessions, type Sessions } from "../govern/sessions.ts";
import { openJournal } from "../journal/journal.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { findGateway } from "./call.ts";
import { gatewayClient, type GatewayClient } from "./client.ts";

/** The sessions of a data directory. */
export interface SessionStore {
  sessions: Sessions;
  /** The gateway, if one holds the directory. Only it can sign as witness. */
  gateway?: GatewayClient;
  close: () => void;
}

const LOCKED = 423;

/**
 * Opens a data directory's journal or, if `tablet serve` is its writer, connects to that.
 * @example const { sessions, close } = openSessionStore(".tablet", tablet)
 */
export function openSessionStore(directory: string, tablet: Tablet): SessionStore {
  try {
    const journal = openJournal({ directory, tablet });
    return { sessions: localSessions(journal), close: () => journal.close() };
  } catch (error) {
    if (!(error instanceof RequestError) || error.status !== LOCKED) throw error;
  }
  try {
    const gateway = gatewayClient(findGateway(directory));
    return { sessions: gateway, gateway, close: () => {} };
  } catch {
    const advice = 'to run several tasks at once, start "tablet serve" first, or give each its own --data';
    throw new RequestError(LOCKED, `another run is writing to ${directory}; ${advice}`);
  }
}
