import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { PAGE_FILE, servePage } from "../../src/ui/page.ts";
import { scratch, startTablet, tablet } from "../support/cli.ts";
import { pageBuilt } from "./browser.ts";

describe("tablet ui", () => {
  before(pageBuilt);

  it("writes the page as one file", async () => {
    const cwd = scratch();
    const { status, json } = await tablet(["ui", "--out", "site/page.html", "--json"], { cwd });
    const written = readFileSync(join(cwd, "site/page.html"));
    expect([status, json]).to.deep.equal([0, { file: "site/page.html", bytes: written.length }]);
    expect(written.equals(readFileSync(PAGE_FILE))).to.equal(true);
  });

  it("serves the page on loopback, and nothing else", async () => {
    const server = startTablet(["ui", "--port", 0]);
    try {
      const [url] = await server.waitFor(/http:\/\/127\.0\.0\.1:\d+\//);
      const page = await fetch(url);
      expect(page.headers.get("content-security-policy")).to.equal("frame-ancestors 'none'");
      expect((await page.text()) === readFileSync(PAGE_FILE, "utf8")).to.equal(true);
      expect((await fetch(`${url}jobs/56/0x12`)).headers.get("content-type")).to.include("text/html");
      expect((await fetch(`${url}package.json`)).status).to.equal(404);
      expect((await fetch(url, { method: "POST" })).status).to.equal(405);
    } finally {
      await server.stop();
    }
  });

  it("takes another port when the default is in use, but not when one was named", async () => {
    const servers = [await servePage(), await servePage()];
    try {
      expect(servers[0].url).not.to.equal(servers[1].url);
      const { status, stderr } = await tablet(["ui", "--port", new URL(servers[1].url).port]);
      expect(status).to.equal(2);
      expect(stderr).to.match(/port \d+ is in use/);
    } finally {
      await Promise.all(servers.map((server) => server.close()));
    }
  });
});
