import { rmSync } from "node:fs";
import { join } from "node:path";
import fastify, { type FastifyError, type FastifyInstance } from "fastify";
import { z } from "zod";
import { messageOf, RequestError, TabletError } from "../errors.ts";
import { writeFileWhole } from "../files/io.ts";
import type { Journal } from "../journal/journal.ts";
import { parseObject } from "../netlist/json.ts";
import { decodeText } from "../netlist/text.ts";
import { checkCaller, checkToken, chooseToken } from "./access.ts";
import { ADDRESS_FILE, type GatewayAddress } from "./call.ts";
import { describeRoutes } from "./openapi.ts";
import type { Route } from "./route.ts";
import { sessionRoutes } from "./routes.ts";
import type { Witness } from "./witness.ts";

/** The largest body of a route that does not set its own. */
export const MAX_BODY_BYTES = 1 << 18;

export interface ServerOptions {
  /** By default any free one. */
  port?: number;
  /** By default the one in the journal's folder. */
  token?: string;
  witness?: Witness;
  /** Routes beyond those of the journal. */
  routes?: readonly Route[];
  /** Hears of faults of our own, which callers see only as a 500. */
  warn?: (message: string) => void;
}

export interface Server extends GatewayAddress {
  close(): Promise<void>;
}

function createApp(routes: readonly Route[], token: string, warn: ServerOptions["warn"]): FastifyInstance {
  const app = fastify({ requestTimeout: 60_000, forceCloseConnections: true, routerOptions: { maxParamLength: 400 } });
  // Every body is JSON, whatever its label: curl's default label is a form's.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "buffer" }, (_: unknown, body: Buffer) =>
    Promise.resolve().then(() => parseObject(decodeText(body))),
  );
  const openPaths = new Set(routes.filter(({ open }) => open).map(({ path }) => path));
  app.addHook("onRequest", ({ headers, routeOptions }, _, done) => {
    checkCaller(headers);
    if (!openPaths.has(routeOptions.url ?? "")) checkToken(headers, token);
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
      bodyLimit: route.bodyLimit ?? MAX_BODY_BYTES,
      handler: ({ params, query, body }, reply) => {
        if (!route.reply) reply.type("application/jsonl; charset=utf-8");
        return route.handle({ params: params as Record<string, string>, query, body });
      },
    });
  }
  return app;
}

/** Serves a journal on loopback, and leaves its address in the journal's folder for `findGateway`. */
export async function serveJournal(journal: Journal, options: ServerOptions = {}): Promise<Server> {
  const { directory } = journal.options;
  const token = chooseToken(directory, options.token);
  const routes: Route[] = [...sessionRoutes(journal, options.witness), ...(options.routes ?? [])];
  routes.push({
    method: "GET",
    path: "/openapi.json",
    summary: "This description",
    open: true,
    reply: z.looseObject({}),
    handle: () => describeRoutes(routes, url),
  });
  const app = createApp(routes, token, options.warn);
  const url = await app.listen({ host: "127.0.0.1", port: options.port ?? 0 }).catch((error: unknown) => {
    throw new TabletError(`cannot listen on port ${options.port}; choose another with --port (${messageOf(error)})`);
  });
  const addressFile = join(directory, ADDRESS_FILE);
  const close = async (): Promise<void> => {
    rmSync(addressFile, { force: true });
    await app.close();
  };
  try {
    await writeFileWhole(addressFile, `${url}\n`);
  } catch (error) {
    await close();
    throw error;
  }
  return { url, token, close };
}
