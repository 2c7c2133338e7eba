import { join } from "node:path";
import { expect } from "chai";
import { start } from "../support/cli.ts";
import { succeeds } from "../support/expect.ts";
import { DECODERS } from "./decoders.ts";

describe("each decoder reads or clearly refuses 1,500 damaged files, within 128 MiB of heap and the test's time", () => {
  for (const name of Object.keys(DECODERS)) {
    it(name, async () => {
      const args = ["--max-old-space-size=128", join(import.meta.dirname, "decoders.ts"), name];
      const { read, refused } = await succeeds(start(process.execPath, args).done);
      expect(Math.min(read, refused)).to.be.above(20);
    });
  }
});
