import { TabletError } from "../../errors.ts";
import { type Literal, toLogic } from "../../netlist/logic.ts";
import type { Pins } from "../../netlist/pins.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import type { Row } from "../graph.ts";
import { bestPins } from "../names.ts";
import { Solver } from "../solver.ts";
import { DEFAULT_TIMEOUT, deadlineIn, describeSeconds } from "../time.ts";
import type { DesignOptions } from "../verilog/elaborate.ts";
import type { Source } from "../verilog/sources.ts";
import { shrinkRow } from "../witness.ts";
import { compileProperties } from "./compile.ts";
import { defaultProperties } from "./defaults.ts";

export interface CheckOptions extends DesignOptions {
  /** Default: the properties of the bundled tablet that has the same fields, or the same pin counts. */
  properties?: readonly Source[];
}

export interface PropertyResult {
  name: string;
  /** `FILE:LINE`. */
  place: string;
  holds: boolean;
  /** It holds only because no row meets its premise. */
  vacuous: boolean;
  /** A row that breaks it. Its state need not be reachable. */
  counterexample?: Row;
}

export interface Check {
  properties: PropertyResult[];
  /** The names under which the tablet's pins were read. */
  pins: Pins;
  /** How many `assume` statements narrowed the rows. */
  assumptions: number;
  warnings: string[];
}

/**
 * Proves Verilog assertions on a tablet's netlist, for every state and input.
 * @example (await checkProperties(await loadTablet("agents-v3"))).properties.every(({ holds }) => holds) // true
 */
export async function checkProperties(tablet: Tablet, options: CheckOptions = {}): Promise<Check> {
  const { timeout = DEFAULT_TIMEOUT } = options;
  const [sources, pins] = options.properties ? [options.properties, bestPins(tablet)] : await defaultProperties(tablet);
  const { graph, assertions, ...rest } = await compileProperties(sources, toLogic(tablet), pins, options);

  const properties: PropertyResult[] = [];
  await Solver.with(graph, async (solver) => {
    const deadline = deadlineIn(timeout);
    for (const { name, place, premise, broken } of assertions) {
      const find = async (goal: Literal): Promise<Uint8Array | undefined> => {
        const answer = await solver.satisfy(goal, { deadline });
        if (answer !== "undecided") return answer === "impossible" ? undefined : answer;
        throw new TabletError(
          `${place}: the solver could not decide ${name} in ${describeSeconds(timeout)}; raise the timeout`,
        );
      };
      const bits = await find(broken);
      const vacuous = !bits && !(await find(premise));
      const counterexample = bits && shrinkRow(graph, broken, bits, tablet);
      properties.push({ name, place, holds: !bits, vacuous, counterexample });
    }
  });
  return { properties, pins, ...rest };
}
