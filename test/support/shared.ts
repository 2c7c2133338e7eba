import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parseTabletFile } from "../../src/netlist/file.ts";
import { createTablet } from "../../src/netlist/tablet.ts";

const DATA = fileURLToPath(new URL("../../../shared/data/", import.meta.url));

export const sharedPath = (name) => DATA + name;
export const sharedJson = (name) => JSON.parse(readFileSync(sharedPath(name), "utf8"));
export const sharedTablet = (name) => createTablet(parseTabletFile(readFileSync(sharedPath(`circuits/${name}.json`))));

/** A suite on other people's data, which stays outside the project. Read the data inside hooks and tests only. */
export function describeShared(title, body) {
  if (existsSync(DATA)) return describe(title, body);
  if (!process.env.CI) return describe.skip(`${title} (skipped: ../shared/data is absent)`, body);
  return describe(title, () => {
    it("needs ../shared/data under CI", () => {
      throw new Error("../shared/data is absent");
    });
  });
}
