import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { FIREFOX, launchFirefox } from "../../scripts/bench/browsers.ts";
import { BUNDLED } from "../../web/model/bundled.ts";
import { formatTraceFile } from "../../src/trace/file.ts";
import { scratch } from "../support/cli.ts";
import { gradedSession, tamper } from "../support/sessions.ts";
import { withJobs } from "./jobs.ts";
import { walletScript } from "./wallet.ts";

const skipped = !FIREFOX && !process.env.CI;
const why = skipped ? " (skipped: Firefox is not on PATH, and FIREFOX is not set)" : "";

(skipped ? describe.skip : describe)(`the page in Firefox${why}`, () => {
  const site = withJobs();
  let browser, page, faults;
  before(async () => {
    browser = await launchFirefox();
  });
  after(() => browser?.close());
  beforeEach(async () => {
    [page, faults] = [await browser.newPage(), []];
    await page.setViewport({ width: 1280, height: 900 });
    page.on("pageerror", (error) => faults.push(error.message));
  });
  afterEach(async () => {
    await page.close();
    expect(faults).to.deep.equal([]);
  });

  const sees = (text) => page.waitForFunction((it) => globalThis.document.body.textContent.includes(it), {}, text);
  const press = (name) => page.locator(`::-p-xpath(//button[normalize-space() = "${name}"])`).click();

  it("refuses a typed command, lets it through once the tests pass, and keeps the session over a reload", async () => {
    await page.goto(site.url);
    await page.type("input[aria-label=Command]", "git push origin -f\nnpm test\n");
    await sees("Refused by no_force");
    await press("It passed");
    await page.type("input[aria-label=Command]", "git push origin main\n");
    await sees("git push origin main✓ Granted");
    await page.reload();
    await sees("git push origin main✓ Granted");
  });

  it("steps a sample from a link to its ending", async () => {
    await page.goto(`${site.url}#v=1&tablet=agents-v3&sample=abort-3&at=4&inputs=0x0000`);
    await sees("The call fails.");
    await press("Step");
    await page.keyboard.press("ArrowRight");
    await sees("End: tick 5");
    await sees("Too many tool retries.");
  });

  it("finds the bad tick of a trace file", async () => {
    const [path, tablet] = [join(scratch(), "session.jsonl"), BUNDLED["agents-v3"]];
    writeFileSync(path, formatTraceFile(tablet, tamper(gradedSession(tablet, 2), 3)));
    await page.goto(`${site.url}#inspector`);
    await (await page.waitForSelector("input[type=file]")).uploadFile(path);
    await sees("Invalid: tick 3 breaks the tablet's rules");
  });

  it("opens a job's link through a wallet, challenges it, and withdraws from the list of jobs", async () => {
    const { challenger, url } = site.world;
    const job = await site.badClaim();
    await page.goto(site.linkTo(job));
    await page.evaluate(walletScript({ account: challenger.address, chain: 31337, nodes: { 31337: url } }));
    await press("Connect Test Wallet");
    await press("Challenge the claim");
    await sees("Fraud proved.");
    expect(await site.statusOf(job)).to.equal("fraud");
    await press("All jobs");
    await sees("This address has no part in any job here.");
    await press("Withdraw 0.05 ETH");
    await sees("There is nothing to withdraw.");
  });
});
