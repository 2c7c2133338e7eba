import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "chai";
import fc from "fast-check";
import { sampleRules } from "../../scripts/bench/proofs.ts";
import { createTablet, encodeRecords, nandCount, step, toHex, zeroState } from "../../src/netlist/index.ts";
import { compileRules, decisionOf, describeMoment, inputsOf, parseRules } from "../../src/rules/index.ts";
import { layoutOf } from "../../src/rules/pins.ts";
import { buildRules, diffRules, optimizeTablet, proveEquivalent, proveRules } from "../../src/workshop/index.ts";
import { reviewRules } from "../../src/workshop/rules/build.ts";
import { ROOT, scratch } from "../support/cli.ts";
import { END, PROMPT, randomRules, tabletOf, TEAM, withRules } from "./support.ts";

const failure = (running) =>
  running.then(
    () => "it passed",
    (error) => error.message,
  );

const subsets = ([first, ...rest]) => (first ? subsets(rest).flatMap((set) => [set, [first, ...set]]) : [[]]);

/**
 * Breadth first over every state of some netlists and every moment, with nothing left out. Gives the length of the shortest
 * session that ends with decisions that `isSought` accepts.
 */
function shortestByBruteForce(tablets, isSought) {
  const pins = new Set(tablets.flatMap((tablet) => tablet.pins.inputs));
  const having = (prefix, names) => names.filter((name) => pins.has(prefix + name));
  const read = having("ok_", ["a", "b", "c", "d"]);
  const calls = subsets(having("is_", ["a", "b", "c", "d", "repeat", "subagent"])).map((set) => ({
    kind: "call",
    events: set.filter((name) => name.length === 1),
    repeat: set.includes("repeat"),
    subagent: set.includes("subagent"),
    canAsk: true,
  }));
  const results = subsets(read).flatMap((ok) => subsets(read).map((failed) => ({ kind: "result", ok, failed })));
  const moments = [...calls, ...results, PROMPT, END].map((it) => [it, tablets.map((tablet) => inputsOf(tablet, it))]);
  const queue = new Map([["", { states: tablets.map(zeroState), ran: [], length: 1 }]]);
  for (const { states, ran, length } of queue.values()) {
    for (const [moment, inputs] of moments) {
      if (moment.kind === "result" && [...moment.ok, ...moment.failed].some((name) => !ran.includes(name))) continue;
      const ticks = tablets.map((tablet, side) => step(tablet, states[side], inputs[side]));
      const decisions = ticks.map(({ outputs }, side) => decisionOf(tablets[side], outputs));
      if (isSought(decisions)) return length;
      if (decisions.some(({ action }) => ["deny", "abort", "finish"].includes(action))) continue;
      const next = {
        states: ticks.map(({ newState }) => newState),
        ran: read.filter((name) => ran.includes(name) || moment.events?.includes(name)),
        length: length + 1,
      };
      const key = `${next.states.map(toHex)} ${next.ran}`;
      if (!queue.has(key)) queue.set(key, next);
    }
  }
}

