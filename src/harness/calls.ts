import { setTimeout as sleep } from "node:timers/promises";
import { quote, TabletError } from "../errors.ts";
import { digestOf } from "../journal/hash-chain.ts";
import { type EventRequest, NOT_STARTED } from "../journal/records.ts";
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
export type Resolution = (typeof RESOLUTIONS)[number];

/** What {@link runCalls} works with. */
export interface CallRunner {
  parallel: boolean;
  run: (call: PendingCall) => Promise<Outcome>;
  note: (event: EventRequest) => Promise<void>;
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

function receiptOf(call: PendingCall, outcome: Outcome): EventRequest {
  if (outcome.status === "unknown") return { kind: blocks(call) ? "unknown" : "lost", ...labelOf(call) };
  if (outcome.status !== "returned") return { kind: "receipt", ...labelOf(call), note: NOT_STARTED };
  const note = outcome.exitCode ? `exit status ${outcome.exitCode}` : undefined;
  return { kind: "receipt", ...labelOf(call), note, digest: digestOf(outcome.text) };
}

/** Runs those calls of a batch that have no result and are safe to make. */
export async function runCalls(
  calls: readonly PendingCall[],
  { parallel, run, note, save, halted }: CallRunner,
): Promise<void> {
  const due = calls.filter((call) => call.outcome?.status !== "returned" && !blocks(call));
  const failures: unknown[] = [];
  const work = async (): Promise<void> => {
    for (let call; !halted.aborted && !failures.length && (call = due.shift());) {
      if (call.attempts) await sleep(call.attempts * RETRY_PAUSE_MS, undefined, { signal: halted });
      call.attempts++;
      await note({ kind: "grant", ...labelOf(call), digest: digestOf(call.request.function) });
      // Saved as unknown before it starts, so that a crash at any later moment cannot lead to a second call.
      call.outcome = { status: "unknown", text: "the run was killed during it" };
      await save();
      call.outcome = await run(call);
      await save();
      await note(receiptOf(call, call.outcome));
    }
  };
  // A failure waits for the calls under way: their outcomes must still be recorded.
  const workers = Array.from({ length: parallel ? MAX_PARALLEL : 1 }, () =>
    work().catch((error) => failures.push(error)),
  );
  await Promise.all(workers);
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
  call.outcome = resolution === "done" ? done : undefined;
}
