import { type JsonObject, parseObject } from "../netlist/json.ts";
import { callGateway, findGateway, type GatewayAddress } from "./call.ts";
import type { Sessions } from "../govern/sessions.ts";

/** A gateway over HTTP. Failures are `RequestError`s with the status of the reply, or 503 if there was none. */
export interface GatewayClient extends Sessions {
  /** Has the witness sign a verdict, given and returned as the JSON of a verdict file. */
  cosign(session: string, verdict: JsonObject): Promise<JsonObject>;
}

/**
 * Connects to a gateway; by default the one that runs on `TABLET_DATA` or `.tablet`.
 * @example await gatewayClient().step({ session: "a", seq: 0, inputs: {} })
 */
export function gatewayClient(address: GatewayAddress = findGateway()): GatewayClient {
  const json = async <T>(path: string, body?: object): Promise<T> =>
    parseObject(await callGateway(address, path, body && JSON.stringify(body))) as T;
  const at = (session: string): string => `/sessions/${encodeURIComponent(session)}`;
  return {
    open: (request) => json("/sessions", request),
    step: (request) => json("/step", request),
    event: async (session, event) => void (await json(`${at(session)}/events`, event)),
    summary: (session) => json(at(session)),
    trace: (session) => callGateway(address, `${at(session)}/trace`),
    cosign: (session, verdict) => json(`${at(session)}/cosign`, verdict),
  };
}
