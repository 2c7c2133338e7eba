import { RefusedError, TabletError } from "../../errors.ts";
import { type Literal, toLogic } from "../../netlist/logic.ts";
import { describeBits, fieldsOf } from "../../netlist/pins.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { layoutOf } from "../../rules/pins.ts";
import { describeRule, type Rules } from "../../rules/rules.ts";
import { Graph, variable } from "../graph.ts";
import { Solver } from "../solver.ts";
import { deadlineIn, DEFAULT_TIMEOUT, describeSeconds, type Timeout } from "../time.ts";
import { shrinkRow } from "../witness.ts";
import { type Bits, equals, type FieldReader, Statement } from "./statement.ts";

/** Reads the fields of `names` from one literal for each pin. */
export function fieldReader(names: readonly string[], literalOf: (pin: number) => Literal): FieldReader {
  const fields = fieldsOf(names);
  return (name) => {
    const field = fields.get(name);
    if (!field) throw new RefusedError(`the netlist has no pin named ${name}`);
    return field.pins.map(literalOf);
  };
}

/**
 * Proves that a netlist keeps each of `rules`, and refuses nothing else, in sessions of any length; or throws.
 *
 * The proof is by induction. The zero state says that nothing has happened. From every state whose counts are in
 * range, and for all inputs, the outputs and the next state are what the {@link Statement} says, and the counts stay
 * in range.
 */
export async function proveRules(
  tablet: Tablet,
  rules: Rules,
  { timeout = DEFAULT_TIMEOUT }: Timeout = {},
): Promise<void> {
  const { pins } = tablet;
  const graph = new Graph(tablet);
  const netlist = graph.add(toLogic(tablet));
  const given = fieldReader([...pins.inputs, ...pins.state], variable);
  const output = fieldReader(pins.outputs, (pin) => netlist.outputs[pin]);
  const next = fieldReader(pins.state, (pin) => netlist.newState[pin]);
  const asks = rules.rules.some(({ action }) => action === "ask");
  const read: FieldReader = (name) => (name === "can_ask" && !asks ? [0] : given(name));
  const statement = new Statement(graph, rules.rules, layoutOf(rules).memories, read);
  const { answer, named } = statement;

  const differ = (a: Bits, b: Bits): Literal => graph.any(a.map((bit, weight) => graph.xor(bit, b[weight])));
  const wrongAnswer = graph.any([
    ...(["grant", "deny", "ask", "finish", "abort"] as const).map((name) => differ(output(name), [answer[name]])),
    differ(
      output("pay"),
      read("judge").map((bit) => graph.and(bit, answer.paid)),
    ),
  ]);
  const faults = rules.rules.map((rule, index): [string, Literal] => {
    const decides = named.get(rule) as Literal;
    const forgets = statement
      .next(rule)
      .map(([field, value]) => graph.or(differ(next(field), value), statement.inRange(rule, next(field)) ^ 1));
    // After a wrong answer every memory may go wrong, which is no fault of this rule.
    const wrongMemory = graph.and(wrongAnswer ^ 1, graph.any(forgets));
    const wrong = [graph.and(decides, wrongAnswer), graph.xor(decides, equals(graph, output("rule"), index + 1))];
    return [`does not keep the rule ${rule.name} (${describeRule(rule)})`, graph.any([...wrong, wrongMemory])];
  });
  const strayRule = graph.xor(graph.any([...named.values()]), graph.any(output("rule")));
  const wrongEnd = differ(next("ended"), [graph.any([read("ended")[0], answer.finish, answer.abort])]);
  faults.push(["gives an answer that no rule asks for", graph.any([wrongAnswer, strayRule, wrongEnd])]);

  const inRange = graph.any(rules.rules.map((rule) => statement.inRange(rule) ^ 1)) ^ 1;
  const deadline = deadlineIn(timeout);
  await Solver.with(graph, async (solver) => {
    for (const [problem, fault] of faults) {
      const goal = graph.and(inRange, fault);
      const row = performance.now() < deadline ? await solver.satisfy(goal, { deadline }) : "undecided";
      if (row === "impossible") continue;
      if (row === "undecided") throw new TabletError(`the rules were not proved in ${describeSeconds(timeout)}`);
      const { state, inputs } = shrinkRow(graph, goal, row);
      const example = `state ${describeBits(pins.state, state)} and inputs ${describeBits(pins.inputs, inputs)}`;
      throw new RefusedError(`the netlist ${problem}, with ${example}`);
    }
  });
}
