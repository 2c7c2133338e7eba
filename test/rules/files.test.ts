import { expect } from "chai";
import { sampleRules } from "../../scripts/bench/proofs.ts";
import { createTablet, formatTabletFile, TabletError } from "../../src/netlist/index.ts";
import { checkNeeds, compileRules, needsOf, openTablet, parseRules, rulesOf } from "../../src/rules/index.ts";
import { EVENTS, HEAD, tabletOf, TEAM, withRules } from "./support.ts";

const team = tabletOf(TEAM);
const open = async (content) => createTablet(await openTablet(Buffer.from(content)));
const refusal = (content) =>
  open(content).then(
    () => "it opened",
    (error) => (error instanceof TabletError ? error.message : error),
  );

const EVERY_FORM = withRules(
  "a: { abort: tests.failed, beyond: 5, since: tests.ok }",
  "b: { abort: prompt, after: subagent }",
  "c: { abort: force }",
  "d: { deny: push, after: edit, since: tests.ok }",
  "e: { ask: edit, without: tests.failed, since: change }",
  "f: { deny: pay, without: push, since: edit }",
  "g: { deny: subagent, beyond: 0 }",
  "h: { deny: call, beyond: 1000, message: Stop here. }",
);

describe("rule files", () => {
  it("give the same tablets in every release", () => {
    expect([TEAM, EVERY_FORM, sampleRules(1), sampleRules(200)].map((text) => tabletOf(text).hash)).to.deep.equal([
      "0x0bf8085e944db62c48db135bace16c35841e79067cef8d421246336bcb5df6e4",
      "0x13c46393ecd7b8aa48bbcdb132db26da0e0aec24957769d5296cb1182993700f",
      "0xa0327907f45bb5a2051c03b756be90ee90e4533e79c640c8f474813db3df897c",
      "0xe77535ebbef19998ad4b24b188c9fcb4be913b1f6eb8f9796d11d6a78de2bb49",
    ]);
  });

  const reversed = (block) => block.trimEnd().split("\n").reverse().join("\n");
  const SAME = {
    "CRLF and a byte-order mark": `\uFEFF${TEAM.replaceAll("\n", "\r\n")}`,
    "CR line endings": TEAM.replaceAll("\n", "\r"),
    "UTF-16": Buffer.from(`\uFEFF${TEAM}`, "utf16le"),
    "comments and blank lines": `# ours\n---\n${TEAM.replaceAll("\n", " # why\n\n")}`,
    "capital letters": TEAM.replace(/\b(format|events|runs|deny|since|no_leak|prompt|ok)\b/g, (word) =>
      word.toUpperCase(),
    ),
    "another order": `rules:\n${reversed(TEAM.split("\nrules:\n")[1])}\n${EVENTS.replace("curl, wget", "wget, curl, curl")}${HEAD}`,
    "block layout": TEAM.replace(
      /\{ deny: force.*/,
      "\n    message: >\n      Open a pull\n      request instead.\n    deny: force",
    ),
    "quoted numbers": TEAM.replace("20", '"20"').replace("version: 1", "version: '1'"),
    examples: `${TEAM}examples:\n  - { runs: ls, expect: grant }\n`,
    "their canonical JSON": JSON.stringify(team.rules),
    "their tablet's file": formatTabletFile(team),
  };
  for (const [name, content] of Object.entries(SAME)) {
    it(`give the same tablet with ${name}`, async () => {
      const tablet = await open(content);
      expect(tablet.hash).to.equal(team.hash);
      expect(rulesOf(tablet)).to.deep.equal(rulesOf(team));
    });
  }

  it("give another tablet for another pattern, name or message", () => {
    const changes = [
      ["wget", "wgex"],
      ["src/**", "Src/**"],
      ["writes", "reads"],
      ["no_leak", "no_leaks"],
      ["pull", "merge"],
    ];
    const hashes = changes.map(([from, to]) => tabletOf(TEAM.replace(from, to)).hash);
    expect(new Set([team.hash, ...hashes]).size).to.equal(changes.length + 1);
  });

  it("take values and names that other languages reserve", () => {
    const file = parseRules(
      `${HEAD}events:\n  constructor: { runs: [true, 007] }\nrules:\n  abort: { deny: constructor }`,
    );
    expect(rulesOf(compileRules(file)).events.constructor.runs).to.deep.equal(["007", "true"]);
  });

  const bomb = Array.from({ length: 12 }, (_, i) => `k${i + 1}: &k${i + 1} [${`*k${i},`.repeat(9)}]`).join("\n");
  const WRONG = [
    [TEAM.replace("after: secret", "after: secrte"), 'line 13: "secrte" is not an event; did you mean "secret"?'],
    [TEAM.replace("tests.ok", "tests.okay"), 'line 14: "tests.okay" is not an event; did you mean "tests.ok"?'],
    [TEAM.replace("since: edit", "sinse: edit"), 'line 14: "sinse" is not a key of a rule; did you mean "since"?'],
    [TEAM.replace("writes", "write"), 'line 6: "write" is not a key of an event; did you mean "writes"?'],
    [TEAM.replace("\nrules:", "\nrule:"), 'line 11: "rule" is not a key of a rule file; did you mean "rules"?'],
    [TEAM.replace("no_leak", "no_force"), 'line 13: "no_force" is given twice'],
    [TEAM.replace("no_leak", "No_Force"), 'line 13: "No_Force" is given twice'],
    [TEAM.replace("no_leak", "no leak"), 'line 13: the name "no leak" must be'],
    [TEAM.replace('"*"', "*"), "line 10: put a pattern that starts with * in quotes"],
    [TEAM.replace('"**/.env"', "**/.env"), "line 4: put a pattern that starts with * in quotes"],
    [TEAM.replace("Open a", "No, open a"), "line 12: inside { }, put text that has a comma in quotes"],
    [TEAM.replace("npm test", "npm test | tail"), "line 7: the runs pattern"],
    [TEAM.replace("{ runs: npm test }", "{ runs: [] }"), "line 7: the event tests needs a pattern"],
    [TEAM.replace("{ runs: npm test }", "npm test"), "line 7: an event must be written as"],
    [TEAM.replace("  shell:", "  prompt:"), "line 10: the event prompt is built in"],
    [TEAM.replace("  push:", "\tpush:"), "line 8: not valid YAML"],
    [TEAM.replace("version: 1", "version:\u00A01"), "line 2: a no-break space"],
    [TEAM.replace("version: 1", "version: 2"), "line 2: this release reads agent-tablet/rules version 1"],
    [TEAM.replace(HEAD, ""), 'line 1: a rule file starts with "format: agent-tablet/rules"'],
    [`${TEAM}---\n${TEAM}`, "a rule file holds one YAML document"],
    [HEAD + EVENTS, 'the file has no "rules"'],
    [withRules("a: { deny: push, ask: edit }"), "line 12: the rule a needs exactly one of"],
    [withRules("a: { deny: push, after: edit, beyond: 2 }"), "a rule takes one condition"],
    [withRules("a: { deny: push, since: edit }"), "since needs after, without or beyond"],
    [withRules("a: { deny: push, after: }"), "the event is empty"],
    [withRules("a: { deny: [push, edit] }"), "name one event"],
    [withRules("a: { deny: push, beyond: -1 }"), "beyond must be a whole number from 0 to 1,000,000"],
    [withRules("a: { ask: pay }"), "pay can only be denied"],
    [withRules("a: { deny: push, after: pay }"), "nothing follows it"],
    [withRules("a: { deny: tests.failed }"), "only abort applies to it"],
    [withRules("a: { deny: push, after: call.failed }"), "only the events of the file have results"],
    [withRules('a: { deny: push, message: "\\e[2J" }'), "the message has a control character"],
    [`${TEAM}examples:\n  - { runs: ls, expect: allow }`, 'line 19: "allow" is not an answer; the choices are grant,'],
    [sampleRules(501), "at most 500"],
    [`${TEAM}# ${"x".repeat(300_000)}`, "at most 256 KiB"],
    [`${HEAD}rules: ${"[".repeat(20_000)}`, "it nests too deep"],
    [`${HEAD}rules: [${"0,".repeat(100_000)}]`, "at most 60,000 YAML tokens"],
    [`${HEAD}rules: [${"&a x, *a, ".repeat(600)}]`, "at most 500 aliases"],
    [`${HEAD}k0: &k0 x\n${bomb}`, "not valid YAML"],
  ];
  for (const [text, message] of WRONG) {
    it(`are refused with: ${message}`, async () =>
      expect(await refusal(text))
        .to.be.a("string")
        .that.contains(message));
  }

  it("say what each rule needs of a client", () => {
    const file = parseRules(TEAM.replace("runs: [curl, wget]", "hosts: example.com") + "  few: { deny: subagent }\n");
    expect(needsOf(file).map(({ rule, need }) => `${rule} ${need}`)).to.have.members([
      "earned results",
      "tested results",
      "check_in prompts",
      "not_stuck repeat",
      "no_leak hosts",
      "few subagents",
    ]);
    const feeds = ["prompts", "repeat", "hosts", "subagents"];
    expect(() => checkNeeds(file, "Codex", feeds)).to.throw(
      "Codex cannot report whether a call succeeded, which the rules earned, tested need",
    );
    checkNeeds(file, "pi", [...feeds, "results"]);
  });
});

describe("a tablet file with rules", () => {
  const text = formatTabletFile(team);

  it("has a version that 0.1.0 refuses", () => expect(JSON.parse(text).version).to.equal(2));

  it("is refused once edited", async () => {
    const swapped = text.replace('"is_edit",', '"is_push", ').replace('"is_push",\n', '"is_edit",\n');
    const looser = { ...JSON.parse(formatTabletFile(tabletOf(TEAM.replace("20", "21")))), rules: team.rules };
    expect(await refusal(text.replace('"wget"', '"nc"'))).to.contain("its rules do not give its netlist");
    expect(await refusal(JSON.stringify(looser))).to.contain("its rules do not give its netlist");
    expect(await refusal(swapped)).to.contain("its rules do not give its pin names");
    expect(await refusal(JSON.stringify({ ...JSON.parse(text), rules: undefined }))).to.contain(
      'must have its "rules"',
    );
  });
});
