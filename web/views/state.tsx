import type { JSX } from "preact";
import { formatCount } from "../../src/format.ts";
import { toHex } from "../../src/netlist/bits.ts";
import { type Field, readField } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import type { Tick } from "../../src/trace/trace.ts";
import { columnFields, phaseField, valueName } from "../model/fields.ts";
import { Card, useFew } from "./parts.tsx";
import { PhaseDiagram } from "./phase-diagram.tsx";

interface Props {
  tablet: Tablet;
  tick: Tick;
}

function Counter({ tablet, tick, field }: Props & { field: Field }): JSX.Element {
  const [now, next] = [readField(field, tick.state), readField(field, tick.newState)];
  const cap = tablet.legend.caps[field.name] as number | undefined;
  const share = (value: number): string => `${Math.min(100, (100 * value) / (cap || 1))}%`;
  return (
    <li class={cap !== undefined && now >= cap ? "counter full" : "counter"} title={tablet.legend.pins[field.name]}>
      <code>{field.name}</code>
      <span>
        <b>{valueName(tablet, field, now)}</b>
        {next !== now && <> → {valueName(tablet, field, next)}</>}
        {cap !== undefined && <small> of {formatCount(cap)}</small>}
      </span>
      {cap !== undefined && (
        <div class="gauge" role="meter" aria-label={field.name} aria-valuemax={cap} aria-valuenow={now}>
          <i class="next" style={{ width: share(next) }} />
          <i style={{ width: share(now) }} />
        </div>
      )}
      {!phaseField(tablet) && <small>{tablet.legend.pins[field.name]}</small>}
    </li>
  );
}

/** The phase and the counters, before and after a tick. */
export function StatePanel({ tablet, tick }: Props): JSX.Element {
  const phase = phaseField(tablet);
  const [fields, more] = useFew(columnFields(tablet, "state").filter((field) => field !== phase));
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
