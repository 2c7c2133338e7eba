import { conflict } from "../errors.ts";
import type { Provenance } from "../journal/hash-chain.ts";
import type { Draft } from "../journal/journal.ts";
import { isPaused, payObstacle, type TickRequest } from "../journal/session.ts";
import { type Hex, parseHex } from "../netlist/bits.ts";
import { describeEnding } from "../netlist/ending.ts";
import { decodeFields } from "../netlist/pins.ts";
import { step } from "../netlist/step.ts";
import { knownInputs } from "../rules/grade.ts";
import { type CallResult, type GrantedCall, resultEvent, sessionsFor } from "./calls.ts";
import type { MainAgent, TrackedAgent } from "./conversation.ts";
import { type Actions, type Activity, observe } from "./observe.ts";

/** How a session ended, in words, or undefined while it takes ticks. */
export function whyOver(draft: Draft, session: string): string | undefined {
  const [{ ending }, stopped] = [draft.get(session), draft.stopped(session)];
  return stopped ? `was stopped (${stopped})` : ending && describeEnding(draft.tabletOf(session), ending);
}

/** Records an activity's tick and gives the tablet's answer. It is empty if the session is over, or needs no tick. */
export function tick(
  draft: Draft,
  session: string,
  activity: Activity,
  { bits, evidence }: Omit<TickRequest, "inputs"> = {},
): Actions {
  const tablet = draft.tabletOf(session);
  const inputs = observe(tablet, activity);
  if (!inputs || whyOver(draft, session)) return {};
  const { outputs } = draft.tick(session, { inputs, bits: bits && knownInputs(tablet, bits), evidence });
  return decodeFields(tablet.pins.outputs, parseHex(outputs));
}

/** What the tablet would answer, without recording it. */
export function peek(draft: Draft, session: string, activity: Activity): Actions {
  const tablet = draft.tabletOf(session);
  const inputs = observe(tablet, activity);
  return inputs
    ? decodeFields(tablet.pins.outputs, step(tablet, parseHex(draft.get(session).state), inputs).outputs)
    : {};
}

/**
 * Ends the grant to run tools. `tool_ok` means that the batch came back, whatever it said: a failing test is a
 * result, and no client can be made to run a call again.
 */
export function closeBatch(draft: Draft, agent: TrackedAgent, observed = false): void {
  if (!agent.batch) return;
  const { call, tool } = agent.batch;
  const bits: Provenance | undefined = observed ? undefined : { tool_ok: "derived" };
  tick(draft, agent.session, { kind: "results", ok: true }, { bits, evidence: { call, tool } });
  agent.batch = undefined;
}

/** Closes the batch, and then tells the tablet of each subagent that has ended, on a tick of its own. */
export function catchUp(draft: Draft, agent: TrackedAgent): void {
  closeBatch(draft, agent);
  for (const { call, note, failed } of agent.reports.splice(0)) {
    tick(draft, agent.session, { kind: "nothing", report: failed ? "failed" : "done" }, { evidence: { call, note } });
  }
}

/** Records what became of a call, and stops waiting for it. */
export function settleCall(
  draft: Draft,
  sessions: [own: string, main: string],
  call: GrantedCall,
  result: CallResult,
): void {
  const event = resultEvent(call, result);
  for (const session of sessionsFor(event, sessions[0], draft.get(sessions[1]))) draft.event(session, event);
}

/** Gives up waiting for calls. One that could have changed something holds the main session's pay. */
export function abandonCalls(draft: Draft, main: MainAgent, agent: TrackedAgent, count = agent.open.length): void {
  for (const call of agent.open.splice(0, count))
    settleCall(draft, [agent.session, main.session], call, { outcome: "unknown" });
}

/** A judge's grade, and the hash of what it is for. */
export interface FinalGrade {
  grade: number;
  deliverable?: Hex;
}

/** Ends a paused session with a tick whose input is the grade. A session that has ended is left as it is. */
export function takeGrade(draft: Draft, id: string, { grade, deliverable }: FinalGrade): void {
  const session = draft.get(id);
  if (session.ending) return;
  if (!isPaused(session)) throw conflict(`session ${id} takes no grade: ${payObstacle(session) ?? "it is not paused"}`);
  draft.event(id, { kind: "graded", grade, deliverable });
  tick(draft, id, { kind: "answer", grade });
}
