import { expect } from "chai";
import { TabletError } from "../../src/errors.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { parseHex } from "../../src/netlist/bits.ts";
import { abortCause, describeEnding } from "../../src/netlist/ending.ts";
import { formatTabletFile, parseTabletFile } from "../../src/netlist/file.ts";
import { parseBits } from "../../src/netlist/pins.ts";
import { createTablet } from "../../src/netlist/tablet.ts";

const pins = { inputs: ["constructor"], outputs: ["abort", "code"], state: ["seen"] };
const netlist = parseHex("01000002 00000002000003 00000002000003");
const withLegend = (legend) => createTablet({ nIn: 1, nOut: 2, netlist, pins, legend });

describe("a tablet's legend", () => {
  it("survives the file, and gives the reason for an abort", () => {
    const legend = { pins: { seen: "Vu déjà" }, values: { seen: ["no"] }, caps: { seen: 1 }, codes: { 1: "twice" } };
    const tablet = createTablet(parseTabletFile(Buffer.from(formatTabletFile(withLegend(legend)))));
    expect(tablet.legend).to.deep.equal(legend);
    expect(describeEnding(tablet, { kind: "abort", pay: 0, code: 1 })).to.equal("aborted with code 1 (twice)");
  });

  it("is empty when none is given, whatever the pins are called", () => {
    expect(withLegend(undefined).legend.pins.constructor).to.equal(undefined);
    expect(formatTabletFile(withLegend(undefined))).to.not.include("legend");
  });

  it("comes with known bytes that have no file", () => {
    const { nIn, nOut, netlist } = bundledTablet("agents-v3");
    expect(createTablet({ nIn, nOut, netlist }).legend.caps).to.include({ retries: 3, turns: 255 });
  });

  for (const [legend, message] of [
    ["text", "must be an object"],
    [{ cap: {} }, 'has "cap"'],
    [{ pins: [] }, "legend.pins must be an object"],
    [{ pins: { other: "x" } }, '"other" is not a field'],
    [{ pins: { seen: "\x1b[2J" } }, "printable"],
    [{ pins: { seen: "x".repeat(1001) } }, "1 to 1000"],
    [{ values: { seen: ["a", "b", "c"] } }, "at most 2 names"],
    [{ values: { seen: [1] } }, "printable"],
    [{ caps: { abort: 1 } }, "not a state field"],
    [{ caps: { seen: 3 } }, "from 0 to 2"],
    [{ codes: { 2: "x" } }, "not a code from 0 to 1"],
  ]) {
    it(`refuses ${JSON.stringify(legend).slice(0, 40)}`, () =>
      expect(() => withLegend(legend)).to.throw(TabletError, message));
  }

  for (const [name, state, inputs, reason, counter] of [
    ["agents-v3", "phase=1,retries=3,turns=255", "none", "too many tool retries", "retries"],
    ["agents-v3", "sub_fails=2,subs=7", "sub_fail", "too many subagent failures", "sub_fails"],
    ["agents-v3", "turns=255", "budget_low", "budget spent", undefined],
    ["agents-v2", "phase=1,retries,turns=7", "none", "retries reached its cap of 1", "retries"],
    ["agents-v2", "turns=7,subs=3", "model_tool", "turns reached its cap of 7", "turns"],
    ["agents-v2", "subs=3", "model_done,budget_low", "budget_low was set: The budget is spent", undefined],
  ]) {
    it(`explains ${name}: ${reason}`, () => {
      const tablet = bundledTablet(name);
      const cause = abortCause(tablet, parseBits(tablet.pins.state, state), parseBits(tablet.pins.inputs, inputs));
      expect([cause.reason, cause.counter]).to.deep.equal([reason, counter]);
    });
  }
});
