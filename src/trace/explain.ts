import { fieldsOf, readField } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";

/** Follows a tablet's counters through a session, to say where the streak that ended in an abort began. */
export interface StreakTracker {
  push(tick: number, state: Uint8Array, newState: Uint8Array): void;
  /** The tick on which a counter last left zero. */
  began(counter: string | undefined): number | undefined;
}

/** The counters are the state fields to which the tablet's legend gives a cap. */
export function trackStreaks({ pins, legend }: Tablet): StreakTracker {
  const counters = [...fieldsOf(pins.state).values()].filter(({ name }) => name in legend.caps);
  const starts = new Map<string | undefined, number>();
  return {
    push(tick, state, newState) {
      for (const field of counters)
        if (!readField(field, state) && readField(field, newState)) starts.set(field.name, tick);
    },
    began: (counter) => starts.get(counter),
  };
}
