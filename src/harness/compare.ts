import type { Client } from "../chain/connect.ts";
import { stepOnChain } from "../chain/processor.ts";
import type { CircuitLocation } from "../netlist/circuit.ts";
import type { Stepper } from "./loop.ts";

/**
 * A processor's `step`, for the `compare` option of a session or a run.
 * @example await openSession(sessions, tablet, { compare: chainStepper(await connect(), { cpu, id }) })
 */
export function chainStepper(client: Client, location: CircuitLocation): Stepper {
  return (state, inputs) => stepOnChain(client, location, state, inputs);
}
