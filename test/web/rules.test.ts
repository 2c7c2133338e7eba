import { expect } from "chai";
import { formatTabletFile } from "../../src/netlist/file.ts";
import { encodeFields } from "../../src/netlist/pins.ts";
import { compileRules } from "../../src/rules/compile.ts";
import { inputsOf } from "../../src/rules/moments.ts";
import { parseRules } from "../../src/rules/parse.ts";
import { formatTraceFile } from "../../src/trace/file.ts";
import { recordTrace, setTick } from "../../src/trace/trace.ts";
import { card, describeBrowser, drop, PHONE, press, select, sees, texts } from "./browser.ts";

const RULES = `\uFEFFformat: agent-tablet/rules\r
version: 1\r
events:\r
  payroll: { reads: "hr/**" }\r
  upload: { runs: scp, hosts: "*.example.com" }\r
rules:\r
  private: { deny: upload, after: payroll, message: "<img src=x> stays here" }\r
`;

const current = (page) => page.locator(".transcript [aria-current=true]");
async function type(page, text) {
  await page.getByLabel("Command").fill(text);
  await page.keyboard.press("Enter");
  return (await texts(current(page).locator(".answer")))[0];
}

describeBrowser("a rule file's tablet", (open) => {
  it("is what a newcomer sees first, with what a tablet is and what to press, and no hash", async () => {
    const page = await open({ viewport: { width: 1280, height: 800 } });
    const firstScreen = await page.evaluate(() =>
      [...globalThis.document.querySelectorAll("main *")]
        .filter((it) => it.getClientRects()[0]?.bottom < globalThis.innerHeight)
        .map((it) => it.textContent)
        .join(" "),
    );
    for (const text of ["A tablet is an agent's rules", "Type a command below", "Refused by test_first", "Try it"]) {
      expect(firstScreen).to.include(text);
    }
    expect(firstScreen).not.to.match(/0x[0-9a-f]{8}|NAND/);
  });

  it("grants and refuses typed commands, and names the rule and the tick that caused it", async () => {
    const page = await open({ viewport: PHONE });
    await sees(current(page), "Push only code that has passed its tests.");
    await press(page, "See tick 2");
    await sees(current(page), "write src/app.ts");

    expect(await type(page, "npm test | tail")).to.equal("✓ Granted");
    expect(await type(page, "git push")).to.equal("✕ Refused by test_first");
    await type(page, "npm test");
    await press(page, "It passed");
    expect(await type(page, "git -C app push origin main")).to.equal("✓ Granted");
    expect(await type(page, "sh -c 'git push -f'")).to.equal("✕ Refused by no_force");
    expect(await texts(card(page, "Rules").locator("[aria-current=true] .name"))).to.deep.equal(["no_force"]);
    await sees(card(page, "Gates"), "rule is");
    expect(await type(page, "npm install left-pad")).to.equal("! Left to a person by ask_to_install");
    expect(await type(page, "$TOOL push")).to.equal("✕ Refused");
    await sees(current(page), "The call is unclear.");
    await press(page, "Finish");
    await sees(current(page), "Finished, with full pay");
    expect(await page.evaluate("document.documentElement.scrollWidth")).to.equal(PHONE.width);
  });

  it("stops a stuck loop under the starter rules", async () => {
    const page = await open();
    await select(page, "Tablet").selectOption({ label: "Starter rules" });
    await press(page, "read .env");
    await sees(current(page), "Refused by no_secrets");
    for (let i = 0; i < 4; i++) {
      expect(await type(page, "make")).to.equal("✓ Granted");
      await press(page, "It failed");
    }
    expect(await type(page, "make")).to.equal("✕ Refused by not_stuck");
  });

  it("opens from a dropped rule file, and its link carries the rules and the calls", async () => {
    const page = await open({ permissions: ["clipboard-read", "clipboard-write"] });
    await drop(page, RULES.replace("after: payroll", "after: payrol"), "rules.yaml");
    await sees(page.getByRole("alert"), /^rules.yaml: line 7: .*payroll/);
    await drop(page, RULES, "rules.yaml");
    await sees(card(page, "Rules"), "deny upload after payroll");
    expect(await page.getByRole("alert").count()).to.equal(0);
    await type(page, "grep -r salary hr/2026");
    await select(page, "Kind of call").selectOption("hosts");
    await type(page, "files.example.com/<b>");
    await press(page, "Copy link");

    const other = await open({ url: await page.evaluate("navigator.clipboard.readText()") });
    await sees(current(other), /fetch files.example.com\/<b>.*Refused by private.*<img src=x> stays here/);
    await sees(other, compileRules(parseRules(RULES)).hash);
    expect(await other.locator("img").count()).to.equal(0);
  });

  it("is refused if its patterns were edited", async () => {
    const page = await open();
    await drop(page, formatTabletFile(compileRules(parseRules(RULES))).replace(`"scp"`, `"ftp"`), "tablet.json");
    await sees(page.getByRole("alert"), "the tablet was edited");
  });

  it("names the rule that a trace broke, with no other file", async () => {
    const tablet = compileRules(parseRules(RULES));
    const trace = recordTrace(
      tablet,
      [["payroll"], [], ["upload"]].map((events) => inputsOf(tablet, { kind: "call", events })),
    );
    setTick(trace, 2, { outputs: encodeFields(tablet.pins.outputs, { grant: true }) });
    const page = await open();
    await drop(page, formatTraceFile(tablet, trace), "session.jsonl");
    await sees(
      page.locator(".finding"),
      /Refused by private.*after payroll, at tick 0.*The trace says instead: Granted/,
    );
  });
});
