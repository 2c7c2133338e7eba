import { expect } from "chai";
import fc from "fast-check";
import { compileRules, Explainer, inputsOf } from "../../src/rules/index.ts";
import { answers, call, END, ok, PROMPT, randomRules, randomSession, tabletOf, TEAM } from "./support.ts";

const team = tabletOf(TEAM);
const [edit, tests, push] = [call("edit"), call("tests"), call("push")];

function follow(moments, tablet = team) {
  const explainer = new Explainer(tablet);
  return { explainer, last: moments.map((moment) => explainer.push(inputsOf(tablet, moment))).at(-1) };
}

describe("explanations", () => {
  const shells = Array(21).fill(call("shell"));
  const CASES = [
    [[call("force")], undefined, "Refused by rule no_force: force is never allowed. Open a pull request instead."],
    [
      [call(), call("secret"), PROMPT, call("secret", "force"), call("network")],
      1,
      "network comes after secret, at tick 1",
    ],
    [[call("secret", "network")], undefined, "this one call is both secret and network"],
    [[push], undefined, "push needs tests.ok, which has not happened"],
    [
      [tests, ok("tests"), edit, call(), push],
      2,
      "Run tests (`npm test`) as a call of its own, in the foreground, not piped",
    ],
    [[edit, tests, push], 0, "after the edit at tick 0, and the latest run of tests, at tick 1, has not shown that"],
    [[edit, tests, ok("tests"), tests, push], 3, "the latest run of tests, at tick 3"],
    [[tests, edit, ok("tests"), push], 1, "tests had already started by then"],
    [[tests, ok("tests"), call("edit", "push")], undefined, "both edit and push, and edit may come first"],
    [[edit, call("tests", "push")], 0, "Then make push another call."],
    [shells, 19, "Approval needed by rule check_in: shell has already happened 20 times"],
    [[...shells, { kind: "call", events: ["shell"] }], 20, "since no person can be asked here"],
    [[{ kind: "call", events: [], unclear: true }], undefined, "Refused: the call is unclear. Write it plainly"],
    [[call(), END, call()], 1, "the session ended at tick 1"],
    [[edit, END], 0, "No pay, by rule earned"],
  ];
  for (const [moments, cause, text] of CASES) {
    it(text, () => {
      const { last } = follow(moments);
      expect(last).to.include({ tick: moments.length - 1 });
      expect(last.cause).to.equal(cause);
      expect(last.text).to.contain(text);
    });
  }

  it("tell whether stopping would lose pay, without a tick", () => {
    const { explainer } = follow([edit]);
    expect(explainer.stopping()).to.include({ rule: "earned", cause: 0, tick: 1 });
    for (const moment of [tests, ok("tests")]) expect(explainer.push(inputsOf(team, moment))).to.equal(undefined);
    expect(explainer.stopping()).to.equal(undefined);
  });

  it("find a cause 50,000 calls back", () => {
    expect(follow([call("secret"), ...Array(50_000).fill(call("network"))]).last).to.include({
      tick: 50_000,
      cause: 0,
    });
  });

  it("are whole for every refusal of random sessions, and blame no refused call", () => {
    const property = fc.property(randomRules(), randomSession, (file, moments) => {
      const tablet = compileRules(file);
      const explainer = new Explainer(tablet);
      const decisions = answers(tablet, moments);
      decisions.forEach(({ action, rule }, tick) => {
        const explanation = explainer.push(inputsOf(tablet, moments[tick]));
        expect(explanation !== undefined).to.equal(action === "deny" || rule !== undefined);
        if (!explanation) return;
        expect(explanation).to.include({ action, rule, tick });
        expect(explanation.text).not.to.match(/undefined|tick -1/);
        if (explanation.cause === undefined) return;
        expect(explanation.cause).to.be.below(tick);
        expect(decisions[explanation.cause].action).not.to.equal("deny");
      });
    });
    fc.assert(property, { seed: 15, numRuns: 300 });
  });
});
