import { byteLength, setBit, toHex } from "../../src/netlist/bits.ts";
import { type Ending, endingOf, endingPins } from "../../src/netlist/ending.ts";
import type { Field } from "../../src/netlist/pins.ts";
import { step, zeroState } from "../../src/netlist/step.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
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
}

/** The state in which a trace leaves off before tick `at`. */
export function stateBefore(trace: Trace, at: number): Uint8Array {
  return at === 0 ? zeroState(trace) : tickAt(trace, at - 1).newState;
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
  return seek({ tablet, trace, at: 0, inputs: new Uint8Array(byteLength(tablet.nIn)), sample }, 0);
}

/** The session that the observations of `observed` give, whatever else that trace says. */
export function replaySimulation(tablet: Tablet, observed: Trace, at: number): Simulation {
  checkTicks(tablet, observed.ticks);
  const trace = runTrace(tablet, { ...allocateTrace(tablet, observed.ticks), inputs: observed.inputs });
  return seek({ ...startSimulation(tablet), trace }, at);
}

/** Sets one observation of the coming tick. */
export function observe(simulation: Simulation, field: Field, value: number): Simulation {
  const inputs = simulation.inputs.slice();
  field.pins.forEach((pin, weight) => setBit(inputs, pin, Math.floor(value / 2 ** weight) % 2));
  return { ...simulation, inputs };
}

/** What the coming tick would do. */
export function comingTick({ tablet, trace, at, inputs }: Simulation): Tick {
  const state = stateBefore(trace, at);
  return { state, inputs, ...step(tablet, state, inputs) };
}

/** Whether the switches stand as the session has them at this tick. */
export function onScript({ trace, at, inputs }: Simulation): boolean {
  return at < trace.ticks && toHex(inputs) === toHex(tickAt(trace, at).inputs);
}

/** How the session ended, once that tick has been taken. */
export function endingSoFar({ tablet, trace, at }: Simulation): (Ending & { tick: number }) | undefined {
  const tick = firstTickWith(sliceTrace(trace, 0, at), endingPins(tablet));
  return tick < 0 ? undefined : { ...(endingOf(tablet, tickAt(trace, tick).outputs) as Ending), tick };
}

/** Whether there is a tick to take: one that is recorded, or a new one in a session that has not ended. */
export function canAdvance(simulation: Simulation): boolean {
  const { tablet, trace, at } = simulation;
  return at < trace.ticks || (at < maxTicks(tablet) && !endingSoFar(simulation));
}

/** Takes up to `ticks` recorded ticks, or one new one. New observations replace the rest of the session. */
export function advance(simulation: Simulation, ticks = 1): Simulation {
  const { tablet, trace, at, inputs } = simulation;
  if (!canAdvance(simulation)) return simulation;
  if (onScript(simulation)) return seek(simulation, at + ticks);
  const taken = traceFromTicks(tablet, [comingTick(simulation)]);
  return { tablet, trace: concatTraces(tablet, [sliceTrace(trace, 0, at), taken]), at: at + 1, inputs };
}
