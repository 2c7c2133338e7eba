import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatCount, plural } from "../../src/format.ts";
import { toHex } from "../../src/netlist/bits.ts";
import { activeFields, readField } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { tickAt, type Trace } from "../../src/trace/trace.ts";
import { summarize } from "../model/explanation.ts";
import { phaseField, valueName } from "../model/fields.ts";
import { Answer } from "./explanation.tsx";
import { Button, Card } from "./parts.tsx";

interface Props {
  tablet: Tablet;
  trace: Trace;
  at: number;
  /** Ticks from here on are still to come. */
  dimFrom?: number;
  isWrong?: (tick: number) => boolean;
  onSeek: (tick: number) => void;
}

/** Only one page of rows exists at a time, however long the session is. */
const PAGE = 25;
const MAX_NAMES = 12;

/** The fields of a vector that are set. */
export function SetFields({ names, vector }: { names: readonly string[]; vector: Uint8Array }): JSX.Element {
  const set = activeFields(names, vector);
  return (
    <span class="set-fields">
      {set.length === 0 && <span class="hint">none</span>}
      {set.slice(0, MAX_NAMES).map((text) => (
        <code>{text}</code>
      ))}
      {set.length > MAX_NAMES && <span class="hint">and {formatCount(set.length - MAX_NAMES)} more</span>}
    </span>
  );
}

/** The ticks of a session, following the one that is shown. */
export function TickTable({ tablet, trace, at, dimFrom = Infinity, isWrong, onSeek }: Props): JSX.Element {
  const [turned, setTurned] = useState<{ at: number; trace: Trace; first: number }>();
  const scroller = useRef<HTMLDivElement>(null);
  const shown = Math.max(0, Math.min(at, trace.ticks - 1));
  const first = turned?.at === at && turned.trace === trace ? turned.first : shown - (shown % PAGE);
  const end = Math.min(first + PAGE, trace.ticks);
  const phase = phaseField(tablet);

  useLayoutEffect(() => {
    const box = scroller.current;
    const row = box?.querySelector<HTMLElement>(`[data-tick="${shown}"]`);
    // scrollIntoView would move the whole page as well.
    box?.scrollTo({ top: row ? row.offsetTop - box.clientHeight / 2 : 0 });
  }, [shown, first]);

  const rows = Array.from({ length: end - first }, (_, i) => first + i).map((index) => {
    const { state, inputs, newState, outputs } = tickAt(trace, index);
    const wrong = isWrong?.(index);
    const summary = tablet.rules && summarize(tablet, { inputs, outputs });
    return (
      <tr
        key={index}
        data-tick={index}
        class={wrong ? "wrong" : index > dimFrom ? "ahead" : ""}
        aria-current={index === at}
        onClick={() => onSeek(index)}
      >
        <th scope="row">
          <button
            type="button"
            aria-label={`Go to tick ${index}`}
            tabIndex={index === shown || index === first ? 0 : -1}
          >
            {formatCount(index)}
          </button>
          {wrong && <span class="flag">✕ wrong</span>}
        </th>
        {phase && <td class="phase">{valueName(tablet, phase, readField(phase, state))}</td>}
        <td>{summary ? summary.observed : <SetFields names={tablet.pins.inputs} vector={inputs} />}</td>
        <td class="acted">
          {summary ? <Answer summary={summary} /> : <SetFields names={tablet.pins.outputs} vector={outputs} />}
        </td>
        <td class="wide">
          <code class="hex">{toHex(newState)}</code>
        </td>
      </tr>
    );
  });
  return (
    <Card title="Ticks" class="ticks">
      <div class="scroller" ref={scroller}>
        <table>
          <thead>
            <tr>
              <th>Tick</th>
              {phase && <th>Phase</th>}
              <th>Observed</th>
              <th>Actions</th>
              <th class="wide">Next state</th>
            </tr>
          </thead>
          <tbody>{rows}</tbody>
        </table>
      </div>
      <footer>
        <span class="hint">
          {trace.ticks > PAGE && `${formatCount(first)} to ${formatCount(end - 1)} of `}
          {plural(trace.ticks, "tick")}. The ← and → keys move by one.
        </span>
        {trace.ticks > PAGE && (
          <span class="buttons">
            <Button onClick={() => setTurned({ at, trace, first: first - PAGE })} off={first === 0}>
              Earlier
            </Button>
            <Button onClick={() => setTurned({ at, trace, first: first + PAGE })} off={end === trace.ticks}>
              Later
            </Button>
          </span>
        )}
      </footer>
    </Card>
  );
}
