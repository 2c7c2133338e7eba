import { TabletError } from "../../errors.ts";
import type { Literal } from "../../netlist/logic.ts";
import { Graph, variable } from "../graph.ts";
import { Solver } from "../solver.ts";
import { DEFAULT_TIMEOUT, deadlineIn, describeSeconds, type Timeout } from "../time.ts";
import type { Nets } from "./nets.ts";
import { type Flop, FROM_ZERO, storedBit } from "./registers.ts";
import type { Bit } from "./yosys.ts";

const RESET_NAME = /(?:^|_)(?!preset(?:_|$))(?:sys|[a-z])?(?:rst|reset)[nbl]?i?(?:_|$)/i;
const ACTIVE_LOW = /(?:^|_)n_?(?:rst|reset)|(?:rst|reset)(?:.*_)?[nbl]i?(?:_|$)/i;

/**
 * A synchronous reset is an input like any other, and nothing asserts it before tick 0. So a register that it sets to
 * something other than zero would silently start at the wrong value, unless its author has written that it starts at zero.
 *
 * A reset sets a bit if, on some inputs, the bit becomes 1 with it and 0 without it, and also becomes 1 from the states
 * of all zeros and all ones. That takes in every bit that it sets whatever the state, and none that it merely holds.
 */
export async function checkSynchronousResets(
  written: Nets,
  gates: Nets,
  flops: readonly Flop[],
  { timeout = DEFAULT_TIMEOUT }: Timeout,
): Promise<void> {
  const { cells, ports } = gates.module;
  const inputs = gates.portBits("input");
  const stored = flops.map(({ id }) => cells[id].connections.Q[0]);
  const unstated = flops.filter((flop) => !written.net(storedBit(flop)).wire.attributes.init);
  for (const name of gates.ports("input").filter((port) => RESET_NAME.test(port) && ports[port].bits.length === 1)) {
    const graph = new Graph({ nIn: inputs.length, nState: stored.length });
    const lowering = (reset: Literal, state?: Literal): ((bit: Bit) => Literal) => {
      const given = new Map([...inputs, ...stored].map((bit, i) => [bit, variable(i)]));
      if (state !== undefined) for (const bit of stored) given.set(bit, state);
      return gates.lowerInto(graph, given.set(ports[name].bits[0], reset));
    };
    const active = ACTIVE_LOW.test(name) ? 0 : 1;
    const [released, ...asserted] = [lowering(active ^ 1), lowering(active), lowering(active, 0), lowering(active, 1)];
    const goals = unstated.map(({ id }) => {
      const [next] = cells[id].connections.D;
      return asserted.reduce((all, lower) => graph.and(all, lower(next)), released(next) ^ 1);
    });
    await Solver.with(graph, async (solver) => {
      const deadline = deadlineIn(timeout);
      for (const [i, flop] of unstated.entries()) {
        const answer = goals[i] === 0 ? "impossible" : await solver.satisfy(goals[i], { deadline });
        if (answer === "impossible") continue;
        if (answer === "undecided") {
          throw new TabletError(
            `the solver could not tell what ${name} resets in ${describeSeconds(timeout)}; raise --timeout`,
          );
        }
        const problem = `is reset by ${name} to a value other than zero, ${FROM_ZERO}, or declare it "= 0" if zero is meant`;
        written.refuse(storedBit(flop), problem, flop.cell);
      }
    });
  }
}
