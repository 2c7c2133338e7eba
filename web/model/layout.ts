import type { Circuit } from "../../src/netlist/circuit.ts";
import { type Wiring, wiringOf } from "./signals.ts";

/** Where a circuit's parts go: inputs and state on the left, outputs and next state on the right. */
export interface Layout {
  width: number;
  height: number;
  /** By signal. */
  x: Float32Array;
  y: Float32Array;
  /** The x of the pins on each side. */
  left: number;
  right: number;
  /** The y of each pin on the right. */
  ends: Record<"outputs" | "newState", number[]>;
  /** Whether the pins are far enough apart to carry names. */
  labelled: boolean;
}

const ROW = 14;
const MARGIN = 112;
const HEADING_ROWS = 2;
const MAX_LABELLED_ROWS = 128;
/** A circuit deeper than this is packed into full columns, rather than given one for each level. */
const MAX_LEVELS = 160;
/** The least distance between columns: a gate, and room to see a wire leave it. */
const COLUMN = 17;
const SWEEPS = 6;

/** Each gate's level: halfway between the earliest and the latest that it could have. */
function levels({ signals, nands, a, b }: Wiring): Int32Array {
  const [fromPins, toEnds] = [new Int32Array(signals), new Int32Array(signals)];
  for (const gate of nands) fromPins[gate] = 1 + Math.max(fromPins[a[gate]], fromPins[b[gate]]);
  for (const gate of nands.toReversed()) {
    for (const source of [a[gate], b[gate]]) toEnds[source] = Math.max(toEnds[source], toEnds[gate] + 1);
  }
  return fromPins.map((level, signal) => (level - toEnds[signal]) >> 1);
}

function columnsOf(wiring: Wiring, capacity: number): number[][] {
  const level = levels(wiring);
  const ordered = [...wiring.nands].sort((p, q) => level[p] - level[q]);
  const byLevel = new Set(ordered.map((gate) => level[gate])).size <= MAX_LEVELS;
  const columns: number[][] = [];
  for (const gate of ordered) {
    const last = columns.at(-1);
    if (last && last.length < capacity && (!byLevel || level[last[0]] === level[gate])) last.push(gate);
    else columns.push([gate]);
  }
  return columns;
}

/** Puts a column's gates as near to their wishes as a gap between them allows. */
function spread(column: number[], wish: Float32Array, y: Float32Array, top: number, bottom: number): void {
  const gap = Math.min(1.7 * ROW, (bottom - top) / column.length);
  column.sort((p, q) => wish[p] - wish[q]);
  let limit = top;
  column.forEach((gate, i) => {
    // Leaning towards even spacing keeps the gates from huddling in the middle.
    const even = top + ((i + 0.5) * (bottom - top)) / column.length;
    y[gate] = Math.min(Math.max(0.7 * wish[gate] + 0.3 * even, limit), bottom - gap * (column.length - 1 - i));
    limit = y[gate] + gap;
  });
}

/** Lays a circuit out in columns, each gate near those that it is wired to. */
function layOut(circuit: Circuit): Layout {
  const wiring = wiringOf(circuit);
  const { signals, nands, a, b, pins } = wiring;
  const pinRows = Math.max(circuit.nIn, circuit.nOut) + circuit.nState + 2 * HEADING_ROWS;
  const labelled = pinRows <= MAX_LABELLED_ROWS;
  const rows = Math.max(labelled ? pinRows : 0, Math.ceil(Math.sqrt(nands.length)), 12);
  const [top, bottom] = [HEADING_ROWS * ROW, rows * ROW];
  const columns = columnsOf(wiring, rows - HEADING_ROWS);
  const [left, right] = [MARGIN, MARGIN + Math.max(900, COLUMN * (columns.length + 2))];

  const place = (upper: number, lower: number): [number[], number[]] => {
    const gap = labelled ? HEADING_ROWS : 0;
    const pitch = (bottom - top) / Math.max(1, upper + lower + gap - 1);
    const run = (from: number, length: number): number[] => Array.from({ length }, (_, i) => top + (from + i) * pitch);
    return [run(0, upper), run(upper + gap, lower)];
  };
  const [x, y] = [new Float32Array(signals).fill(left), new Float32Array(signals).fill((top + bottom) / 2)];
  const [inputs, state] = place(circuit.nIn, circuit.nState);
  const [outputs, newState] = place(circuit.nOut, circuit.nState);
  pins.inputs.forEach((signal, pin) => (y[signal] = inputs[pin]));
  pins.state.forEach((signal, pin) => (y[signal] = state[pin]));
  columns.forEach((column, i) => {
    for (const gate of column) x[gate] = left + ((i + 1.5) * (right - left)) / (columns.length + 2);
  });

  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const [sum, count] = [new Float32Array(signals), new Float32Array(signals)];
    const pull = (signal: number, towards: number): void => {
      sum[signal] += towards;
      count[signal]++;
    };
    for (const gate of nands) for (const source of [a[gate], b[gate]]) pull(source, y[gate]);
    pins.outputs.forEach((signal, pin) => pull(signal, outputs[pin]));
    pins.newState.forEach((signal, pin) => pull(signal, newState[pin]));
    for (const column of columns) {
      for (const gate of column) sum[gate] = (sum[gate] + y[a[gate]] + y[b[gate]]) / (count[gate] + 2);
      spread(column, sum, y, top, bottom);
    }
  }
  return { width: right + MARGIN, height: bottom + ROW, x, y, left, right, ends: { outputs, newState }, labelled };
}

const layouts = new WeakMap<object, Layout>();

/** The layout of a circuit, worked out on first use. */
export function layoutOf(circuit: Circuit): Layout {
  const layout = layouts.get(circuit.gates) ?? layOut(circuit);
  layouts.set(circuit.gates, layout);
  return layout;
}
