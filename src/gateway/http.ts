import { timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { createRequire } from "node:module";
import swagger from "@fastify/swagger";
import fastify, { type FastifyError, type FastifyInstance } from "fastify";
import { z } from "zod";
import { RequestError, TabletError } from "../errors.ts";
import { plural } from "../format.ts";
import { type JsonObject, parseObject } from "../netlist/json.ts";
import { decodeText } from "../netlist/text.ts";

/** What a handler is given. `body` and `query` are as they arrived: the handler checks them. */
export interface RouteRequest {
  params: Record<string, string>;
  query: unknown;
  body: unknown;
}

/** One route of the gateway. The server and the OpenAPI description are both made from these. */
export interface Route {
  method: "GET" | "POST";
  /** With `:name` for each parameter. */
  path: string;
  summary: string;
  body?: z.ZodType;
  query?: z.ZodObject;
  /** The shape of a JSON reply. A route without one answers with a stream of JSON Lines. */
  reply?: z.ZodType;
  /** What each status means, beyond those that every route can give. */
  refusals?: Record<number, string>;
  /** Needs no token. */
  open?: boolean;
  bodyLimit?: number;
  handle(request: RouteRequest): unknown;
}

/** The largest body of a route that does not set its own. */
export const MAX_BODY_BYTES = 1 << 18;
/** The most values in one body. Each costs far more time and memory, once parsed, than the bytes that it takes. */
const MAX_BODY_VALUES = 500_000;

const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/i;

/** Refuses what a web page could send: a request to a name rebound to loopback, or one from another origin. */
function checkCaller({ host = "", origin }: IncomingHttpHeaders): void {
  if (!LOOPBACK_HOST.test(host)) throw new RequestError(403, "the Host header must name loopback");
  if (origin !== undefined && origin !== `http://${host}`) throw new RequestError(403, "foreign origins are refused");
}

function checkToken({ authorization = "" }: IncomingHttpHeaders, token: string): void {
  const [given, wanted] = [/^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? "", token].map((text) => Buffer.from(text));
  if (given.length !== wanted.length || !timingSafeEqual(given, wanted)) {
    throw new RequestError(401, "send the gateway's token as Authorization: Bearer TOKEN");
  }
}

function parseBody(body: Buffer): JsonObject {
  const text = decodeText(body);
  for (let at = 0, values = 0, quoted = false; text.length > MAX_BODY_VALUES && at < text.length; at++) {
    const char = text[at];
    if (char === "\\") at++;
    else if (char === '"') quoted = !quoted;
    else if (!quoted && (char === "," || char === "[" || char === "{") && ++values > MAX_BODY_VALUES) {
      throw new RequestError(413, `the body holds more than ${plural(MAX_BODY_VALUES, "value")}`);
    }
  }
  return parseObject(text);
}

function schemaOf({ path, summary, body, query, reply, refusals, open }: Route): object {
  const json = (schema: z.ZodType): object => z.toJSONSchema(schema, { io: "input" });
  const failures = {
    ...((body ?? query) && { 400: "The request is malformed" }),
    ...(!open && { 401: "The token is missing or wrong" }),
    403: "The Host or Origin is foreign",
    ...(path.includes(":id") && { 404: "There is no such session" }),
    ...(body && { 413: "The body is too large", 507: "The journal cannot be written; nothing was recorded" }),
    ...refusals,
  };
  const error = json(z.object({ error: z.string() }));
  const done = reply ? json(reply) : { content: { "application/jsonl": { schema: { type: "string" } } } };
  const refused = Object.entries(failures).map(([status, description]) => [status, { ...error, description }] as const);
  const response = { 200: { ...done, description: "Done" }, ...Object.fromEntries(refused) };
  return {
    summary,
    security: open ? [] : undefined,
    body: body && json(body),
    querystring: query && json(query),
    response,
  };
}

/** A server for these routes, and for their description at `/openapi.json`. `warn` hears of faults of our own. */
export async function createApp(
  given: readonly Route[],
  token: string,
  warn?: (message: string) => void,
): Promise<FastifyInstance> {
  const app = fastify({ requestTimeout: 60_000, forceCloseConnections: true, routerOptions: { maxParamLength: 400 } });
  const describe = (): object => ({ ...app.swagger(), servers: [{ url: app.listeningOrigin }] });
  const routes: Route[] = [
    ...given,
    {
      method: "GET",
      path: "/openapi.json",
      summary: "This description",
      open: true,
      reply: z.looseObject({}),
      handle: describe,
    },
  ];
  const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };
  const components = { securitySchemes: { token: { type: "http", scheme: "bearer" } as const } };
  await app.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: { title: "agent-tablet gateway", version },
      security: [{ token: [] }],
      components,
    },
    transform: ({ url, route }) => ({ url, schema: schemaOf(route.config as Route) }),
  });
  // Every body is JSON, whatever its label: curl's default label is a form's.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "buffer" }, (_: unknown, body: Buffer) =>
    Promise.resolve(body).then(parseBody),
  );
  app.addHook("onRequest", ({ headers, routeOptions }, _, done) => {
    checkCaller(headers);
    if (!(routeOptions.config as Partial<Route>).open) checkToken(headers, token);
    done();
  });
  app.setNotFoundHandler(() => {
    throw new RequestError(404, "there is no such route; GET /openapi.json lists them");
  });
  app.setErrorHandler((error: FastifyError, _, reply) => {
    const expected = error instanceof TabletError ? 400 : error.statusCode;
    const status = error instanceof RequestError ? error.status : (expected ?? 500);
    if (status === 500) warn?.(error.stack ?? error.message);
    if (status === 401) reply.header("www-authenticate", "Bearer");
    return reply
      .code(status)
      .type("application/json")
      .send({ error: status === 500 ? "a fault in the gateway" : error.message });
  });
  for (const route of routes) {
    app.route({
      method: route.method,
      url: route.path,
      config: route,
      bodyLimit: route.bodyLimit ?? MAX_BODY_BYTES,
      handler: ({ params, query, body }, reply) => {
        if (!route.reply) reply.type("application/jsonl; charset=utf-8");
        return route.handle({ params: params as Record<string, string>, query, body });
      },
    });
  }
  return app;
}
