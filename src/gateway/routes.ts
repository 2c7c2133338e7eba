import { z } from "zod";
import { conflict } from "../errors.ts";
import { localSessions } from "../govern/sessions.ts";
import type { Journal } from "../journal/journal.ts";
import {
  eventRequest,
  type EventRequest,
  listRequest,
  type ListRequest,
  openRequest,
  type OpenRequest,
  stepRequest,
  type StepRequest,
} from "../journal/records.ts";
import type { JsonObject } from "../netlist/json.ts";
import { chunked } from "./chunked.ts";
import type { Route } from "./route.ts";
import type { Witness } from "./witness.ts";

const summaryReply = z.looseObject({
  session: z.string(),
  tablet: z.string(),
  status: z.enum(["open", "finished", "aborted", "stopped", "violated"]),
  ticks: z.int(),
  state: z.string(),
  head: z.string(),
  evidenceHead: z.string().optional(),
  ending: z.object({ kind: z.enum(["finish", "abort"]), pay: z.int(), code: z.int(), tick: z.int() }).optional(),
  unresolved: z.array(z.string()),
  spotChecks: z.object({ matched: z.int(), mismatched: z.int(), unchecked: z.int() }),
});

const verdictFile = z.looseObject({
  format: z.string(),
  version: z.int(),
  job: z.string(),
  grade: z.int(),
  evidence: z.string(),
  judgeSignature: z.string(),
  witnessSignature: z.string().optional(),
});

const noWitness: Witness = () => {
  throw conflict("this gateway has no key, so it is no witness; start it with TABLET_PRIVATE_KEY or --keystore");
};

/** The routes of sessions. */
export function sessionRoutes(journal: Journal, witness: Witness = noWitness): Route[] {
  const sessions = localSessions(journal);
  const { name, hash } = journal.options.tablet;
  return [
    {
      method: "GET",
      path: "/health",
      summary: "Whether the gateway is up, and the tablet of new sessions",
      open: true,
      reply: z.object({ ok: z.boolean(), tablet: z.string(), name: z.string() }),
      handle: () => ({ ok: true, tablet: hash, name }),
    },
    {
      method: "POST",
      path: "/step",
      summary: "Evaluate one tick and record it. A repeat gets the same answer",
      body: stepRequest,
      reply: z.object({ seq: z.int(), newState: z.string(), outputs: z.string(), actions: z.array(z.string()) }),
      refusals: { 409: "A gap, the same seq with other inputs, a job that is taken, a stopped or unpayable session" },
      handle: ({ body }) => sessions.step(body as StepRequest),
    },
    {
      method: "POST",
      path: "/sessions",
      summary: "Open a session with settings that /step does not take",
      body: openRequest,
      reply: summaryReply,
      refusals: { 409: "The id or the job is taken, or the gateway runs another tablet" },
      handle: ({ body }) => sessions.open(body as OpenRequest),
    },
    {
      method: "GET",
      path: "/sessions",
      summary: "List sessions, newest first",
      query: listRequest,
      reply: z.object({ sessions: z.array(summaryReply) }),
      handle: ({ query }) => ({ sessions: journal.list(query as ListRequest) }),
    },
    {
      method: "GET",
      path: "/sessions/:id",
      summary: "Where a session stands",
      reply: summaryReply,
      handle: ({ params }) => journal.summary(params.id),
    },
    {
      method: "POST",
      path: "/sessions/:id/events",
      summary: "Record something that happened between ticks",
      body: eventRequest,
      reply: z.object({}),
      handle: ({ params, body }) => sessions.event(params.id, body as EventRequest).then(() => ({})),
    },
    {
      method: "GET",
      path: "/sessions/:id/trace",
      summary: "The trace file",
      handle: ({ params }) => chunked(journal.traceLines(journal.summary(params.id).session)),
    },
    {
      method: "POST",
      path: "/sessions/:id/cosign",
      summary: "As witness, sign a verdict that matches the ended session",
      body: verdictFile,
      reply: verdictFile,
      refusals: { 409: "The witness will not sign this verdict", 502: "The chain could not be asked" },
      handle: ({ params, body = {} }) => witness(journal.summary(params.id).session, body as JsonObject),
    },
  ];
}
