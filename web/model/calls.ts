import { TabletError } from "../../src/errors.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { classifier } from "../../src/rules/classify.ts";
import { requireRules } from "../../src/rules/compile.ts";
import { decisionOf, inputsOf, type Moment, needsTick } from "../../src/rules/moments.ts";
import type { Classified, ToolCall, Workspace } from "../../src/rules/patterns.ts";
import { PATTERN_KEYS, RESULTS, type Rules } from "../../src/rules/rules.ts";
import { tickAt } from "../../src/trace/trace.ts";
import { EXAMPLE } from "./bundled.ts";
import { MAX_CALL_LENGTH } from "./limits.ts";
import { samplesOf } from "./samples.ts";
import { append, type Simulation, startSimulation, type TypedCall } from "./simulation.ts";

/** The page has no disk, so typed paths are read as if from here. */
const WORKSPACE: Workspace = { root: "/home/you/project", home: "/home/you" };

const TOOL_CALLS: Record<TypedCall["kind"], (text: string) => ToolCall> = {
  runs: (command) => ({ tool: "Bash", command }),
  reads: (path) => ({ tool: "Read", reads: [path] }),
  writes: (path) => ({ tool: "Write", writes: [path] }),
  hosts: (url) => ({ tool: "WebFetch", urls: [url.includes("://") ? url : `https://${url}`] }),
  tools: (tool) => ({ tool }),
};

const MAX_SUGGESTIONS = 8;

function classify(tablet: Tablet, { kind, text }: TypedCall): Classified {
  return classifier(requireRules(tablet).events)(TOOL_CALLS[kind](text), WORKSPACE);
}

function resultOf(tablet: Tablet, call: TypedCall, outcome: "ok" | "failed"): Moment {
  const { events, provable } = classify(tablet, call);
  return { kind: "result", [outcome]: provable, unknown: events.filter((event) => !provable.includes(event)) };
}

/** Adds a tick at the end of a session, if any rule reads such a moment. */
export function addMoment(simulation: Simulation, moment: Moment): Simulation {
  const { tablet } = simulation;
  return needsTick(tablet, moment) ? append(simulation, inputsOf(tablet, moment)) : simulation;
}

/** Puts a call to the tablet, as the agent would, at the end of a session. */
export function addCall(simulation: Simulation, call: TypedCall): Simulation {
  const { tablet, trace, calls } = simulation;
  if (call.text.length > MAX_CALL_LENGTH) throw new TabletError(`the page takes up to ${MAX_CALL_LENGTH} characters`);
  const last = [...calls.values()].at(-1);
  const repeat = last?.outcome === "failed" && last.kind === call.kind && last.text === call.text;
  const { events, unclear } = classify(tablet, call);
  const next = addMoment(simulation, { kind: "call", events, unclear, repeat, canAsk: true });
  return { ...next, calls: new Map(calls).set(trace.ticks, call) };
}

/** Why a typed call could not be read, if so. The tablet itself is told only that it could not. */
export function unclearAt({ tablet, calls }: Simulation, tick: number): string | undefined {
  const call = calls.get(tick);
  return call && classify(tablet, call).unclear;
}

/** The last tick's call, if it went ahead and a rule cares how it turns out. */
export function runningCall({ tablet, trace, calls }: Simulation): TypedCall | undefined {
  const call = calls.get(trace.ticks - 1);
  if (!call || call.outcome) return undefined;
  const { action } = decisionOf(tablet, tickAt(trace, trace.ticks - 1).outputs);
  const matters =
    tablet.pins.inputs.includes("is_repeat") ||
    RESULTS.some((outcome) => needsTick(tablet, resultOf(tablet, call, outcome)));
  return matters && (action === "grant" || action === "ask") ? call : undefined;
}

/** Says how the running call turned out. */
export function addOutcome(simulation: Simulation, outcome: "ok" | "failed"): Simulation {
  const { tablet, trace, calls } = simulation;
  const call = runningCall(simulation) as TypedCall;
  const next = addMoment(simulation, resultOf(tablet, call, outcome));
  return { ...next, calls: new Map(calls).set(trace.ticks - 1, { ...call, outcome }) };
}

/** Calls worth trying: for each event, its shortest pattern that is plain enough to type. */
export function suggestedCalls({ events }: Rules): TypedCall[] {
  const plain = (pattern: string): string =>
    pattern
      .replace(/\{([^,{}]*)[^{}]*\}/g, "$1")
      .replace(/^\*\*\//, "")
      .replace(/\/\*\*$/, "/notes.txt");
  return Object.values(events)
    .flatMap((event) =>
      PATTERN_KEYS.flatMap((kind) => event[kind].map((pattern) => ({ kind, text: plain(pattern) })))
        .filter(({ text }) => !/[*?[{]/.test(text))
        .sort((a, b) => a.text.length - b.text.length)
        .slice(0, 1),
    )
    .slice(0, MAX_SUGGESTIONS);
}

/** The session that a tablet opens with: a few calls for the example rules, or else its first sample, if any. */
export function firstSession(tablet: Tablet): Simulation {
  const empty = startSimulation(tablet, samplesOf(tablet)[0]);
  if (tablet !== EXAMPLE) return empty;
  const tested = addOutcome(addCall(empty, { kind: "runs", text: "npm test" }), "ok");
  return addCall(addCall(tested, { kind: "writes", text: "src/app.ts" }), { kind: "runs", text: "git push" });
}