describe("proving rules", () => {
  it("proves the netlists of random rule files", async () => {
    const property = fc.asyncProperty(randomRules(8), (file) => proveRules(compileRules(file), file));
    await fc.assert(property, { seed: 12, numRuns: Number(process.env.FUZZ_RUNS ?? 40) });
  });

  it("builds 20 rules in 600 NANDs, and 200 rules", async () => {
    const { tablet, warnings } = await buildRules(parseRules(sampleRules(20)));
    expect(warnings).to.deep.equal([]);
    expect(nandCount(tablet)).to.be.at.most(600);
    const many = parseRules(sampleRules(200));
    await proveRules(compileRules(many), many);
  });

  const FAULTS = [
    ["a refused call happens", 'g.or(this.#output("grant"), this.#output("ask"))', 'this.#at("call")', "earned"],
    [
      "an asked call lifts a rule",
      'g.and(this.#output("grant"), this.#shows(event))',
      "this.#possibly(name)",
      "not_stuck",
    ],
    ["a late result counts", "running ? this.#bit(running) : 1", "1", "earned"],
    ["an unknown result counts", "g.not(opposite)", "1", "earned"],
    ["one call's events have an order", "this.#alsoRuns(rule, rule.after)", "0", "no_leak"],
    ["a count wraps round", "g.nand(this.#isFull(field, cap), keep)", "1", "check_in"],
    [
      "a count stops early",
      "this.#isFull(memory.field, rule.beyond)",
      "this.#isFull(memory.field, rule.beyond & ~4)",
      "check_in",
    ],
    ["pay ignores its rule", 'g.and(end, g.not(any("deny", false)))', "end", "earned"],
    ["an unclear call is granted", 'g.or(unclear, any("abort", true)', 'g.or(any("abort", true)', undefined],
  ];
  for (const [name, right, wrong, rule] of FAULTS) {
    it(`fails with a compiler in which ${name}`, async () => {
      const folder = join(ROOT, "src/rules/");
      const source = readFileSync(join(folder, "circuit.ts"), "utf8");
      expect(source).to.contain(right);
      const copy = join(scratch(), "circuit.mts");
      writeFileSync(copy, source.replace(right, wrong).replaceAll('from ".', `from "${pathToFileURL(folder)}.`));
      const file = parseRules(TEAM);
      const records = (await import(pathToFileURL(copy).href)).ruleRecords(
        file.rules,
        layoutOf(file),
        new Uint8Array(32),
      );
      const faulty = createTablet({ ...compileRules(file), netlist: encodeRecords(records) });
      const expected = rule ? `does not keep the rule ${rule} ` : "gives an answer that no rule asks for";
      expect(await failure(proveRules(faulty, file))).to.contain(expected);
    });
  }

  it("fails for a count that is wrong only after 70,000 calls", async () => {
    const [stated, built] = [70_000, 70_001].map((count) => withRules(`cap: { deny: call, beyond: ${count} }`));
    expect(await failure(proveRules(tabletOf(built), parseRules(stated)))).to.contain("does not keep the rule cap");
  });

  it("calls two tablets equivalent only if their patterns are the same", async () => {
    const [team, reworded, other] = [TEAM, TEAM.replace("pull", "merge"), TEAM.replace("wget", "nc")].map(tabletOf);
    expect(await proveEquivalent(team, reworded)).to.deep.equal({ equivalent: true });
    expect(await proveEquivalent(team, other)).to.include({ equivalent: false });
  });

  it("leaves the tablet, and so its digest, as it is when optimizing", async () => {
    const tablet = tabletOf(TEAM);
    expect((await optimizeTablet(tablet, { steps: 500 })).tablet).to.equal(tablet);
  });
});

describe("reviewing rules", () => {
  const warningsFor = (...rules) => reviewRules(tabletOf(withRules(...rules))).warnings;

  it("has nothing to say of sound rules", () => {
    expect(reviewRules(tabletOf(TEAM))).to.deep.equal({ neverApply: [], canPay: true, warnings: [] });
  });

  it("reports a rule that can never apply", () => {
    expect(warningsFor("hide: { deny: secret }", "leak: { deny: network, after: secret }")).to.deep.equal([
      "the rule leak can never apply, because of hide",
    ]);
    expect(warningsFor("five: { deny: push, beyond: 5 }", "ten: { abort: push, beyond: 10 }")).to.deep.equal([
      "the rule ten can never apply, because of five",
    ]);
    expect(warningsFor("odd: { deny: push, beyond: 2, since: push }")).to.deep.equal(["the rule odd can never apply"]);
  });

  it("reports a tablet that can never pay", () => {
    expect(warningsFor("earned: { deny: pay, without: tests.ok }", "quiet: { deny: tests }")).to.deep.equal([
      "the tablet can never pay, because of earned, quiet",
    ]);
    expect(warningsFor("a: { deny: pay, without: push }", "b: { deny: pay, after: push }")).to.deep.equal([
      "the tablet can never pay, because of a, b",
    ]);
  });

  it("agrees with a search of every state", () => {
    let never = 0;
    const property = fc.property(randomRules(4), (file) => {
      const tablet = compileRules(file);
      const { neverApply, canPay } = reviewRules(tablet);
      const reaches = (test) => shortestByBruteForce([tablet], ([decision]) => test(decision)) !== undefined;
      expect(canPay).to.equal(reaches(({ action, rule }) => action === "finish" && !rule));
      for (const { name } of file.rules.filter(({ event }) => event !== "pay")) {
        expect(neverApply.includes(name), name).to.equal(!reaches(({ rule }) => rule?.name === name));
      }
      never += neverApply.length;
    });
    fc.assert(property, { seed: 13, numRuns: Number(process.env.FUZZ_RUNS ?? 60) });
    expect(never).to.be.above(0);
  });
});

