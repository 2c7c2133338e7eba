import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Browser, Page } from "playwright-core";
import { connect } from "../../src/chain/connect.ts";
import { deployContracts } from "../../src/chain/contracts.ts";
import { devSigner } from "../../src/chain/dev.ts";
import { listJobs } from "../../src/chain/jobs.ts";
import { storeTablet } from "../../src/chain/registry.ts";
import { startChain } from "../../src/devnet/anvil.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { formatCount } from "../../src/format.ts";
import { formatTabletFile } from "../../src/netlist/file.ts";
import { encodeRecords, FIRST_INPUT, type Gate } from "../../src/netlist/records.ts";
import { createTablet, type Tablet } from "../../src/netlist/tablet.ts";
import { inputsOf } from "../../src/rules/moments.ts";
import { formatTraceFile } from "../../src/trace/file.ts";
import { recordTrace } from "../../src/trace/trace.ts";
import { PAGE_FILE, servePage } from "../../src/ui/page.ts";
import { mixedPlans, postClaims } from "../../test/watcher/claims.ts";
import { EXAMPLE } from "../../web/model/bundled.ts";
import { buildPage } from "../build/page.ts";
import { launchChromium } from "./browsers.ts";
import { inScratch, type Measurement, timeCall, timeCommand } from "./measure.ts";

/** The longest that the page may leave input unanswered, in milliseconds. */
const FREEZE = 500;
const AT_ONCE = 500;
const JOBS = 500;

/** Keeps the longest task in `longest`. `until` gives the time from the last input to the frame that shows a text. */
const PROBE = `
  globalThis.longest = 0;
  new PerformanceObserver((list) => list.getEntries().forEach((task) => (longest = Math.max(longest, task.duration))))
    .observe({ type: "longtask" });
  let began = 0;
  for (const name of ["change", "keydown"]) addEventListener(name, () => (began = performance.now()), true);
  globalThis.until = async (text) => {
    const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const start = performance.now();
    do {
      if (performance.now() - start > 60_000) throw new Error("the page never shows: " + text);
      await frame();
    } while (!document.querySelector("main")?.textContent.includes(text));
    await frame();
    return performance.now() - began;
  }`;

const randomBelow = (bound: number): number => Math.floor(Math.random() * bound);

/** A fresh random tablet, so that the page cannot have been tuned to it. */
function randomTablet(count: number): Tablet {
  const [nIn, nOut, nState] = [32, 32, 64];
  const gates = Array.from({ length: count }, (_, i): Gate => {
    const signals = FIRST_INPUT + nIn + i;
    if (i < nState) return { op: "latch", d: randomBelow(FIRST_INPUT + nIn + count) };
    return { op: "nand", a: signals - 1 - randomBelow(Math.min(signals, 200)), b: randomBelow(signals) };
  });
  return createTablet({ nIn, nOut, netlist: encodeRecords(gates) });
}

/** Random observations, with the last tick wrong. */
function tamperedTrace(tablet: Tablet, ticks: number): string {
  const rows = Array.from({ length: ticks }, () => Uint8Array.from({ length: 4 }, () => randomBelow(256)));
  const trace = recordTrace(tablet, rows);
  trace.outputs[ticks - 1] ^= 1;
  return formatTraceFile(tablet, trace);
}

/** Random calls on the example rules, with the last one, a forced push, shown as granted. */
function tamperedCalls(ticks: number): string {
  const events = [[], ["edit"], ["tests"], ["push"], ["network"], ["force"]];
  const calls = events.map((it) => inputsOf(EXAMPLE, { kind: "call", events: it }));
  const rows = Array.from({ length: ticks }, (_, at) => calls[at === ticks - 1 ? 5 : randomBelow(5)]);
  const trace = recordTrace(EXAMPLE, rows);
  trace.outputs[ticks - 1] = 1;
  return formatTraceFile(EXAMPLE, trace);
}

