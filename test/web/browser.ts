import { pathToFileURL } from "node:url";
import { expect } from "chai";
import { CHROMIUM, launchChromium } from "../../scripts/bench/browsers.ts";
import { buildPage } from "../../scripts/build/page.ts";
import { PAGE_FILE } from "../../src/ui/page.ts";

let built;
/** Builds the page from the sources as they stand, once for the whole run. */
export const pageBuilt = () => (built ??= buildPage());

export const PAGE_URL = pathToFileURL(PAGE_FILE).href;
/** The page at the start of the full session of `agents-v3`. */
export const LOOP_URL = `${PAGE_URL}#v=1&tablet=agents-v3&sample=full&at=0&inputs=0x0000`;
export const PHONE = { width: 360, height: 700 };

/**
 * A suite in real Chromium; without one it is skipped, except under CI. `body` gets a function that opens the page in
 * a new profile. Every test fails if the page throws, breaks its own policy, or asks a host that is not in `allow`.
 */
export function describeBrowser(title, body) {
  if (!CHROMIUM && !process.env.CI) {
    return describe.skip(`${title} (skipped: Chromium is not on PATH, and CHROMIUM is not set)`, () => body());
  }
  return describe(title, () => {
    let browser;
    let faults = [];
    before(async () => {
      browser = await launchChromium();
      await pageBuilt();
    });
    after(() => browser?.close());
    afterEach(async () => {
      await Promise.all(browser.contexts().map((context) => context.close()));
      const seen = faults;
      faults = [];
      expect(seen).to.deep.equal([]);
    });

    body(async ({ url = PAGE_URL, allow = [], prepare, ...options } = {}) => {
      const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, ...options });
      const origins = allow.map((it) => new URL(it).origin);
      context.on("request", (request) => {
        const asked = new URL(request.url());
        const own = request.isNavigationRequest() && asked.origin === new URL(url).origin;
        const inline = ["blob:", "data:"].includes(asked.protocol);
        if (!own && !inline && !origins.includes(asked.origin)) faults.push(`request to ${asked}`);
      });
      const page = await context.newPage();
      page.on("pageerror", (error) => faults.push(error.stack));
      page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
      await prepare?.(page);
      await page.goto(url);
      return page;
    });
  });
}

export const button = (page, name) => page.getByRole("button", { name, exact: typeof name === "string" });
export const press = (page, name) => button(page, name).click();
export const card = (page, name) => page.getByRole("region", { name, exact: true });
export const select = (page, name) => page.getByRole("combobox", { name, exact: true });
export const sees = (scope, text) => scope.getByText(text).first().waitFor();

/** The text of each match, with runs of white space as one space. */
export const texts = async (locator) => (await locator.allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());

export const upload = (input, name, content) =>
  input.setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(content) });

export async function drop(page, content, name) {
  const dataTransfer = await page.evaluateHandle(
    ([base64, name]) => {
      const transfer = new globalThis.DataTransfer();
      transfer.items.add(new File([Uint8Array.from(atob(base64), (it) => it.charCodeAt(0))], name));
      return transfer;
    },
    [Buffer.from(content).toString("base64"), name],
  );
  await page.dispatchEvent("main", "drop", { dataTransfer });
}

export async function openTrace(page, content, name = "session.jsonl") {
  await press(page, "Inspector");
  await upload(page.getByLabel("Choose a trace file"), name, content);
}

export async function openTabletFile(page, content, name = "tablet.json") {
  if (!(await page.getByRole("dialog").isVisible())) await press(page, "Open another…");
  await upload(page.getByLabel("Choose a tablet file"), name, content);
}
