import type { z } from "zod";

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