/** The peak resident memory of the largest renderer, where the system tells it. */
async function rendererPeakMiB(browser: Browser): Promise<number | undefined> {
  if (process.platform !== "linux") return undefined;
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  const peaks = processInfo
    .filter(({ type }) => type === "renderer")
    .map(({ id }) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${id}/status`, "utf8"))?.[1]) / 1024);
  return Math.max(...peaks);
}

async function measureIn(folder: string): Promise<Measurement[]> {
  await buildPage();
  const [browser, server] = await Promise.all([launchChromium(), servePage(0)]);
  const results: Measurement[] = [{ name: "page: size", value: statSync(PAGE_FILE).size / 1024, unit: "KiB" }];

  async function measure(
    page: Page,
    name: string,
    text: string,
    act: () => Promise<unknown>,
    atMost?: number,
  ): Promise<void> {
    const [value] = await Promise.all([page.evaluate<number>(`longest = 0, until(${JSON.stringify(text)})`), act()]);
    results.push(
      { name: `page: ${name}`, value, unit: "ms", atMost, peakMiB: await rendererPeakMiB(browser) },
      {
        name: `page: ${name}, longest freeze`,
        value: await page.evaluate<number>("longest"),
        unit: "ms",
        atMost: FREEZE,
      },
    );
  }
  function choose(page: Page, label: string, content: string): () => Promise<void> {
    writeFileSync(join(folder, "input"), content);
    return () => page.getByLabel(label).setInputFiles(join(folder, "input"));
  }
  async function inFreshPage(work: (page: Page) => Promise<void>): Promise<void> {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    await page.addInitScript(PROBE);
    await page.goto(server.url);
    await work(page);
    await page.close();
  }
  async function inspect(page: Page, tablet: Tablet, ticks: number, on: string): Promise<void> {
    await page.getByRole("button", { name: "Inspector" }).click();
    const open = choose(page, "Choose a trace file", tamperedTrace(tablet, ticks));
    const name = `open a trace of ${formatCount(ticks)} ticks on ${on}`;
    await measure(page, name, `Invalid: tick ${ticks - 1} `, open, ticks <= 2_041 ? AT_ONCE : undefined);
  }
  async function findJobs(page: Page): Promise<void> {
    const chain = await startChain();
    try {
      const [owner, tablet] = [devSigner(await connect(chain.url), 0), bundledTablet("agents-v3")];
      const { contracts } = await deployContracts(owner);
      await storeTablet(contracts, owner, tablet);
      await postClaims({ contracts, tablet }, mixedPlans(JOBS, 10));
      const [job] = await listJobs(contracts);
      await page.getByRole("button", { name: "Jobs" }).click();
      await page.getByLabel("RPC").fill(chain.url);
      for (const [name, typed, text] of [
        ["open a claimed job", job.id, "What was handed in"],
        [`list ${JOBS} jobs`, job.terms.client, "Searched:"],
      ]) {
        await page.getByLabel("Job link").fill(typed);
        await measure(page, name, text, () => page.keyboard.press("Enter"));
      }
    } finally {
      await chain.stop();
    }
  }

  try {
    results.push(await timeCommand("ui --out", ["ui", "--out", join(folder, "page.html")]));
    results.push({
      name: "page: GET /",
      value: await timeCall(async () => (await fetch(server.url)).text()),
      unit: "ms",
    });
    await inFreshPage(async (page) => {
      results.push({ name: "page: load", value: await page.evaluate<number>(`until("Refused")`), unit: "ms" });
      await page.getByLabel("Command").fill("git -C app push origin main -f");
      await measure(page, "answer a typed command", "by no_force", () => page.keyboard.press("Enter"), AT_ONCE);
      await page.getByLabel("Tablet", { exact: true }).selectOption({ label: "agents-v3" });
      await page.getByRole("switch").first().focus();
      await measure(page, "step agents-v3", "Tick 1", () => page.keyboard.press("ArrowRight"));
    });
    for (const ticks of [20, 2_041, 100_000, 1_000_000]) {
      await inFreshPage((page) => inspect(page, bundledTablet("agents-v3"), ticks, "agents-v3"));
    }
    for (const count of [400, 4_000, 40_000]) {
      await inFreshPage(async (page) => {
        const [tablet, gates] = [randomTablet(count), `${formatCount(count)} gates`];
        await page.getByRole("button", { name: "Open another…" }).click();
        await measure(
          page,
          `open a tablet of ${gates}`,
          tablet.sha256,
          choose(page, "Choose a tablet file", formatTabletFile(tablet)),
        );
        await page.getByRole("switch").first().check();
        await measure(page, `step ${gates}`, "Tick 1", () => page.keyboard.press("ArrowRight"));
        await inspect(page, tablet, 100_000, gates);
      });
    }
    await inFreshPage(async (page) => {
      await page.getByRole("button", { name: "Inspector" }).click();
      const open = choose(page, "Choose a trace file", tamperedCalls(100_000));
      await measure(page, "open a trace of 100,000 ticks on rules", "is never allowed", open);
    });
    await inFreshPage(findJobs);
    return results;
  } finally {
    await Promise.all([browser.close(), server.close()]);
  }
}

export function bench(): Promise<Measurement[]> {
  return inScratch(measureIn);
}
