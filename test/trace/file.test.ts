import { rejects } from "node:assert/strict";
import { expect } from "chai";
import fc from "fast-check";
import { TabletError } from "../../src/errors.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { tabletChooser, verifyTraceFile } from "../../src/files/traces.ts";
import { FAMILIES } from "../../src/netlist/known.ts";
import { formatTicks, formatTraceFile, parseTraceFile } from "../../src/trace/file.ts";
import { recordObservations } from "../../src/trace/observations.ts";
import { concatTraces } from "../../src/trace/trace.ts";
import { randomSession, randomTablet, seeded } from "../support/circuits.ts";
import { gradedSession } from "../support/sessions.ts";
import { describeShared, sharedPath, sharedTablet } from "../support/shared.ts";

const v3 = bundledTablet("agents-v3");
const trace = gradedSession(v3, 2);
const text = formatTraceFile(v3, trace);

function chunked(content, size = 65_536) {
  const bytes = Buffer.from(content);
  return Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) => bytes.subarray(i * size, (i + 1) * size));
}
const read = (content, named, size) => parseTraceFile(chunked(content, size), tabletChooser(named));

describe("trace files", () => {
  for (const [form, content] of Object.entries({
    "our own spelling": text,
    "no header": formatTicks(trace),
    "no last line break": text.trimEnd(),
    "CRLF and a byte-order mark": `\ufeff${text.replaceAll("\n", "\r\n")}`,
    "CR alone": text.replaceAll("\n", "\r"),
    "UTF-16": Buffer.from(`\ufeff${text}`, "utf16le"),
    "blank and indented lines": `\n \n${text.replaceAll("\n", " \n\n\t")}`,
    "upper-case hex": text.replace(/0x\w+/g, (hex) => hex.toUpperCase()),
    "no 0x": text.replaceAll("0x", ""),
    "other keys, in another order": formatTicks(trace).replace(/\{("state":"\w+"),(.*)\}/g, '{"note":"x",$2,$1}'),
  })) {
    it(`are read with ${form}, in chunks of any size`, async () => {
      for (const size of [1, 7, 65_536])
        expect((await read(content, undefined, size)).trace, `${size}`).to.deep.equal(trace);
    });
  }

  it("come back as they were written, at every width, by both the quick and the general reader", async () => {
    const width = fc.nat(70);
    await fc.assert(
      fc.asyncProperty(width, width, width, fc.nat(), async (nIn, nState, nOut, seed) => {
        const tablet = randomTablet(seeded(seed), { nIn, nState, nOut: nOut + 1, nand: 90 });
        const recorded = randomSession(seeded(seed), tablet, 20);
        const written = formatTraceFile(tablet, recorded);
        for (const content of [written, written.replaceAll("0x", "0X")]) {
          expect((await read(content, tablet, 100)).trace).to.deep.equal(recorded);
        }
      }),
      { seed: 284, numRuns: 80 },
    );
  });

  const lines = text.split("\n");
  const withLine = (line) => [lines[0], lines[1], "", line, ...lines.slice(3)].join("\r\n");
  for (const [fault, line, message] of [
    ["cut JSON", lines[2].slice(0, 40), /^line 4: not valid JSON/],
    [
      "short hex",
      lines[2].replace(/"inputs":"0x../, '"inputs":"0x'),
      /^line 4: "inputs": .* has 1 bytes, but 16 bits take 2/,
    ],
    ["a letter that is not hex", lines[2].replace('"state":"0x0', '"state":"0xg'), /^line 4: "state": not hex/],
    ["a padding bit", lines[2].replace(/00"}/, '80"}'), /^line 4: "outputs": .* beyond the 17/],
    ["a missing key", lines[2].replace("newState", "next"), /^line 4: "newState" is missing/],
    ["a list of ticks", `[${lines[2]}]`, /^line 4: expected a JSON object, found a list/],
    ["a second header", lines[0], /^line 4: a header in the middle/],
  ]) {
    it(`name the line with ${fault}`, () => rejects(read(withLine(line)), { message }));
  }

  it("refuse a line that never ends, without reading on", async () => {
    function* endless() {
      for (;;) yield Buffer.alloc(65_536, "x");
    }
    await rejects(parseTraceFile(endless(), tabletChooser()), /a line is longer than/);
  });

  it("are refused clearly or read, however they are damaged", async () => {
    let refused = 0;
    await fc.assert(
      fc.asyncProperty(
        fc.nat(text.length),
        fc.nat(9),
        fc.string({ unit: "binary", maxLength: 4 }),
        async (at, cut, insert) => {
          await read(text.slice(0, at) + insert + text.slice(at + cut)).catch((error) => {
            refused++;
            expect(error).to.be.instanceOf(TabletError);
          });
        },
      ),
      { seed: 284, numRuns: 1000 },
    );
    expect(refused).to.be.above(500);
  });

  it("are read with the tablet that their header names, or its proved equivalent, and no other", async () => {
    const v2 = bundledTablet("agents-v2");
    expect((await read(formatTraceFile(v2, randomSession(seeded(1), v2, 3)))).tablet).to.equal(v2);
    expect((await read(text.replace(v3.hash, FAMILIES[0].original.hash))).tablet).to.equal(v3);
    await rejects(read(text, v2), /recorded on tablet 0x\w+, not on agents-v2/);
    await rejects(read(text.replace(v3.hash, `0x${"11".repeat(32)}`)), /name it with --tablet/);
    await rejects(read(text.replace('"version":1', '"version":3')), /found version "3"/);
  });
});

describe("observation files", () => {
  async function record(content) {
    const parts = [];
    for await (const part of recordObservations(v3, chunked(content, 16))) parts.push(part);
    return concatTraces(v3, parts);
  }

  it("take hex, names, lists and objects, with comments", async () => {
    const rows = [
      "# start",
      "none",
      '{"inputs":["model_tool","tool_known"]}',
      "0000",
      "",
      "tool_ok  # it worked",
      '{"inputs":{"model_done":true,"judge":2}}',
    ];
    expect(await record(rows.join("\r\n"))).to.deep.equal(trace);
  });

  it("read a line alike whatever came before it", async () => {
    const lines = ["judge=2,tool_ok", "tool_ok,ctx_high", '{"inputs":"ctx_high,judge=2"}', "0x0140", "judge=2,tool_ok"];
    const alone = await Promise.all(lines.map(async (line) => (await record(line)).inputs[0]));
    expect([...(await record(lines.join("\n"))).inputs]).to.deep.equal(alone);
    await rejects(record("judge=1\njudge=2\njudge=1,judge=2"), { message: "line 3: judge is given twice" });
  });

  it("take a trace", async () => expect(await record(text)).to.deep.equal(trace));

  it("name a bad line", () =>
    rejects(record('none\n\n{"input":"0x0000"}'), { message: /^line 3: "inputs": expected hex/ }));
});

describeShared("the sample session of #284", () => {
  it("is valid on the original and on agents-v3, with full pay", async () => {
    for (const tablet of [sharedTablet("agents-284"), v3]) {
      const result = await verifyTraceFile(sharedPath("sessions/284-sample.jsonl"), tabletChooser(tablet));
      expect(result).to.deep.include({
        verdict: "valid",
        ticks: 14,
        ending: { kind: "finish", pay: 2, code: 0, tick: 12 },
      });
    }
  });
});
