import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, TabletError } from "../errors.ts";
import { ADDRESS_FILE, PID_FILE, TOKEN_FILE } from "../files/data.ts";
import { writeFileWhole } from "../files/io.ts";
import type { Journal } from "../journal/journal.ts";
import type { GatewayAddress } from "./call.ts";
import { createApp, type Route } from "./http.ts";
import { type SessionRouteOptions, sessionRoutes } from "./routes.ts";

export interface ServerOptions extends SessionRouteOptions {
  /** By default any free one. */
  port?: number;
  /** By default the one in the journal's folder, which is generated on first use. */
  token?: string;
  /** Routes beyond those of the journal. */
  routes?: readonly Route[];
  /** Hears of faults of our own, which callers see only as a 500. */
  warn?: (message: string) => void;
  onRequest?: () => void;
}

export interface Server extends GatewayAddress {
  close(): Promise<void>;
}

function chooseToken(directory: string, given?: string): string {
  const path = join(directory, TOKEN_FILE);
  if (!given && !existsSync(path))
    writeFileSync(path, `${randomBytes(32).toString("hex")}\n`, { mode: 0o600, flush: true });
  const token = (given || readFileSync(path, "utf8")).trim();
  if (/^[!-~]+$/.test(token)) return token;
  throw new TabletError(`${given ? "the token" : path} must be printable ASCII with no spaces, and not empty`);
}

/** Serves a journal on loopback, and leaves its address in the journal's folder for `findGateway`. */
export async function serveJournal(journal: Journal, options: ServerOptions = {}): Promise<Server> {
  const { directory } = journal.options;
  const token = chooseToken(directory, options.token);
  const app = await createApp([...sessionRoutes(journal, options), ...(options.routes ?? [])], token, options.warn);
  if (options.onRequest) app.server.on("request", options.onRequest);
  const url = await app.listen({ host: "127.0.0.1", port: options.port ?? 0 }).catch((error: unknown) => {
    throw new TabletError(`cannot listen on port ${options.port}; choose another (${messageOf(error)})`);
  });
  const close = async (): Promise<void> => {
    for (const name of [ADDRESS_FILE, PID_FILE]) rmSync(join(directory, name), { force: true });
    await app.close();
  };
  try {
    // The process goes last: a hook trusts the address only while that one is alive.
    await writeFileWhole(join(directory, ADDRESS_FILE), `${url}\n`);
    await writeFileWhole(join(directory, PID_FILE), `${process.pid}\n`);
  } catch (error) {
    await close();
    throw error;
  }
  return { url, token, close };
}
