import { cpSync, existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "chai";
import { startChain } from "../../src/devnet/anvil.ts";
import { ROOT, scratch } from "../support/cli.ts";
import { itRunsTheCommandsOf } from "../support/manual.ts";

describe("the README", () => {
  const cwd = scratch();
  let chain;
  before(async () => {
    chain = await startChain();
    cpSync(join(ROOT, "examples"), join(cwd, "examples"), { recursive: true });
  });
  after(() => chain.stop());

  const steps = itRunsTheCommandsOf(readFileSync(join(ROOT, "README.md"), "utf8"), () => ({ cwd, rpc: chain.url }));

  it("shows the four main uses", () => {
    for (const command of ["deploy", "read", "job challenge", "job prove"])
      expect(steps.join("")).to.contain(`tablet ${command} `);
  });

  it("links, like every page of the manual, only to files and headings that exist", () => {
    const headings = (file) =>
      [...readFileSync(file, "utf8").matchAll(/^#+ (.*)/gm)].map(([, text]) =>
        text
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
    const broken = globSync(["*.md", "docs/*.md", "deployments/*.md", "examples/**/*.md"], { cwd: ROOT }).flatMap(
      (page) =>
        [...readFileSync(join(ROOT, page), "utf8").matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].flatMap(
          ([link, path, heading]) => {
            const file = path ? join(ROOT, dirname(page), path) : join(ROOT, page);
            return existsSync(file) && (!heading || headings(file).includes(heading)) ? [] : `${page}: ${link}`;
          },
        ),
    );
    expect(broken).to.deep.equal([]);
  });
});
