import { rejects } from "node:assert/strict";
import { expect } from "chai";
import { parseAbi } from "viem";
import { registryAbi } from "../../src/chain/generated/abi.ts";
import { locateTablet, send, stepOnChain, storeTablet } from "../../src/chain/index.ts";
import { getBit, parseHex, toHex } from "../../src/netlist/bits.ts";
import { parseTabletJson } from "../../src/netlist/file.ts";
import { createTablet } from "../../src/netlist/tablet.ts";
import { encodePages, packPages, traceHash } from "../../src/trace/pages.ts";
import { recordTrace, tickAt } from "../../src/trace/trace.ts";
import { startWorld } from "../support/chain.ts";
import { AWKWARD_TABLETS, patternTablet } from "../support/awkward.ts";
import { randomSession, randomTablet, randomVector, referenceStep, seeded } from "../support/circuits.ts";
import { longestSession } from "../support/sessions.ts";
import { describeShared, sharedJson, sharedLines, sharedTablet } from "../support/shared.ts";

describe("the registry", () => {
  let world;
  before(async () => (world = await startWorld()));
  after(() => world.stop());

  const call = (functionName, ...args) => ({ address: world.contracts.registry, abi: registryAbi, functionName, args });
  const view = (...args) => world.node.readContract(call(...args));
  const store = async (tablet) => (await storeTablet(world.contracts, world.client, tablet)).id;
  const stepOf = (id, state, inputs) => stepOnChain(world.node, { cpu: world.contracts.registry, id }, state, inputs);

  async function expectReference(tablet, random) {
    const id = await store(tablet);
    expect(await view("circuitInfo", id)).to.deep.equal([tablet.nIn, tablet.nOut, tablet.nState, tablet.gates.length]);
    const rows = Array.from({ length: 256 }, () => [
      randomVector(random, tablet.nState),
      randomVector(random, tablet.nIn),
    ]);
    const expected = rows.map((row) => referenceStep(tablet, ...row));
    for (let row = 0; row < 4; row++) expect(await stepOf(id, ...rows[row])).to.deep.equal(expected[row]);

    const lanes = (vectors, bits) =>
      Array.from({ length: bits }, (_, pin) => BigInt(`0b${vectors.map((vector) => getBit(vector, pin)).join("")}`));
    const state = lanes(
      rows.map((row) => row[0]),
      tablet.nState,
    );
    expect(
      await view(
        "stepLanes",
        id,
        state,
        lanes(
          rows.map((row) => row[1]),
          tablet.nIn,
        ),
      ),
    ).to.deep.equal([
      lanes(
        expected.map((row) => row.newState),
        tablet.nState,
      ),
      lanes(
        expected.map((row) => row.outputs),
        tablet.nOut,
      ),
    ]);
  }

  for (const [name, make] of Object.entries(AWKWARD_TABLETS)) {
    it(`agrees with the reference loop on ${name}`, () => expectReference(make(seeded(1)), seeded(2)));
  }

  it("agrees with the reference loop on random netlists", async () => {
    const random = seeded(284);
    for (let run = 0; run < 25; run++) {
      const sizes = {
        nIn: random(40),
        nOut: 1 + random(30),
        nState: random(40),
        nand: 30 + random(200),
        reach: 1 + random(60),
      };
      await expectReference(randomTablet(random, sizes), random);
    }
  });

  it("hashes and checks traces as the library does, around each page boundary", async () => {
    const random = seeded(9);
    const tablet = randomTablet(random, { nIn: 9, nOut: 5, nState: 11, nand: 120 });
    const id = await store(tablet);
    for (const ticks of [1, 8, 9, 255, 256, 257, 700, 2041]) {
      const trace = randomSession(random, tablet, ticks);
      const check = () => view("checkTrace", id, ticks, toHex(encodePages(trace, "claim")));
      expect(await check()).to.deep.equal([true, BigInt(ticks), traceHash(trace)]);
      const bad = random(ticks);
      tickAt(trace, bad).newState[1] ^= 4;
      expect(await check()).to.deep.equal([false, BigInt(bad), traceHash(trace)]);
    }
  });

  it("gives a trace the same hash in its short form", async () => {
    const trace = longestSession(world.tablet, seeded(4));
    const short = packPages(trace, "claim");
    expect(short.length).to.be.below(encodePages(trace, "claim").length / 2);
    expect(await view("checkTrace", 1n, trace.ticks, toHex(short))).to.deep.equal([true, 2041n, traceHash(trace)]);
  });

  it("runs on a node that forgets old states, rather than leave them on disk", async () => {
    await world.node.request({ method: "anvil_mine", params: [300] });
    await rejects(world.node.getBalance({ address: world.client.address, blockNumber: 1n }), /BlockOutOfRange/);
  });

  it("gives the same id again, and sends nothing for it", async () => {
    expect(await storeTablet(world.contracts, world.worker, world.tablet)).to.deep.include({
      id: 1n,
      transactions: [],
    });
  });

  it("lets anyone finish a half-stored tablet, which has no id until then", async () => {
    const tablet = randomTablet(seeded(5), { nIn: 20, nOut: 20, nState: 50, nand: 3900, reach: 20 });
    await send(world.client, { ...call("tapeout", toHex(tablet.netlist), tablet.nIn, tablet.nOut), gas: 9_000_000n });
    expect(await locateTablet(world.contracts, tablet.hash)).to.equal(undefined);
    const { readBack } = await storeTablet(world.contracts, world.challenger, tablet);
    expect(readBack.netlist).to.deep.equal(tablet.netlist);
  });

  it("states the same limits as the library", async () => {
    const chain = (nIn, count) => patternTablet(nIn, 1, count, (i) => ({ op: "nand", a: 2, b: 2 + i }));
    for (const [tablet, limit] of [
      [chain(1, 8193), /at most 8,?192/],
      [chain(8193, 1), /at most 8,?192/],
    ]) {
      await rejects(storeTablet(world.contracts, world.client, tablet), limit);
      await rejects(send(world.client, call("tapeout", toHex(tablet.netlist), tablet.nIn, 1)), limit);
    }
  });

  it("answers a client that knows only the standard", async () => {
    const abi = parseAbi([
      "function eval(uint256, bytes) view returns (bytes)",
      "function nextId() view returns (uint256)",
    ]);
    const ask = (functionName, ...args) =>
      world.node.readContract({ address: world.contracts.registry, abi, functionName, args });
    const id = await store(createTablet({ nIn: 2, nOut: 1, netlist: parseHex("00000003000002") }));
    expect([await ask("eval", id, "0x03"), await ask("eval", id, "0x02"), await ask("nextId")]).to.deep.equal([
      "0x00",
      "0x01",
      id + 1n,
    ]);
    await rejects(ask("eval", 1n, "0x"), /has latch: use step/);
    await rejects(ask("eval", id + 1n, "0x"), /no circuit/);
  });

  describeShared("on other people's vectors", () => {
    async function expectVectors(tablet, vectors) {
      const id = await store(tablet);
      expect(vectors).to.not.have.length(0);
      for (const { state = "", inputs, newState = "", outputs } of vectors) {
        expect(await stepOf(id, parseHex(state), parseHex(inputs))).to.deep.equal({
          newState: parseHex(newState),
          outputs: parseHex(outputs),
        });
      }
    }

    it("passes the standard's valid and padding cases", async () => {
      const { valid, packingEdgeCases } = sharedJson("tap02-vectors.json");
      for (const json of valid) {
        const padding = json.name === packingEdgeCases.circuit ? packingEdgeCases.cases : [];
        await expectVectors(createTablet(parseTabletJson(json)), [...(json.truthTable ?? json.beats), ...padding]);
      }
    });

    it("refuses the standard's ill-formed cases with named errors", async () => {
      const reasons = [];
      for (const { netlist, nIn, nOut } of sharedJson("tap02-vectors.json").illFormed) {
        reasons.push(await send(world.client, call("tapeout", netlist, nIn, nOut)).catch((error) => error.reason));
      }
      expect(reasons).to.deep.equal([
        ...["UnknownOpcode", "TruncatedRecord", "SignalNotAvailable"],
        ...Array(3).fill("OutputCountOutOfRange"),
        ...Array(2).fill("RefNotFlattened"),
      ]);
    });

    for (const name of ["agents-283", "agents-284", "shift-toggle", "random-3128"]) {
      it(`gives the recorded vectors of ${name}`, () =>
        expectVectors(sharedTablet(name), sharedJson(`circuits/${name}.json`).vectors));
    }

    it("evaluates Conway's rule once its REF record is inlined", () =>
      expectReference(sharedTablet("life-rule-ref"), seeded(3)));

    for (const number of [283, 284]) {
      it(`finds the sample session of #${number} right`, async () => {
        const tablet = sharedTablet(`agents-${number}`);
        const trace = recordTrace(
          tablet,
          sharedLines(`sessions/${number}-sample.jsonl`).map(({ inputs }) => parseHex(inputs)),
        );
        const [valid] = await view("checkTrace", await store(tablet), trace.ticks, toHex(encodePages(trace, "claim")));
        expect(valid).to.equal(true);
      });
    }
  });
});
