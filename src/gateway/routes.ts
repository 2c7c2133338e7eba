import { Readable } from "node:stream";
import { z } from "zod";
import { conflict } from "../errors.ts";
import { MAX_FILE_BYTES } from "../files/io.ts";
import { agentEvent, type AgentEvent, decisionReply } from "../govern/events.ts";
import { localSessions } from "../govern/sessions.ts";
import type { Journal } from "../journal/journal.ts";
import { traceChunks } from "../journal/reader.ts";
import {
  hash32,
  listRequest,
  type ListRequest,
  openRequest,
  type OpenRequest,
  parseRequest,
  type SessionEvent,
  stepRequest,
  type StepRequest,
} from "../journal/records.ts";
import { parseTabletJson } from "../netlist/file.ts";
import { isObject, type JsonObject } from "../netlist/json.ts";
import { createTablet } from "../netlist/tablet.ts";
import type { Governor } from "./governor.ts";
import type { Route } from "./http.ts";
import type { Witness } from "./witness.ts";

const summaryReply = z.looseObject({
  session: z.string(),
  tablet: z.string(),
  status: z.enum(["open", "finished", "aborted", "stopped", "violated"]),
  paused: z.boolean(),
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
  throw conflict("this gateway has no key, so it is no witness; start it with a key");
};

export interface SessionRouteOptions {
  witness?: Witness;
  /** Lets a new session bring its own tablet's file. */
  anyTablet?: boolean;
}

const finalGrade = z.strictObject({ grade: z.int().min(0).max(2), deliverable: hash32.optional() });
const message = z.object({ message: z.string().optional() });

/** A route that does one thing to a session. */
function action(
  name: string,
  summary: string,
  refusal: string,
  route: Pick<Route, "handle" | "body" | "reply" | "bodyLimit">,
): Route {
  return {
    method: "POST",
    path: `/sessions/:id/${name}`,
    summary,
    refusals: { 409: refusal },
    reply: message,
    ...route,
  };
}

/** The routes through which agents reach a governor, and people overrule it. */
export function governorRoutes(governor: Governor): Route[] {
  const notConnected = "The session does not belong to a connected agent";
  return [
    {
      method: "POST",
      path: "/agent-events",
      summary: "Turn one event of an agent into ticks, and decide on it",
      body: agentEvent,
      reply: decisionReply,
      bodyLimit: MAX_FILE_BYTES,
      handle: ({ body }) => governor.handle(body as AgentEvent),
    },
    action(
      "grade",
      "End a paused session with the grade of the policy's judge",
      "The session is not waiting for a grade",
      {
        handle: async ({ params }) => ({ message: await governor.regrade(params.id) }),
      },
    ),
    action("pause", "Pause a session whose agent has gone", notConnected, {
      handle: ({ params }) => governor.pause(params.id).then(() => ({})),
    }),
    action("reset", "Renew an agent's budget and let it go on in a new session", notConnected, {
      handle: ({ params }) => governor.reset(params.id).then(() => ({})),
    }),
  ];
}

/** The routes of sessions. */
export function sessionRoutes(journal: Journal, { witness = noWitness, anyTablet }: SessionRouteOptions): Route[] {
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
      bodyLimit: anyTablet ? MAX_FILE_BYTES : undefined,
      handle({ body = {} }) {
        const { file, ...request } = body as OpenRequest & { file?: unknown };
        return sessions.open(request, anyTablet && isObject(file) ? createTablet(parseTabletJson(file)) : undefined);
      },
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
      body: z.looseObject({ kind: z.string().describe("A kind that the manual lists, or a label of your own") }),
      reply: z.object({}),
      handle: ({ params, body }) => sessions.event(params.id, body as SessionEvent).then(() => ({})),
    },
    action("govern", "Put an event of the harness to its session's rules", "The session is stopped", {
      body: agentEvent,
      reply: decisionReply.loose(),
      bodyLimit: MAX_FILE_BYTES,
      handle: ({ body }) => sessions.govern(body as AgentEvent),
    }),
    action("finish", "End a paused session with a grade from a judge elsewhere", "The session is not paused", {
      body: finalGrade,
      reply: summaryReply,
      handle: ({ params, body }) => sessions.finish(params.id, parseRequest(finalGrade, body)),
    }),
    {
      method: "GET",
      path: "/sessions/:id/trace",
      summary: "The trace file",
      handle: ({ params }) => Readable.from(traceChunks(journal, journal.summary(params.id).session)),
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
