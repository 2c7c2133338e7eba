import { execSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { expect } from "chai";
import { hashDeliverable } from "../../src/harness/index.ts";
import { hookAgent, judgeBy } from "../adapters/support/agent.ts";
import { cleanUp, save, startGateway } from "../gateway/support/gateway.ts";
import { effect, sh, useTasks } from "../harness/support.ts";
import { scratch } from "../support/cli.ts";
import { call } from "../support/model.ts";

describe("a folder as the deliverable", () => {
  const [later, setUp] = [cleanUp(), useTasks()];
  const made = (script, cwd = scratch()) => (execSync(script, { cwd }), cwd);
  const CHECK = 'cd "$TABLET_DELIVERABLE" && touch built && grep -q right src/a && echo 2 || echo 0';

  it("has one hash whatever the order or dates of its files, and another for any other content", async () => {
    const hashOf = (script) => hashDeliverable(made(script));
    const base = "mkdir d; echo 1 > a; echo 2 > d/b";
    expect(await hashOf("mkdir d empty; echo 2 > d/b; echo 1 > a; touch -d 2001-01-01 a")).to.equal(await hashOf(base));
    const others = ["true", "echo 3 > a", "mv a c", "mv d/b b", "chmod +x a", "touch e"].map((then) =>
      hashOf(`${base}; ${then}`),
    );
    expect(new Set(await Promise.all(others)).size).to.equal(others.length);
  });

  it("is graded from a run, without secrets, history, pipes or links that lead out", async () => {
    const make = `mkdir src .git; echo right > src/a; echo k > .env; touch .git/x .env.example; mkfifo pipe; ln -s ${save("outside")} out; ln -s .env env; ln -s src/a in`;
    const task = await setUp([call("make"), "done"], {
      deliverable: ".",
      tools: [effect("make", make)],
      judge: { command: sh(CHECK) },
    });
    const { grading, folder } = await task.run();
    expect(grading).to.deep.equal({ grade: 2, deliverable: await hashDeliverable(task.workspace) });
    expect(readdirSync(folder.deliverable).sort()).to.deep.equal([".env.example", "effects", "in", "src"]);
  });

  it("is graded for a connected agent", async () => {
    const gateway = await startGateway(later, { policy: { judge: judgeBy(CHECK), deliverable: "." } });
    const agent = hookAgent(gateway);
    await agent.prompt();
    made("mkdir src; echo right > src/a", agent.cwd);
    await agent.stop();
    expect(gateway.explain().ending.pay).to.equal(2);
  });
});
