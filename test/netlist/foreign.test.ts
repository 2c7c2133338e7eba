import { expect } from "chai";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { keccak_256 } from "@noble/hashes/sha3.js";
import {
  activeFields,
  createTablet,
  decodeFields,
  parseBits,
  parseHex,
  parsePinFile,
  parseTabletFile,
  TabletError,
  toHex,
} from "../../src/netlist/index.ts";
import { scratch, tablet as run } from "../support/cli.ts";

// The output is in0 AND NOT in2.
const RECORDS = "00000004000004 00000002000005 00000006000006";
const tapnet = (header = "01 00 00000003 00000001", records = RECORDS) =>
  Buffer.concat([Buffer.from("TAPNET"), parseHex(header + records)]);
const read = (bytes, counts) => createTablet(parseTabletFile(bytes, counts));
const FIELDS = {
  inputs: [{ name: "DIAL", lsb: 0, width: 3 }],
  outputs: [{ name: "RING", lsb: 0, width: 1 }],
};
const named = (json, bytes = parseHex(RECORDS)) => read(bytes, { pinFile: parsePinFile(json) });

describe("files of TapeOut's other tools", () => {
  it("reads tapnet/1 with its counts, as bytes or as hex", () => {
    for (const bytes of [tapnet(), Buffer.from(toHex(tapnet()))]) {
      expect(read(bytes).hash).to.equal(read(parseHex(RECORDS), { nIn: 3, nOut: 1 }).hash);
    }
  });

  for (const [what, bytes, message] of [
    ["a cut header", tapnet().subarray(0, 11), "header has 11 of 16 bytes"],
    ["a cut record", tapnet().subarray(0, -1), "truncated"],
    ["a later version", tapnet("02 00 00000003 00000001"), "found tapnet/2"],
    ["a reserved byte that is set", tapnet("01 07 00000003 00000001"), "reserved byte"],
    ["a huge count", tapnet("01 00 ffffffff 00000001"), "nIn is 4294967295"],
  ]) {
    it(`refuses tapnet with ${what}`, () => expect(() => read(bytes)).to.throw(TabletError, message));
  }

  it("takes counts and names from a pin file, low bit first", () => {
    expect(named({ format: "tapc-pins/1", ...FIELDS }).pins).to.deep.equal({
      inputs: ["DIAL[0]", "DIAL[1]", "DIAL[2]"],
      outputs: ["RING"],
      state: [],
    });
  });

  it("takes signs and meanings from a manifest, and numbers the pins that it leaves out", () => {
    const { pins, legend } = named({
      tapepins: "0.1",
      circuit: { netlistHash: toHex(keccak_256(parseHex(RECORDS))) },
      nIn: 3,
      nOut: 1,
      inputs: [{ name: "tilt", offset: 1, width: 2, encoding: "int", description: "Left\nor right" }],
    });
    expect(decodeFields(pins.inputs, Uint8Array.of(0b101))).to.deep.equal({ in0: 1, tilt: -2 });
    expect(legend.pins).to.deep.equal({ tilt: "Left or right" });
  });

  for (const [what, change, message] of [
    ["another format", { format: "tapc-map/1" }, "expected a pin file"],
    ["a huge field", { state: [{ name: "s", lsb: 0, width: 2 ** 40 }] }, '"width" must be a whole number'],
    ["a field past the end", { state: [{ name: "s", lsb: 0 }] }, "beyond the 0 pins"],
    ["fields that overlap", { inputs: [...FIELDS.inputs, { name: "b", lsb: 1 }] }, "overlap"],
    ["other counts", { nIn: 4 }, "nIn 4, but the netlist has 3"],
    ["another netlist's hash", { keccak256: "0x00" }, "another netlist"],
    ["a bare name", { inputs: ["a"] }, "inputs[0]: expected {name, lsb, width}"],
  ]) {
    it(`refuses a pin file with ${what}`, () =>
      expect(() => named({ ...FIELDS, ...change }, tapnet())).to.throw(TabletError, message));
  }

  it("finds the pin file beside a netlist, or where it is told", async () => {
    const cwd = scratch();
    for (const name of ["bell.hex", "copy.hex"]) writeFileSync(join(cwd, name), RECORDS);
    writeFileSync(join(cwd, "bell.pins.json"), JSON.stringify(FIELDS));
    for (const args of [["bell.hex"], ["copy.hex", "--pin-file", "bell.pins.json"]]) {
      const { json } = await run(["step", ...args, "--inputs", "DIAL=3", "--json"], { cwd });
      expect(json.actions).to.deep.equal(["RING"]);
    }
  });
});

describe("marks on pin names", () => {
  const names = ["up[0]", "up[1]:lsb", "n[3]:sign", "n[2]:lsb:not", "free:not"];

  it("give a field its order, sign and first value", () => {
    expect(decodeFields(names, Uint8Array.of(0))).to.deep.equal({ up: 0, n: 1, free: 1 });
    expect(decodeFields(names, Uint8Array.of(0b11101))).to.deep.equal({ up: 2, n: -2, free: 0 });
    expect(parseBits(names, "up[0], n[2]=0")).to.deep.equal(Uint8Array.of(0b01001));
    expect(() => parseBits(names, "n=2")).to.throw("from -2 to 1");
  });

  it("read back every vector from its description", () => {
    for (let bits = 0; bits < 32; bits++) {
      expect(parseBits(names, activeFields(names, Uint8Array.of(bits)).join())[0]).to.equal(bits);
    }
  });

  it("cannot invert an output", () =>
    expect(() => createTablet({ ...read(tapnet()), pins: { outputs: ["finish:not"] } })).to.throw("not a state bit"));
});
