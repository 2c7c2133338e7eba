import { byteLength, toHex } from "../../src/netlist/bits.ts";
import { type Ending, endingOf, endingPins } from "../../src/netlist/ending.ts";
import { type Field, writeField } from "../../src/netlist/pins.ts";
import { step, zeroState } from "../../src/netlist/step.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import type { Patterns } from "../../src/rules/patterns.ts";
import { firstTickWith } from "../../src/trace/audit.ts";
import {
  allocateTrace,
  concatTraces,
  runTrace,
  sliceTrace,
  type Tick,
  tickAt,
  type Trace,
  traceFromTicks,
} from "../../src/trace/trace.ts";
import { checkTicks, maxTicks } from "./limits.ts";
import { recordSample, type Sample } from "./samples.ts";

/** A call that the visitor typed, and how they said that it turned out. */
export interface TypedCall {
  kind: keyof Patterns;
  text: string;
  outcome?: "ok" | "failed";
}

/** A session and a place in it. Never changed in place. */
export interface Simulation {
  tablet: Tablet;
  /** Always what the tablet gives for its inputs. Ticks from `at` on are still to be played. */
  trace: Trace;
  /** The tick about to be taken, from 0 to `trace.ticks`. */
  at: number;
  /** That tick's observations, as the switches stand. */
  inputs: Uint8Array;
  /** The sample that `trace` is, until the user departs from it. */
  sample?: Sample;
  /** By tick, in order. */
  calls: ReadonlyMap<number, TypedCall>;
}

/** The state in which a trace leaves off before tick `at`. */
export function stateBefore(trace: Trace, at: number): Uint8Array {
  return at === 0 ? zeroState(trace) : tickAt(trace, at - 1).newState;
}

/** What follows from the tick before `at` and the inputs at `at`, whatever the trace says of the rest. */
export function correctTick(tablet: Tablet, trace: Trace, at: number): Tick {
  const [state, { inputs }] = [stateBefore(trace, at), tickAt(trace, at)];
  return { state, inputs, ...step(tablet, state, inputs) };
}

/** Moves to a tick and sets the switches as they were then. Past the last tick they stay as they are. */
export function seek(simulation: Simulation, to: number): Simulation {
  const { trace } = simulation;
  const at = Math.max(0, Math.min(to, trace.ticks));
  return { ...simulation, at, inputs: at < trace.ticks ? tickAt(trace, at).inputs : simulation.inputs };
}

/** A sample at its first tick, or an empty session. */
export function startSimulation(tablet: Tablet, sample?: Sample): Simulation {
  const trace = sample ? recordSample(tablet, sample) : allocateTrace(tablet, 0);
  return seek({ tablet, trace, at: 0, inputs: new Uint8Array(byteLength(tablet.nIn)), sample, calls: new Map() }, 0);
}

/** The session that the observations of `observed` give, whatever else that trace says. */
export function replaySimulation(tablet: Tablet, observed: Trace, at: number): Simulation {
  checkTicks(tablet, observed.ticks);
  const trace = runTrace(tablet, { ...allocateTrace(tablet, observed.ticks), inputs: observed.inputs });
  return seek({ ...startSimulation(tablet), trace }, at);
}

/** Whether a session begins with every tick of an earlier one. */
export function continues({ trace }: Simulation, { trace: earlier }: Simulation): boolean {
  if (trace === earlier) return true;
  return trace.ticks >= earlier.ticks && earlier.inputs.every((word, i) => word === trace.inputs[i]);
}

/** Whether the switches stand as the session has them at this tick. */
export function onScript({ trace, at, inputs }: Simulation): boolean {
  return at < trace.ticks && toHex(inputs) === toHex(tickAt(trace, at).inputs);
}

/** How the session ended, if it did before tick `before`. */
export function endingBefore({ tablet, trace }: Simulation, before: number): (Ending & { tick: number }) | undefined {
  const tick = firstTickWith(sliceTrace(trace, 0, before), endingPins(tablet));
  return tick < 0 ? undefined : { ...(endingOf(tablet, tickAt(trace, tick).outputs) as Ending), tick };
}

/** Whether there is a tick to take: one that is recorded, or a new one in a session that has not ended. */
export function canAdvance(simulation: Simulation): boolean {
  const { tablet, trace, at } = simulation;
  return at < trace.ticks || (at < maxTicks(tablet) && !endingBefore(simulation, at));
}

/** The first `at` ticks of a session, and then a new one. */
function branch({ tablet, trace, calls }: Simulation, at: number, inputs: Uint8Array): Simulation {
  const state = stateBefore(trace, at);
  const taken = traceFromTicks(tablet, [{ state, inputs, ...step(tablet, state, inputs) }]);
  const kept = new Map([...calls].filter(([tick]) => tick < at));
  return { tablet, trace: concatTraces(tablet, [sliceTrace(trace, 0, at), taken]), at, inputs, calls: kept };
}

/** The tick on screen, as a recorded tick: the coming one as the switches stand, or the ending once there is no other. */
export function shownTick(simulation: Simulation): Simulation {
  const { at, inputs } = simulation;
  if (!canAdvance(simulation)) return seek(simulation, endingBefore(simulation, at)?.tick ?? at - 1);
  return onScript(simulation) ? simulation : branch(simulation, at, inputs);
}

/** Sets one observation of the tick on screen. */
export function observe(simulation: Simulation, field: Field, value: number): Simulation {
  const shown = shownTick(simulation);
  const inputs = shown.inputs.slice();
  writeField(field, inputs, value);
  return { ...simulation, at: shown.at, inputs };
}

/** Takes up to `ticks` recorded ticks, or one new one. New observations leave the rest of the session behind. */
export function advance(simulation: Simulation, ticks = 1): Simulation {
  const { at, inputs } = simulation;
  if (!canAdvance(simulation)) return simulation;
  return onScript(simulation) ? seek(simulation, at + ticks) : seek(branch(simulation, at, inputs), at + 1);
}

/** Adds a tick after the last one, and shows it. */
export function append(simulation: Simulation, inputs: Uint8Array): Simulation {
  checkTicks(simulation.tablet, simulation.trace.ticks + 1);
  return branch(simulation, simulation.trace.ticks, inputs);
}
