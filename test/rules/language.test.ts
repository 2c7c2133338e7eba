import { expect } from "chai";
import fc from "fast-check";
import { compileRules, inputsOf, type Moment, momentOf, needsTick } from "../../src/rules/index.ts";
import { interpreter } from "./interpreter.ts";
import { answers, call, END, ok, PROMPT, randomRules, randomSession, tabletOf, TEAM, withRules } from "./support.ts";

const team = tabletOf(TEAM);
const [edit, tests, push] = [call("edit"), call("tests"), call("push")];
const times = (count: number, moment: Moment): Moment[] => Array.from({ length: count }, () => moment);

/** The answer to the last moment, as `deny tested`. */
function last(moments: Moment[], tablet = team): string {
  return Object.values(answers(tablet, moments).at(-1)!).join(" ");
}

describe("the rule language", () => {
  it("refuses one call and goes on", () => {
    expect(last([call("force", "push")])).to.equal("deny no_force");
    expect(last([call("force"), call("network")])).to.equal("grant");
  });

  it("remembers a secret across prompts, but not one that was refused", () => {
    expect(last([call("secret"), PROMPT, call(), call("network")])).to.equal("deny no_leak");
    expect(last([call("secret", "force"), call("network")])).to.equal("grant");
    expect(last([{ kind: "call", events: ["secret"], unclear: true }, call("network")])).to.equal("grant");
  });

  it("reads a call that is several events in its worst order", () => {
    expect(last([call("secret", "network")])).to.equal("deny no_leak");
    expect(last([tests, ok("tests"), call("edit", "push")])).to.equal("deny tested");
    expect(last([tests, ok("tests"), call("tests", "push")])).to.equal("deny tested");
    expect(last([call("edit", "tests"), ok("tests"), push])).to.equal("deny tested");
  });

  it("does not put a call after itself", () => {
    const once = tabletOf(withRules("once: { deny: push, after: push }"));
    expect([last([push], once), last([push, push], once)]).to.deep.equal(["grant", "deny once"]);
    expect(last([push], tabletOf(withRules("last: { deny: call, after: push }")))).to.equal("grant");
  });

  it("counts only the latest run, and only if no edit came after its start", () => {
    expect(last([edit, tests, ok("tests"), push])).to.equal("grant");
    expect(last([tests, edit, ok("tests"), push])).to.equal("deny tested");
    expect(last([tests, ok("tests"), edit, push])).to.equal("deny tested");
    expect(last([tests, ok("tests"), tests, push])).to.equal("deny tested");
    expect(last([ok("tests"), push])).to.equal("deny tested");
    const turned = tabletOf(withRules("tested: { deny: push, after: edit, since: tests.ok }"));
    expect(last([edit, tests, ok("tests"), push], turned)).to.equal("grant");
    expect(last([tests, edit, ok("tests"), push], turned)).to.equal("deny tested");
  });

  it("lets doubt set a rule, and never lift one", () => {
    const unknown: Moment = { kind: "result", unknown: ["tests"] };
    expect(last([tests, unknown, push])).to.equal("deny tested");
    expect(last([tests, unknown, push], tabletOf(withRules("red: { deny: push, after: tests.failed }")))).to.equal(
      "deny red",
    );
    const asking = [
      "look: { ask: secret }",
      "leak: { deny: network, after: secret }",
      "first: { deny: push, without: secret }",
    ];
    const tablet = tabletOf(withRules(...asking));
    expect(last([call("secret"), call("network")], tablet)).to.equal("deny leak");
    expect(last([call("secret"), push], tablet)).to.equal("deny first");
    expect(last([{ kind: "call", events: ["secret"] }], tablet)).to.equal("deny look");
    expect(last([{ kind: "call", events: ["secret"] }, call("network")], tablet)).to.equal("grant");
  });

  it("counts up to beyond, and starts again with since", () => {
    expect(last(times(20, call("shell")))).to.equal("grant");
    expect(last(times(21, call("shell")))).to.equal("ask check_in");
    expect(last(times(300, call("shell")))).to.equal("ask check_in");
    expect(last([...times(21, call("shell")), PROMPT, call("shell")])).to.equal("grant");
    const repeat: Moment = { kind: "call", events: [], repeat: true };
    expect(last(times(4, repeat))).to.equal("deny not_stuck");
    expect(last([...times(3, repeat), call("force"), repeat])).to.equal("deny not_stuck");
    expect(last([...times(4, repeat), call(), repeat])).to.equal("grant");
  });

  it("pays the grade unless a rule withholds it, and grants nothing after the end", () => {
    expect(last([edit, END])).to.equal("finish earned 0");
    expect(last([edit, tests, ok("tests"), END])).to.equal("finish 2");
    expect(last([tests, ok("tests"), { kind: "end", grade: 1 }])).to.equal("finish 1");
    expect(last([END, call()])).to.equal("deny");
    const tablet = tabletOf(withRules("red: { abort: tests.failed, beyond: 1 }"));
    const failed: Moment = { kind: "result", failed: ["tests"] };
    expect(last([tests, failed, tests, failed], tablet)).to.equal("abort red");
    expect(last([tests, failed, tests, failed, END], tablet)).to.equal("none");
  });

  it("needs no tick for a result that no rule reads", () => {
    const results: Moment[] = [ok("tests"), ok("shell"), { kind: "result", failed: ["tests"], unknown: ["edit"] }];
    expect(results.map((moment) => needsTick(team, moment))).to.deep.equal([true, false, false]);
    expect(() => inputsOf(team, call("psuh"))).to.throw("no event named psuh");
  });

  it("decides random sessions of random rule files as a plain interpreter does", () => {
    const seen = new Set<string>();
    const property = fc.property(
      randomRules(),
      fc.array(randomSession, { minLength: 3, maxLength: 3 }),
      (file, sessions) => {
        const tablet = compileRules(file);
        for (const moments of sessions) {
          const expected = moments.map(interpreter(file.rules));
          for (const { action, rule } of expected) seen.add(`${action}${rule ? " by a rule" : ""}`);
          expect(answers(tablet, moments)).to.deep.equal(expected);
          const needed = (_: unknown, index: number) => needsTick(tablet, moments[index]);
          const readBack = moments.filter(needed).map((moment) => momentOf(tablet, inputsOf(tablet, moment)));
          expect(answers(tablet, readBack)).to.deep.equal(expected.filter(needed));
        }
      },
    );
    fc.assert(property, { seed: 11, numRuns: Number(process.env.FUZZ_RUNS ?? 500) });
    expect(seen.size).to.equal(8);
  });
});
