import type { JSX } from "preact";
import { useId } from "preact/hooks";
import { toHex } from "../../src/netlist/bits.ts";
import { type Field, fieldsOf, readField } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { meaningOf } from "../model/glossary.ts";
import { Card, useFew } from "./parts.tsx";

interface Props {
  tablet: Tablet;
  inputs: Uint8Array;
  onSet: (field: Field, value: number) => void;
}

function Observation({ tablet, inputs, onSet, field }: Props & { field: Field }): JSX.Element {
  const id = useId();
  const value = readField(field, inputs);
  const meaning = meaningOf(tablet, "inputs", field);
  const most = 2 ** field.pins.length - 1;
  const common = { id, "aria-describedby": meaning && `${id}-text`, "aria-labelledby": `${id}-name` };
  function enter(input: HTMLInputElement): void {
    if (input.reportValidity()) onSet(field, input.valueAsNumber);
    else input.valueAsNumber = value;
  }
  return (
    <label class={value ? "observation on" : "observation"} for={id}>
      <span>
        <code id={`${id}-name`}>{field.name}</code>
        {meaning && <small id={`${id}-text`}>{meaning.text}</small>}
      </span>
      {most === 1 ? (
        <input
          {...common}
          type="checkbox"
          role="switch"
          checked={value === 1}
          onChange={() => onSet(field, 1 - value)}
        />
      ) : meaning?.values ? (
        <select {...common} value={value} onChange={({ currentTarget }) => onSet(field, currentTarget.selectedIndex)}>
          {meaning.values.map((word, i) => (
            <option key={i} value={i}>
              {i} {word}
            </option>
          ))}
        </select>
      ) : (
        <input
          {...common}
          type="number"
          required
          min={0}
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
  const [fields, more] = useFew([...fieldsOf(props.tablet.pins.inputs).values()]);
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
