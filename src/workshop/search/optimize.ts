import { setImmediate } from "node:timers/promises";
import { TabletError } from "../../errors.ts";
import { formatCount } from "../../format.ts";
import { type Circuit, nandCount } from "../../netlist/circuit.ts";
import { familyOf } from "../../netlist/known.ts";
import { toLogic } from "../../netlist/logic.ts";
import { FIRST_INPUT } from "../../netlist/records.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { assertEquivalent } from "../equiv.ts";
import { layOut, toTablet } from "../layout.ts";
import { Random } from "../random.ts";
import { deadlineIn } from "../time.ts";
import { MEAN_WINDOW, playRound } from "./rounds.ts";
import { Samples } from "./samples.ts";
import { Trail } from "./trail.ts";
import { Walk } from "./walk.ts";

export const DEFAULT_SECONDS = 30;
/** The most inputs and gates, together, that the search takes on. */
export const MAX_OPTIMIZED_SIGNALS = 100_000;
/** Room for the gates that a melt adds. */
const SPARE_NODES = 256;
/** A larger circuit has more corners to remember, and so gets more sample rows. */
const [GATES_PER_512_ROWS, MOST_ROWS] = [400, 4_096];
/** Steps between proofs. The interval grows while proofs succeed, since a failure loses the work of one interval. */
const [FIRST_PROOF_STEPS, MOST_PROOF_STEPS] = [2_000, 500_000];
/** A proof that needs more conflicts than this is dropped with its candidates. */
const PROOF_CONFLICTS = 100_000;
/** How long the last proof may run past the end of the search. */
const GRACE_SECONDS = 10;
/** Melting begins once tidying has been over every gate about this many times without a gain. */
const IDLE_PASSES = 5;

export interface OptimizeOptions {
  /** Default: 1. */
  seed?: number;
  /** Stop after this long. Default: {@link DEFAULT_SECONDS}, or no limit if `steps` is given. */
  seconds?: number;
  /** Stop after this many steps. The same tablet, seed and steps give the same bytes. */
  steps?: number;
  /** Stops the search early. What was found by then is still proved and returned. */
  signal?: AbortSignal;
  /** Told after each round, with the smallest NAND count proved so far. */
  onProgress?: (progress: { nand: number; steps: number }) => void;
}

export interface Optimized {
  /** The tablet that was given, if nothing smaller was found. */
  tablet: Tablet;
  seed: number;
  /** The steps taken. Giving them as `steps` repeats the search. */
  steps: number;
}

async function search(start: Circuit, seed: number, options: OptimizeOptions): Promise<[Circuit, number]> {
  const { steps: budget = Infinity, seconds = budget === Infinity ? DEFAULT_SECONDS : Infinity, signal } = options;
  const deadline = deadlineIn(seconds);
  const effort = { conflicts: PROOF_CONFLICTS, deadline: deadlineIn(seconds + GRACE_SECONDS) };
  const random = new Random(seed);
  const nodes = FIRST_INPUT + start.nIn + start.gates.length + SPARE_NODES;
  const rows = Math.min(MOST_ROWS, 512 * Math.ceil(start.gates.length / GATES_PER_512_ROWS));
  const samples = await Samples.create(start, nodes, rows, random);
  const walk = await Walk.create(start, nodes, rows, random);
  const trail = new Trail(start, samples);
  let [steps, provedAt, interval] = [0, 0, FIRST_PROOF_STEPS];
  let [idleRounds, melt] = [0, false];

  // A circuit with no gate but its outputs cannot shrink.
  while (steps < budget && performance.now() < deadline && !signal?.aborted && nandCount(trail.best) > start.nOut) {
    const from = trail.head;
    walk.start(from, samples.variables);
    const round = playRound(walk, from, melt, random);
    steps += round.steps;
    const near = [...samples.variables.keys()].filter((index) => !walk.far[FIRST_INPUT + index]);
    // A round that went wrong says nothing of what is left to gain.
    const passed = !round.circuit || trail.propose(round.circuit, near);
    idleRounds = nandCount(trail.head) < nandCount(from) ? 0 : idleRounds + Number(passed);
    melt ||= idleRounds * MEAN_WINDOW > IDLE_PASSES * nandCount(from);
    if (steps - provedAt >= interval) {
      const intact = await trail.prove(effort);
      [provedAt, interval] = [steps, Math.min(MOST_PROOF_STEPS, intact ? 2 * interval : interval / 2)];
    }
    options.onProgress?.({ nand: nandCount(trail.best), steps });
    await setImmediate();
  }
  await trail.prove(effort);
  return [trail.best, steps];
}

/** A name that stands for particular bytes cannot pass to others. */
function nameAfter({ name, hash }: Tablet): string | undefined {
  if (name.includes(hash.slice(0, 10))) return undefined;
  return familyOf(hash) ? `${name}, optimized` : name;
}

/**
 * Searches for an equivalent tablet with fewer NANDs and the same pins. The result is proved on every row.
 * @example const { tablet: smaller } = await optimizeTablet(tablet, { seconds: 60 })
 */
export async function optimizeTablet(tablet: Tablet, options: OptimizeOptions = {}): Promise<Optimized> {
  const { seed = 1 } = options;
  // Other gates would drop the digest of its patterns, and nobody could check the tablet against its rules.
  if (tablet.rules) return { tablet, seed, steps: 0 };
  const logic = toLogic(tablet);
  const start = layOut(logic, true);
  if (start.nIn + start.gates.length > MAX_OPTIMIZED_SIGNALS) {
    throw new TabletError(
      `${tablet.name} has more than the ${formatCount(MAX_OPTIMIZED_SIGNALS)} inputs and gates that can be searched`,
    );
  }
  await assertEquivalent(logic, toLogic(start), "the tablet and its new layout", {});
  const [best, steps] = await search(start, seed, options);
  const smaller = toTablet(layOut(toLogic(best)), nameAfter(tablet), tablet.pins, tablet.legend);
  await assertEquivalent(toLogic(best), toLogic(smaller), "the smallest circuit and its bytes", {});
  return { tablet: nandCount(smaller) < nandCount(tablet) ? smaller : tablet, seed, steps };
}
