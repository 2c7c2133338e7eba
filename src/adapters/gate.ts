import { messageOf } from "../errors.ts";
import { callGateway, DECISION_TIMEOUT_MS, findGateway, type GatewayAddress } from "../gateway/call.ts";
import { parseObject } from "../netlist/json.ts";
import { undecided } from "./denial.ts";
import type { AgentEvent, Decision } from "../govern/events.ts";

/** How an adapter that runs inside its agent reaches the gateway. */
export interface GateOptions {
  /** The gateway's address, or its folder. By default `TABLET_DATA`, or `.tablet`. */
  gateway?: GatewayAddress | string;
  /** By default `TABLET_JOB`. */
  job?: string;
  /** Record without refusing. Such a session can never be paid. */
  shadow?: boolean;
}

/** The longest that an agent waits for its judge. */
const JUDGE_WAIT_MS = 3_600_000;

export function addressOf({ gateway }: GateOptions): GatewayAddress {
  return typeof gateway === "object" ? gateway : findGateway(gateway);
}

/** Sends one event. It never throws: without a decision, the agent is halted, unless it is only being shadowed. */
export async function sendEvent(options: GateOptions, event: AgentEvent): Promise<Decision> {
  const { shadow, job = process.env.TABLET_JOB?.trim() || undefined } = options;
  const timeout = event.type === "stop" && event.wait ? JUDGE_WAIT_MS : DECISION_TIMEOUT_MS;
  try {
    const body = JSON.stringify({ ...event, job, shadow });
    const reply = parseObject(await callGateway(addressOf(options), "/agent-events", body, timeout));
    if (!["proceed", "refuse", "halt"].includes(reply.action as string)) throw new Error("the reply is not a decision");
    return reply as Decision;
  } catch (error) {
    return shadow ? { action: "proceed" } : { action: "halt", message: undecided(messageOf(error)) };
  }
}
