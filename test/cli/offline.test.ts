import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { bundledTablet } from "../../src/files/tablets.ts";
import { toHex } from "../../src/netlist/bits.ts";
import { formatTraceFile } from "../../src/trace/file.ts";
import { sliceTrace } from "../../src/trace/trace.ts";
import { scratch, tablet } from "../support/cli.ts";
import { fails, succeeds } from "../support/expect.ts";
import { gradedSession, tamper } from "../support/sessions.ts";
import { describeShared, sharedPath } from "../support/shared.ts";

describe("the commands that need no chain", () => {
  const v3 = bundledTablet("agents-v3");
  const cwd = scratch();
  const run = (line, options) => tablet(line.split(" "), { cwd, ...options });
  const write = (name, content) => writeFileSync(join(cwd, name), content);

  before(() => {
    write("good.jsonl", formatTraceFile(v3, gradedSession(v3, 2)));
    write("bad.jsonl", formatTraceFile(v3, tamper(gradedSession(v3, 2), 3)));
    write("cut.jsonl", formatTraceFile(v3, sliceTrace(gradedSession(v3, 2), 0, 4)));
    write("garbled.jsonl", formatTraceFile(v3, gradedSession(v3, 2)).replace('"inputs":"0x1200"', '"inputs":"0x12'));
    write("nand.hex", "00000002000003\n");
  });

  it("info gives sizes, hashes and pins", async () => {
    const info = await succeeds(run("info agents-v3 --json"));
    expect(info).to.include({
      nIn: 16,
      nOut: 17,
      nState: 23,
      sha256: v3.sha256,
      netlist: toHex(v3.netlist),
      nand: v3.gates.length - 23,
    });
    expect((await run("info")).stdout)
      .to.contain("our equivalent of the 2,157 bytes of TapeOut #284")
      .and.contain("judge(2)");
  });

  it("step takes names or hex, and gives the vector that BNB Chain gave for #284", async () => {
    expect(await succeeds(run("step agents-v3 --inputs model_done,judge=2 --json"))).to.deep.include({
      outputs: "0x000c00",
      actions: ["finish", "pay=2"],
    });
    expect(await succeeds(run("step agents-v3 --state 0x89ab14 --inputs 07A0 --json"))).to.include({
      newState: "0x89ab0c",
      outputs: "0x000100",
    });
  });

  it("step reads hex of any length as the standard does, and says so", async () => {
    const result = await run("step nand.hex --n-in 2 --n-out 1 --inputs 0xffaa --json");
    expect(result.json).to.include({ newState: "0x", outputs: "0x00" });
    expect(result.stderr).to.contain("reads this as 0x03");
  });

  it("record writes a trace that verifies, from a file or a pipe", async () => {
    const input = "none\nmodel_tool,tool_known\nnone\ntool_ok\nmodel_done,judge=2\n";
    expect(await succeeds(run("record agents-v3 - --out made/new.jsonl --json", { input }))).to.include({ ticks: 5 });
    expect(readFileSync(join(cwd, "made/new.jsonl"), "utf8")).to.equal(readFileSync(join(cwd, "good.jsonl"), "utf8"));
  });

  it("record leaves an existing trace alone when a line is bad", async () => {
    write("keep.jsonl", "precious");
    await fails(
      run("record agents-v3 - --out keep.jsonl", { input: "none\ntool_okay\n" }),
      2,
      /line 2: no pin is named "tool_okay"/,
    );
    expect(readFileSync(join(cwd, "keep.jsonl"), "utf8")).to.equal("precious");
    expect(readdirSync(cwd).filter((name) => name.endsWith(".tmp"))).to.deep.equal([]);
  });

  it("no command writes over its own input, a keystore or a deployment record", async () => {
    const precious = {
      "key.json": '{"crypto":{"ciphertext":"00"}}',
      "56.json": '{"format":"agent-tablet/deployment"}',
      pw: "open sesame",
    };
    for (const [name, content] of Object.entries(precious)) write(name, content);
    const evidence = readFileSync(join(cwd, "bad.jsonl"), "utf8");
    await fails(run("record agents-v3 bad.jsonl --out ./bad.jsonl"), 2, /would replace a file that this command reads/);
    await fails(run("job grade 1 good.jsonl --grade 2 --password-file pw --out pw"), 2, /would replace a file/);
    for (const out of ["key.json", "56.json"])
      await fails(run(`record agents-v3 good.jsonl --out ${out}`), 2, /left as it is/);
    for (const [name, content] of Object.entries({ ...precious, "bad.jsonl": evidence })) {
      expect(readFileSync(join(cwd, name), "utf8")).to.equal(content);
    }
  });

  it("--out writes through a link, and replaces no pipe", async () => {
    write("target.jsonl", "");
    symlinkSync("target.jsonl", join(cwd, "link.jsonl"));
    await succeeds(run("record agents-v3 good.jsonl --out link.jsonl --json"));
    expect(readFileSync(join(cwd, "target.jsonl"), "utf8")).to.equal(readFileSync(join(cwd, "good.jsonl"), "utf8"));
    execFileSync("mkfifo", [join(cwd, "pipe")]);
    await fails(run("record agents-v3 good.jsonl --out pipe"), 2, /pipe: it is not a regular file/);
  });

  for (const [files, status, verdict, firstBadTick] of [
    ["good.jsonl", 0, "valid", null],
    ["bad.jsonl", 1, "invalid", 3],
    ["cut.jsonl", 3, "incomplete", null],
    ["good.jsonl cut.jsonl bad.jsonl", 1, "invalid", 3],
    ["good.jsonl garbled.jsonl bad.jsonl", 2, "unreadable", null],
  ]) {
    it(`verify ${files} is ${verdict}`, async () => {
      const result = await run(`verify ${files} --json`);
      expect({ status: result.status, ...result.json }).to.include({ status, verdict, firstBadTick });
    });
  }

  it("verify explains the bad tick by pin name", async () => {
    expect((await run("verify bad.jsonl")).stdout)
      .to.contain("tick 3")
      .and.contain("output run_builtin: the trace says 1, the tablet says 0");
  });

  it("verify tries old traces on new rules only when told to", async () => {
    const netlist = v3.netlist.slice();
    netlist.set([0, 0, 0], netlist.length - 3);
    write("changed.json", JSON.stringify({ netlist: toHex(netlist), ...v3.pins }));
    await fails(run("verify good.jsonl --tablet changed.json"), 2, /recorded on tablet/);
    expect((await run("verify good.jsonl --tablet changed.json --ignore-header --json")).json).to.include({
      verdict: "invalid",
      firstBadTick: 0,
    });
  });

  it("each kind of bad input gets one message and status 2", async () => {
    write("truncated.json", JSON.stringify({ netlist: toHex(v3.netlist.subarray(0, -2)), nIn: 16, nOut: 17 }));
    await fails(run("info truncated.json"), 2, /truncated.json: the netlist is truncated/);
    await fails(run("info nand.hex --n-in 1 --n-out 1"), 2, /is the input count \(1\) right/);
    await fails(run("info nand.hex --n-in 2 --n-out 2"), 2, /too few signals for 2 outputs/);
    await fails(run("info nand.hex"), 2, /give --n-in and --n-out/);
    await fails(run("info agents-v4"), 2, /not a file, a bundled tablet/);
    await fails(run("verify missing.jsonl"), 2, /missing.jsonl: no such file/);
    await fails(run("step agents-v3"), 2, /--inputs/);
    const garbled = await fails(run("verify garbled.jsonl --json"), 2, /garbled.jsonl: line 3: not valid JSON/);
    expect(garbled.json).to.have.keys("error");
    expect(existsSync(join(cwd, "deployments"))).to.equal(false);
  });

  describeShared("on the ecosystem's files", () => {
    it("info names the original's pins, and verify takes its sample", async () => {
      const original = sharedPath("circuits/agents-284.json");
      expect(await succeeds(tablet(["info", original, "--json"]))).to.include({
        name: "TapeOut #284",
        nand: 295,
        bytes: 2157,
      });
      const verified = tablet(["verify", sharedPath("sessions/284-sample.jsonl"), "--tablet", original, "--json"]);
      expect(await succeeds(verified)).to.include({ verdict: "valid", ticks: 14 });
    });
  });
});
