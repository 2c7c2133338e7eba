import { vectorView, wordLength } from "../../src/netlist/bits.ts";
import { fieldsOf, readField } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import type { Trace } from "../../src/trace/trace.ts";
import { phaseField, PHASES } from "./fields.ts";

/** One row of a timeline: for each slot, whether any of its ticks has this phase or action. */
export interface Row {
  name: string;
  kind: "phase" | "action";
  marks: boolean[];
}

const MAX_SLOTS = 400;
const MAX_ROWS = 24;

/** A session as rows of at most 400 slots. Rows with no mark are left out; `omitted` counts those with no room. */
export function timelineOf(tablet: Tablet, trace: Trace): { slots: number; rows: Row[]; omitted: number } {
  const slots = Math.min(MAX_SLOTS, trace.ticks);
  const phase = phaseField(tablet);
  const [outputWords, stateWords] = [wordLength(trace.nOut), wordLength(trace.nState)];
  const actions = new Int32Array(slots * outputWords);
  const phases = new Uint8Array(slots);
  const stateBit = (tick: number, pin: number): number => (trace.state[tick * stateWords + (pin >>> 5)] >>> pin) & 1;
  for (let tick = 0; tick < trace.ticks; tick++) {
    const slot = Math.floor((tick * slots) / trace.ticks);
    for (let w = 0; w < outputWords; w++) actions[slot * outputWords + w] |= trace.outputs[tick * outputWords + w];
    if (phase) phases[slot] |= 1 << (stateBit(tick, phase.pins[0]) + 2 * stateBit(tick, phase.pins[1]));
  }
  const vectors = Array.from(phases, (_, slot) => vectorView(actions, slot, trace.nOut));
  const rows = [
    ...PHASES.map((name, i): Row => ({ name, kind: "phase", marks: Array.from(phases, (m) => (m >> i) % 2 === 1) })),
    ...[...fieldsOf(tablet.pins.outputs).values()].map((field): Row => ({
      name: field.name,
      kind: "action",
      marks: vectors.map((v) => readField(field, v) !== 0),
    })),
  ].filter(({ marks }) => marks.includes(true));
  return { slots, rows: rows.slice(0, MAX_ROWS), omitted: Math.max(0, rows.length - MAX_ROWS) };
}
