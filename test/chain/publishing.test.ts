import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { rejects } from "node:assert/strict";
import { expect } from "chai";
import solc from "solc";
import { stringToHex } from "viem";
import { encodeDescription } from "../../src/chain/description.ts";
import { registryAbi } from "../../src/chain/generated/abi.ts";
import * as chain from "../../src/chain/index.ts";
import { bundledTablet, loadTablet } from "../../src/files/tablets.ts";
import { toHex } from "../../src/netlist/bits.ts";
import { formatTabletFile } from "../../src/netlist/file.ts";
import { createTablet } from "../../src/netlist/tablet.ts";
import { compileRules, rulesOf } from "../../src/rules/compile.ts";
import { parseRules } from "../../src/rules/parse.ts";
import { STARTER_RULES } from "../../src/rules/starter.ts";
import { startWorld } from "../support/chain.ts";
import { randomTablet, randomVector, referenceStep, seeded } from "../support/circuits.ts";
import { ROOT } from "../support/cli.ts";
import { startHardhatNode } from "../support/hardhat.ts";

const ruleTablet = (command) =>
  compileRules(
    parseRules(
      `format: agent-tablet/rules\nversion: 1\nevents: { bad: { runs: ${command} } }\nrules: { no_bad: { deny: bad } }`,
    ),
  );
const bare = ({ nIn, nOut, netlist }) => createTablet({ nIn, nOut, netlist });
const named = (tablet, outputs, legend = undefined) => createTablet({ ...bare(tablet), pins: { outputs }, legend });
const fresh = (seed) => randomTablet(seeded(seed), { nIn: 3, nOut: 3, nState: 2, nand: 20 });
const [TRUE_NAMES, FALSE_NAMES] = [
  ["finish", "abort", "pay"],
  ["pay", "abort", "finish"],
];

describe("publishing", () => {
  let world;
  before(async () => (world = await startWorld()));
  after(() => world.stop());

  const store = (signer, tablet) => chain.storeTablet(world.contracts, signer, tablet);
  const read = (id) => chain.readTablet(world.node, { cpu: world.contracts.registry, id });
  const spec = (id) => `${world.contracts.registry}:${id}`;
  const ofJob = async (tablet, pins = undefined) =>
    chain.jobTablet(world.contracts, await world.open({ tablet, pins }));
  /** Publishes any text for a tablet, as a stranger, and gives its id. */
  async function publishText({ netlist, nIn, nOut }, text) {
    const args = [toHex(netlist), nIn, nOut, stringToHex(text)];
    const call = { address: world.contracts.registry, abi: registryAbi, functionName: "publish", args };
    const { result } = await world.node.simulateContract({ ...call, gas: 10_000_000n });
    await chain.send(world.challenger, { ...call, gas: 10_000_000n });
    return result;
  }

  it("gives rules back from the chain alone, through the commands", async () => {
    writeFileSync(join(world.cwd, "rules.yaml"), STARTER_RULES);
    const { id } = JSON.parse((await world.cli(["deploy", "rules.yaml", "--json"])).stdout);
    expect((await world.cli(["read", spec(id), "--out", "back.json"])).stdout).to.include("compile to this netlist");
    const back = await loadTablet(join(world.cwd, "back.json"));
    const { hash, pins, legend, rules } = compileRules(parseRules(STARTER_RULES));
    expect(back).to.deep.include({ hash, pins, legend, rules });
    expect(rulesOf(back).rules).to.not.have.length(0);
  });

  it("gives back names and a legend, and sends nothing the second time", async () => {
    const tablet = named(fresh(1), TRUE_NAMES, { pins: { pay: "The work is paid." } });
    const { id, transactions } = await store(world.client, tablet);
    expect(transactions).to.have.length(1);
    expect(formatTabletFile(await read(id))).to.equal(formatTabletFile(tablet));
    expect(await store(world.client, tablet)).to.deep.include({ id, transactions: [] });
  });

  it("keeps a stranger's names, before or after, from the publisher's id and jobs", async () => {
    const tablet = named(fresh(2), TRUE_NAMES);
    const first = await store(world.challenger, named(tablet, FALSE_NAMES));
    const { id } = await store(world.client, tablet);
    await store(world.challenger, named(tablet, ["a", "b", "c"]));
    expect((await read(id)).pins.outputs).to.deep.equal(TRUE_NAMES);
    expect((await read(first.id)).pins.outputs).to.deep.equal(FALSE_NAMES);
    expect((await ofJob(tablet)).pins.outputs).to.deep.equal(TRUE_NAMES);
    const unnamed = await store(world.worker, bare(tablet));
    expect((await read(unnamed.id)).pins).to.deep.equal(bare(tablet).pins);
  });

  it("takes the same names as the client's word, though a stranger published them first", async () => {
    const tablet = named(fresh(3), TRUE_NAMES);
    const { id } = await store(world.challenger, tablet);
    expect((await ofJob(tablet)).pins).to.deep.equal(bare(tablet).pins);
    expect((await store(world.client, tablet)).id).to.equal(id);
    expect((await ofJob(tablet)).pins).to.deep.equal(tablet.pins);
  });

  it("publishes a job's rules when it opens, if a stranger's rubbish would hide them, and only then", async () => {
    const tablet = ruleTablet("curl");
    for (let i = 0; i < 32; i++) await publishText(tablet, `rubbish ${i}`);
    await store(world.challenger, tablet);
    for (const transactions of [2, 1]) {
      const before = await world.node.getTransactionCount(world.client);
      const job = await world.open({ tablet });
      expect((await chain.jobTablet(world.contracts, job)).rules).to.deep.equal(tablet.rules);
      expect(await world.node.getTransactionCount(world.client)).to.equal(before + transactions);
    }
  });

  it("leaves out rubbish and other tablets' rules, and finds a job's true rules behind them", async () => {
    const tablet = ruleTablet("rm");
    const otherRules = new TextDecoder().decode(encodeDescription(ruleTablet("ls")));
    const header = '"format":"agent-tablet/description","version"';
    const texts = [
      otherRules,
      "\u0000",
      "[]",
      `{${header}:2}`,
      `{${header}:1,"outputs":["a"]}`,
      `{${header}:1,"rules":7}`,
    ];
    const ids = [];
    for (const text of texts) ids.push(await publishText(tablet, text));
    for (const id of ids) expect(formatTabletFile(await read(id))).to.equal(formatTabletFile(bare(tablet)));
    expect((await world.cli(["read", spec(ids[0])])).stderr).to.include("its rules do not give this netlist");

    await store(world.worker, tablet);
    expect((await ofJob(tablet)).rules).to.deep.equal(tablet.rules);
  });

  it("stores names that take several contracts, and refuses more than the limit", async () => {
    const wide = randomTablet(seeded(4), { nIn: 700, nOut: 1, nState: 0, nand: 9 });
    const withNames = (length) =>
      createTablet({ ...bare(wide), pins: { inputs: wide.pins.inputs.map((name) => name.padEnd(length, "_")) } });
    const { readBack, transactions } = await store(world.client, withNames(88));
    expect(readBack.pins).to.deep.equal(withNames(88).pins);
    expect(transactions.length).to.be.at.most(2);
    await rejects(store(world.client, withNames(99)), /at most 65,536/);
  });

  it("prints pin constants that compile beside the library, whatever the names", async () => {
    const odd = createTablet({ ...bare(fresh(5)), name: "9 */ lives", pins: { inputs: ["a-b", "A b", "é;"] } });
    const printed = (await world.cli(["info", "agents-v3", "--solidity"])).stdout;
    const { finishPin } = chain.namedJobPins(world.tablet);
    expect(printed).to.include(`HASH = ${world.tablet.hash};`).and.include(`OUT_FINISH = ${finishPin};`);
    const sources = {
      "Pins.sol": printed,
      "Odd.sol": chain.formatSolidity(odd),
      "Tablets.sol": readFileSync(join(ROOT, "contracts/Tablets.sol"), "utf8"),
      "User.sol": `// SPDX-License-Identifier: MIT
        pragma solidity ^0.8.24; import "Pins.sol"; import "Tablets.sol";
        function pins() pure returns (bytes32, Tablets.EndingPins memory) {
          return (Tablets.pin(AgentsV3Pins.IN_JUDGE_1),
            Tablets.EndingPins(AgentsV3Pins.FINISH, AgentsV3Pins.ABORT, AgentsV3Pins.PAY_HIGH, AgentsV3Pins.PAY_LOW));
        }`,
    };
    const files = Object.entries(sources).map(([name, content]) => [name, { content }]);
    const { errors = [] } = JSON.parse(
      solc.compile(JSON.stringify({ language: "Solidity", sources: Object.fromEntries(files) })),
    );
    expect(errors.map(({ formattedMessage }) => formattedMessage)).to.deep.equal([]);
  });
});

