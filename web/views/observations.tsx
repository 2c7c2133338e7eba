import type { JSX } from "preact";
import { useId } from "preact/hooks";
import { toHex } from "../../src/netlist/bits.ts";
import { type Field, fieldBounds, readField } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { columnFields, valueName } from "../model/fields.ts";
import { Card, useFew } from "./parts.tsx";

interface Props {
  tablet: Tablet;
  inputs: Uint8Array;
  onSet: (field: Field, value: number) => void;
}

const MAX_CHOICES = 64;

function Observation({ tablet, inputs, onSet, field }: Props & { field: Field }): JSX.Element {
  const id = useId();
  const value = readField(field, inputs);
  const meaning = tablet.legend.pins[field.name];
  const [least, most] = fieldBounds(field);
  const common = { id, "aria-describedby": meaning && `${id}-text`, "aria-labelledby": `${id}-name` };
  function enter(input: HTMLInputElement): void {
    if (input.reportValidity()) onSet(field, input.valueAsNumber);
    else input.valueAsNumber = value;
  }
  return (
    <label class={value ? "observation on" : "observation"} for={id}>
      <span>
        <code id={`${id}-name`}>{field.name}</code>
        {meaning && <small id={`${id}-text`}>{meaning}</small>}
      </span>
      {least === 0 && most === 1 ? (
        <input
          {...common}
          type="checkbox"
          role="switch"
          checked={value === 1}
          onChange={() => onSet(field, 1 - value)}
        />
      ) : field.name in tablet.legend.values && least === 0 && most < MAX_CHOICES ? (
        <select {...common} value={value} onChange={({ currentTarget }) => onSet(field, currentTarget.selectedIndex)}>
          {Array.from({ length: most + 1 }, (_, i) => (
            <option key={i} value={i}>
              {valueName(tablet, field, i)}
            </option>
          ))}
        </select>
      ) : (
        <input
          {...common}
          type="number"
          required
          min={least}
          max={most}
          value={value}
          onChange={(e) => enter(e.currentTarget)}
        />
      )}
    </label>
  );
}

/** A switch for each input. */
export function Observations(props: Props): JSX.Element {
  const [fields, more] = useFew(columnFields(props.tablet, "inputs"));
  return (
    <Card title="Observations" class="observations" aside={<code class="hex">{toHex(props.inputs)}</code>}>
      {fields.length === 0 && <p class="hint">This tablet has no inputs.</p>}
      <div class="switches">
        {fields.map((field) => (
          <Observation key={field.name} {...props} field={field} />
        ))}
      </div>
      {more}
    </Card>
  );
}
