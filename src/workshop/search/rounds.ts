import { type Circuit, nandCount } from "../../netlist/circuit.ts";
import type { Random } from "../random.ts";
import type { Walk } from "./walk.ts";
import { chooseWindow, markFar } from "./window.ts";

/** Gates in the window that one round works on. */
export const MEAN_WINDOW = 22;
/** Steps for each gate of the window. */
const [TIDY_STEPS, MELT_STEPS, COOL_STEPS] = [8, 40, 300];
/** The walk's `growth` while tidying, while melting, and as cooling begins. */
const [TIDY_GROWTH, MELT_GROWTH, COOL_GROWTH] = [0.05, 0.9, 0.1];
/** Steps without growth that close a melt: half in the window, half anywhere. */
const CLOSING_STEPS = 1_000;
/** The chance that a round which ends one gate larger is kept all the same. */
const TOLERANCE = 0.2;

/** What a round came to. */
export interface Round {
  steps: number;
  /** Absent if the round is not worth keeping. */
  circuit?: Circuit;
}

function run(walk: Walk, steps: number, growth: (fraction: number) => number): number {
  for (let i = 0; i < steps; i++) walk.step(growth(i / steps));
  return steps;
}

/**
 * Works on one window of the circuit that the walk was started on. Tidying takes the gains that lie near.
 * Melting first lets the window swell with redundant gates, so that it can settle into another structure.
 */
export function playRound(walk: Walk, from: Circuit, melt: boolean, random: Random): Round {
  const window = Math.ceil(MEAN_WINDOW * (0.3 + 1.4 * random.fraction()));
  let allowed = nandCount(from);
  walk.window = chooseWindow(walk.network, window, random);
  markFar(walk.network, walk.window, walk.far);
  let steps = 0;
  if (melt) {
    steps += run(walk, window * MELT_STEPS, () => MELT_GROWTH);
    steps += run(walk, window * COOL_STEPS, (fraction) => COOL_GROWTH * (1 - fraction));
    steps += run(walk, CLOSING_STEPS / 2, () => 0);
    walk.window = [];
    steps += run(walk, CLOSING_STEPS / 2, () => 0);
    while (random.fraction() < TOLERANCE) allowed++;
  } else steps += run(walk, window * TIDY_STEPS, (fraction) => (fraction < 0.5 ? TIDY_GROWTH : 0));
  return { steps, circuit: walk.network.size <= allowed ? walk.network.save() : undefined };
}
