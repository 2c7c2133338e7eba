import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { standardAddresses } from "../../src/chain/contracts.ts";
import { withDescription } from "../../src/chain/description.ts";
import { tabletHome } from "../../src/files/folder.ts";
import { checkTraceFile, explainSession, readJournal } from "../../src/gateway/index.ts";
import { openSessionStore, parseTask, runTask } from "../../src/harness/index.ts";
import * as at from "../../src/index.ts";
import { unpackArchive } from "../../src/judge/archive.ts";
import { hashDeliverable } from "../../src/judge/deliverable.ts";
import { readTaskCopy } from "../../src/judge/manifest.ts";
import { openServiceStore } from "../../src/judge/service/store.ts";
import { signOnce } from "../../src/judge/sign.ts";
import { compileRules, parseRules } from "../../src/rules/index.ts";
import { hookAgent, isDenial } from "../adapters/support/agent.ts";
import { cleanUp, failure, startGateway } from "../gateway/support/gateway.ts";
import { startWorld } from "../support/chain.ts";
import { scratch } from "../support/cli.ts";
import { startModel } from "../support/model.ts";

const RULES_TABLET = "0x0bf8085e944db62c48db135bace16c35841e79067cef8d421246336bcb5df6e4";
const ESCROW = "0x81C3Ea022fc0BfaFb8FFE26644963451D73D53Be";
const JUDGE = "0x3C44CdDdB6a900fa2b585dd299e03d12FA4293BC";
const JOB = "0x318dd0aa152f81c3d2294a20f5043e5e346295160b851570c6c1c8bc699c20b5";

// Never edit or remake these files: users have files just like them.
describe("what release 0.2.0 stored", () => {
  const later = cleanUp();
  const cwd = join(import.meta.dirname, "0.2.0");
  const file = (name) => join(cwd, name);
  const copy = (name, folder = scratch()) => (cpSync(file(name), folder, { recursive: true }), folder);

  it("has rules that are still the same tablet: as a rule file, a tablet file and a description on chain", async () => {
    const tablet = await at.loadTablet(file("tablet.json"));
    expect([tablet.hash, compileRules(parseRules(readFileSync(file("rules.yaml")))).hash]).to.eql([
      RULES_TABLET,
      RULES_TABLET,
    ]);
    const bare = at.createTablet({ netlist: tablet.netlist, nIn: tablet.nIn, nOut: tablet.nOut });
    const described = withDescription(bare, at.parseHex(readFileSync(file("description.hex"), "utf8").trim()));
    expect(described.rules).to.be.an("object").and.eql(tablet.rules);
  });

  it("has unfinished traces with no flaw: one with rules, and a paused one", async () => {
    for (const name of ["trace.jsonl", "paused.jsonl"]) {
      expect(await checkTraceFile(file(name)), name).to.include({ verdict: "incomplete", flaw: undefined });
    }
  });

  it("has a journal whose conversation goes on under its rules, in the middle of a call", async () => {
    const directory = scratch();
    copy("journal.db", join(directory, "journal.db"));
    const [journal, session] = [readJournal(directory), "claude-98e4d3affdd4-1"];
    expect(explainSession(journal, session)).to.include({ ticks: 4, intact: true });
    expect([...journal.traceLines(session)].join("")).to.equal(readFileSync(file("trace.jsonl"), "utf8"));
    journal.close();

    const agent = hookAgent(await startGateway(later, { directory, tablet: await at.loadTablet(file("tablet.json")) }));
    const shell = (id, command) => ({ cwd: "/project", tool_use_id: id, tool_name: "Bash", tool_input: { command } });
    expect(isDenial(await agent.send("PreToolUse", shell("c4", "git push")))).to.equal(true);
    await agent.send("PostToolUse", { ...shell("c3", "npm test"), tool_response: "ok" });
    expect(isDenial(await agent.send("PreToolUse", shell("c5", "git push")))).to.equal(false);
  });

  it("has an unfinished run that goes on with its conversation", async () => {
    const [directory, tablet, model] = [copy("unfinished-run"), at.bundledTablet("agents-v3"), await startModel(["7"])];
    const { sessions, close } = openSessionStore(directory, tablet);
    later(() => (close(), model.close()));
    const task = parseTask(JSON.parse(readFileSync(join(directory, "task.json"), "utf8")), "/");
    const { summary } = await runTask(task, {
      ...{ tablet, sessions, directory, model: { url: model.url, name: "m" }, resume: "run-76959985aff6" },
    });
    expect(summary.ending.pay).to.equal(2);
    expect(model.requests[0].messages.map(({ content }) => content)).to.eql(["Count the crates.", null, "7\n"]);
  });

  it("has a record of contracts that are still at the standard addresses", async () => {
    const world = await startWorld();
    later(world.stop);
    // An address made by CREATE2 agrees only if the creation code does.
    expect(standardAddresses()).to.eql({
      registry: "0x542cF349401E90bB286a94f7758336079bA8e718",
      escrow: ESCROW,
      anchors: "0x238843b618bf8276C0006005bF90467241903f03",
    });
    expect(await at.findContracts(world.node, { cwd })).to.include({ ...standardAddresses(), release: 2 });
  });

  it("has a service's folder whose task still fits its brief, and whose work still has the hash that was signed", async () => {
    const store = openServiceStore(copy("judge"), { client: { chain: { id: 31337 } }, escrow: ESCROW }, JUDGE);
    later(store.close);
    const [task, work] = [join(scratch(), "task"), join(scratch(), "work")];
    await unpackArchive(store.pathOf(JOB, "task"), task);
    await unpackArchive(store.pathOf(JOB, "work"), work);
    const { files } = await readTaskCopy(task, {
      brief: "0xa21a2580c4544f64d5b45799479463e99499191fd99784b3b242ecad512bb0e1",
      tablet: at.bundledTablet("agents-v3").hash,
    });
    expect(files.judge.map(({ name }) => name)).to.eql(["hidden.txt", "task.json", "workspace/notes.txt"]);
    const deliverable = await hashDeliverable(join(work, "deliverable"));
    expect(store.get(JOB).graded).to.include({ grade: 2, deliverable });
  });

  it("has a record of a signature that still keeps its judge from giving another", async () => {
    copy("signed", join(tabletHome(), "signed"));
    const sign = (digest) => signOnce({ chainId: 31337, escrow: ESCROW, job: JOB }, JUDGE, digest, 2);
    expect((await failure(sign(`0x${"11".repeat(32)}`))).message).to.contain("has signed another verdict");
    await sign("0xe84068721d7d6aa42f668859b6100f93033c5347abf50347a0d7ec76229835b2");
  });
});
