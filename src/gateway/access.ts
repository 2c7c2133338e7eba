import { randomBytes, timingSafeEqual } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import type { IncomingHttpHeaders } from "node:http";
import { join } from "node:path";
import { RequestError, TabletError } from "../errors.ts";
import { TOKEN_FILE } from "./call.ts";

const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/i;

/** The token that was given, or else the folder's own, which is generated on first use. */
export function chooseToken(directory: string, given?: string): string {
  const path = join(directory, TOKEN_FILE);
  if (!given && !existsSync(path)) {
    writeFileSync(path, `${randomBytes(32).toString("hex")}\n`, { mode: 0o600, flush: true });
  }
  const token = (given || readFileSync(path, "utf8")).trim();
  if (!/^[!-~]+$/.test(token)) {
    throw new TabletError(`${given ? "the token" : path} must be printable ASCII with no spaces, and not empty`);
  }
  return token;
}

/** Refuses what a web page could send: a request to a name rebound to loopback, or one from another origin. */
export function checkCaller({ host = "", origin }: IncomingHttpHeaders): void {
  if (!LOOPBACK_HOST.test(host)) throw new RequestError(403, "the Host header must name loopback");
  if (origin !== undefined && origin !== `http://${host}`) throw new RequestError(403, "foreign origins are refused");
}

/** Refuses a request that does not carry the token. */
export function checkToken({ authorization = "" }: IncomingHttpHeaders, token: string): void {
  const [given, wanted] = [/^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? "", token].map((text) => Buffer.from(text));
  if (given.length !== wanted.length || !timingSafeEqual(given, wanted)) {
    throw new RequestError(401, "send the gateway's token as Authorization: Bearer TOKEN");
  }
}
