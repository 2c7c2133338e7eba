import { RefusedError } from "../errors.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { classifier } from "./classify.ts";
import { requireRules } from "./compile.ts";
import { Explainer, type Explanation } from "./explain.ts";
import { inputsOf } from "./moments.ts";
import type { Example, ExampleCall } from "./read.ts";

/** No real folder, so that an example gives the same answer on every machine. */
const WORKSPACE = { root: "/home/user/project", home: "/home/user" };

/** Throws unless the tablet answers each example as its author expects. */
export function runExamples(tablet: Tablet, examples: readonly Example[]): void {
  const classify = classifier(requireRules(tablet).events);

  function answer({ after, call }: Example): Explanation | undefined {
    const session = new Explainer(tablet);
    let failedCall: string | undefined;
    const take = ({ call, result }: ExampleCall): Explanation | undefined => {
      const { events, provable, unclear } = classify(call, WORKSPACE);
      const repeat = JSON.stringify(call) === failedCall;
      const refusal = session.push(inputsOf(tablet, { kind: "call", events, unclear, repeat, canAsk: true }));
      if (refusal && refusal.action !== "ask") return refusal;
      failedCall = result === "failed" ? JSON.stringify(call) : undefined;
      const unknown = events.filter((name) => !provable.includes(name));
      if (result) session.push(inputsOf(tablet, { kind: "result", [result]: provable, unknown }));
      return refusal;
    };
    for (const step of after) {
      if (step === "prompt") session.push(inputsOf(tablet, { kind: "prompt" }));
      else take(step);
    }
    return take({ call });
  }

  const wording = (action: string, rule?: string): string => (rule ? `${action} by ${rule}` : action);
  const wrong = examples.flatMap((example) => {
    const { place, expect, rule } = example;
    const got = answer(example);
    if ((got?.action ?? "grant") === expect && (rule === undefined || rule === got?.rule)) return [];
    const actual = got ? `${wording(got.action, got.rule)} (${got.reason})` : "grant";
    return `${place}: the example expects ${wording(expect, rule)}, but the answer is ${actual}`;
  });
  if (wrong.length > 0) throw new RefusedError(wrong.join("\n"));
}
