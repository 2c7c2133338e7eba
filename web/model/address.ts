import { parseAddress, parseHash } from "../../src/chain/values.ts";
import { TabletError } from "../../src/errors.ts";
import { formatLink, parseLink } from "./link.ts";
import { MAX_LINK_LENGTH } from "./limits.ts";
import { addSession, currentSession, type JobName, navigate, type Route, type State } from "./state.ts";

/** How a job's link ends, where a judge's service serves the page. */
const JOB_PATH = /\/jobs\/(\d{1,15})\/([^/]+)\/?$/;

const paramsOf = ({ hash }: URL): URLSearchParams => new URLSearchParams(hash.slice(1));

function jobInPath({ pathname }: URL): JobName | undefined {
  const match = JOB_PATH.exec(pathname);
  return match ? { id: match[2], chain: Number(match[1]) } : undefined;
}

/** The job that an address names, in its fragment or else in its path. */
export function jobInAddress(url: URL): JobName | undefined {
  const params = paramsOf(url);
  const id = params.get("job");
  if (id === null) return jobInPath(url);
  return { id, chain: Number(params.get("chain")) || undefined, escrow: params.get("escrow") || undefined };
}

/** The state after following an address. One that names nothing leads to the simulator. */
export function followAddress(state: State, url: URL): State {
  const [params, linked, job] = [paramsOf(url), parseLink(url.hash), jobInAddress(url)];
  if (linked) return navigate(addSession(state, linked), { view: "simulator" });
  if (params.has("inspector")) return navigate(state, { view: "inspector" });
  if (params.has("jobs"))
    return navigate(state, { view: "jobs", job: undefined, address: params.get("jobs") || undefined });
  return navigate(state, job ? { view: "jobs", job } : { view: "simulator" });
}

function fragmentOf(state: State): string {
  const { view, job, address } = state.route;
  if (view === "inspector") return "#inspector";
  if (view === "simulator") {
    const link = formatLink(currentSession(state));
    return link.length > MAX_LINK_LENGTH ? "" : link;
  }
  if (!job) return address ? `#${new URLSearchParams({ jobs: address })}` : "#jobs";
  const { id, chain, escrow } = job;
  return `#${new URLSearchParams({ ...(chain && { chain: String(chain) }), ...(escrow && { escrow }), job: id })}`;
}

/**
 * The address of what is on screen, for a page that was loaded from `loaded`. It never holds the RPC, whose URL may
 * hold a key. A job's path stays only while that job is shown: a command that is given the address goes by its path.
 */
export function addressOf(state: State, loaded: URL): string {
  const [{ view, job }, own] = [state.route, jobInPath(loaded)];
  const isOwn = view === "jobs" && own && job?.id === own.id && job.chain === own.chain && !job.escrow;
  const path = isOwn ? loaded.pathname : loaded.pathname.replace(JOB_PATH, "/");
  return new URL(`${loaded.protocol}//${loaded.host}${path}${loaded.search}${isOwn ? "" : fragmentOf(state)}`).href;
}

/** What a visitor typed to find a job or an address's jobs. A link is only read, never fetched. */
export function parseSearch(text: string): Pick<Route, "job" | "address"> {
  const typed = text.trim();
  const job = /^(0x)?[0-9a-f]{64}$/i.test(typed) ? { id: parseHash(typed) } : undefined;
  const linked =
    /[/#]/.test(typed) && URL.canParse(typed, "http://host") && jobInAddress(new URL(typed, "http://host"));
  if (linked || job) return { job: linked || job };
  if (/^(0x)?[0-9a-f]{40}$/i.test(typed)) return { job: undefined, address: parseAddress(typed) };
  throw new TabletError("expected a job's link, a job's id of 64 hex digits, or an address of 40");
}
