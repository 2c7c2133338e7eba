import { quote, TabletError } from "../errors.ts";
import { plural } from "../format.ts";
import { toHex } from "../netlist/bits.ts";
import type { Circuit } from "../netlist/circuit.ts";
import { type Logic, toLogic } from "../netlist/logic.ts";
import { PIN_KINDS } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { type EnumerateOptions, enumerateRows, planEnumeration } from "./exhaustive/compare.ts";
import type { Row } from "./graph.ts";
import { askBriefly, type Miter, miterOf, sampleRows } from "./miter.ts";
import { ownPins } from "./names.ts";
import type { Answer } from "./solver.ts";
import { DEFAULT_TIMEOUT, deadlineIn, describeSeconds, type Timeout } from "./time.ts";
import { shrinkRow } from "./witness.ts";
import { abcDifference } from "./yosys/abc.ts";

/** How two circuits were compared: by a SAT solver, or by running both on every row. */
export type Method = "sat" | "exhaustive";

export interface EquivalenceOptions extends EnumerateOptions {
  /** Run both circuits on every row, even where a SAT solver would be quicker. */
  exhaustive?: boolean;
  /** Seconds. Default: two minutes, or a day if `exhaustive`. */
  timeout?: number;
  /** Told which method gave the answer. */
  onMethod?: (method: Method) => void;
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

/** An enumeration that should take no more seconds than this is quicker than loading a solver. */
const AT_ONCE_SECONDS = 0.25;
/** Beyond this many gates, z3 takes longer to be told the question than ABC takes to answer it. */
const MAX_Z3_GATES = 2_000;
/** How much longer than its plan's best case an enumeration may take. */
const ENUMERATION_SLACK = 4;

/**
 * Compares two circuits by whichever method should finish first: random rows, every row, z3, and then ABC. If every row
 * could be run in the time allowed, ABC gets only as long as that would take.
 * If `bounded`, no step depends on the machine's speed or cores, and a hard question is soon left undecided.
 */
async function decide(
  [a, b]: [Logic, Logic],
  miter: Miter,
  options: EnumerateOptions,
  bounded = false,
): Promise<[Answer, Method]> {
  const { timeout = DEFAULT_TIMEOUT, signal, threads } = options;
  if (miter.differs === 0) return ["impossible", "sat"];
  const samples = sampleRows(miter);
  if (samples instanceof Uint8Array) return [samples, "sat"];
  const deadline = deadlineIn(timeout);
  const left = (): number => (deadline - performance.now()) / 1000;
  const planned = planEnumeration(a, b, bounded ? 1 : threads);
  const seconds = typeof planned === "string" ? Infinity : planned.seconds;
  const enumerable = seconds <= (bounded ? AT_ONCE_SECONDS : timeout / ENUMERATION_SLACK);

  if (!enumerable || seconds > AT_ONCE_SECONDS) {
    let answer = miter.graph.ands.length > MAX_Z3_GATES ? "undecided" : await askBriefly(miter, { deadline });
    if (answer === "undecided" && (!enumerable || seconds > 1)) {
      answer = await abcDifference(miter, bounded, Math.min(left(), enumerable ? seconds : Infinity), signal);
    }
    if (answer !== "undecided" || !enumerable) return [answer, "sat"];
  }
  return [(await enumerateRows(a, b, { ...options, timeout: left() })) ?? "impossible", "exhaustive"];
}

function undecided(what: string, timeout = DEFAULT_TIMEOUT): TabletError {
  return new TabletError(`the solver could not compare ${what} in ${describeSeconds(timeout)}; raise the timeout`);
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
  const pair: [Logic, Logic] = [toLogic(a), toLogic(b)];
  const miter = miterOf(...pair);
  const [answer, method]: [Answer, Method] = options.exhaustive
    ? [(await enumerateRows(...pair, options)) ?? "impossible", "exhaustive"]
    : await decide(pair, miter, options);
  if (answer === "undecided") throw undecided("the two tablets", options.timeout);
  options.onMethod?.(method);
  if (answer === "impossible") return { equivalent: true };
  return { equivalent: false, counterexample: shrinkRow(miter.graph, miter.differs, answer) };
}

/** Whether a fixed effort proves two circuits equal. The answer is the same on every machine, or else an error. */
export async function provesEqual(a: Logic, b: Logic, timeout: number): Promise<boolean> {
  const deadline = deadlineIn(timeout);
  const [answer] = await decide([a, b], miterOf(a, b), { timeout }, true);
  if (answer === "undecided" && performance.now() >= deadline - 1) throw undecided("two forms of the design", timeout);
  return answer === "impossible";
}

/** Proves that two results of the workshop's own agree. If they do not, the fault is ours or a tool's. */
export async function assertEquivalent(a: Logic, b: Logic, what: string, { timeout }: Timeout): Promise<void> {
  const miter = miterOf(a, b);
  const [answer] = await decide([a, b], miter, { timeout });
  if (answer === "impossible") return;
  if (answer === "undecided") throw undecided(what, timeout);
  const { state, inputs } = shrinkRow(miter.graph, miter.differs, answer);
  throw new TabletError(`${what} differ at state ${toHex(state)}, inputs ${toHex(inputs)}, so neither is trusted`);
}
