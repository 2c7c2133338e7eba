import { findGateway } from "../gateway/call.ts";
import { gatewayClient, type GatewayClient } from "../gateway/client.ts";
import { GatewayError } from "../gateway/errors.ts";
import { openJournal } from "../gateway/journal.ts";
import { localSessions, type Sessions } from "../gateway/sessions.ts";
import type { Tablet } from "../netlist/tablet.ts";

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
    if (!(error instanceof GatewayError) || error.status !== LOCKED) throw error;
  }
  try {
    const gateway = gatewayClient(findGateway(directory));
    return { sessions: gateway, gateway, close: () => {} };
  } catch {
    const advice = 'to run several tasks at once, start "tablet serve" first, or give each its own --data';
    throw new GatewayError(LOCKED, `another run is writing to ${directory}; ${advice}`);
  }
}
