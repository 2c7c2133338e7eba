import { TabletError } from "../../errors.ts";
import { formatCount } from "../../format.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { recordTrace, type Trace } from "../../trace/trace.ts";
import { DEFAULT_TIMEOUT, deadlineIn, describeSeconds, type Timeout } from "../time.ts";
import type { Bdd } from "./bdd.ts";
import { parseGoal } from "./goal.ts";
import { Machine } from "./machine.ts";

/** The most ticks that a search follows. */
export const MAX_EXPLORED_TICKS = 1_000_000;

export interface ExploreOptions extends Timeout {
  /** Told now and then how many ticks deep the current pass is. */
  onProgress?: (ticks: number) => void;
}

/** What a tablet can do from the zero state. A session ends with its first tick that sets `finish` or `abort`. */
export interface Exploration {
  /** States that any inputs lead to, after the end of a session too. */
  reachable: bigint;
  /** States from which a session that has not ended takes its next tick. */
  running: bigint;
  /** The ticks of the longest session, its ending one included; null if a session can go on for ever. */
  longest: number | null;
  /** A longest session, or an endless one up to the end of its first lap. */
  trace: Trace;
  /** In an endless session, the tick at which the loop begins: the trace ends in the state that this tick starts from. */
  loopStart?: number;
}

/** Searches one machine, within one limit on time. */
class Search {
  readonly machine: Machine;
  /** Sets that must survive the collection of garbage. */
  readonly #held: Bdd[][] = [];
  readonly #options: ExploreOptions;
  readonly #deadline: number;

  constructor(build: () => Machine, options: ExploreOptions) {
    this.#options = options;
    this.#deadline = deadlineIn(options.timeout);
    this.machine = build();
  }

  hold(...sets: Bdd[]): Bdd[] {
    this.#held.push(sets);
    return sets;
  }

  /** Called between ticks, when `sets` and the held ones are all that is still needed. */
  #pause(ticks: number, ...sets: Bdd[]): void {
    const { timeout = DEFAULT_TIMEOUT, onProgress } = this.#options;
    if (ticks > MAX_EXPLORED_TICKS) {
      throw new TabletError(
        `sessions of this tablet still reach new states after ${formatCount(MAX_EXPLORED_TICKS)} ticks`,
      );
    }
    if (performance.now() > this.#deadline) {
      throw new TabletError(
        `not explored in ${describeSeconds(timeout)}, at a depth of ${formatCount(ticks)} ticks; raise the timeout`,
      );
    }
    onProgress?.(ticks);
    this.machine.collect(() => [...this.#held.flat(), ...sets]);
  }

  /** Breadth first from the zero state. Layer `n` holds the states first seen after `n` ticks. */
  spread(tick: Bdd, stopAt: Bdd = 0): { seen: Bdd; layers: Bdd[] } {
    const { diagrams, start } = this.machine;
    const layers = this.hold();
    let seen = start;
    for (let layer = start; layer !== 0; seen = diagrams.or(seen, layer)) {
      this.#pause(layers.push(layer), seen, stopAt);
      if (diagrams.and(layer, stopAt) !== 0) break;
      layer = diagrams.choose(seen, 0, this.machine.after(layer, tick));
    }
    this.hold(seen);
    return { seen, layers };
  }

  /** Layer `n` holds the states that `n` or more running ticks lead to. They shrink to nothing, or to what loops feed. */
  drain(running: Bdd): { layers: Bdd[]; endless: boolean } {
    const layers = this.hold();
    for (let layer = running; ; layer = this.machine.after(layer, this.machine.runningTick)) {
      if (layer === 0 || layer === layers.at(-1)) return { layers, endless: layer !== 0 };
      this.#pause(layers.push(layer));
    }
  }

  /** The inputs of a session that passes through each of `layers` in turn, and whose last tick is one of `rows`. */
  pathThrough(layers: readonly Bdd[], rows: Bdd): Uint8Array[] {
    const { machine } = this;
    let tick = machine.pick(machine.diagrams.and(layers[layers.length - 1], rows));
    const path = [tick.inputs];
    for (let depth = layers.length - 2; depth >= 0; depth--) {
      tick = machine.pick(machine.rowsInto(layers[depth], tick.state));
      this.#pause(path.push(tick.inputs), tick.state);
    }
    return path.reverse();
  }

  /** A loop among `fed`, each of which has a predecessor there: the state and inputs of each tick, in order. */
  loopIn(fed: Bdd, from: Bdd): { states: Bdd[]; inputs: Uint8Array[] } {
    const { machine } = this;
    const states = this.hold(machine.pick(from).state);
    const inputs: Uint8Array[] = [];
    const places = new Map<Bdd, number>();
    for (let state = states[0]; !places.has(state); state = states[states.length - 1]) {
      places.set(state, inputs.length);
      // A tick that stays in its state is the shortest loop there is.
      const tick = machine.pick(machine.rowsInto(state, state) || machine.rowsInto(fed, state));
      inputs.push(tick.inputs);
      this.#pause(states.push(tick.state));
    }
    const closes = places.get(states[states.length - 1]) as number;
    return { states: states.slice(closes + 1).reverse(), inputs: inputs.slice(closes).reverse() };
  }
}

/**
 * Counts a tablet's reachable states, and finds its longest session or an endless one.
 * @example exploreTablet(await loadTablet("agents-v3")).longest // 2041
 */
export function exploreTablet(tablet: Tablet, options: ExploreOptions = {}): Exploration {
  const search = new Search(() => Machine.of(tablet), options);
  const { machine } = search;
  const { diagrams } = machine;
  const running = search.spread(machine.runningTick);
  const all = machine.anyTick === machine.runningTick ? running : search.spread(machine.anyTick);
  const counts = { reachable: machine.count(all.seen), running: machine.count(running.seen) };
  const { layers, endless } = search.drain(running.seen);
  if (!endless) return { ...counts, longest: layers.length, trace: recordTrace(tablet, search.pathThrough(layers, 1)) };

  const fed = layers[layers.length - 1];
  const depthOf = (states: Bdd): number => running.layers.findIndex((layer) => diagrams.and(layer, states) !== 0);
  const loop = search.loopIn(fed, diagrams.and(running.layers[depthOf(fed)], fed));
  const onLoop = loop.states.reduce((set, state) => diagrams.or(set, state));
  const loopStart = depthOf(onLoop);
  const entry = machine.pick(diagrams.and(running.layers[loopStart], onLoop)).state;
  const stem = search.pathThrough(running.layers.slice(0, loopStart + 1), entry).slice(0, -1);
  const turn = loop.states.indexOf(entry);
  const observations = [...stem, ...loop.inputs.slice(turn), ...loop.inputs.slice(0, turn)];
  return { ...counts, longest: null, loopStart, trace: recordTrace(tablet, observations) };
}

/**
 * The shortest session whose last tick gives the named outputs, or undefined if no session does.
 * @example shortestSession(tablet, "abort,code=3")?.ticks // 5
 */
export function shortestSession(tablet: Tablet, outputs: string, options: ExploreOptions = {}): Trace | undefined {
  const search = new Search(() => Machine.of(tablet, parseGoal(tablet.pins.outputs, outputs)), options);
  const { machine } = search;
  const { layers } = search.spread(machine.runningTick, machine.statesOf(machine.goalRows));
  if (machine.diagrams.and(layers[layers.length - 1], machine.goalRows) === 0) return undefined;
  return recordTrace(tablet, search.pathThrough(layers, machine.goalRows));
}
