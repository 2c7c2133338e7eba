import { type Hex, parseHex, toHex } from "../netlist/bits.ts";
import type { CircuitLocation } from "../netlist/circuit.ts";
import { describeBits } from "../netlist/pins.ts";
import type { StepResult } from "../netlist/step.ts";
import type { Tablet } from "../netlist/tablet.ts";
import type { Client } from "./connect.ts";

/** A second evaluator, such as the chain's `step`. */
export type Stepper = (state: Uint8Array, inputs: Uint8Array) => Promise<StepResult>;

/**
 * A processor's `step`, for the `compare` option of a session or a run.
 * @example await openSession(sessions, tablet, { compare: chainStepper(await connect(), { cpu, id }) })
 */
export function chainStepper(client: Client, location: CircuitLocation): Stepper {
  return async (state, inputs) => (await import("./processor.ts")).stepOnChain(client, location, state, inputs);
}

/** How a tick differs from the chain's, in words, or undefined if the two are the same. */
export function stepDifference({ pins }: Tablet, ours: StepResult, theirs: StepResult): string | undefined {
  if (toHex(ours.outputs) === toHex(theirs.outputs) && toHex(ours.newState) === toHex(theirs.newState))
    return undefined;
  const said = (it: StepResult): string => `${describeBits(pins.outputs, it.outputs)} and state ${toHex(it.newState)}`;
  return `gives ${said(ours)} here, but ${said(theirs)} on chain`;
}

/** The result of a tick that is stored as hex. */
export function stepResultOf({ newState, outputs }: Record<keyof StepResult, Hex>): StepResult {
  return { newState: parseHex(newState), outputs: parseHex(outputs) };
}
