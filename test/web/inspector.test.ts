import { readFileSync } from "node:fs";
import { expect } from "chai";
import { bundledTablet } from "../../src/files/tablets.ts";
import { formatTabletFile } from "../../src/netlist/file.ts";
import { encodeFields } from "../../src/netlist/pins.ts";
import { formatTick, formatTicks, formatTraceFile, formatTraceHeader } from "../../src/trace/file.ts";
import { recordTrace, setTick, sliceTrace, tickAt } from "../../src/trace/trace.ts";
import { recordSample, samplesOf } from "../../web/model/samples.ts";
import { randomTablet, randomVector, seeded } from "../support/circuits.ts";
import { card, describeBrowser, drop, openTrace, press, select, sees, texts } from "./browser.ts";

const v3 = bundledTablet("agents-v3");
const sample = (id, tablet = v3) =>
  recordSample(
    tablet,
    samplesOf(tablet).find((it) => it.id === id),
  );
const differences = (page) => texts(page.locator(".comparison tr.wrong"));

describeBrowser("the inspector", (open) => {
  it("lands on the bad tick of a dropped trace, with claimed beside correct pins", async () => {
    const trace = sample("longest");
    setTick(trace, 1_234, { outputs: encodeFields(v3.pins.outputs, { vault_grant: true }) });
    setTick(trace, 2_040, { outputs: encodeFields(v3.pins.outputs, { finish: true, pay: 2 }) });
    const page = await open();
    await drop(page, formatTraceFile(v3, trace), "tampered.jsonl");

    await sees(page, "Invalid: tick 1234 breaks the tablet's rules");
    await sees(page, "tampered.jsonl, 2,041 ticks");
    await card(page, "Tick 1,234").waitFor();
    expect(await differences(page)).to.deep.equal(["tool_search≠ 0 1", "vault_grant≠ 1 0"]);
    expect(await texts(card(page, "Ticks").locator("tr.wrong th"))).to.deep.equal(["1,234✕ wrong"]);
    await sees(card(page, "Gates"), "tool_search is 1");

    await press(page, "Next bad tick");
    await card(page, "Tick 2,040").waitFor();
    expect(await differences(page)).to.deep.equal(["finish≠ 1 0", "pay≠ full none", "abort≠ 0 1", "code≠ 0 2"]);
    await page.getByRole("slider").press("Home");
    await page.keyboard.press("ArrowRight");
    await card(page, "Tick 1").waitFor();
    expect(await differences(page)).to.deep.equal([]);
    await press(page, "First bad tick");
    await press(page, "Open in the simulator");
    await sees(page, "Search for the tool's definition");
  });

  it("shows a state that does not follow from the tick before", async () => {
    const trace = sample("full");
    setTick(trace, 2, { state: new Uint8Array(3) });
    const page = await open();
    await openTrace(page, formatTraceFile(v3, trace));
    await sees(page, "tick 2 does not start in the state that tick 1 left");
    expect(await differences(page)).to.deep.equal(["turns≠ 0 1", "searches≠ 0 1"]);
  });

  it("tells valid, incomplete, empty and unreadable files apart", async () => {
    const page = await open();
    await openTrace(page, `\uFEFF${formatTicks(sample("grade-1")).replaceAll("\n", "\r\n\r\n")}`);
    await sees(page, "Valid: every tick is right, and the session finished with partial pay");
    await openTrace(page, `${formatTicks(sample("grade-1"))}{"state":"0x00"}\n`, "torn.jsonl");
    await sees(page.getByRole("alert"), /^torn.jsonl: line 5: /);
    expect(await page.getByText("Valid:").count()).to.equal(0);
    await openTrace(page, formatTicks(sliceTrace(sample("full"), 0, 5)));
    await sees(page, "Incomplete: every tick is right, but the session never ends");
    await openTrace(page, formatTraceHeader(v3));
    await sees(page, "Incomplete: the trace has no ticks");
    const v2 = bundledTablet("agents-v2");
    await openTrace(page, formatTraceFile(v2, sample("full", v2)));
    await sees(page, v2.sha256);
  });

  it("puts the broken rule of a trace with no header in words, whichever tablet is chosen", async () => {
    const page = await open();
    await select(page, "Tablet").selectOption({ label: "agents-v2" });
    await openTrace(page, readFileSync(new URL("../../examples/sessions/fourth-retry.jsonl", import.meta.url)));
    const finding = page.locator(".finding");
    await sees(
      finding,
      /Session aborted.*Too many tool retries.*Retries of this tool call: at most 3, counted from tick 2/,
    );
    await sees(finding, /The trace says instead: Run a function tool.*on agents-v3/);
    await finding.getByRole("button", { name: "See tick 2" }).click();
    await card(page, "Tick 2").waitFor();
  });

  it("opens a file as what it is, or says what it is", async () => {
    const page = await open();
    for (const [content, name, problem] of [
      [Buffer.from("89504e470d0a1a0a0000000d49484452", "hex"), "shot.jsonl", /^shot.jsonl: .* this is a picture$/],
      [`{"format": "agent-tablet/task", "version": 1}`, "task.json", /this is a "task" file$/],
      ["module top(); endmodule", "top.v", /"tablet build" makes a tablet of it$/],
      ["", "empty.jsonl", /^empty.jsonl: the file is empty$/],
      [`{"state":"0x","inputs":"0x00","newState":"0x","outputs":"0x00"}`, "odd.jsonl", /fits none that is open/],
    ]) {
      await openTrace(page, content, name);
      await sees(page.getByRole("alert"), problem);
    }
    const fresh = await open();
    await openTrace(fresh, bundledTablet("agents-v2").netlist, "session.jsonl");
    await sees(card(fresh, "Observations"), "judge_ok");
  });

  it("shows the event behind a tick, and the file's name, as text", async () => {
    const trace = sample("grade-2");
    const markup = "<img src=x>";
    const lines = [0, 1, 2, 3].map((at) => formatTick(tickAt(trace, at), at === 1 ? { event: markup } : {}));
    const page = await open();
    await openTrace(page, [formatTraceHeader(v3, { session: `of ${markup}` }), ...lines].join("\n"), `${markup}.jsonl`);
    await sees(page, `${markup}.jsonl, 4 ticks`);
    await sees(page, `of ${markup}`);
    expect(await card(page, "Tick 0").locator(".annotations").count()).to.equal(0);
    await press(page, "Next tick");
    await sees(card(page, "Tick 1"), markup);
    expect(await page.locator("img").count()).to.equal(0);
  });

  it("waits for the tablet that a header names, then finds the bad tick among 100,000", async () => {
    const random = seeded(5);
    const tablet = randomTablet(random, { nIn: 16, nOut: 17, nState: 23, nand: 300, reach: 40 });
    const rows = Array.from({ length: 100_000 }, () => randomVector(random, 16));
    const trace = recordTrace(tablet, rows);
    trace.outputs[99_998] ^= 4;
    const page = await open();
    await openTrace(page, formatTraceFile(tablet, trace));
    await sees(page.getByRole("alert"), `recorded on tablet ${tablet.hash}; open that tablet`);
    await drop(page, formatTabletFile(tablet), "tablet.json");
    await card(page, "Tick 99,998").waitFor();
    expect(await differences(page)).to.have.length(1);
    await sees(page, "99,975 to 99,999 of 100,000 ticks");
    expect(await page.locator("*").count()).to.be.below(2_500);
  });
});
