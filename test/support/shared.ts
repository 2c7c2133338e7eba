import { readFileSync } from "node:fs";
import { HAS_SHARED, sharedPath } from "./shared-data.ts";

export { sharedPath, sharedTablet } from "./shared-data.ts";
export const sharedJson = (name) => JSON.parse(readFileSync(sharedPath(name), "utf8"));
export const sharedLines = (name) =>
  readFileSync(sharedPath(name), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** A suite on other people's data, which stays outside the project. Read the data inside hooks and tests only. */
export function describeShared(title, body) {
  if (HAS_SHARED) return describe(title, body);
  if (!process.env.CI) return describe.skip(`${title} (skipped: ../shared/data is absent)`, body);
  return describe(title, () => {
    it("needs ../shared/data under CI", () => {
      throw new Error("../shared/data is absent");
    });
  });
}
