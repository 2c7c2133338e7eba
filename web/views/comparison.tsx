import type { ComponentChildren, JSX } from "preact";
import { type Field, readField } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { type Tick, tickAt } from "../../src/trace/trace.ts";
import type { Target } from "../model/cause.ts";
import { columnFields, valueName } from "../model/fields.ts";
import { annotationsAt, type Inspection } from "../model/inspection.ts";
import { Facts, useFew } from "./parts.tsx";
import { SetFields } from "./tick-table.tsx";

interface Props {
  correct: Tick;
  target: Target | undefined;
  onChoose: (target: Target) => void;
}

const TITLES = { state: "State before", outputs: "Actions", newState: "Next state" };

/** What a file says that replay cannot confirm. */
export function Annotations({ source, rows }: { source: string; rows: [string, string][] }): JSX.Element | null {
  return rows.length === 0 ? null : (
    <div class="annotations">
      <p class="hint">{source} also says this, which replay does not check:</p>
      <Facts rows={rows} />
    </div>
  );
}

function Pins(props: Props & { tablet: Tablet; claimed: Tick; column: keyof typeof TITLES }): JSX.Element | null {
  const { tablet, claimed, correct, column, target, onChoose } = props;
  const fields = columnFields(tablet, column);
  const differs = (field: Field): boolean => readField(field, claimed[column]) !== readField(field, correct[column]);
  const wrong = fields.filter(differs);
  const [shown, more] = useFew([...wrong, ...fields.filter((field) => !differs(field))]);
  // The state before is a copy of the previous tick's, and worth a look only when it is not.
  if (column === "state" ? wrong.length === 0 : fields.length === 0) return null;
  const cell = (field: Field, tick: Tick): JSX.Element => {
    const value = readField(field, tick[column]);
    return <td class={value ? "set" : ""}>{valueName(tablet, field, value)}</td>;
  };
  return (
    <div>
      <table class="pins">
        <thead>
          <tr>
            <th>{TITLES[column]}</th>
            <th>Claimed</th>
            <th>Correct</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((field) => (
            <tr key={field.name} class={differs(field) ? "wrong" : ""}>
              <th scope="row">
                {column === "state" ? (
                  <code>{field.name}</code>
                ) : (
                  <button
                    type="button"
                    aria-pressed={target?.field === field}
                    onClick={() => onChoose({ column, field })}
                  >
                    <code>{field.name}</code>
                  </button>
                )}
                {differs(field) && (
                  <span class="flag" role="img" aria-label="differs">
                    ≠
                  </span>
                )}
              </th>
              {cell(field, claimed)}
              {cell(field, correct)}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </div>
  );
}

/** One tick as the trace claims it, beside what the tablet gives. Fields that differ come first. */
export function Comparison(
  props: Props & { inspection: Inspection; at: number; children: ComponentChildren },
): JSX.Element {
  const { inspection, at, correct, children } = props;
  const { tablet, trace } = inspection;
  return (
    <>
      <Facts
        rows={[
          ["State", <SetFields names={tablet.pins.state} vector={correct.state} />],
          ["Observed", <SetFields names={tablet.pins.inputs} vector={correct.inputs} />],
        ]}
      />
      <Annotations source="The tick's line" rows={annotationsAt(inspection, at)} />
      {children}
      <div class="comparison">
        {(["state", "outputs", "newState"] as const).map((column) => (
          <Pins key={column} {...props} {...{ tablet, column }} claimed={tickAt(trace, at)} />
        ))}
      </div>
    </>
  );
}
