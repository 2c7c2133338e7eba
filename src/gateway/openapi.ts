import { createRequire } from "node:module";
import { z } from "zod";
import type { JsonObject } from "../netlist/json.ts";
import type { Route } from "./route.ts";

const PARAMETER = /:(\w+)/g;

const schemaOf = (schema: z.ZodType): JsonObject => ({
  ...z.toJSONSchema(schema, { io: "input" }),
  $schema: undefined,
});
const json = (schema: z.ZodType): JsonObject => ({ "application/json": { schema: schemaOf(schema) } });

function operation({ path, summary, body, query, reply, refusals, open }: Route): JsonObject {
  const failures = {
    ...((body ?? query) && { 400: "The request is malformed" }),
    ...(!open && { 401: "The token is missing or wrong" }),
    403: "The Host or Origin is foreign",
    ...(path.includes(":id") && { 404: "There is no such session" }),
    ...(body && { 413: "The body is too large", 507: "The journal cannot be written; nothing was recorded" }),
    ...refusals,
  };
  const error = json(z.object({ error: z.string() }));
  return {
    summary,
    security: open ? [] : undefined,
    parameters: [
      ...[...path.matchAll(PARAMETER)].map(([, name]) => ({
        name,
        in: "path",
        required: true,
        schema: { type: "string" },
      })),
      ...Object.entries<z.ZodType>(query?.shape ?? {}).map(([name, it]) => ({
        name,
        in: "query",
        schema: schemaOf(it),
      })),
    ],
    requestBody: body && { required: true, content: json(body) },
    responses: {
      200: {
        description: "Done",
        content: reply ? json(reply) : { "application/jsonl": { schema: { type: "string" } } },
      },
      ...Object.fromEntries(
        Object.entries(failures).map(([status, description]) => [status, { description, content: error }]),
      ),
    },
  };
}

/** The OpenAPI 3.1 description of a gateway with these routes. */
export function describeRoutes(routes: readonly Route[], url: string): JsonObject {
  const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };
  const paths: Record<string, JsonObject> = {};
  for (const route of routes) {
    (paths[route.path.replace(PARAMETER, "{$1}")] ??= {})[route.method.toLowerCase()] = operation(route);
  }
  return {
    openapi: "3.1.0",
    info: { title: "agent-tablet gateway", version },
    servers: [{ url }],
    security: [{ token: [] }],
    components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
    paths,
  };
}
