import type { Circuit } from "../netlist/circuit.ts";
import type { Legend } from "../netlist/legend.ts";
import type { Literal, Logic } from "../netlist/logic.ts";
import type { Pins } from "../netlist/pins.ts";
import { encodeRecords, FIRST_INPUT, type Gate, type Latch } from "../netlist/records.ts";
import { createTablet, type Tablet } from "../netlist/tablet.ts";
import { Graph, variable } from "./graph.ts";

/**
 * Turns a graph into NAND and LATCH records whose last `nOut` are the outputs.
 *
 * An output is computed in its own place at the end, and a second time only when a gate ahead of that place reads it.
 * Unless `latchesFirst` is set, the last LATCH records stand as outputs themselves where no earlier gate reads them.
 */
export function layOut(logic: Logic, latchesFirst = false): Circuit {
  const graph = new Graph(logic);
  const { newState, outputs } = graph.add(logic);
  const { nIn, nState, first, ands } = graph;
  const stateLiteral = (bit: number): Literal => variable(nIn + bit);
  /** Constants, inputs and state bits need no gate. */
  const isGiven = (literal: Literal): boolean => literal < 2 || (literal < 2 * first && !(literal & 1));
  /** The operands of the one NAND that yields a literal. */
  const operands = (literal: Literal): readonly Literal[] =>
    literal >= 2 * first && literal & 1 ? ands[(literal >>> 1) - first] : [literal ^ 1, literal ^ 1];
  const place = new Map(outputs.map((literal, at) => [literal, at] as const).reverse());

  /** Marks what must come ahead of the outputs. The places in `latchPlaces` hold a LATCH, which reads nothing early. */
  function markBody(latchPlaces: ReadonlySet<number>): Uint8Array {
    const body = new Uint8Array(2 * (first + ands.length));
    const pending = newState.filter((literal) => !place.has(literal));
    outputs.forEach((literal, at) => {
      if (!latchPlaces.has(at)) pending.push(...operands(literal).filter((read) => (place.get(read) ?? at) >= at));
    });
    for (let literal = pending.pop(); literal !== undefined; literal = pending.pop()) {
      if (!body[literal] && !isGiven(literal)) pending.push(...operands(literal));
      body[literal] = 1;
    }
    return body;
  }

  // State bits are numbered in record order, so only a run of the last ones can move, and only in that order.
  let movable: number[] = [];
  for (let bit = nState - 1; bit >= 0 && !latchesFirst; bit--) {
    const at = place.get(stateLiteral(bit));
    if (at === undefined || at > (movable.at(-1) ?? at)) break;
    movable.push(at);
  }
  let body: Uint8Array;
  for (;;) {
    const marks = (body = markBody(new Set(movable)));
    const blocked = movable.findIndex((at) => marks[outputs[at]]);
    if (blocked < 0) break;
    movable = movable.slice(0, blocked);
  }

  const gates: Gate[] = [];
  const latches: Latch[] = newState.map(() => ({ op: "latch", d: 0 }));
  const signals = new Int32Array(body.length).fill(-1);
  signals.set([0, 1]);
  for (let pin = 0; pin < nIn; pin++) signals[variable(pin)] = FIRST_INPUT + pin;
  const emit = (literal: Literal, gate: Gate): void => {
    if (signals[literal] < 0) signals[literal] = FIRST_INPUT + nIn + gates.length;
    gates.push(gate);
  };
  const emitNand = (literal: Literal): void => {
    const [a, b] = operands(literal);
    emit(literal, { op: "nand", a: signals[a], b: signals[b] });
  };
  let placed = 0;
  while (placed < nState - movable.length) emit(stateLiteral(placed), latches[placed++]);
  for (let node = 1; node < body.length / 2; node++) {
    for (const literal of [2 * node + 1, 2 * node]) if (body[literal] && !isGiven(literal)) emitNand(literal);
  }
  const latchPlaces = new Set(movable);
  outputs.forEach((literal, at) => (latchPlaces.has(at) ? emit(literal, latches[placed++]) : emitNand(literal)));
  latches.forEach((latch, bit) => (latch.d = signals[newState[bit]]));
  return { nIn, nOut: outputs.length, nState, gates };
}

/** Encodes a circuit and reads the bytes back, so that what is proved of the tablet is proved of its bytes. */
export function toTablet({ nIn, nOut, gates }: Circuit, name?: string, pins?: Pins, legend?: Legend): Tablet {
  return createTablet({ nIn, nOut, netlist: encodeRecords(gates), name, pins, legend });
}