describe("comparing rules", () => {
  const diff = (older, newer) => diffRules(tabletOf(older), tabletOf(newer));
  const shown = ({ sequence }) => sequence.map(({ moment }) => describeMoment(moment));

  it("proves stricter rules, also with a new event, and shows where looser ones part", async () => {
    const stricter = TEAM.replace("beyond: 20", "beyond: 10").replace(
      "rules:\n",
      "  drop: { runs: rm }\nrules:\n  keep: { deny: drop }\n",
    );
    expect((await diff(TEAM, stricter)).verdict).to.equal("kept");
    const looser = await diff(TEAM, TEAM.replace("after: secret", "after: secret, since: prompt"));
    expect(shown(looser)).to.deep.equal(["call: secret", "prompt", "call: network"]);
    expect(looser.sequence.at(-1)).to.nested.include({ "old.rule.name": "no_leak", "new.action": "grant" });
  });

  it("sees through a rule that is written another way", async () => {
    const [once, after] = ["beyond: 1", "after: push"].map((condition) =>
      withRules(`once: { deny: push, ${condition} }`),
    );
    expect([(await diff(once, after)).verdict, (await diff(after, once)).verdict]).to.deep.equal(["kept", "kept"]);
  });

  it("finds a difference a thousand calls deep", async () => {
    const [older, newer] = [1000, 1001].map((count) => withRules(`cap: { deny: call, beyond: ${count} }`));
    expect((await diff(older, newer)).sequence).to.have.length(1001);
  });

  it("counts pay, a question in place of a refusal, and a refusal in place of an abort as looser", async () => {
    expect(shown(await diff(TEAM, TEAM.replace(/ {2}earned.*\n/, "")))).to.deep.equal(["end, graded full"]);
    expect(shown(await diff(TEAM, TEAM.replace("deny: force", "ask: force")))).to.deep.equal(["call: force"]);
    expect(shown(await diff(TEAM.replace("deny: force", "abort: force"), TEAM))).to.deep.equal(["call: force"]);
  });

  it("never answers yes if a pattern differs", async () => {
    expect(await diff(TEAM, TEAM.replace("[curl, wget]", "[curl, nc]"))).to.deep.equal({
      verdict: "unknown",
      patterns: [{ event: "network", removed: ["runs wget"], added: ["runs nc"] }],
      sequence: [],
    });
    expect(
      (await diff(TEAM, TEAM.replace("git push }", "git push, except: { runs: git push -n } }"))).verdict,
    ).to.equal("unknown");
  });

  it("agrees with a search of every state", async () => {
    const verdicts = new Set();
    const rank = ({ action, rule }) => ["ask", "deny", "abort"].indexOf(action === "finish" && rule ? "deny" : action);
    const property = fc.asyncProperty(randomRules(3), randomRules(2), fc.nat(4), async (older, other, change) => {
      const extra = other.rules.map((rule) => ({ ...rule, name: `new_${rule.name}` }));
      const [first, ...rest] = older.rules;
      const conditioned = first.after ?? first.without ?? first.beyond;
      const changed = [[first], [], [{ ...first, since: conditioned ? (extra[0].since ?? undefined) : undefined }]];
      const rules = [
        ...(changed[change] ?? [{ ...first, ...(first.beyond && { beyond: change }) }]),
        ...rest,
        ...extra,
      ];
      const tablets = [compileRules(older), compileRules({ ...older, rules })];
      const { verdict, sequence } = await diffRules(...tablets);
      expect(sequence.length).to.equal(shortestByBruteForce(tablets, ([was, is]) => rank(is) < rank(was)) ?? 0);
      verdicts.add(verdict);
    });
    await fc.assert(property, { seed: 14, numRuns: Number(process.env.FUZZ_RUNS ?? 60) });
    expect([...verdicts]).to.have.members(["kept", "looser"]);
  });
});
