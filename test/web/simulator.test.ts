import { expect } from "chai";
import { bundledTablet } from "../../src/files/tablets.ts";
import { verifyTraceFile } from "../../src/files/traces.ts";
import { toHex } from "../../src/netlist/bits.ts";
import { formatTabletFile } from "../../src/netlist/file.ts";
import { createTablet } from "../../src/netlist/tablet.ts";
import { buildTablet } from "../../src/workshop/build.ts";
import { readSources } from "../../src/workshop/verilog/sources.ts";
import { ROOT } from "../support/cli.ts";
import { randomTablet, seeded } from "../support/circuits.ts";
import {
  button,
  card,
  describeBrowser,
  drop,
  LOOP_URL,
  openTabletFile,
  PAGE_URL,
  PHONE,
  press,
  select,
  sees,
  texts,
} from "./browser.ts";

const lit = (page) => texts(card(page, "Actions").locator(".lamp.on"));
const toggle = (page, name) => page.getByRole("switch", { name, exact: true });
const caption = (page) => page.locator(".caption");
const sessions = (page) => texts(select(page, "Session").locator("option"));

describeBrowser("the simulator", (openAt) => {
  const open = (options) => openAt({ url: LOOP_URL, ...options });

  it("plays the full session to its payment, offline, and shows the hashes of the bytes", async () => {
    const page = await open({ offline: true, prepare: (it) => it.clock.install() });
    await sees(page, bundledTablet("agents-v3").sha256);
    await sees(page, bundledTablet("agents-v3").hash);
    await press(page, "Play");
    await button(page, "Pause").waitFor();
    for (let i = 0; i < 200 && (await button(page, "Pause").count()); i++) await page.clock.runFor(1_400);
    await sees(page, "End: tick 17");
    await sees(caption(page), "Finished, with full pay");
    expect(await lit(page)).to.deep.equal(["finish 1", "pay 2"]);

    await card(page, "Ticks").getByRole("button", { name: "Go to tick 13" }).click();
    await page.getByRole("img", { name: "Phase MODEL, next SUB" }).waitFor();
    expect(await lit(page)).to.deep.equal(["wait_sub 1"]);
    expect(await texts(page.locator(".counter"))).to.include.members(["subs 7 of 7", "waits 0 → 1 of 3"]);
    await press(page, "Back");
    expect(await lit(page)).to.deep.equal(["call_model 1", "spawn_sub 1"]);
    await press(page, "Reset");
    await sees(page, "Tick 0");
  });

  it("works by keyboard alone", async () => {
    const page = await open();
    const tabTo = async (target) => {
      for (let i = 0; i < 80; i++) {
        await page.keyboard.press("Tab");
        if (await target.evaluate((element) => element === element.ownerDocument.activeElement)) return;
      }
      expect.fail(`Tab never reaches ${target}`);
    };
    await tabTo(toggle(page, "model_done"));
    await page.keyboard.press("Space");
    await tabTo(select(page, "judge"));
    await page.keyboard.press("ArrowDown");
    await sees(page, "Finished, with partial pay");
    await tabTo(button(page, "abort 0"));
    await page.keyboard.press("Enter");
    await sees(card(page, "Gates"), "abort is 0");
    await page.keyboard.press("ArrowRight");
    await sees(page, "End: tick 0");
    await page.keyboard.press("ArrowLeft");
    await sees(page, /^Tick 0$/);
  });

  it("highlights the gates and observations that decided an action", async () => {
    const page = await open();
    await toggle(page, "budget_low").check();
    await press(page, "abort 1");
    const gates = card(page, "Gates");
    await sees(gates, "abort is 1");
    const named = await gates.locator(".pin.deciding text").allTextContents();
    expect(named).to.include.members(["budget_low", "phase[0]", "phase[1]", "abort"]);
    expect(named).not.to.include("call_model");
    expect(await texts(gates.locator(".why .inputs b"))).to.deep.equal(["budget_low=1"]);
    await press(page, "finish 0");
    const bold = await gates
      .locator(".left .pin text")
      .evaluateAll((all) => all.filter((it) => globalThis.getComputedStyle(it).fontWeight > 400).length);
    expect([bold, await gates.locator(".left .pin.deciding").count()]).to.deep.equal([0, 1]);
    await press(page, "abort 1");
    const drawn = async (group) =>
      (await gates.locator(`${group} .nands path`).evaluateAll((all) => all.map((it) => it.getAttribute("d"))))
        .join("")
        .split("M").length - 1;
    const { gates: all, nState } = bundledTablet("agents-v3");
    expect(await drawn(".live")).to.equal(all.length - nState);
    await sees(gates, `through ${await drawn(".deciding")} gates`);
  });

  it("restores a session from its link and after a reload, and downloads it as a trace", async () => {
    const page = await open({ permissions: ["clipboard-read", "clipboard-write"] });
    await select(page, "Tablet").selectOption({ label: "agents-v2" });
    await select(page, "Session").selectOption({ label: "An empty session" });
    await toggle(page, "sub_req").check();
    for (let i = 0; i < 2; i++) await press(page, "Step");
    await toggle(page, "model_done").check();
    await page.waitForURL(/at=2&inputs=0x0102/);
    await page.reload();
    await press(page, "Copy link");
    await button(page, "Link copied").waitFor();

    const other = await open({ url: await page.evaluate("navigator.clipboard.readText()") });
    await sees(other, bundledTablet("agents-v2").sha256);
    expect(await texts(other.locator(".counter"))).to.include("subs 2 of 3");
    expect(await lit(other)).to.deep.equal(["finish 1"]);
    await press(other, "Step");
    const [download] = await Promise.all([other.waitForEvent("download"), press(other, "Download trace")]);
    const { verdict, ticks, tablet } = await verifyTraceFile(await download.path());
    expect([verdict, ticks, tablet.name]).to.deep.equal(["valid", 3, "agents-v2"]);
  });

  it("says what is wrong with a link, and still works", async () => {
    const page = await open({ url: `${PAGE_URL}#v=1&tablet=agents-v3&ticks=0000.01` });
    await sees(page.getByRole("alert"), "was it cut short?");
    await press(page, "Step");
    await sees(page, /^Tick 4$/);
    expect(await page.getByRole("alert").count()).to.equal(0);
  });

  it("loses no tick to a reload or Back straight after a step, or during Play", async () => {
    const page = await open({ url: PAGE_URL, prepare: (it) => it.clock.install() });
    await page.clock.pauseAt(Date.now() + 3_600_000);
    await select(page, "Tablet").selectOption({ label: "agents-v3" });
    await select(page, "Session").selectOption("empty");
    for (let i = 0; i < 3; i++) await press(page, "Step");
    await page.reload();
    await sees(page, /^Tick 3$/);
    await press(page, "Step");
    await page.goBack();
    await page.goForward();
    await sees(page, /^Tick 4$/);

    await press(page, "Play");
    for (let i = 0; i < 50 && (await card(page, "Ticks").locator("tbody tr").count()) < 7; i++)
      await page.clock.runFor(100);
    await page.reload();
    await sees(page, /^Tick 7$/);
    expect(page.url()).to.include("ticks=0000*7");
  });

  it("keeps every session and tablet when another is chosen, and over a reload", async () => {
    const page = await open();
    const own = randomTablet(seeded(8), { nIn: 3, nOut: 2, nState: 1, nand: 20 });
    await toggle(page, "sub_req").check();
    for (let i = 0; i < 3; i++) await press(page, "Step");
    await press(page, "Back");
    await toggle(page, "ctx_high").check();
    await press(page, "Step");
    await select(page, "Session").press("ArrowLeft");
    await select(page, "Session").selectOption("abort-5");
    await drop(page, formatTabletFile(own), "own.json");
    await sees(page, own.sha256);
    await press(page, "Step");
    await select(page, "Tablet").selectOption({ label: "agents-v3" });

    await page.reload();
    expect((await sessions(page)).slice(-2)).to.deep.equal(["Session 1 (3 ticks)", "Session 2 (3 ticks)"]);
    await select(page, "Session").selectOption({ label: "Session 1 (3 ticks)" });
    expect(await texts(card(page, "Ticks").locator("tbody td:nth-child(3)"))).to.deep.equal(Array(3).fill("sub_req"));
    await select(page, "Tablet").selectOption({ index: 4 });
    await sees(page, own.sha256);
    await sees(page, /^Tick 1$/);
  });

  it("asks before a reload that it has no room to survive", async () => {
    const page = await open({
      prepare: (it) => it.addInitScript("Storage.prototype.setItem = () => { throw new Error('full') }"),
    });
    await press(page, "Step");
    const asked = page.waitForEvent("dialog");
    await page.evaluate("setTimeout(() => location.reload())");
    expect((await asked).type()).to.equal("beforeunload");
    await (await asked).dismiss();
  });

  it("shows a rebuilt tablet's own caps and reasons", async () => {
    const { tablet } = await buildTablet(await readSources([`${ROOT}tablets/agents-v3/tablet.v`]), {
      parameters: { MAX_RETRIES: 5 },
    });
    const page = await open();
    await drop(page, formatTabletFile(tablet), "five.json");
    await sees(page, tablet.sha256);
    await select(page, "Session").selectOption("abort-3");
    await press(page, "Go to tick 7");
    expect(await texts(page.locator(".counter"))).to.include("retries 5 → 6 of 5");
    await sees(caption(page), /Too many tool retries.*at most 5, counted from tick 2/);
  });

  it("starts the Open dialog afresh, and cancels what it was reading when it is closed", async () => {
    const tablet = randomTablet(seeded(9), { nIn: 3, nOut: 2, nState: 1, nand: 20 });
    const page = await open();
    await press(page, "Open another…");
    await page.getByLabel("Inputs").fill("three");
    await openTabletFile(page, formatTabletFile(tablet));
    await sees(page.getByRole("alert"), "Inputs must be a whole number");
    await page.keyboard.press("Escape");
    await page.getByRole("dialog").waitFor({ state: "detached" });
    await press(page, "Open another…");
    expect([await page.getByLabel("Inputs").inputValue(), await page.getByRole("alert").count()]).to.deep.equal([
      "",
      0,
    ]);

    await page.evaluate(() => {
      const read = Blob.prototype.arrayBuffer;
      const gate = new Promise((resolve) => (globalThis.release = resolve));
      Blob.prototype.arrayBuffer = function () {
        return gate.then(() => read.call(this));
      };
    });
    await openTabletFile(page, formatTabletFile(tablet));
    await page.getByRole("progressbar").waitFor();
    await press(page, "Close");
    await page.evaluate("release()");
    await openTabletFile(page, formatTabletFile(bundledTablet("agents-v2")));
    await sees(page, bundledTablet("agents-v2").sha256);
    expect(await select(page, "Tablet").locator("option").count()).to.equal(4);
  });

  it("opens a tablet file, keeps its names as text, and asks for the pin counts of bare bytes", async () => {
    const { netlist } = randomTablet(seeded(3), { nIn: 3, nOut: 2, nState: 1, nand: 20 });
    const markup = "<img src=x><b>bold</b>";
    const pins = { inputs: [markup, "__proto__", "constructor"], outputs: ["</script>", "&amp;"], state: ["<svg>"] };
    const tablet = createTablet({ nIn: 3, nOut: 2, netlist, name: markup, pins });
    const page = await open();
    await openTabletFile(page, toHex(netlist), "rules.hex");
    await sees(page.getByRole("alert"), /^rules.hex: .* fill in Inputs and Outputs/);
    await page.getByLabel("Inputs").fill("3");
    await page.getByLabel("Outputs").fill("2");
    await openTabletFile(page, toHex(netlist), "rules.hex");
    await toggle(page, "in2").waitFor();

    await openTabletFile(page, formatTabletFile(tablet));
    await toggle(page, markup).check();
    await press(page, "Step");
    await sees(card(page, "Ticks"), markup);
    expect(await texts(page.locator(".lamp code"))).to.deep.equal(pins.outputs);
    expect(await page.locator("img").count()).to.equal(0);
  });

  it("steps a 4,000-gate tablet with a page of bounded size, and refuses one past the limit", async () => {
    const large = (nand) => randomTablet(seeded(4), { nIn: 300, nOut: 200, nState: 1000, nand, reach: 50 });
    const page = await open();
    await openTabletFile(page, formatTabletFile(large(50_000)));
    await sees(page.getByRole("alert"), "the tablet has 51,000 gates, and the page takes 50,000");
    await openTabletFile(page, formatTabletFile(large(3_000)));
    await sees(page, "3,000 NAND, 1,000 LATCH");
    await press(page, "Step");
    await sees(page, /^Tick 1$/);
    expect(await page.locator("*").count()).to.be.below(2_000);
  });

  it("fits a phone's width in every view, and keeps an explanation in view of the tap", async () => {
    const page = await open({ viewport: PHONE, colorScheme: "dark" });
    const width = () => page.evaluate("document.documentElement.scrollWidth");
    async function expectInView(...locators) {
      for (const locator of locators) {
        const { y, height } = await locator.boundingBox();
        expect([y >= 0, y + height <= PHONE.height], String(locator)).to.deep.equal([true, true]);
      }
    }
    await toggle(page, "secret_req").check();
    await sees(caption(page), "Vault denied a secret.");
    await expectInView(toggle(page, "secret_req"), caption(page));
    await press(page, "abort 1");
    await expectInView(button(page, "abort 1"), page.locator(".why"));
    expect(await width()).to.equal(PHONE.width);
    await press(page, "Inspector");
    await press(page, "A tampered one");
    await sees(page, "Invalid: tick 13");
    await press(page, "compact");
    await expectInView(page.locator(".why"));
    expect(await width()).to.equal(PHONE.width);
    await press(page, "Jobs");
    expect(await width()).to.equal(PHONE.width);
  });
});
