import { byteLength, fitVector, getBit, setBit } from "../../src/netlist/bits.ts";
import type { Circuit, Shape } from "../../src/netlist/circuit.ts";
import type { StepResult } from "../../src/netlist/step.ts";
import { encodeRecords, type Gate } from "../../src/netlist/records.ts";
import { createTablet, type Tablet } from "../../src/netlist/tablet.ts";
import { recordTrace, type Trace } from "../../src/trace/trace.ts";

export type Random = (bound: number) => number;

/** A seeded source of whole numbers below a bound. */
export function seeded(seed: number): Random {
  let x = Math.imul(seed + 1, 0x9e3779b1) || 1;
  return (bound) => {
    x ^= x << 13;
    x ^= x >>> 17;
    x ^= x << 5;
    return Math.floor(((x >>> 0) / 2 ** 32) * bound);
  };
}

export const randomVector = (random: Random, bits: number): Uint8Array =>
  fitVector(
    Uint8Array.from({ length: byteLength(bits) }, () => random(256)),
    bits,
  );

/** A random tablet with its LATCH records anywhere. A small `reach` makes gates read recent signals: deep, and mostly live. */
export function randomTablet(
  random: Random,
  { nIn, nOut, nState, nand, reach = Infinity }: Shape & { nand: number; reach?: number },
): Tablet {
  const gates: Gate[] = [];
  const total = nand + nState;
  for (let latches = nState; gates.length < total;) {
    const signals = 2 + nIn + gates.length;
    const earlier = (): number => signals - 1 - random(Math.min(reach, signals));
    if (random(total - gates.length) < latches) {
      latches--;
      gates.push({ op: "latch", d: random(2 + nIn + total) });
    } else gates.push({ op: "nand", a: earlier(), b: reach > 1 && random(4) === 0 ? random(signals) : earlier() });
  }
  return createTablet({ nIn, nOut, netlist: encodeRecords(gates) });
}

/** The standard's semantics as a plain loop over the gates: the reference that both compilers are held to. */
export function referenceStep(
  { nIn, nOut, nState, gates }: Circuit,
  state: Uint8Array,
  inputs: Uint8Array,
): StepResult {
  const signals = new Uint8Array(2 + nIn + gates.length);
  signals[1] = 1;
  for (let i = 0; i < nIn; i++) signals[2 + i] = getBit(inputs, i);
  let [at, latch] = [2 + nIn, 0];
  for (const gate of gates)
    signals[at++] = gate.op === "nand" ? 1 ^ (signals[gate.a] & signals[gate.b]) : getBit(state, latch++);
  const [newState, outputs] = [new Uint8Array(byteLength(nState)), new Uint8Array(byteLength(nOut))];
  latch = 0;
  for (const gate of gates) if (gate.op === "latch") setBit(newState, latch++, signals[gate.d]);
  for (let i = 0; i < nOut; i++) setBit(outputs, i, signals[signals.length - nOut + i]);
  return { newState, outputs };
}

/** An honest session on random observations. */
export const randomSession = (random: Random, tablet: Circuit, ticks: number): Trace =>
  recordTrace(
    tablet,
    Array.from({ length: ticks }, () => randomVector(random, tablet.nIn)),
  );
