import { readFileSync } from "node:fs";
import { expect } from "chai";
import { cleanUp } from "../gateway/support/gateway.ts";
import { useTasks } from "../harness/support.ts";
import { playHooks, playTasks } from "./play.ts";

// ticks.json was recorded from release 0.1.0. Never remake it: a change to these ticks changes what jobs pay.
const golden = JSON.parse(readFileSync(new URL("ticks.json", import.meta.url), "utf8"));

describe("golden traces", () => {
  const [later, setUp] = [cleanUp(), useTasks()];
  for (const tablet of ["agents-v3", "agents-v2"]) {
    for (const client of ["claude", "codex"]) {
      it(`${client} gives the same ticks on ${tablet}`, async () => {
        expect(await playHooks(later, tablet, client)).to.deep.equal(golden[tablet][client]);
      });
    }
    it(`the harness gives the same ticks on ${tablet}`, async () => {
      expect(await playTasks(setUp, tablet)).to.deep.equal(golden[tablet].harness);
    });
  }
});
