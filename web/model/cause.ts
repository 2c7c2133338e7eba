import type { Circuit } from "../../src/netlist/circuit.ts";
import type { Field } from "../../src/netlist/pins.ts";
import { propagate, UNKNOWN, type Wiring, wiringOf } from "./signals.ts";

/** A field that a tick gives: an action, or part of the next state. */
export interface Target {
  column: "outputs" | "newState";
  field: Field;
}

/** Why a field has its value. The pins among `signals` force that value, whatever all the other pins are. */
export interface Cause {
  /** 1 for each pin and gate that takes part. */
  signals: Uint8Array;
  /** Each wire that takes part: a gate, and which of its two inputs. */
  wires: [gate: number, input: "a" | "b"][];
  /** The pins that would change the field if flipped alone. Absent for a tablet too large to try each one. */
  pivotal?: Set<number>;
}

/** Gate evaluations allowed for trying pins one by one, which keeps a redraw within a few frames. */
const MAX_TRIAL_WORK = 4_000_000;

/** Walks back from `ends`. A NAND that gives 0 needs both inputs; one that gives 1 needs only one input that is 0. */
function walkBack({ signals: count, nands, a, b }: Wiring, values: Uint8Array, ends: number[]): Cause {
  const signals = new Uint8Array(count);
  const wires: Cause["wires"] = [];
  for (const signal of ends) signals[signal] = 1;
  for (const gate of nands.toReversed()) {
    if (!signals[gate]) continue;
    const preferB = values[a[gate]] !== 0 || (values[b[gate]] === 0 && signals[b[gate]] === 1);
    for (const input of values[gate] === 0 ? (["a", "b"] as const) : ([preferB ? "b" : "a"] as const)) {
      signals[(input === "a" ? a : b)[gate]] = 1;
      wires.push([gate, input]);
    }
  }
  return { signals, wires };
}

/** Finds the pins and gates that decide a field, given the value of every signal. */
export function findCause(circuit: Circuit, values: Uint8Array, { column, field }: Target): Cause {
  const wiring = wiringOf(circuit);
  const ends = field.pins.map((pin) => wiring.pins[column][pin]);
  const pins = [...wiring.pins.state.toReversed(), ...wiring.pins.inputs.toReversed()];
  if (2 * pins.length * wiring.signals > MAX_TRIAL_WORK) return walkBack(wiring, values, ends);

  const holds = (trial: Uint8Array): boolean => {
    propagate(wiring, trial);
    return ends.every((signal) => trial[signal] === values[signal]);
  };
  const [needed, flipped] = [values.slice(), values.slice()];
  const pivotal = new Set<number>();
  for (const pin of pins) {
    needed[pin] = UNKNOWN;
    if (holds(needed)) continue;
    needed[pin] = values[pin];
    flipped[pin] ^= 1;
    if (!holds(flipped)) pivotal.add(pin);
    flipped[pin] ^= 1;
  }
  return { ...walkBack(wiring, propagate(wiring, needed), ends), pivotal };
}
