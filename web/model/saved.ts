import { checkFormat, type Format, parseObject } from "../../src/netlist/json.ts";
import { formatLink, parseLink } from "./link.ts";
import type { Simulation } from "./simulation.ts";
import { alreadyOpen, firstState, type Request, type State } from "./state.ts";

const SAVED_FORMAT: Format = { format: "agent-tablet/page", version: 1 };

interface Saved extends Pick<State, "route" | "rpc" | "escrows" | "wallet" | "requests"> {
  sessions: [key: string, link: string][];
}

/** All that a reload must not lose, as text. */
export function formatSaved({ route, rpc, escrows, wallet, requests, sessions }: State): string {
  const links = [...sessions].map(([key, simulation]): [string, string] => [key, formatLink(simulation)]);
  // Only the wallet can say which account and chain it has by then.
  const saved: Saved = { route, rpc, escrows, wallet: wallet && { id: wallet.id }, requests, sessions: links };
  return JSON.stringify({ ...SAVED_FORMAT, ...saved });
}

/** A wallet answers only the page that asked it. */
function afterReload(request: Request): Request {
  if (request.status !== "asking") return request;
  const problem = "the page was reloaded before the wallet answered; look in the wallet before you try again";
  return { ...request, status: "failed", problem };
}

/** The state that {@link formatSaved} wrote. */
export function parseSaved(text: string): State {
  const json = parseObject(text);
  checkFormat(json, SAVED_FORMAT);
  const { route, rpc, escrows, wallet, requests, sessions: links } = json as unknown as Saved;
  const sessions = new Map<string, Simulation>();
  const state = { ...firstState(), route, rpc, escrows, wallet, requests: requests.map(afterReload), sessions };
  for (const [key, link] of links) {
    const simulation = parseLink(link) as Simulation;
    sessions.set(key, { ...simulation, tablet: alreadyOpen(state, simulation.tablet) });
  }
  return state;
}
