import { expect } from "chai";
import { bundledTablet } from "../../src/files/tablets.ts";
import { toHex } from "../../src/netlist/bits.ts";
import { formatTabletFile, parseTabletFile } from "../../src/netlist/file.ts";
import { FAMILIES } from "../../src/netlist/known.ts";
import { activeFields, decodeFields, encodeFields, fieldsOf, parseBits } from "../../src/netlist/pins.ts";
import { createTablet } from "../../src/netlist/tablet.ts";
import { randomTablet, seeded } from "../support/circuits.ts";
import { describeShared, sharedTablet } from "../support/shared.ts";

const read = (content, counts) =>
  createTablet(
    parseTabletFile(
      new Uint8Array(
        content instanceof Uint8Array
          ? content
          : Buffer.from(typeof content === "string" ? content : JSON.stringify(content)),
      ),
      counts,
    ),
  );

describe("tablet files", () => {
  const tablet = randomTablet(seeded(1), { nIn: 2, nOut: 2, nState: 1, nand: 9 });
  const netlist = toHex(tablet.netlist);
  const json = JSON.stringify({ netlist, nIn: 2, nOut: 2 }, null, 2);
  const counts = { nIn: 2, nOut: 2 };

  for (const [form, content, given] of [
    ["our own JSON", formatTabletFile(tablet)],
    ["nl_hex with n_inputs", { nl_hex: netlist.slice(2), n_inputs: 2, n_outputs: 2 }],
    ["netlistHex with name lists", { netlistHex: netlist, inputs: ["a", "b"], outputs: ["x", "y"] }],
    ["tapeout_netlist_hex with counts as text", { tapeout_netlist_hex: netlist.toUpperCase(), nIn: "2", nOut: "2" }],
    ["JSON with a byte-order mark and CRLF", `\ufeff\r\n${json.replaceAll("\n", "\r\n")}\r\n`],
    ["JSON in UTF-16", Buffer.from(`\ufeff${json}`, "utf16le")],
    ["wrapped hex", `${netlist.slice(2).replace(/.{16}/g, "$&\r\n")}\n\n`, counts],
    [
      "JSON with its version as text and a name of two lines",
      { format: "agent-tablet/tablet", version: "1", name: "a\nb", netlist, ...counts },
    ],
    ["raw bytes", tablet.netlist, counts],
  ]) {
    it(`are read from ${form}`, () => expect(read(content, given).hash).to.equal(tablet.hash));
  }

  for (const [fault, content, message, given] of [
    ["no counts", netlist, /does not say how many pins/],
    ["counts that disagree with a flag", json, /number of outputs is given as both "2" and "3"/, { nOut: 3 }],
    [
      "counts that disagree with the names",
      { netlist, nIn: 2, nOut: 2, inputs: ["a"] },
      /number of inputs is given as both/,
    ],
    ["two different netlists", { netlist, nl_hex: "00000002000003", ...counts }, /netlist is given as both/],
    [
      "a state count that the bytes do not have",
      { netlist, ...counts, nState: 4 },
      /reports 4 state bits, but its bytes have 1/,
    ],
    ["no netlist", counts, /no netlist/],
    ["half a byte", { netlist: `${netlist}0`, ...counts }, /odd number of digits/],
    ["a name twice", { netlist, nIn: 2, outputs: ["x", "x"] }, /names two pins "x"/],
    ["a name that moves the cursor", { netlist, nIn: 2, outputs: ["x", "\u001b[2J"] }, /printable/],
    [
      "a later version",
      { format: "agent-tablet/tablet", version: 3, netlist, ...counts },
      /reads agent-tablet\/tablet version 2/,
    ],
    ["cut JSON", json.slice(0, -9), /not valid JSON/],
    ["a comment before the JSON", `// saved\n${json}`, /expected JSON, hex or raw bytes/],
    ["nothing", " \n", /empty/],
  ]) {
    it(`are refused for ${fault}`, () => expect(() => read(content, given)).to.throw(message));
  }

  it("may spell a known tablet's fields their own way, but may not move its pins", () => {
    const { netlist, pins } = bundledTablet("agents-v3");
    const named = (outputs) => read({ netlist: toHex(netlist), outputs });
    expect(named(pins.outputs.map((name) => name.replace(/\W/g, ""))).pins).to.deep.equal(pins);
    expect(() => named(pins.outputs.with(10, "abort").with(13, "finish"))).to.throw(
      /pin abort is not where "outputs" puts it/,
    );
  });

  it("need no counts or names for the bytes of a bundled tablet", () => {
    const bundled = bundledTablet("agents-v3");
    expect(read(bundled.netlist)).to.deep.include({ name: "agents-v3", nOut: 17, pins: bundled.pins });
  });
});

describeShared("the originals", () => {
  for (const { original, pins } of FAMILIES) {
    it(`#${original.id} is recognised from its bare bytes, but only with its own pin counts`, () => {
      const { netlist, nOut } = sharedTablet(`agents-${original.id}`);
      expect(read(netlist)).to.deep.include({ name: `TapeOut #${original.id}`, sha256: original.sha256, pins });
      expect(netlist).to.have.length(original.bytes);
      expect(read(netlist, { nOut: nOut + 1 }).pins.outputs[0]).to.equal("out0");
    });
  }

  it("keep their REF targets through a save", () => {
    const life = sharedTablet("life-rule-ref");
    expect(read(formatTabletFile(life))).to.deep.include({ hash: life.hash, netlist: life.netlist, refs: life.refs });
  });
});

describe("named pins", () => {
  const { inputs, outputs } = FAMILIES[0].pins;

  it("put a field's high bit first", () => {
    expect(toHex(parseBits(inputs, "model_done,judge=2"))).to.equal("0x0140");
    expect(toHex(encodeFields(inputs, { model_done: true, judge: 1 }))).to.equal("0x0180");
    expect(activeFields(outputs, Uint8Array.of(0, 0x0c, 0))).to.deep.equal(["finish", "pay=2"]);
    expect(decodeFields(outputs, Uint8Array.of(0, 0xa0, 1))).to.include({ abort: 1, code: 3, pay: 0 });
  });

  it("are read as people type them", () => {
    for (const text of [" Model_Done , JUDGE = 2 ", "judge[1] model_done=true", "0140", "0X0140"]) {
      expect(toHex(parseBits(inputs, text)), text).to.equal("0x0140");
    }
  });

  for (const [text, message] of [
    ["judge", /has 2 bits: write judge=N/],
    ["judge=4", /from 0 to 3/],
    ["judge=1,judge=2", /given twice/],
    ["judge=", /needs a number/],
    ["modle_done", /no pin is named "modle_done"; the names are model_done/],
    ["0x01", /has 1 bytes, but 16 bits take 2/],
  ]) {
    it(`refuse ${text}`, () => expect(() => parseBits(inputs, text)).to.throw(message));
  }

  it("stand alone where a field would have a gap or clash with a name", () => {
    expect([...fieldsOf(["a[0]", "a[2]", "b", "b[0]", "c[0]", "c[1]"]).keys()]).to.deep.equal([
      "a[0]",
      "a[2]",
      "b",
      "b[0]",
      "c",
    ]);
  });
});
