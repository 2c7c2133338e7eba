import type { JSX } from "preact";
import { toHex } from "../../src/netlist/bits.ts";
import { describeEnding, endingOf } from "../../src/netlist/ending.ts";
import { fieldsOf, readField } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import type { Tick } from "../../src/trace/trace.ts";
import { meaningOf } from "../model/glossary.ts";
import type { TargetProps } from "./gates.tsx";
import { Card, useFew } from "./parts.tsx";

/** A tick's actions in plain words, if the tablet's are known. */
function summary(tablet: Tablet, { outputs }: Tick): string | undefined {
  const fields = [...fieldsOf(tablet.pins.outputs).values()];
  if (!fields.some((field) => meaningOf(tablet, "outputs", field))) return undefined;
  const ending = endingOf(tablet, outputs);
  if (ending) return `The session is ${describeEnding(tablet, ending)}.`;
  const sentences = fields.flatMap((field) => {
    const [value, meaning] = [readField(field, outputs), meaningOf(tablet, "outputs", field)];
    return value ? `${meaning?.text ?? field.name}${meaning?.values ? `: ${meaning.values[value]}` : ""}.` : [];
  });
  return sentences.join(" ") || "Do nothing.";
}

/** A lamp for each output. Pressing one asks the gate picture why. */
export function Actions({ tablet, tick, target, onChoose }: TargetProps): JSX.Element {
  const [fields, more] = useFew([...fieldsOf(tablet.pins.outputs).values()]);
  const words = summary(tablet, tick);
  return (
    <Card title="Actions" class="actions" aside={<code class="hex">{toHex(tick.outputs)}</code>}>
      {words && <p class="summary">{words}</p>}
      <div class="lamps">
        {fields.map((field) => {
          const value = readField(field, tick.outputs);
          return (
            <button
              key={field.name}
              type="button"
              class={value ? "lamp on" : "lamp"}
              title={meaningOf(tablet, "outputs", field)?.text}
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
