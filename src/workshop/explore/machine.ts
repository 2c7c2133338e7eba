import { TabletError } from "../../errors.ts";
import { formatCount } from "../../format.ts";
import { endingPins } from "../../netlist/ending.ts";
import { type Literal, type Logic, toLogic } from "../../netlist/logic.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { coneOf, Graph } from "../graph.ts";
import { packRow } from "../witness.ts";
import { type Bdd, Diagrams, MAX_NODES, TooManyNodesError } from "./bdd.ts";

/** The most inputs and state bits, together, that are explored. Diagrams recurse once for each. */
export const MAX_EXPLORED_BITS = 1024;
/** An order of variables that needs more nodes than this is set aside until the others have been tried. */
const FIRST_TRY_NODES = 2 ** 19;

/** Output pins, by index, with the value wanted of each. */
export type OutputGoal = readonly (readonly [pin: number, value: number])[];

/**
 * Orders of a row's variables. Each puts a state bit just below the variables that its next value depends on: one
 * starts from the bits with the fewest of those, which suits arithmetic, and one goes by declaration, which suits control.
 */
function variableOrders(logic: Logic): number[][] {
  const all = Array.from({ length: logic.nIn + logic.nState }, (_, index) => index);
  const supports = logic.newState.map((literal, bit) => {
    const cone = coneOf(logic, [literal]);
    return [...all.filter((index) => cone[1 + index]), logic.nIn + bit];
  });
  return [supports, supports.toSorted((a, b) => a.length - b.length)].map((lists) => [
    ...new Set([...lists.flat(), ...all]),
  ]);
}

/** A tablet's ticks as relations between sets of states. A state bit's next value is on the level just below it. */
export class Machine {
  readonly diagrams = new Diagrams();
  /** The set that holds only the zero state. */
  readonly start: Bdd;
  /** Between a state and the next, by any tick. */
  readonly anyTick: Bdd;
  /** Between a state and the next, by a tick that neither finishes nor aborts. */
  readonly runningTick: Bdd;
  /** The rows that neither finish nor abort, and the rows that meet the goal. */
  readonly runningRows: Bdd;
  readonly goalRows: Bdd;
  /** Between a row and its next state. */
  readonly #relation: Bdd;
  readonly #tablet: Tablet;
  /** The level of each variable of a row, and those of the state bits in ascending order. */
  readonly #levels: number[] = [];
  readonly #stateLevels: number[];
  readonly #sets: Record<"inputs" | "state" | "next", number>;

  private constructor(tablet: Tablet, logic: Logic, order: number[], limit: number) {
    const { diagrams } = this;
    const { nIn } = tablet;
    diagrams.limit = limit;
    order.forEach((index, place) => (this.#levels[index] = 2 * place));
    this.#tablet = tablet;
    this.#stateLevels = this.#levels.slice(nIn).sort((a, b) => a - b);
    this.#sets = {
      inputs: diagrams.levelSet(this.#levels.slice(0, nIn)),
      state: diagrams.levelSet(this.#stateLevels),
      next: diagrams.levelSet(this.#stateLevels.map((level) => level + 1)),
    };

    const nodes = [0, ...this.#levels.map((level) => diagrams.variable(level))];
    const value = (literal: Literal): Bdd => (literal & 1 ? diagrams.not(nodes[literal >>> 1]) : nodes[literal >>> 1]);
    const needed = coneOf(logic, [...logic.newState, ...logic.outputs]);
    for (const [a, b] of logic.ands) {
      nodes.push(needed[nodes.length] ? diagrams.and(value(a), value(b)) : 0);
      diagrams.collect(() => nodes);
    }
    let relation = 1;
    for (const index of order.toReversed().filter((index) => index >= nIn)) {
      const next = diagrams.variable(this.#levels[index] + 1);
      relation = diagrams.and(relation, diagrams.choose(value(logic.newState[index - nIn]), next, diagrams.not(next)));
      diagrams.collect(() => [relation, ...nodes]);
    }
    this.#relation = relation;
    [this.runningRows, this.goalRows] = logic.outputs.map(value);
    this.anyTick = diagrams.andExists(relation, 1, this.#sets.inputs);
    this.runningTick = diagrams.andExists(relation, this.runningRows, this.#sets.inputs);
    this.start = diagrams.point(this.#stateLevels, new Set());
    diagrams.limit = MAX_NODES;
  }

  static of(tablet: Tablet, goal: OutputGoal = []): Machine {
    if (tablet.nIn + tablet.nState > MAX_EXPLORED_BITS) {
      throw new TabletError(
        `a tablet with more than ${formatCount(MAX_EXPLORED_BITS)} inputs and state bits cannot be explored`,
      );
    }
    const graph = new Graph(tablet);
    const { newState, outputs } = graph.add(toLogic(tablet));
    const ends = graph.any(endingPins(tablet).map((pin) => outputs[pin]));
    const misses = graph.any(goal.map(([pin, value]) => outputs[pin] ^ value));
    const logic = graph.toLogic({ newState, outputs: [ends ^ 1, misses ^ 1] });
    const orders = variableOrders(logic);
    let failure: unknown;
    for (const limit of [FIRST_TRY_NODES, MAX_NODES]) {
      for (const order of orders) {
        try {
          return new Machine(tablet, logic, order, limit);
        } catch (error) {
          if (!((failure = error) instanceof TooManyNodesError)) throw error;
        }
      }
    }
    throw failure;
  }

  /** Frees every set but these. */
  collect(sets: () => Iterable<Bdd>): void {
    const own = [this.start, this.anyTick, this.runningTick, this.runningRows, this.goalRows, this.#relation];
    this.diagrams.collect(() => [...own, ...sets()]);
  }

  /** The states one tick after `states`. */
  after(states: Bdd, tick: Bdd): Bdd {
    return this.diagrams.raise(this.diagrams.andExists(states, tick, this.#sets.state));
  }

  /** The states that have one of `rows`. */
  statesOf(rows: Bdd): Bdd {
    return this.diagrams.andExists(rows, 1, this.#sets.inputs);
  }

  /** The rows from `states` whose tick goes on to the single state `target` without ending the session. */
  rowsInto(states: Bdd, target: Bdd): Bdd {
    const { diagrams } = this;
    const ones = [...diagrams.pick(target)].map((level) => level + 1);
    const next = diagrams.point(
      this.#stateLevels.map((level) => level + 1),
      new Set(ones),
    );
    return diagrams.and(
      diagrams.and(diagrams.andExists(this.#relation, next, this.#sets.next), states),
      this.runningRows,
    );
  }

  /** One of `rows`: its inputs, and its state as a set of one. */
  pick(rows: Bdd): { state: Bdd; inputs: Uint8Array } {
    const ones = this.diagrams.pick(rows);
    const { inputs } = packRow(
      this.#tablet,
      Uint8Array.from(this.#levels, (level) => Number(ones.has(level))),
    );
    return { state: this.diagrams.point(this.#stateLevels, ones), inputs };
  }

  count(states: Bdd): bigint {
    return this.diagrams.count(states, this.#stateLevels.length);
  }
}
