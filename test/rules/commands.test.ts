import { copyFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { encodeFields } from "../../src/netlist/index.ts";
import { inputsOf } from "../../src/rules/index.ts";
import { formatTraceFile, recordTrace, setTick } from "../../src/trace/index.ts";
import { ROOT, scratch, tablet } from "../support/cli.ts";
import { fails, succeeds } from "../support/expect.ts";
import { itRunsTheCommandsOf } from "../support/manual.ts";
import { call, END, tabletOf, TEAM } from "./support.ts";

describe("the commands for rule files", () => {
  const cwd = scratch();
  const team = tabletOf(TEAM);
  const run = (...args) => tablet(args, { cwd });
  const write = (name, text) => (writeFileSync(join(cwd, name), text), name);
  before(() => write("rules.yaml", TEAM));

  it("build a tablet, which is refused once a pattern is edited", async () => {
    const built = await succeeds(run("build", "rules.yaml", "--out", "built.json", "--json"));
    expect(built).to.deep.include({ tabletHash: team.hash, warnings: [], canPay: true });
    expect(built.proved).to.have.length(6);
    expect(await succeeds(run("info", "built.json", "--json"))).to.deep.include({
      tabletHash: team.hash,
      rules: team.rules,
    });
    const edited = readFileSync(join(cwd, "built.json"), "utf8").replace("**/.env", "**/.none");
    await fails(run("info", write("edited.json", edited)), 2, /edited.json: the tablet was edited/);
  });

  it("write nothing if an example is answered otherwise", async () => {
    const file = write("wrong.yaml", `${TEAM}examples:\n  - { runs: git push, expect: grant }\n`);
    await fails(
      run("build", file, "--out", "wrong.json"),
      1,
      /line 19: the example expects grant, but the answer is deny by tested/,
    );
    expect(existsSync(join(cwd, "wrong.json"))).to.equal(false);
    await fails(run("build", "rules.yaml", "--out", "rules.hex"), 2, /must be a JSON file/);
  });

  it("answer diff with status 1 unless it is proved", async () => {
    const looser = await run(
      "diff",
      "rules.yaml",
      write("looser.yaml", TEAM.replace("beyond: 3", "beyond: 4")),
      "--json",
    );
    expect([looser.status, looser.json.verdict, looser.json.sequence.length]).to.deep.equal([1, "looser", 4]);
    expect(looser.json.sequence[3]).to.deep.include({
      old: { action: "deny", rule: "not_stuck" },
      new: { action: "grant" },
    });
    const other = await run("diff", "rules.yaml", write("other.yaml", TEAM.replace("wget", "nc")));
    expect(other.status).to.equal(1);
    expect(other.stdout).to.match(/network +- runs wget/);
    await fails(run("diff", "rules.yaml", "agents-v3"), 2, /agents-v3 was not built from a rule file/);
  });

  it("name the rule and the cause of each refusal in a trace, and of a hidden one", async () => {
    const moments = [call(), call("secret"), ...Array(30).fill(call("force")), call("network"), END];
    const trace = recordTrace(
      team,
      moments.map((moment) => inputsOf(team, moment)),
    );
    const verify = (...flags) =>
      run("verify", write("trace.jsonl", formatTraceFile(team, trace)), "--tablet", "rules.yaml", ...flags);
    const honest = await verify();
    expect(honest.status).to.equal(0);
    expect(honest.stdout).to.contain("tick 32: Refused by rule no_leak: network comes after secret, at tick 1.");
    expect(honest.stdout).to.contain("and 10 more like these");

    setTick(trace, 32, { outputs: encodeFields(team.pins.outputs, { grant: 1 }) });
    expect((await verify()).stdout).to.contain("tick 32, hidden by the trace: Refused by rule no_leak");
    const { status, json } = await verify("--json");
    expect([status, json.firstBadTick]).to.deep.equal([1, 32]);
    expect(json.refusals.filter(({ hidden }) => hidden)).to.have.length(1);
    expect(json.refusals.find(({ hidden }) => hidden)).to.include({ tick: 32, rule: "no_leak", cause: 1 });
  });
});

describe("docs/rules.md", () => {
  const cwd = scratch();
  const page = readFileSync(join(ROOT, "docs/rules.md"), "utf8");
  before(() => copyFileSync(join(ROOT, "examples/rules.yaml"), join(cwd, "rules.yaml")));

  it("shows the example file as it is", () => {
    const blocks = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, block]) => block);
    expect(blocks.join("")).to.equal(readFileSync(join(ROOT, "examples/rules.yaml"), "utf8"));
  });

  itRunsTheCommandsOf(page, () => ({ cwd }));
});
