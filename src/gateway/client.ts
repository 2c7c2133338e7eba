import { RequestError } from "../errors.ts";
import type { Sessions } from "../govern/sessions.ts";
import type { SessionSummary } from "../journal/reader.ts";
import { formatTabletFile } from "../netlist/file.ts";
import { type JsonObject, parseObject } from "../netlist/json.ts";
import { callGateway, findGateway, type GatewayAddress, JUDGE_WAIT_MS } from "./call.ts";
import type { Overrides } from "./governor.ts";

/** A gateway over HTTP. Failures are `RequestError`s with the status of the reply, or 503 if there was none. */
export interface GatewayClient extends Sessions, Overrides {
  /** Has the witness sign a verdict, given and returned as the JSON of a verdict file. */
  cosign(session: string, verdict: JsonObject): Promise<JsonObject>;
}

/**
 * Connects to a gateway; by default the one that runs on `TABLET_DATA` or `.tablet`.
 * @example await gatewayClient().step({ session: "a", seq: 0, inputs: {} })
 */
export function gatewayClient(address: GatewayAddress = findGateway()): GatewayClient {
  const json = async <T>(path: string, body?: object, timeoutMs?: number): Promise<T> =>
    parseObject(await callGateway(address, path, body && JSON.stringify(body), timeoutMs)) as T;
  const at = (session: string): string => `/sessions/${encodeURIComponent(session)}`;
  return {
    open: (request, tablet) =>
      json<SessionSummary>("/sessions", request).catch((error: RequestError) => {
        if (error.status !== 409 || !tablet) throw error;
        return json("/sessions", { ...request, file: parseObject(formatTabletFile(tablet)) });
      }),
    govern: (event) => json(`${at(event.conversation)}/govern`, event),
    finish: (session, { grade, deliverable }) => json(`${at(session)}/finish`, { grade, deliverable }),
    regrade: async (session) => (await json<{ message: string }>(`${at(session)}/grade`, {}, JUDGE_WAIT_MS)).message,
    pause: async (session) => void (await json(`${at(session)}/pause`, {})),
    reset: async (session) => void (await json(`${at(session)}/reset`, {})),
    step: (request) => json("/step", request),
    event: async (session, event) => void (await json(`${at(session)}/events`, event)),
    summary: (session) => json(at(session)),
    trace: (session) => callGateway(address, `${at(session)}/trace`),
    cosign: (session, verdict) => json(`${at(session)}/cosign`, verdict),
  };
}
