import { messageOf } from "../errors.ts";
import { callGateway, DECISION_TIMEOUT_MS, type GatewayAddress, JUDGE_WAIT_MS } from "../gateway/call.ts";
import { askGateway } from "../gateway/launch.ts";
import type { AgentEvent, GateDecision } from "../govern/events.ts";
import { parseObject } from "../netlist/json.ts";
import { undecided } from "./denial.ts";

/** How an adapter that runs inside its agent reaches the gateway. */
export interface GateOptions {
  /** The gateway's address, or its folder. By default `TABLET_DATA`, or `.tablet`. */
  gateway?: GatewayAddress | string;
  /** By default `TABLET_JOB`. */
  job?: string;
  /** Record without refusing. Such a session can never be paid. */
  shadow?: boolean;
}

/** Sends one event. It never throws: without a decision, the agent is halted, unless it is only being shadowed. */
export async function sendEvent(options: GateOptions, event: AgentEvent): Promise<GateDecision> {
  const { gateway, shadow, job = process.env.TABLET_JOB?.trim() || undefined } = options;
  const timeout = event.type === "stop" && event.wait ? JUDGE_WAIT_MS : DECISION_TIMEOUT_MS;
  try {
    const body = JSON.stringify({ ...event, job, shadow });
    const request = ["/agent-events", body, timeout] as const;
    const reply = parseObject(
      await (typeof gateway === "object" ? callGateway(gateway, ...request) : askGateway(gateway, ...request)),
    );
    if (!["proceed", "ask", "refuse", "halt"].includes(reply.action as string))
      throw new Error("the reply is not a decision");
    return reply as GateDecision;
  } catch (error) {
    return shadow ? { action: "proceed" } : { action: "halt", message: undecided(messageOf(error)) };
  }
}
