import type { SessionEvent } from "../journal/records.ts";
import type { Session } from "../journal/session.ts";
import type { Hex } from "../netlist/bits.ts";
import type { EventOf } from "./events.ts";

/** A call that was granted. */
export interface GrantedCall {
  /** Its name in the journal, which no other call of the conversation has. */
  key: string;
  tool: string;
  /** It changes nothing, or may safely be made again, so a lost result holds no pay. */
  readOnly?: boolean;
}

/** What became of a call. What the tool printed sets no bit, and is kept only as a salted hash. */
export type CallResult = Pick<EventOf<"result">, "outcome" | "exitCode" | "digest">;

/** The record of a call's grant. It must be on disk before the call starts. */
export function grantEvent({ key: call, tool }: GrantedCall, digest: string | undefined): SessionEvent {
  return { kind: "grant", call, tool, digest: digest as Hex };
}

/** The record of a call's result. */
export function resultEvent({ key: call, tool, readOnly }: GrantedCall, result: CallResult): SessionEvent {
  const { outcome, exitCode, digest } = result;
  if (outcome === "unknown") return { kind: readOnly ? "lost" : "unknown", call, tool };
  return { kind: "receipt", call, tool, outcome, exitCode, digest: digest as Hex };
}

/** Where a call's record goes: in its own session, and in the main one if it places or lifts a hold on that one's pay. */
export function sessionsFor(event: SessionEvent, own: string, main: Pick<Session, "session" | "unresolved">): string[] {
  const holds = event.kind === "unknown" || main.unresolved.includes(event.call as string);
  return holds && own !== main.session ? [own, main.session] : [own];
}
