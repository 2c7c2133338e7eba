import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { plural } from "../../src/format.ts";
import { fieldsOf } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import type { Column } from "../../src/trace/trace.ts";
import type { Cause, Target } from "../model/cause.ts";
import { type ByValue, endWires, gateShapes, gateWires, MAX_WIRES } from "../model/drawing.ts";
import { type Layout, layoutOf } from "../model/layout.ts";
import { wiringOf } from "../model/signals.ts";

interface Props {
  tablet: Tablet;
  values: Uint8Array;
  cause: Cause | undefined;
  target: Target | undefined;
  zoom: number;
  onChoose: (target: Target) => void;
}

const HEADINGS: Record<Column, string> = {
  inputs: "Observations",
  state: "State",
  outputs: "Actions",
  newState: "Next state",
};
const MAX_LABEL = 15;
/** Below this the names cannot be read, so a narrow screen scrolls instead. */
const LEAST_SCALE = 0.8;

function Paths({ kind, paths }: { kind: string; paths: ByValue }): JSX.Element {
  return (
    <g class={kind}>
      <path class="zero" d={paths[0]} />
      <path class="one" d={paths[1]} />
    </g>
  );
}

/** One group of named pins. Those on the right can be chosen. */
function PinColumn(props: Props & { layout: Layout; column: Column }): JSX.Element | null {
  const { tablet, values, cause, target, layout, column, onChoose } = props;
  const names = tablet.pins[column === "newState" ? "state" : column];
  const signals = wiringOf(tablet).pins[column];
  const given = column === "outputs" || column === "newState";
  const ys = given ? layout.ends[column] : signals.map((signal) => layout.y[signal]);
  const [x, side] = given ? [layout.right, 1] : [layout.left, -1];
  return names.length === 0 ? null : (
    <g class={given ? "pins right" : "pins left"}>
      <text class="heading" x={x - 4 * side} y={ys[0] - 13}>
        {HEADINGS[column]}
      </text>
      {[...fieldsOf(names).values()].flatMap((field) =>
        field.pins.map((pin) => {
          const deciding = given ? target?.field === field : cause?.signals[signals[pin]];
          const pivotal = !given && cause?.pivotal?.has(signals[pin]);
          return (
            <g
              class={`pin ${values[signals[pin]] ? "one" : "zero"} ${deciding ? "deciding" : ""} ${pivotal ? "pivotal" : ""}`}
              onClick={given ? () => onChoose({ column, field }) : undefined}
            >
              <title>{`${names[pin]} = ${values[signals[pin]]}`}</title>
              <circle cx={x} cy={ys[pin]} r="3.5" />
              <text x={x + 9 * side} y={ys[pin] + 3.5}>
                {names[pin].length > MAX_LABEL ? `${names[pin].slice(0, MAX_LABEL - 1)}…` : names[pin]}
              </text>
            </g>
          );
        }),
      )}
    </g>
  );
}

/** The netlist, gate for gate. */
export function GatePicture(props: Props): JSX.Element {
  const { tablet, values, cause, target, zoom } = props;
  const wiring = wiringOf(tablet);
  const layout = layoutOf(tablet);
  const dense = 2 * wiring.nands.length > MAX_WIRES;
  const ends = (column: Target["column"], pins: Iterable<number>): [number, number][] =>
    Array.from(pins, (pin) => [wiring.pins[column][pin], layout.ends[column][pin]]);

  const live = useMemo(() => {
    const wires = dense
      ? []
      : [...wiring.nands].flatMap((gate): Cause["wires"] => [
          [gate, "a"],
          [gate, "b"],
        ]);
    const all = dense ? [] : (["outputs", "newState"] as const).flatMap((it) => ends(it, wiring.pins[it].keys()));
    return (
      <g class="live">
        <Paths kind="wires" paths={gateWires(layout, wiring, values, wires)} />
        <Paths kind="wires" paths={endWires(layout, values, all)} />
        <Paths kind="nands" paths={gateShapes(layout, values, wiring.nands, dense)} />
      </g>
    );
  }, [values]);
  const deciding = useMemo(() => {
    if (!cause || !target) return undefined;
    const gates = wiring.nands.filter((gate) => cause.signals[gate]);
    return (
      <g class="deciding">
        <Paths kind="wires" paths={gateWires(layout, wiring, values, cause.wires)} />
        <Paths kind="wires" paths={endWires(layout, values, ends(target.column, target.field.pins))} />
        <Paths kind="nands" paths={gateShapes(layout, values, gates, dense)} />
      </g>
    );
  }, [cause]);

  return (
    <div class="pan" tabIndex={0} role="group" aria-label="Gate picture; it scrolls">
      <svg
        class={cause ? "picture explaining" : "picture"}
        viewBox={`0 0 ${layout.width} ${layout.height}`}
        style={{
          width: `max(280px, ${zoom} * clamp(${LEAST_SCALE * layout.width}px, 100%, ${1.08 * layout.width}px))`,
        }}
        role="img"
        aria-label={`${plural(wiring.nands.length, "NAND gate")} with their values`}
      >
        {live}
        {deciding}
        {layout.labelled &&
          (Object.keys(HEADINGS) as Column[]).map((column) => (
            <PinColumn key={column} {...props} {...{ layout, column }} />
          ))}
      </svg>
    </div>
  );
}
