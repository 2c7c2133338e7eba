import { FIRST_INPUT } from "../../src/netlist/records.ts";
import type { Cause } from "./cause.ts";
import type { Layout } from "./layout.ts";
import type { Wiring } from "./signals.ts";

/** SVG path data for the parts that are 0 and the parts that are 1: two elements, however large the circuit. */
export type ByValue = [zero: string, one: string];

/** More wires than this are a blur, and slow to paint. */
export const MAX_WIRES = 2_000;

const round = (value: number): number => Math.round(value * 2) / 2;

/** A wire from a signal to a point. Constants have no place, and get a stub. */
function wire({ x, y, left }: Layout, signal: number, toX: number, toY: number): string {
  const end = `${round(toX)} ${round(toY)}`;
  if (signal < FIRST_INPUT) return `M${end}h-5`;
  const [fromX, fromY] = [round(x[signal] + (x[signal] === left ? 4 : 7)), round(y[signal])];
  const middle = round((fromX + toX) / 2);
  return `M${fromX} ${fromY}C${middle} ${fromY} ${middle} ${round(toY)} ${end}`;
}

/** The wires into gates. */
export function gateWires(layout: Layout, wiring: Wiring, values: Uint8Array, wires: Cause["wires"]): ByValue {
  const paths: ByValue = ["", ""];
  if (wires.length > MAX_WIRES) return paths;
  for (const [gate, input] of wires) {
    const offset = wiring.a[gate] === wiring.b[gate] ? 0 : input === "a" ? -2 : 2;
    paths[values[wiring[input][gate]]] += wire(
      layout,
      wiring[input][gate],
      layout.x[gate] - 5,
      layout.y[gate] + offset,
    );
  }
  return paths;
}

/** The wires into pins on the right, each given as its signal and its y. */
export function endWires(layout: Layout, values: Uint8Array, ends: [signal: number, y: number][]): ByValue {
  const paths: ByValue = ["", ""];
  if (ends.length > MAX_WIRES) return paths;
  for (const [signal, y] of ends) paths[values[signal]] += wire(layout, signal, layout.right - 4, y);
  return paths;
}

/** The gates as NAND symbols, or as plain squares when they are too many to make out. */
export function gateShapes({ x, y }: Layout, values: Uint8Array, gates: Int32Array, plain: boolean): ByValue {
  const paths: ByValue = ["", ""];
  const shape = plain ? "h9v9h-9z" : "h4a4.5 4.5 0 0 1 0 9h-4zm8.5 4.5a1.6 1.6 0 0 1 3.2 0a1.6 1.6 0 0 1-3.2 0";
  for (const gate of gates) paths[values[gate]] += `M${round(x[gate]) - 5} ${round(y[gate]) - 4.5}${shape}`;
  return paths;
}
