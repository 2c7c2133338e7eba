import { setTimeout as sleep } from "node:timers/promises";
import pMap from "p-map";
import { quote, TabletError } from "../errors.ts";
import { type CallResult, type GrantedCall, grantEvent, resultEvent } from "../govern/calls.ts";
import { digestOf } from "../journal/hash-chain.ts";
import type { SessionEvent } from "../journal/records.ts";
import type { AgentState } from "./checkpoint.ts";
import type { PendingCall } from "./intents.ts";
import type { Outcome } from "./tools/tool.ts";

/** A call of a run that stopped part-way. Stopping undoes nothing. */
export interface OpenCall {
  id: string;
  tool: string;
  status: "done" | "not started" | "unknown";
  /** Whether a person must say what came of it before the session can go on. */
  blocks: boolean;
}

/** What a person found out about a call of unknown effect. */
export const RESOLUTIONS = ["done", "not-run"] as const;
export type Resolution = (typeof RESOLUTIONS)[number] | "stopped";

/** Rules decide on each call by itself, and hear of its result. */
export interface CallGate {
  /** Gives the reason if the call is refused. */
  ask: (call: PendingCall) => Promise<string | undefined>;
  tell: (call: PendingCall, result: CallResult) => Promise<unknown>;
}

/** What {@link runCalls} works with. */
export interface CallRunner {
  parallel: boolean;
  run: (call: PendingCall) => Promise<Outcome>;
  note: (event: SessionEvent) => Promise<void>;
  gate?: CallGate;
  save: () => Promise<void>;
  /** Once it is raised, no further call starts. */
  halted: AbortSignal;
}

const MAX_PARALLEL = 16;
/** Before a retry, for each earlier attempt. */
const RETRY_PAUSE_MS = 200;

/** Whether a call may have had its effect, and so must not be made again. */
export function blocks({ outcome, idempotent }: PendingCall): boolean {
  return outcome?.status === "unknown" && !idempotent;
}

/** The ids that join a call's records. */
export function labelOf({ id, request }: PendingCall): { call: string; tool: string } {
  return { call: id, tool: request.function.name };
}

/** A call as the journal's records name it. */
export function grantOf({ id, request, idempotent }: PendingCall): GrantedCall {
  return { key: id, tool: request.function.name, readOnly: idempotent };
}

function resultOf(outcome: Outcome): CallResult {
  if (outcome.status !== "returned") return { outcome: outcome.status === "failed" ? "unstarted" : "unknown" };
  const { exitCode, isError, text } = outcome;
  return { outcome: exitCode || isError ? "failed" : "returned", exitCode, digest: digestOf(text) };
}

/** Runs those calls of a batch that have no result and are safe to make. */
export async function runCalls(calls: readonly PendingCall[], runner: CallRunner): Promise<void> {
  const { parallel, run, note, gate, save, halted } = runner;
  const failures: unknown[] = [];
  const make = async (call: PendingCall): Promise<void> => {
    if (halted.aborted || failures.length) return;
    if (call.attempts) await sleep(call.attempts * RETRY_PAUSE_MS, undefined, { signal: halted });
    const refusal = await gate?.ask(call);
    if (refusal) return void (call.outcome = { status: "returned", text: `Refused: ${refusal}` });
    call.attempts++;
    await note(grantEvent(grantOf(call), digestOf(call.request.function)));
    // Saved as unknown before it starts, so that a crash at any later moment cannot lead to a second call.
    call.outcome = { status: "unknown", text: "the run was killed during it" };
    await save();
    call.outcome = await run(call);
    await save();
    const result = resultOf(call.outcome);
    await note(resultEvent(grantOf(call), result));
    await gate?.tell(call, result);
  };
  const due = calls.filter((call) => call.outcome?.status !== "returned" && !blocks(call));
  // A failure waits for the calls under way: their outcomes must still be recorded.
  await pMap(due, (call) => make(call).catch((error) => failures.push(error)), {
    concurrency: parallel ? MAX_PARALLEL : 1,
  });
  if (failures.length) throw failures[0];
}

/** The calls that an agent's model has made and has not been given the results of. */
export function pendingCalls({ intents }: AgentState): PendingCall[] {
  return intents.flatMap((intent) => (intent.kind === "tools" ? intent.calls : []));
}

export function describeCall(call: PendingCall): OpenCall {
  const status = ({ returned: "done", failed: "not started", unknown: "unknown" } as const)[
    call.outcome?.status ?? "failed"
  ];
  return { id: call.id, tool: call.request.function.name, status, blocks: blocks(call) };
}

/** Refuses a resolution for any call but one that awaits it. */
export function checkResolutions(states: readonly AgentState[], resolutions: ReadonlyMap<string, Resolution>): void {
  const waiting = states
    .flatMap(pendingCalls)
    .filter(blocks)
    .map((call) => call.id);
  const stray = [...resolutions.keys()].find((id) => !waiting.includes(id));
  if (stray === undefined) return;
  throw new TabletError(`${quote(stray)} is not a call of unknown effect; those are: ${waiting.join(", ") || "none"}`);
}

/** Takes a person's word for what came of a call. One that did not run is made again. */
export function resolveCall(call: PendingCall, resolution: Resolution): void {
  const done = { status: "returned", text: "The call was carried out, but its output was lost." } as const;
  const stopped = {
    status: "returned",
    text: "The call was cut short, and may have had part of its effect.",
    isError: true,
  } as const;
  call.outcome = { done, stopped, "not-run": undefined }[resolution];
}
