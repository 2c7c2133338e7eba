import { wordLength } from "../netlist/bits.ts";
import type { Circuit } from "../netlist/circuit.ts";
import { stepperOf } from "../netlist/kernel.ts";

/** The outputs that end and pay a session. `payPins` has the high bit first. */
export interface PaymentPins {
  finishPin: number;
  abortPin: number;
  payPins: number[];
}

/** Gate evaluations that one search may spend: a fraction of a second. */
const WORK = 400_000_000;
/** Up to this many inputs, every input is tried in every state; beyond, a random sample of this size. */
const MAX_EXHAUSTIVE_INPUTS = 16;
const MAX_STATES = 100_000;

/**
 * Looks for a session that finishes with full pay, breadth first from the zero state. It answers "never" only if it
 * has tried every input in every reachable state.
 */
export function findPayment(
  circuit: Circuit,
  { finishPin, abortPin, payPins }: PaymentPins,
): "yes" | "never" | "unknown" {
  const kernel = stepperOf(circuit, 0);
  const exhaustive = circuit.nIn <= MAX_EXHAUSTIVE_INPUTS;
  const tries = 2 ** Math.min(circuit.nIn, MAX_EXHAUSTIVE_INPUTS);
  const [inputs, next, outputs] = [circuit.nIn, circuit.nState, circuit.nOut].map((n) => new Int32Array(wordLength(n)));
  const isSet = (pin: number): boolean => ((outputs[pin >>> 5] >>> pin) & 1) === 1;
  const states = new Map([[next.join(), next.slice()]]);
  let work = 0;

  for (const state of states.values()) {
    for (let row = 0; row < tries; row++) {
      for (let word = 0; word < inputs.length; word++) inputs[word] = exhaustive ? row : Math.random() * 2 ** 32;
      kernel(state, 0, inputs, 0, next, 0, outputs, 0);
      if (!isSet(finishPin) && !isSet(abortPin)) {
        const key = next.join();
        if (!states.has(key)) states.set(key, next.slice());
      } else if (!isSet(abortPin) && isSet(payPins[0]) && !payPins.slice(1).some(isSet)) return "yes";
      work += circuit.gates.length + 200 * (1 + next.length);
      if (work > WORK || states.size > MAX_STATES) return "unknown";
    }
  }
  return exhaustive ? "never" : "unknown";
}
