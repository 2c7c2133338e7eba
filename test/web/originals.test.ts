import { readFileSync } from "node:fs";
import { toHex } from "../../src/netlist/bits.ts";
import { describeShared, sharedPath, sharedTablet } from "../support/shared.ts";
import { describeBrowser, openTabletFile, openTrace, press, sees } from "./browser.ts";

describeShared("the page on other people's circuits", () => {
  describeBrowser("in a browser", (open) => {
    it("knows the original #284 by its bare bytes, plays a sample on it and replays its author's session", async () => {
      const original = sharedTablet("agents-284");
      const page = await open();
      await openTabletFile(page, toHex(original.netlist), "284.hex");
      await sees(page, "TapeOut #284: 295 NAND, 23 LATCH, 2,157 bytes");
      await page.getByRole("combobox", { name: "Session" }).selectOption("abort-5");
      for (let i = 0; i < 2; i++) await press(page, "Step");
      await sees(page, /Session aborted.*Vault denied a secret/);
      await openTrace(page, readFileSync(sharedPath("sessions/284-sample.jsonl")));
      await sees(page, "Valid: every tick is right, and the session finished with full pay");
      await sees(page, original.sha256);
    });

    it("steps a circuit with a REF record and no state", async () => {
      const page = await open();
      await openTabletFile(page, readFileSync(sharedPath("circuits/life-rule-ref.json")));
      await sees(page, "This tablet keeps no state.");
      await sees(page, "Do nothing");
      for (const neighbour of [0, 3, 7]) await page.getByRole("switch").nth(neighbour).check();
      await page.locator(".lamp.on").waitFor();
      await press(page, "Step");
      await sees(page, /^Tick 1$/);
    });
  });
});
