import { createHash } from "node:crypto";
import type { Hex } from "../netlist/bits.ts";
import type { Column } from "../trace/trace.ts";

/** Where an input's value came from. An input with no label is the caller's own word. */
export const SOURCES = ["observed", "derived", "configured", "unavailable"] as const;
export type InputSource = (typeof SOURCES)[number];

/** A source for each input field, by name. */
export type Provenance = Readonly<Record<string, InputSource>>;

/** What is fixed when a session opens. It starts the hash chain, so none of it can be edited afterwards. */
export interface Identity {
  session: string;
  tablet: Hex;
  job?: Hex;
  shadow?: boolean;
  client?: string;
  bits?: Provenance;
}

/** A tick as it is published. `evidence` stands for every private record up to and including this tick. */
export interface PublicTick extends Record<Column, Hex> {
  evidence: Hex;
  bits?: Provenance;
}

/** The SHA-256 of a text, or of any other value's JSON. Pass this as evidence in place of the content itself. */
export function digestOf(value: unknown): Hex {
  const text = typeof value === "string" ? value : JSON.stringify(value ?? null);
  return `0x${createHash("sha256").update(text).digest("hex")}`;
}

const labels = (bits: Provenance = {}): string[] =>
  Object.entries(bits)
    .map(([name, source]) => `${name}=${source}`)
    .sort();

/** The head of a session with no ticks. */
export function firstHead({ session, tablet, job, shadow, client, bits }: Identity): Hex {
  return digestOf(["agent-tablet/session/1", session, tablet, job ?? null, !!shadow, client ?? null, labels(bits)]);
}

/** The head after one more tick. */
export function nextHead(head: Hex, { state, inputs, newState, outputs, evidence, bits }: PublicTick): Hex {
  return digestOf([head, state, inputs, newState, outputs, evidence, labels(bits)]);
}

/** The statuses that a replay cannot show, and so the chain must. */
export const SEALED_STATUSES = ["violated", "stopped", "paused"] as const;

/** A head as a trace's header gives it. With such a status it takes that in, so that the status cannot be edited out. */
export function sealHead(head: Hex, status: unknown): Hex {
  return SEALED_STATUSES.some((it) => it === status) ? digestOf([head, status]) : head;
}
