import { TabletError } from "../../errors.ts";
import type { Literal } from "../../netlist/logic.ts";
import { Graph, variable } from "../graph.ts";
import { Solver } from "../solver.ts";
import { DEFAULT_TIMEOUT, deadlineIn, describeSeconds, type Timeout } from "../time.ts";
import type { Nets } from "./nets.ts";
import type { Bit, Cell } from "./yosys.ts";

const RESET_NAME = /(?:^|_)(?!preset(?:_|$))(?:sys|[a-z])?(?:rst|reset)[nbl]?i?(?:_|$)/i;
const ACTIVE_LOW = /(?:^|_)n_?(?:rst|reset)|(?:rst|reset)(?:.*_)?[nbl]i?(?:_|$)/i;

/**
 * The flops among `asked` that a synchronous reset sets to 1. Nothing asserts a reset before tick 0, so they start there.
 *
 * A reset forces a bit to a value if, on some inputs, the bit takes that value with it and the other without it, and also
 * takes it from the states of all zeros and all ones. That leaves out every bit that it merely holds. A bit that it can
 * force both ways is loaded from an input, and has no first value.
 */
export async function setByReset(
  gates: Nets,
  flops: readonly Cell[],
  asked: ReadonlySet<Cell>,
  { timeout = DEFAULT_TIMEOUT }: Timeout,
): Promise<Set<Cell>> {
  const { ports } = gates.module;
  const inputs = gates.portBits("input");
  const stored = flops.map(({ connections }) => connections.Q[0]);
  const set = new Set<Cell>();
  for (const port of gates.ports("input")) {
    const name = gates.shown(port);
    if (!RESET_NAME.test(name) || ports[port].bits.length !== 1) continue;
    const graph = new Graph({ nIn: inputs.length, nState: stored.length });
    const lowering = (reset: Literal, state?: Literal): ((bit: Bit) => Literal) => {
      const given = new Map([...inputs, ...stored].map((bit, i) => [bit, variable(i)]));
      if (state !== undefined) for (const bit of stored) given.set(bit, state);
      return gates.lowerInto(graph, given.set(ports[port].bits[0], reset));
    };
    const active = ACTIVE_LOW.test(name) ? 0 : 1;
    const [released, ...asserted] = [lowering(active ^ 1), lowering(active), lowering(active, 0), lowering(active, 1)];
    const forced = ({ connections: { D } }: Cell, value: number): Literal =>
      asserted.reduce((all, lower) => graph.and(all, lower(D[0]) ^ value ^ 1), released(D[0]) ^ value);
    const likely = [...asked].filter((cell) => forced(cell, 1) !== 0);
    if (likely.length === 0) continue;
    await Solver.with(graph, async (solver) => {
      const deadline = deadlineIn(timeout);
      async function can(goal: Literal): Promise<boolean> {
        const answer = await solver.satisfy(goal, { deadline });
        if (answer !== "undecided") return answer !== "impossible";
        throw new TabletError(
          `the solver could not tell what ${name} resets in ${describeSeconds(timeout)}; raise the timeout`,
        );
      }
      for (const cell of likely) if ((await can(forced(cell, 1))) && !(await can(forced(cell, 0)))) set.add(cell);
    });
  }
  return set;
}
