import fc from "fast-check";
import { endingOf, step, type Tablet, zeroState } from "../../src/netlist/index.ts";
import { compileRules, decisionOf, inputsOf, type Moment, parseRules, readRules } from "../../src/rules/index.ts";

export const HEAD = "format: agent-tablet/rules\nversion: 1\n";

export const EVENTS = `events:
  secret: { reads: ["**/.env", "~/.ssh/**"] }
  network: { runs: [curl, wget], tools: [WebFetch, "mcp__*"] }
  edit: { writes: "src/**" }
  tests: { runs: npm test }
  push: { runs: git push }
  force: { runs: [git push --force, git push -f] }
  shell: { runs: "*" }
`;

export const TEAM = `${HEAD}${EVENTS}rules:
  no_force: { deny: force, message: Open a pull request instead. }
  no_leak: { deny: network, after: secret }
  tested: { deny: push, without: tests.ok, since: edit }
  check_in: { ask: shell, beyond: 20, since: prompt }
  not_stuck: { deny: repeat, beyond: 3, since: change }
  earned: { deny: pay, without: tests.ok, since: edit }
`;

/** A file with the usual events and these rules. */
export const withRules = (...rules: string[]) =>
  `${HEAD}${EVENTS}rules:\n${rules.map((rule) => `  ${rule}\n`).join("")}`;
export const tabletOf = (text: string) => compileRules(parseRules(text));

export const call = (...events: string[]): Moment => ({ kind: "call", events, canAsk: true });
export const ok = (...events: string[]): Moment => ({ kind: "result", ok: events });
export const PROMPT: Moment = { kind: "prompt" };
export const END: Moment = { kind: "end", grade: 2 };

/** The netlist's answer to each moment. */
export function answers(tablet: Tablet, moments: readonly Moment[]) {
  let state = zeroState(tablet);
  return moments.map((moment) => {
    const { newState, outputs } = step(tablet, state, inputsOf(tablet, moment));
    const { action, rule } = decisionOf(tablet, outputs);
    state = newState;
    return {
      action,
      ...(rule && { rule: rule.name }),
      ...(action === "finish" && { pay: endingOf(tablet, outputs)?.pay }),
    };
  });
}

const NAMES = ["a", "b", "c", "d"];
const CALLS = [...NAMES, ...NAMES, "call", "subagent", "repeat", "change"];
const OTHERS = ["prompt", ...NAMES.flatMap((name) => [`${name}.ok`, `${name}.failed`])];
const anyEvent = fc.constantFrom(...CALLS, ...OTHERS);
const weighted = (...choices: [number, fc.Arbitrary<unknown>][]) =>
  fc.oneof(...choices.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const condition = (key: string, value: fc.Arbitrary<unknown>) =>
  fc.record({ [key]: value, since: anyEvent }, { requiredKeys: [key] });
const remembering = fc.oneof(condition("after", anyEvent), condition("without", anyEvent));
const anyCondition = weighted([1, fc.constant({})], [6, remembering], [3, condition("beyond", fc.nat(6))]);
const randomRule = weighted(
  [6, fc.tuple(fc.record({ deny: fc.constantFrom(...CALLS) }), anyCondition)],
  [3, fc.tuple(fc.record({ ask: fc.constantFrom(...CALLS) }), anyCondition)],
  [1, fc.tuple(fc.record({ abort: anyEvent }), anyCondition)],
  [1, fc.tuple(fc.constant({ deny: "pay" }), remembering)],
).map(([head, tail]) => ({ ...head, ...tail }));

/** Rule files over four events. */
export const randomRules = (maxLength = 5) =>
  fc.array(randomRule, { minLength: 1, maxLength }).map((rules) =>
    readRules({
      format: "agent-tablet/rules",
      version: 1,
      events: Object.fromEntries(NAMES.map((name) => [name, { runs: name }])),
      rules: Object.fromEntries(rules.map((rule, index) => [`r${index}`, rule])),
    }),
  );

const rarely = fc.nat(9).map((value) => value === 5);
const someNames = fc.subarray(NAMES, { maxLength: 2 });
const randomCall = fc.record({
  kind: fc.constant("call"),
  events: someNames,
  subagent: rarely,
  repeat: fc.boolean(),
  unclear: rarely,
  canAsk: fc.boolean(),
});
const randomResult = fc
  .tuple(...NAMES.map(() => fc.constantFrom("none", "none", "ok", "failed", "unknown")))
  .map((outcomes) => {
    const named = (outcome: string) => NAMES.filter((_, index) => outcomes[index] === outcome);
    return { kind: "result", ok: named("ok"), failed: named("failed"), unknown: named("unknown") };
  });

/** Sessions over the same events. Each ends, and goes on a little after that. */
export const randomSession: fc.Arbitrary<Moment[]> = fc
  .tuple(
    fc.array(weighted([6, randomCall], [3, randomResult], [1, fc.constant(PROMPT)]), { maxLength: 60, size: "max" }),
    fc.record({ kind: fc.constant("end"), grade: fc.nat(2) }),
    randomCall,
  )
  .map(([moments, end, late]) => [...moments, end, late, end]);
