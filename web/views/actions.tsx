import type { JSX } from "preact";
import { toHex } from "../../src/netlist/bits.ts";
import { readField } from "../../src/netlist/pins.ts";
import { columnFields } from "../model/fields.ts";
import type { TargetProps } from "./gates.tsx";
import { Card, useFew } from "./parts.tsx";

/** A lamp for each output. Pressing one asks the gate picture why. */
export function Actions({ tablet, tick, target, onChoose }: TargetProps): JSX.Element {
  const [fields, more] = useFew(columnFields(tablet, "outputs"));
  return (
    <Card title="Actions" class="actions" aside={<code class="hex">{toHex(tick.outputs)}</code>}>
      <div class="lamps">
        {fields.map((field) => {
          const value = readField(field, tick.outputs);
          return (
            <button
              key={field.name}
              type="button"
              class={value ? "lamp on" : "lamp"}
              title={tablet.legend.pins[field.name]}
              aria-pressed={target?.field === field}
              onClick={() => onChoose({ column: "outputs", field })}
            >
              <code>{field.name}</code> <b>{value}</b>
            </button>
          );
        })}
      </div>
      {more}
      <p class="hint">Choose an action to see what decided it.</p>
    </Card>
  );
}
