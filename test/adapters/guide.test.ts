import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { compileRules, parseRules } from "../../src/rules/index.ts";
import { cleanUp } from "../gateway/support/gateway.ts";
import { ROOT, scratch } from "../support/cli.ts";
import { itRunsTheCommandsOf } from "../support/manual.ts";
import { call } from "../support/model.ts";
import { describeClients, startClaude, startClientModel } from "./support/clients.ts";
import { stopGatewayOf } from "./support/rules.ts";

describe("the guide to first rules", () => {
  const [cwd, page] = [scratch(), readFileSync(join(ROOT, "docs/first-rules.md"), "utf8")];
  itRunsTheCommandsOf(page, () => ({ cwd }));

  it("shows rules that compile", () => {
    expect(compileRules(parseRules(/```yaml\n(.*?)```/s.exec(page)[1])).legend.values.rule).to.include.members([
      "tested",
      "no_leak",
    ]);
  });

  describeClients("with the real Claude Code", () => {
    const later = cleanUp();
    it("ends in a refused call", async () => {
      writeFileSync(join(cwd, ".env"), "KEY=MARKER");
      const model = await startClientModel([call("Read", { file_path: join(cwd, ".env") }), "Done"]);
      later(model.close);
      later(() => stopGatewayOf(join(cwd, ".tablet")));
      await startClaude(model, cwd, ["-p", /claude -p "(.*)"/.exec(page)[1]]).done;
      expect(JSON.stringify(model.requests.at(-1)))
        .to.contain("agent-tablet: ")
        .and.not.contain("MARKER");
    });
  });
});
