import { randomUUID } from "node:crypto";
import type { z } from "zod";
import { conflict, quote, TabletError } from "../errors.ts";
import { formatCount, plural } from "../format.ts";
import { type Hex, parseHex, toHex } from "../netlist/bits.ts";
import { type Ending, endingOf } from "../netlist/ending.ts";
import { fieldsOf } from "../netlist/pins.ts";
import { step, zeroState } from "../netlist/step.ts";
import type { Tablet } from "../netlist/tablet.ts";
import type { Column } from "../trace/trace.ts";
import { digestOf, firstHead, type Identity, nextHead, type Provenance } from "./hash-chain.ts";
import type { Evidence, openRequest, SessionEvent } from "./records.ts";

/** The most ticks in one session. Its trace still fits the size up to which a hash chain is checked. */
export const MAX_SESSION_TICKS = 262_144;
/** The most ticks and events in one session. A `stop` or `violation` is taken even past it. */
const MAX_RECORDS = 1_000_000;
/** The most calls of unknown effect that one session keeps track of. */
const MAX_UNRESOLVED = 1_000;

/** Where a session stands. Everything in it follows from the session's records. */
export interface Session extends Identity {
  task?: string;
  parent?: string;
  /** Milliseconds since 1970. */
  opened: number;
  updated: number;
  ticks: number;
  records: number;
  state: Hex;
  /** The end of the public hash chain, over ticks. */
  head: Hex;
  /** The end of the private hash chain, over ticks and events with their evidence. */
  log: Hex;
  ending?: Ending & { tick: number };
  /** `head` as of the tick that ended the session: what a verdict names. */
  evidenceHead?: Hex;
  /** `head` as of the agent's last pause. While the two are equal, the session lacks only its grade. */
  pausedAt?: Hex;
  /** The hash of what the judge graded. */
  deliverable?: Hex;
  /** Why the session takes no more ticks. */
  stopped?: string;
  /** Why the record cannot be trusted. */
  violation?: string;
  /** Calls whose effect is unknown. They hold pay. */
  unresolved: string[];
}

interface Stamp {
  /** The tick's number; for an event, the number of the next tick. */
  seq: number;
  at: number;
  salt: string;
  /** The private chain's head after this record. */
  log: Hex;
}

export interface TickRecord extends Stamp, Evidence, Record<Column, Hex> {
  kind: "tick";
  bits?: Provenance;
}

export type JournalRecord = TickRecord | (SessionEvent & Stamp);

/** What a caller says about one tick. */
export interface TickRequest {
  inputs: Uint8Array;
  bits?: Provenance;
  evidence?: Evidence;
}

function checkProvenance(tablet: Tablet, bits: Provenance = {}): void {
  const stray = Object.keys(bits).find((name) => !fieldsOf(tablet.pins.inputs).has(name));
  if (stray !== undefined) throw new TabletError(`bits: ${tablet.name} has no input named ${quote(stray)}`);
}

/** A session with no ticks. */
export function newSession(tablet: Tablet, request: z.output<typeof openRequest>): Session {
  checkProvenance(tablet, request.bits);
  if (request.shadow && request.job) throw conflict("a shadow session can never be paid, so it takes no job");
  const identity = { ...request, tablet: tablet.hash };
  const [head, now] = [firstHead(identity), Date.now()];
  const state = toHex(zeroState(tablet));
  return { ...identity, opened: now, updated: now, ticks: 0, records: 0, state, head, log: head, unresolved: [] };
}

/** Why a session must not be paid, or undefined if nothing stands in the way. */
export function payObstacle({ shadow, stopped, violation, unresolved }: Session): string | undefined {
  if (shadow) return "it is a shadow session";
  if (violation) return `its record is violated (${violation})`;
  if (stopped) return `it was stopped (${stopped})`;
  return unresolved.length ? `the effect of ${plural(unresolved.length, "call")} is unknown` : undefined;
}

/** Whether the agent is done, and nothing stands between the session and its grade. */
export function isPaused(session: Session): boolean {
  return session.pausedAt === session.head && !payObstacle(session);
}

/** One word for a list of sessions. */
export function statusOf(session: Session): "open" | "finished" | "aborted" | "stopped" | "violated" {
  if (session.violation) return "violated";
  if (session.stopped) return "stopped";
  return session.ending ? (`${session.ending.kind}ed` as const) : "open";
}

function append<T extends Evidence & { kind: string }>(session: Session, body: T): T & Stamp {
  if (session.records >= MAX_RECORDS && body.kind !== "stop" && body.kind !== "violation") {
    throw conflict(`the session has reached the limit of ${formatCount(MAX_RECORDS)} records`);
  }
  const salt = randomUUID();
  const record = {
    ...body,
    digest: body.digest && digestOf(salt + body.digest),
    seq: session.ticks,
    at: Date.now(),
    salt,
  };
  session.log = digestOf([session.log, record]);
  session.records++;
  session.updated = record.at;
  return { ...record, log: session.log };
}

/** Evaluates one tick and moves the session on. The pay pins of a session that must not be paid are never set. */
export function applyTick(tablet: Tablet, session: Session, seen: TickRequest): TickRecord {
  if (session.ticks >= MAX_SESSION_TICKS)
    throw conflict(`the session has reached the limit of ${formatCount(MAX_SESSION_TICKS)} ticks`);
  checkProvenance(tablet, seen.bits);
  const { newState, outputs } = step(tablet, parseHex(session.state), seen.inputs);
  const ending = session.ending ? undefined : endingOf(tablet, outputs);
  const obstacle = ending?.pay && payObstacle(session);
  if (obstacle) throw conflict(`the session cannot finish with pay: ${obstacle}`);

  const record = append(session, {
    kind: "tick" as const,
    state: session.state,
    inputs: toHex(seen.inputs),
    newState: toHex(newState),
    outputs: toHex(outputs),
    bits: seen.bits,
    ...seen.evidence,
  });
  session.head = nextHead(session.head, { ...record, evidence: record.log });
  session.state = record.newState;
  if (ending) [session.ending, session.evidenceHead] = [{ ...ending, tick: session.ticks }, session.head];
  session.ticks++;
  return record;
}

/** Records something that happened between ticks. A stop and a violation are final. */
export function applyEvent(session: Session, event: SessionEvent): JournalRecord {
  const { kind, call, note } = event;
  if (kind === "grant" && call !== undefined && session.unresolved.includes(call)) {
    throw conflict(`the effect of call ${quote(call)} is unknown; resolve it, or give the new call an id of its own`);
  }
  if (kind === "paused" && !session.ending) [session.pausedAt, session.deliverable] = [session.head, undefined];
  if (event.deliverable && !session.ending) session.deliverable = event.deliverable;
  if (kind === "stop") session.stopped ??= note || "no reason given";
  if (kind === "violation") session.violation ??= note || "no reason given";
  if (kind === "unknown") {
    if (call === undefined) throw new TabletError(`call: an "unknown" event must name its call`);
    if (session.unresolved.length >= MAX_UNRESOLVED) session.violation ??= "too many calls of unknown effect";
    else if (!session.unresolved.includes(call)) session.unresolved.push(call);
  }
  if (kind === "receipt" || kind === "resolved") session.unresolved = session.unresolved.filter((it) => it !== call);
  return append(session, event);
}
