import { Agent, type Dispatcher, fetch, getGlobalDispatcher, type RequestInit as UndiciInit } from "undici";

const direct = new Agent();

const withoutTimeouts: Dispatcher.DispatcherComposeInterceptor = (dispatch) => (options, handler) =>
  dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler);

/**
 * `fetch` for models and MCP servers. Only the caller's signal ends the wait, where Node's gives up after five minutes.
 * It follows no redirect, and asks no proxy for this machine: either would carry keys and prompts to another host.
 */
export function patientFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const isLocal = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
  const dispatcher = (isLocal ? direct : getGlobalDispatcher()).compose(withoutTimeouts);
  return fetch(url, { ...(init as UndiciInit), dispatcher, redirect: "manual" });
}
