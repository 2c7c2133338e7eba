import { cpSync, globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { startChain } from "../../src/devnet/anvil.ts";
import { ROOT, scratch } from "../support/cli.ts";
import { freePort, itRunsTheCommandsOf } from "../support/manual.ts";

/** Runs pages that follow on from each other in one folder, on a chain of their own. */
function describeGuide(names, adapt = (text) => text) {
  describe(`the guide in ${names.join(" and ")}`, () => {
    const cwd = scratch();
    let chain;
    before(async () => {
      chain = await startChain();
      cpSync(join(ROOT, "examples"), join(cwd, "examples"), { recursive: true });
    });
    const text = names.map((name) => readFileSync(join(ROOT, "docs", name), "utf8")).join("");
    itRunsTheCommandsOf(adapt(text), () => ({ cwd, rpc: chain.url }), { notes: true });
    after(() => chain.stop());
  });
}

const [modelPort, gatewayPort] = await Promise.all([freePort(), freePort()]);

describeGuide(["harness.md", "judge.md"], (text) => text.replaceAll("8080", modelPort));
describeGuide(["gateway.md", "journal.md"], (text) =>
  text.replaceAll("8547", gatewayPort).replace("tablet serve &", `tablet serve --port ${gatewayPort} &`),
);
describeGuide(["watcher.md"]);
describeGuide(["deployment.md"]);
describeGuide(["tablets.md"]);

describe("docs/formats.md", () => {
  it("lists every stored format, up to the version that is written", () => {
    const read = (file) => readFileSync(join(ROOT, file), "utf8");
    const source = globSync(["src/**/*.ts", "web/**/*.ts"], { cwd: ROOT }).map(read).join("");
    const formats = [...source.matchAll(/format: "(agent-tablet\/[\w-]+)", version: (\d+)/g)];
    expect(formats.length).to.be.above(0);
    for (const [, name, version] of formats)
      expect(read("docs/formats.md")).to.match(new RegExp(`\\| \`${name}\` +\\| (\\d+, )*${version}\\b`), name);
  });
});
