import { expect } from "chai";
import { bench } from "../../scripts/bench/gas.ts";
import { meetsTarget } from "../../scripts/bench/measure.ts";
import { describeShared } from "../support/shared.ts";

describeShared("gas", () => {
  it("meets every target, on the original #284 and on larger circuits", async () => {
    const targets = (await bench()).filter(({ atMost }) => atMost !== undefined);
    expect(targets.map(({ name }) => name)).to.include.members([
      "step, #284",
      "a whole job in an EIP-2612 token",
      "store and compile, #284",
      "step, random-3128",
    ]);
    expect(targets.filter((figure) => !meetsTarget(figure))).to.deep.equal([]);
  });
});
