import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { explainSession, readJournal, readSessionFile } from "../../src/gateway/index.ts";
import { readTask } from "../../src/task/task.ts";
import * as at from "../../src/index.ts";
import { startWorld } from "../support/chain.ts";
import { scratch } from "../support/cli.ts";

// Each folder here holds what a release wrote. Never edit or remake one: users have files just like them.
describe("what release 0.1.0 stored", () => {
  const cwd = join(import.meta.dirname, "0.1.0");
  const file = (name) => join(cwd, name);

  it("names tablets that are still bundled", () => {
    expect(["agents-v3", "agents-v2"].map((name) => at.bundledTablet(name).hash)).to.deep.equal([
      "0x1a2afbf98d4c7c0fbb250381afc330d18d18e5c81403c6940d1a197242ee027b",
      "0xcfefa4257fa8f66779cbdfcc973885d5b27b8eec4e2354229506b6118dae076e",
    ]);
  });

  it("opens as a tablet and a task", async () => {
    expect(await at.loadTablet(file("tablet.json"))).to.deep.include({
      hash: "0xd8964e1ef3759e7f144b917ff25280f6c7e0daf4c4eb76a0f2b869278bc2bd8f",
      pins: { inputs: ["on"], outputs: ["y"], state: ["seen"] },
    });
    expect(await readTask(file("task.json"))).to.include({ prompt: "Say hello." });
  });

  it("opens as a journal that is whole, and gives the same trace", () => {
    const folder = scratch();
    copyFileSync(file("journal.db"), join(folder, "journal.db"));
    const journal = readJournal(folder);
    try {
      expect(explainSession(journal, "first")).to.include({ ticks: 4, intact: true });
      expect([...journal.traceLines("first")].join("")).to.equal(readFileSync(file("trace.jsonl"), "utf8"));
    } finally {
      journal.close();
    }
  });

  it("opens as a record of contracts that are still recognised, and a verdict that still fits its trace", async () => {
    // The same account deploys on a fresh chain, so the addresses agree only if the creation code does.
    const world = await startWorld({ release: 1 });
    try {
      const contracts = await at.findContracts(world.node, { cwd });
      const verdict = await at.readVerdictFile(file("verdict.json"));
      const { trace, evidence } = await readSessionFile(file("trace.jsonl"), verdict.job, world.tablet);
      expect(verdict).to.include({ escrow: contracts.escrow, traceHash: at.traceHash(trace), evidence, grade: 1 });
      expect(await at.isSignedBy(contracts, { terms: { judge: world.judge.address } }, verdict, "judge")).to.equal(
        true,
      );
    } finally {
      await world.stop();
    }
  });
});