describe("the first release's registry", () => {
  let world;
  before(async () => (world = await startWorld({ release: 1 })));
  after(() => world.stop());

  it("stores and gives back a netlist, without its rules, up to its own limit", async () => {
    const tablet = ruleTablet("rm");
    const { id } = await chain.storeTablet(world.contracts, world.client, tablet);
    const back = await chain.readTablet(world.node, { cpu: world.contracts.registry, id });
    expect(formatTabletFile(back)).to.equal(formatTabletFile(bare(tablet)));
    expect((await chain.jobTablet(world.contracts, await world.open({ tablet }))).hash).to.equal(tablet.hash);
    const large = randomTablet(seeded(1), { nIn: 2, nOut: 1, nState: 0, nand: 4001 });
    await rejects(chain.storeTablet(world.contracts, world.client, large), /at most 4,000/);
  });
});

describe("Hardhat's amsterdam fork, where code costs 1,530 gas a byte", () => {
  let node;
  before(async () => (node = await startHardhatNode(["--config", "test/support/amsterdam.config.ts"])));
  after(() => node.stop());

  it("takes the contracts, and tablets up to the most gates", async () => {
    const client = await chain.connect(node.url);
    const signer = chain.devSigner(client, 0);
    const { contracts } = await chain.deployContracts(signer);
    const random = seeded(6);
    const largest = randomTablet(random, { nIn: 64, nOut: 64, nState: 256, nand: 7936, reach: 40 });
    for (const tablet of [bundledTablet("agents-v3"), compileRules(parseRules(STARTER_RULES)), largest]) {
      const { id, transactions } = await chain.storeTablet(contracts, signer, tablet);
      expect(transactions.reduce((sum, { gas }) => sum + gas, 0)).to.be.above(1530 * tablet.netlist.length);
      const row = [randomVector(random, tablet.nState), randomVector(random, tablet.nIn)];
      expect(await chain.stepOnChain(client, { cpu: contracts.registry, id }, ...row)).to.deep.equal(
        referenceStep(tablet, ...row),
      );
    }
  });
});
