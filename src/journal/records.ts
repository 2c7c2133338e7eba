import { z } from "zod";
import { RequestError } from "../errors.ts";
import type { Hex } from "../netlist/bits.ts";
import { isObject } from "../netlist/json.ts";
import { SOURCES } from "./hash-chain.ts";

const id = z.string().regex(/^[A-Za-z0-9][\w.:-]{0,127}$/, "expected 1 to 128 letters, digits or _ . : -");
const text = (most: number): z.ZodString =>
  z
    .string()
    .max(most)
    .regex(/^[^\p{Cc}\p{Bidi_Control}]*$/u, "expected printable text on one line");
/** 32 bytes of hex. `message` is for anything else. */
export const hashOr = (message: string): z.ZodType<Hex, string> =>
  z
    .string()
    .regex(/^(0[xX])?[0-9a-fA-F]{64}$/, message)
    .transform((value): Hex => `0x${value.slice(-64).toLowerCase()}`);
export const hash32 = hashOr("expected 32 bytes of hex");
/** Said of a flag or variable that names a job in another way. The gateway has no chain on which to look up a number. */
export const NEEDS_JOB_ID = `needs the job's full id, 32 bytes of hex, which "tablet job show" prints`;
const bits = z.record(z.string(), z.enum(SOURCES)).describe("Where each input field's value came from");

const evidenceShape = {
  call: text(256).optional().describe("The id of the tool call or subagent"),
  tool: text(256).optional().describe("The tool's name"),
  note: text(500).optional().describe("The caller's own words. Never a prompt, a tool's output or a secret"),
  digest: hash32.optional().describe("A hash of the content, which the journal salts"),
};
const evidence = z.strictObject(evidenceShape).describe("Stays in the journal; a trace holds only its salted hash");

export const openRequest = z.strictObject({
  session: id,
  job: hash32.optional().describe("Binds the session to a job: one session a job"),
  tablet: hash32.optional().describe("Refuse unless the gateway's tablet is this one, or its proved equivalent"),
  shadow: z.boolean().optional().describe("A session that only records, and can never be paid"),
  client: id.optional().describe("What drives the session, with the version of its mapping"),
  task: id.optional().describe("Groups the sessions of one conversation"),
  parent: id.optional().describe("The session that spawned this one"),
  bits: bits.optional(),
});

export const stepRequest = z.strictObject({
  session: id,
  seq: z.int().min(0).describe("The tick's number. 0 opens the session"),
  inputs: z
    .union([z.string(), z.record(z.string(), z.union([z.number(), z.boolean()]).optional())])
    .describe('Hex, names such as "model_done,judge=2", or an object of field values'),
  job: openRequest.shape.job,
  bits: bits.optional(),
  evidence: evidence.optional(),
});

/** What came of a call. `answered`: the model got an answer but we got no receipt, as when a person refuses permission. */
export const OUTCOMES = ["returned", "failed", "answered", "unstarted"] as const;

/** The events that carry nothing but evidence. */
const PLAIN_KINDS = [
  ...(["grant", "refusal", "objection", "unknown", "lost", "ungoverned"] as const),
  ...(["started", "resumed", "reply", "compaction", "parked", "interrupted", "cancelled", "ungated"] as const),
  ...(["paused", "ungraded", "witnessed", "reset", "stop", "violation"] as const),
] as const;
const KINDS: readonly unknown[] = [...PLAIN_KINDS, "receipt", "resolved", "graded", "note", "tick"];

const eventBase = z.strictObject({
  ...evidenceShape,
  deliverable: hash32.optional().describe("The hash of what was graded. The witness signs for no other"),
});
const typedEvent = z.discriminatedUnion("kind", [
  eventBase.extend({ kind: z.enum(PLAIN_KINDS) }),
  eventBase.extend({
    kind: z.enum(["receipt", "resolved"]),
    outcome: z.enum(OUTCOMES).optional(),
    exitCode: z.int().optional(),
  }),
  eventBase.extend({ kind: z.literal("graded"), grade: z.int().min(0).max(2).optional() }),
  eventBase.extend({ kind: z.literal("note"), label: id.optional().describe("A kind of the caller's own") }),
]);

/** Something that happened between ticks. */
export type SessionEvent = z.output<typeof typedEvent>;

/** Callers, and version 1 of the journal, may use a kind of their own, and give a call's outcome as its note. */
export function withType<T extends { kind?: unknown; note?: unknown }>(event: T): T {
  if (!KINDS.includes(event.kind)) return { ...event, kind: "note", label: event.kind ?? "" };
  const outcome = /^re(ceipt|solved)$/.test(event.kind as string) && OUTCOMES.find((it) => it === event.note);
  return outcome ? { outcome, ...event } : event;
}

export const eventRequest = z.preprocess((raw) => (isObject(raw) ? withType(raw) : raw), typedEvent);

export const listRequest = z.strictObject({
  limit: z.coerce.number<number>().int().min(1).max(1_000).default(50),
  before: id.optional().describe("Only sessions opened before this one"),
  job: hash32.optional(),
  task: id.optional(),
  parent: id.optional(),
});

export type Evidence = z.input<typeof evidence>;
export type OpenRequest = z.input<typeof openRequest>;
export type StepRequest = z.input<typeof stepRequest>;
export type ListRequest = z.input<typeof listRequest>;

/** Checks a request, and names the first field that is wrong. */
export function parseRequest<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [{ path, message }] = result.error.issues;
  throw new RequestError(400, `${path.length ? path.join(".") : "the request"}: ${message}`.slice(0, 300));
}

/** Makes a name that a model or a client chose fit for evidence. */
export function printable(name: string): string {
  return name.slice(0, 200).replace(/[\p{Cc}\p{Bidi_Control}]/gu, "?");
}
