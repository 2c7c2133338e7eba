import type { Hex } from "viem";
import { quote, TabletError, within } from "../errors.ts";
import type { Client } from "./connect.ts";
import { parseHash } from "./values.ts";

/** A job, and the judge's service that holds its task. */
export interface JobLink {
  /** The service, with no slash at its end. */
  url: string;
  chainId: number;
  job: Hex;
}

/** Whether some text is meant as a URL, and not as an id, an address or a path. */
export function isUrl(text: string): boolean {
  return /^\s*https?:\/\//i.test(text);
}

/** A URL in one spelling, without its query, its fragment or a last slash. */
export function parseServiceUrl(text: string): string {
  const url = isUrl(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (!url) throw new TabletError(`${quote(text)} is not an http:// or https:// URL`);
  if (url.username || url.password) throw new TabletError("a judge's URL holds no user name or password");
  return url.origin + url.pathname.replace(/\/$/, "");
}

export function formatJobLink({ url, chainId, job }: JobLink): string {
  return `${url}/jobs/${chainId}/${job}`;
}

/**
 * Reads a job's link, and refuses one for another chain than the client's.
 * @example const { url, job } = parseJobLink("https://judge.example/jobs/56/0x…", client);
 */
export function parseJobLink(text: string, { chain }: Client): JobLink {
  const [, url, chainId, job] = /^(.*)\/jobs\/(\d{1,15})\/([^/]*)$/i.exec(parseServiceUrl(text)) ?? [];
  if (!url) throw new TabletError(`${quote(text)} is not a job's link, which ends in /jobs/CHAIN_ID/JOB_ID`);
  if (Number(chainId) !== chain.id) {
    throw new TabletError(`the link is for chain ${chainId}, but the node is on chain ${chain.id}`);
  }
  return { url, chainId: chain.id, job: within("the link's job id", () => parseHash(job)) };
}
