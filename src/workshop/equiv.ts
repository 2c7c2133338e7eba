import { quote, TabletError } from "../errors.ts";
import { plural } from "../format.ts";
import { toHex } from "../netlist/bits.ts";
import type { Circuit } from "../netlist/circuit.ts";
import { type Logic, toLogic } from "../netlist/logic.ts";
import { PIN_KINDS } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { type EnumerateOptions, enumerateRows } from "./exhaustive/compare.ts";
import type { Row } from "./graph.ts";
import { findDifference, type Miter, miterOf } from "./miter.ts";
import { ownPins } from "./names.ts";
import { DEFAULT_TIMEOUT, deadlineIn, describeSeconds, type Timeout } from "./time.ts";
import { shrinkRow } from "./witness.ts";

export interface EquivalenceOptions extends EnumerateOptions {
  /** Run both circuits on every row instead of asking the SAT solver. */
  exhaustive?: boolean;
  /** Seconds. Default: two minutes, or a day if `exhaustive`. */
  timeout?: number;
}

/** Whether two circuits give the same next state and outputs for every state and input. */
export interface Equivalence {
  equivalent: boolean;
  /** A row on which they differ, with as few bits set as were easy to clear. */
  counterexample?: Row;
  /** Set instead of a counterexample if the pins differ in number, order or patterns: `23 state bits against 25`. */
  mismatch?: string;
}

function shapeMismatch(a: Circuit, b: Circuit): string {
  const nouns = { nIn: "input", nOut: "output", nState: "state bit" } as const;
  return (Object.keys(nouns) as (keyof typeof nouns)[])
    .filter((count) => a[count] !== b[count])
    .map((count) => `${plural(a[count], nouns[count])} against ${b[count]}`)
    .join(", ");
}

/** The first name that both tablets use, but at different positions. Whoever reads by name would see them differ. */
function orderMismatch(a: Circuit | Tablet, b: Circuit | Tablet): string | undefined {
  if (!("pins" in a && "pins" in b)) return undefined;
  const [ours, theirs] = [ownPins(a), ownPins(b)];
  for (const kind of PIN_KINDS) {
    const positions = new Map(theirs[kind]?.map((name, pin) => [name, pin]));
    for (const [pin, name] of ours[kind]?.entries() ?? []) {
      const other = positions.get(name) ?? pin;
      if (other !== pin) return `${quote(name)} is pin ${pin} of the ${kind} against pin ${other}`;
    }
  }
  return undefined;
}

/** The gates of two rule files can agree while their pins stand for different calls. */
function patternMismatch(a: Circuit | Tablet, b: Circuit | Tablet): string | undefined {
  if (!("pins" in a && "pins" in b)) return undefined;
  const [ours, theirs] = [a, b].map(({ rules }) => rules && JSON.stringify(rules.events));
  return ours && theirs && ours !== theirs ? "their events have different patterns" : undefined;
}

async function solve(
  miter: Miter,
  what: string,
  { timeout = DEFAULT_TIMEOUT }: Timeout,
): Promise<Uint8Array | undefined> {
  const answer = await findDifference(miter, { deadline: deadlineIn(timeout) });
  if (answer !== "undecided") return answer === "impossible" ? undefined : answer;
  throw new TabletError(`the solver could not compare ${what} in ${describeSeconds(timeout)}; raise --timeout`);
}

/**
 * Proves two circuits equal on every row, or finds a row on which they differ. Pins are matched by position,
 * and a name that both use must have the same position in each.
 * Throws a `TabletError` if time runs out first.
 * @example (await proveEquivalent(await loadTablet("agents-v3"), await loadTablet("mine.json"))).equivalent
 */
export async function proveEquivalent(
  a: Circuit | Tablet,
  b: Circuit | Tablet,
  options: EquivalenceOptions = {},
): Promise<Equivalence> {
  const mismatch = shapeMismatch(a, b) || (orderMismatch(a, b) ?? patternMismatch(a, b));
  if (mismatch) return { equivalent: false, mismatch };
  const miter = miterOf(toLogic(a), toLogic(b));
  const bits = await (options.exhaustive ? enumerateRows(a, b, options) : solve(miter, "the two tablets", options));
  return bits
    ? { equivalent: false, counterexample: shrinkRow(miter.graph, miter.differs, bits) }
    : { equivalent: true };
}

/** Proves that two results of the workshop's own agree. If they do not, the fault is ours or a tool's. */
export async function assertEquivalent(a: Logic, b: Logic, what: string, options: Timeout): Promise<void> {
  const miter = miterOf(a, b);
  const bits = await solve(miter, what, options);
  if (!bits) return;
  const { state, inputs } = shrinkRow(miter.graph, miter.differs, bits);
  throw new TabletError(`${what} differ at state ${toHex(state)}, inputs ${toHex(inputs)}, so neither is trusted`);
}
