import { computed, type ReadonlySignal, signal } from "@preact/signals";
import { messageOf } from "../../src/errors.ts";
import { addressOf, followAddress } from "../model/address.ts";
import { formatSaved, parseSaved } from "../model/saved.ts";
import { firstState, navigate, type Route, type State } from "../model/state.ts";

const STORAGE_KEY = "agent-tablet";
/** Browsers limit how often a page may rewrite its address. */
const ADDRESS_DELAY = 300;

const loaded = new URL(location.href);
const current = signal(restore());
let pendingAddress: ReturnType<typeof setTimeout> | undefined;

/** The page's one state. Whatever reads it while rendering is rendered again when it changes. */
export const state: ReadonlySignal<State> = current;

/** A part of the state, which changes only when that part does. */
export function select<T>(part: (state: State) => T): ReadonlySignal<T> {
  return computed(() => part(state.value));
}

function restore(): State {
  try {
    return parseSaved(sessionStorage.getItem(STORAGE_KEY) ?? "");
  } catch {
    // A new tab, or one whose storage is blocked: the address is all that there is.
    return firstState();
  }
}

function store(saved: State): boolean {
  try {
    sessionStorage.setItem(STORAGE_KEY, formatSaved(saved));
    return true;
  } catch {
    return false;
  }
}

/** Keeps the state for a reload of this tab, and tells whether there was room for its sessions. */
function save(): boolean {
  if (store(current.peek())) return true;
  const { route, sessions } = firstState();
  store({ ...current.peek(), route, sessions });
  return false;
}

/** Brings the address bar up to date now. */
export function writeAddress(how: "replaceState" | "pushState" = "replaceState"): void {
  clearTimeout(pendingAddress);
  pendingAddress = undefined;
  history[how](current.peek().route, "", addressOf(current.peek(), loaded));
}

/** Changes the state. A new route is a new entry in the browser's history; other changes rewrite the present one. */
export function update(change: (state: State) => State): void {
  const [last, next] = [current.peek(), change(current.peek())];
  const moved = JSON.stringify(next.route) !== JSON.stringify(last.route);
  if (moved && pendingAddress) writeAddress();
  current.value = next;
  if (moved) writeAddress("pushState");
  else if (next.sessions !== last.sessions) pendingAddress ??= setTimeout(writeAddress, ADDRESS_DELAY);
  if (next.requests !== last.requests) save();
}

/** Goes to another view, job or session. */
export function go(change: Partial<Route>): void {
  update((it) => navigate(it, change));
}

/**
 * Shows what the present entry of the history names. An entry that the page wrote names its session by key, so it is
 * never behind, as its address may be.
 */
function followHistory(): void {
  clearTimeout(pendingAddress);
  pendingAddress = undefined;
  const [last, route] = [current.peek(), history.state as Route | null];
  try {
    const known = route !== null && last.sessions.has(route.session);
    current.value = known ? { ...last, route, problem: undefined } : followAddress(last, new URL(location.href));
    if (!known) history.replaceState(current.peek().route, "");
    else if (location.href !== addressOf(current.peek(), loaded)) writeAddress();
  } catch (error) {
    current.value = { ...navigate(last, { view: "simulator" }), problem: messageOf(error) };
  }
}

/** Ties the state to the address bar and to the tab's storage. */
export function startStore(): void {
  followHistory();
  addEventListener("popstate", followHistory);
  addEventListener("visibilitychange", save);
  addEventListener("beforeunload", (event) => {
    // The address alone brings back one session. It is too late to rewrite it: a reload would then drop the route.
    if (!save() && (current.peek().sessions.size > 1 || pendingAddress)) event.preventDefault();
  });
}
