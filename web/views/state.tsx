import type { JSX } from "preact";
import { formatCount } from "../../src/format.ts";
import { toHex } from "../../src/netlist/bits.ts";
import { type Field, fieldsOf, readField } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import type { Tick } from "../../src/trace/trace.ts";
import { meaningOf, phaseField } from "../model/glossary.ts";
import { Card, useFew } from "./parts.tsx";
import { PhaseDiagram } from "./phase-diagram.tsx";

interface Props {
  tablet: Tablet;
  tick: Tick;
}

/** A counter stops at the most that its bits hold, so that is its cap. */
function Counter({ tablet, tick, field }: Props & { field: Field }): JSX.Element {
  const [now, next] = [readField(field, tick.state), readField(field, tick.newState)];
  const meaning = meaningOf(tablet, "state", field);
  const cap = 2 ** field.pins.length - 1;
  const counts = meaning ? !meaning.values : cap > 1;
  const word = (value: number): string => meaning?.values?.[value] ?? formatCount(value);
  const share = (value: number): string => `${(100 * value) / cap}%`;
  return (
    <li class={meaning && now === cap ? "counter full" : "counter"} title={meaning?.text}>
      <code>{field.name}</code>
      <span>
        <b>{word(now)}</b>
        {next !== now && <> → {word(next)}</>}
        {counts && <small> of {formatCount(cap)}</small>}
      </span>
      {counts && (
        <div class="gauge" role="meter" aria-label={field.name} aria-valuemax={cap} aria-valuenow={now}>
          <i class="next" style={{ width: share(next) }} />
          <i style={{ width: share(now) }} />
        </div>
      )}
    </li>
  );
}

/** The phase and the counters, before and after a tick. */
export function StatePanel({ tablet, tick }: Props): JSX.Element {
  const phase = phaseField(tablet);
  const [fields, more] = useFew([...fieldsOf(tablet.pins.state).values()].filter((field) => field !== phase));
  return (
    <Card title="State" class="state" aside={<code class="hex">{toHex(tick.state)}</code>}>
      {tablet.nState === 0 && <p class="hint">This tablet keeps no state.</p>}
      <div class="state-body">
        {phase && (
          <PhaseDiagram
            now={readField(phase, tick.state)}
            next={readField(phase, tick.newState)}
            subsFail={tablet.pins.inputs.includes("sub_fail")}
          />
        )}
        <ul class="counters">
          {fields.map((field) => (
            <Counter key={field.name} {...{ tablet, tick, field }} />
          ))}
        </ul>
      </div>
      {more}
    </Card>
  );
}
