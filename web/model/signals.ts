import { getBit } from "../../src/netlist/bits.ts";
import type { Circuit } from "../../src/netlist/circuit.ts";
import { FIRST_INPUT } from "../../src/netlist/records.ts";
import type { Tick } from "../../src/trace/trace.ts";

/** A signal's value when the pins that are known do not settle it. */
export const UNKNOWN = 2;

/** A circuit by signal number. */
export interface Wiring {
  signals: number;
  /** The signals of the NAND gates, in order, and the two signals that each of those reads. */
  nands: Int32Array;
  a: Int32Array;
  b: Int32Array;
  /** The signal of each pin. */
  pins: Record<keyof Tick, number[]>;
}

const wirings = new WeakMap<object, Wiring>();

/** The wiring of a circuit, worked out on first use. */
export function wiringOf({ nIn, nOut, gates }: Circuit): Wiring {
  const known = wirings.get(gates);
  if (known) return known;
  const first = FIRST_INPUT + nIn;
  const signals = first + gates.length;
  const range = (from: number, length: number): number[] => Array.from({ length }, (_, i) => from + i);
  const [a, b] = [new Int32Array(signals), new Int32Array(signals)];
  const [nands, state, newState]: number[][] = [[], [], []];
  gates.forEach((gate, i) => {
    if (gate.op === "nand") {
      nands.push(first + i);
      [a[first + i], b[first + i]] = [gate.a, gate.b];
    } else {
      state.push(first + i);
      newState.push(gate.d);
    }
  });
  const pins = { inputs: range(FIRST_INPUT, nIn), state, newState, outputs: range(signals - nOut, nOut) };
  const wiring = { signals, nands: Int32Array.from(nands), a, b, pins };
  wirings.set(gates, wiring);
  return wiring;
}

/** Fills in the gates from the pins, in place. A 0 settles a NAND even if its other input is unknown. */
export function propagate({ nands, a, b }: Wiring, values: Uint8Array): Uint8Array {
  for (let i = 0; i < nands.length; i++) {
    const gate = nands[i];
    const x = values[a[gate]];
    const y = values[b[gate]];
    values[gate] = x === 0 || y === 0 ? 1 : x === 1 && y === 1 ? 0 : UNKNOWN;
  }
  return values;
}

/** The value of every signal during a tick. The library's kernels fold gates away, so they cannot tell. */
export function signalValues(circuit: Circuit, tick: Pick<Tick, "state" | "inputs">): Uint8Array {
  const wiring = wiringOf(circuit);
  const values = new Uint8Array(wiring.signals);
  values[1] = 1;
  for (const column of ["inputs", "state"] as const) {
    wiring.pins[column].forEach((signal, pin) => (values[signal] = getBit(tick[column], pin)));
  }
  return propagate(wiring, values);
}
