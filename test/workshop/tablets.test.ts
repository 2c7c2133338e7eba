import { expect } from "chai";
import { readFileSync } from "node:fs";
import { bundledFile, bundledTablet } from "../../src/files/tablets.ts";
import { nandCount } from "../../src/netlist/circuit.ts";
import { formatTabletFile } from "../../src/netlist/file.ts";
import { FAMILIES } from "../../src/netlist/known.ts";
import { buildTablet, checkProperties, exploreTablet, proveEquivalent, readSources } from "../../src/workshop/index.ts";
import { describeShared, sharedTablet } from "../support/shared.ts";
import { bundledSource } from "./support.ts";

const EXPECTED = {
  "agents-v3": { mostNand: 220, properties: 16, explored: { reachable: 269_009n, running: 138_284n, longest: 2041 } },
  "agents-v2": { mostNand: 120, properties: 11, explored: { longest: null } },
};

async function expectProperties(tablet, count) {
  const { properties } = await checkProperties(tablet);
  expect(properties).to.have.length(count);
  expect(properties.filter(({ holds, vacuous }) => !holds || vacuous)).to.deep.equal([]);
}

for (const { bundled: name, bundledHash, pins, original } of FAMILIES) {
  const { mostNand, properties, explored } = EXPECTED[name];

  describe(`the bundled tablet ${name}`, () => {
    it("has the hash and pin names that the library knows it by", () => {
      const text = readFileSync(bundledFile(name, "tablet.json"), "utf8");
      expect(JSON.parse(text)).to.deep.include({ name, ...pins });
      expect(bundledTablet(name).hash).to.equal(bundledHash);
      expect(text).to.equal(formatTabletFile(bundledTablet(name)));
    });

    it("is described by docs/tablets.md", () => {
      const { hash, sha256 } = bundledTablet(name);
      expect(readFileSync(new URL("../../docs/tablets.md", import.meta.url), "utf8"))
        .to.contain(hash)
        .and.contain(sha256);
    });

    it(`has at most ${mostNand} NANDs`, () => expect(nandCount(bundledTablet(name))).to.be.at.most(mostNand));

    it("is equivalent to its Verilog, pin for pin", async () => {
      const { tablet, warnings } = await buildTablet(await readSources([bundledSource(name)]));
      expect([tablet.pins, warnings]).to.deep.equal([pins, []]);
      expect(await proveEquivalent(tablet, bundledTablet(name))).to.deep.equal({ equivalent: true });
    });

    it(`has its ${properties} properties`, () => expectProperties(bundledTablet(name), properties));

    describeShared(`and the original #${original.id}`, () => {
      const theirs = () => sharedTablet(`agents-${original.id}`);

      it("are equivalent", async () => {
        expect(theirs().sha256).to.equal(original.sha256);
        expect(await proveEquivalent(bundledTablet(name), theirs())).to.deep.equal({ equivalent: true });
      });

      if (name === "agents-v2") {
        it("agree when every row is run", async () => {
          expect(await proveEquivalent(bundledTablet(name), theirs(), { exhaustive: true })).to.deep.equal({
            equivalent: true,
          });
        });
      }

      it("have the same properties", () => expectProperties(theirs(), properties));

      it("have the same sessions", () => {
        for (const tablet of [bundledTablet(name), theirs()]) expect(exploreTablet(tablet)).to.include(explored);
      });
    });
  });
}
