import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import { messageOf, TabletError } from "../errors.ts";
import { readFileWith } from "../files/io.ts";

/** The page as one file, made at build time. */
export const PAGE_FILE = fileURLToPath(new URL("../../dist/page.html", import.meta.url));

/** Wallets remember a site by its origin, so the page keeps to one port when it can. */
export const DEFAULT_UI_PORT = 8284;

/**
 * The headers to serve the page with, at `/` and at `/jobs/CHAIN_ID/JOB_ID`, where it opens that job. The page carries
 * its own policy, but only a header can keep its wallet buttons out of another site's frame.
 */
export const PAGE_HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": "frame-ancestors 'none'",
  "cache-control": "no-cache",
} as const;

const PAGE_PATHS = /^\/(jobs\/\d+\/[^/?]+\/?)?(\?|$)/;

/** A page being served. */
export interface PageServer {
  url: string;
  close(): Promise<void>;
}

/** The bytes of the page. */
export async function readPage(): Promise<Uint8Array> {
  if (!existsSync(PAGE_FILE)) throw new TabletError(`the page has not been built; run "npm run build:page"`);
  return readFileWith(PAGE_FILE, (bytes) => bytes);
}

/**
 * Serves the page, and nothing else, on loopback. With no `port` it takes the default, or any if that is in use.
 * @example const { url, close } = await servePage();
 */
export async function servePage(port?: number): Promise<PageServer> {
  const page = await readPage();
  const server = createServer((request, response) => {
    if (!PAGE_PATHS.test(request.url ?? "")) return void response.writeHead(404).end();
    if (request.method !== "GET" && request.method !== "HEAD") {
      return void response.writeHead(405, { allow: "GET, HEAD" }).end();
    }
    response.writeHead(200, { ...PAGE_HEADERS, "content-length": page.length }).end(page);
  });
  try {
    await once(server.listen(port ?? DEFAULT_UI_PORT, "127.0.0.1"), "listening");
  } catch (error) {
    const taken = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
    if (taken && port === undefined) return servePage(0);
    throw new TabletError(taken ? `port ${port} is in use; choose another` : messageOf(error));
  }
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    async close(): Promise<void> {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
