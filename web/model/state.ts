import type { Address, Hex } from "viem";
import { formatTabletFile } from "../../src/netlist/file.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { EXAMPLE, SHOWCASE } from "./bundled.ts";
import { firstSession } from "./calls.ts";
import type { Sample } from "./samples.ts";
import { continues, seek, type Simulation, startSimulation } from "./simulation.ts";

/** A job as a link or a person names it. The text is checked when the job is read. */
export interface JobName {
  id: string;
  chain?: number;
  escrow?: string;
}

/** What is on screen. Each entry of the browser's history holds one. */
export interface Route {
  view: "simulator" | "inspector" | "jobs";
  /** The key of the simulator's session. Its tablet is the chosen one. */
  session: string;
  job?: JobName;
  /** Whose jobs are listed, if not the wallet's. */
  address?: string;
}

/** The wallet that the visitor connected, as it last reported itself. */
export interface Wallet {
  id: string;
  account?: Address;
  chain?: number;
}

/** Something that the visitor asked the wallet to send. */
export interface Request {
  id: string;
  /** The job or the credit that it acts on. */
  subject: string;
  chain: number;
  account: Address;
  /** What it does, and the same in the past tense. */
  title: string;
  result: string;
  status: "asking" | "pending" | "confirmed" | "failed";
  hash?: Hex;
  problem?: string;
}

/** Everything that the page knows. The screen, the address bar and what survives a reload all follow from it. */
export interface State {
  route: Route;
  /** Every session that was shown, oldest first. None is ever dropped. */
  sessions: ReadonlyMap<string, Simulation>;
  /** The inspector's file, and the tablet that its header names. */
  trace?: { file: File; tablet?: string };
  rpc: string;
  /** Escrows to search besides the standard one, as typed. */
  escrows: string;
  wallet?: Wallet;
  requests: readonly Request[];
  /** Why the last link or file did not open. */
  problem?: string;
}

/** A key that no history entry or saved state holds yet. */
export const newKey = (): string => Math.random().toString(36).slice(2);

/** The page as a newcomer finds it. */
export function firstState(): State {
  const session = newKey();
  const sessions = new Map([[session, firstSession(EXAMPLE)]]);
  return { route: { view: "simulator", session }, sessions, rpc: "", escrows: "", requests: [] };
}

/** The simulator's session. */
export function currentSession({ sessions, route }: State): Simulation {
  return sessions.get(route.session) as Simulation;
}

/** The tablets that come with the page, then those that the visitor opened. */
export function openTablets({ sessions }: State): Tablet[] {
  return [...new Set([...SHOWCASE, ...[...sessions.values()].map(({ tablet }) => tablet)])];
}

/** Goes to another view, job or session. */
export function navigate(state: State, change: Partial<Route>): State {
  return { ...state, route: { ...state.route, ...change }, problem: undefined };
}

function withSession(state: State, key: string, simulation: Simulation): State {
  return navigate({ ...state, sessions: new Map(state.sessions).set(key, simulation) }, { session: key });
}

/** The open tablet that has the same file, if there is one. The same gates under other names are another tablet. */
export function alreadyOpen(state: State, tablet: Tablet): Tablet {
  const same = (it: Tablet): boolean =>
    it === tablet || (it.hash === tablet.hash && formatTabletFile(it) === formatTabletFile(tablet));
  return openTablets(state).find(same) ?? tablet;
}

/** Shows a session that came from outside, such as from a link, beside those that are open. */
export function addSession(state: State, simulation: Simulation): State {
  const added = { ...simulation, tablet: alreadyOpen(state, simulation.tablet) };
  const isSame = (it: Simulation): boolean =>
    it.tablet === added.tablet &&
    it.sample?.id === added.sample?.id &&
    it.trace.ticks === added.trace.ticks &&
    continues(added, it) &&
    JSON.stringify([...it.calls]) === JSON.stringify([...added.calls]);
  return withSession(state, [...state.sessions].find(([, it]) => isSame(it))?.[0] ?? newKey(), added);
}

/** Shows a sample of the chosen tablet from its start, or an empty session. */
export function startSession(state: State, sample?: Sample): State {
  return addSession(state, startSimulation(currentSession(state).tablet, sample));
}

/** Changes the simulator's session. If that would lose any tick, or change a sample, the old session stays too. */
export function changeSession(state: State, next: Simulation): State {
  const [key, last] = [state.route.session, currentSession(state)];
  if (next.sample === last.sample && continues(next, last)) return withSession(state, key, next);
  return withSession(withSession(state, key, seek(last, last.at)), newKey(), next);
}

/** Chooses a tablet, with its newest session. */
export function chooseTablet(state: State, chosen: Tablet): State {
  const tablet = alreadyOpen(state, chosen);
  const found = [...state.sessions].findLast(([, it]) => it.tablet === tablet);
  return found ? navigate(state, { session: found[0] }) : addSession(state, firstSession(tablet));
}

/** Adds a request, or brings one up to date. */
export function withRequest(state: State, request: Request): State {
  const known = state.requests.some(({ id }) => id === request.id);
  const requests = state.requests.map((it) => (it.id === request.id ? request : it));
  return { ...state, requests: known ? requests : [...requests, request] };
}

/** Whether a request has yet to succeed or fail. */
export function isUnderWay({ status }: Request): boolean {
  return status === "asking" || status === "pending";
}

/** Adds an escrow to those that are searched. */
export function withEscrow(state: State, escrow: Address): State {
  const known = state.escrows.toLowerCase().includes(escrow.slice(2).toLowerCase());
  return known ? state : { ...state, escrows: [state.escrows, escrow].filter(Boolean).join(", ") };
}
