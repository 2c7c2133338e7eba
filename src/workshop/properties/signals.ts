import type { Literal, Logic } from "../../netlist/logic.ts";
import { type Field, fieldsOf, isInverted, type Pins } from "../../netlist/pins.ts";
import { variable } from "../graph.ts";

/** A field as a property reads it. */
export interface Signal {
  field: Field;
  /** From the least significant bit. */
  literals: Literal[];
}

/**
 * The signals that a property can name.
 *
 * A field goes by its own name, and the next value of a state field by `next_` and its name. An output or state field
 * whose name is taken gets `out_` or `state_` in front. Characters that a Verilog name cannot hold become `_`.
 */
export function namedSignals(pins: Pins, results: Pick<Logic, "newState" | "outputs">): Map<string, Signal> {
  const signals = new Map<string, Signal>();
  function add(names: readonly string[], prefix: string, onClash: string, literalOf: (pin: number) => Literal): void {
    for (const field of fieldsOf(names).values()) {
      let name = prefix + field.name.replace(/\W/g, "_").replace(/^\d/, "_$&");
      while (signals.has(name)) name = onClash + name;
      signals.set(name, {
        field,
        literals: field.pins.map((pin, weight) => literalOf(pin) ^ isInverted(field, weight)),
      });
    }
  }
  add(pins.inputs, "", "in_", variable);
  add(pins.outputs, "", "out_", (pin) => results.outputs[pin]);
  add(pins.state, "", "state_", (pin) => variable(pins.inputs.length + pin));
  add(pins.state, "next_", "state_", (pin) => results.newState[pin]);
  return signals;
}
