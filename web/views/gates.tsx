import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { formatCount, plural } from "../../src/format.ts";
import { toHex } from "../../src/netlist/bits.ts";
import { readField } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import type { Tick } from "../../src/trace/trace.ts";
import { type Cause, findCause, type Target } from "../model/cause.ts";
import { MAX_WIRES } from "../model/drawing.ts";
import { columnFields, setFields, valueName } from "../model/fields.ts";
import { signalValues, wiringOf } from "../model/signals.ts";
import { GatePicture } from "./gate-picture.tsx";
import { Button, Card } from "./parts.tsx";

/** A tick, and the field of it that is being explained. */
export interface TargetProps {
  tablet: Tablet;
  tick: Tick;
  target: Target | undefined;
  onChoose: (target: Target) => void;
}

const [MIN_ZOOM, MAX_ZOOM] = [1 / 4, 8];
const MAX_NAMED = 16;

/** The field that the user chose; until they choose, or when they choose it again, `usual` or the tick's last action. */
export function useTarget(tablet: Tablet, tick: Tick, usual?: Target): [Target | undefined, (target: Target) => void] {
  const [choice, setChoice] = useState<{ tablet: Tablet; target: Target }>();
  const chosen = choice?.tablet === tablet ? choice.target : undefined;
  const field = setFields(tablet, "outputs", tick.outputs).at(-1);
  // On a narrow screen the explanation is far from what was pressed.
  useLayoutEffect(
    () => void (choice && document.querySelector(".why")?.scrollIntoView({ block: "nearest" })),
    [choice],
  );
  return [
    chosen ?? usual ?? (field && { column: "outputs", field }),
    (target) => setChoice(target.field === chosen?.field ? undefined : { tablet, target }),
  ];
}

/** The observations and state that take part, as `name=value`. */
function PinList({ tablet, tick, cause }: { tablet: Tablet; tick: Tick; cause: Cause }): JSX.Element {
  const found = (["inputs", "state"] as const).flatMap((column) =>
    columnFields(tablet, column).flatMap((field) => {
      const signals = field.pins.map((pin) => wiringOf(tablet).pins[column][pin]);
      if (!signals.some((signal) => cause.signals[signal])) return [];
      const pivotal = signals.some((signal) => cause.pivotal?.has(signal));
      return { column, pivotal, text: `${field.name}=${valueName(tablet, field, readField(field, tick[column]))}` };
    }),
  );
  found.sort((p, q) => Number(q.pivotal) - Number(p.pivotal));
  return (
    <span class="pin-list">
      {found.length === 0 ? "No pin affects it." : "Decided by "}
      {found.slice(0, MAX_NAMED).map(({ column, pivotal, text }) => (
        <code class={column}>{pivotal ? <b>{text}</b> : text}</code>
      ))}
      {found.length > MAX_NAMED && ` and ${formatCount(found.length - MAX_NAMED)} more`}
    </span>
  );
}

/** The highlight in words. */
function Why({ tablet, tick, target, cause }: Omit<TargetProps, "onChoose"> & { cause?: Cause }): JSX.Element {
  if (!target || !cause) return <p class="why hint">No action is set. Choose one to see why not.</p>;
  const { column, field } = target;
  const gates = wiringOf(tablet).nands.filter((gate) => cause.signals[gate]).length;
  return (
    <p class="why">
      <span>
        <strong>
          {column === "newState" && "Next "}
          <code>{field.name}</code> is {valueName(tablet, field, readField(field, tick[column]))}
        </strong>
        , through {plural(gates, "gate")}.
      </span>
      <PinList {...{ tablet, tick, cause }} />
    </p>
  );
}

/** The gates with their live values, and the ones that decided the chosen field. */
export function Gates({ tablet, tick, target, onChoose }: TargetProps): JSX.Element {
  const [zoom, setZoom] = useState(1);
  const values = useMemo(() => signalValues(tablet, tick), [tablet, toHex(tick.state), toHex(tick.inputs)]);
  const cause = useMemo(() => target && findCause(tablet, values, target), [values, target?.field]);
  const zooming = (
    <>
      <Button label="Zoom out" onClick={() => setZoom(zoom / 2)} off={zoom === MIN_ZOOM}>
        −
      </Button>
      <Button label="Zoom in" onClick={() => setZoom(zoom * 2)} off={zoom === MAX_ZOOM}>
        +
      </Button>
    </>
  );
  return (
    <Card title="Gates" class="gates" aside={zooming}>
      <Why {...{ tablet, tick, target, cause }} />
      <GatePicture {...{ tablet, values, cause, target, zoom, onChoose }} />
      <ul class="legend">
        <li class="one">1: filled</li>
        <li class="zero">0: hollow</li>
        <li class="deciding one">decided it, with a 1</li>
        <li class="deciding zero">decided it, with a 0</li>
        {cause?.pivotal && (
          <li class="plain">
            <b>bold</b>: one flip there changes it
          </li>
        )}
        {2 * wiringOf(tablet).nands.length > MAX_WIRES && (
          <li class="plain">Only deciding wires are drawn, up to {formatCount(MAX_WIRES)}.</li>
        )}
      </ul>
    </Card>
  );
}
