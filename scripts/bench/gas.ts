import { artifacts } from "hardhat";
import {
  type Abi,
  type Address,
  encodeDeployData,
  encodeFunctionData,
  type Hex,
  hexToBytes,
  pad,
  parseEther,
} from "viem";
import { registryAbi } from "../../src/chain/generated/abi.ts";
import * as chain from "../../src/chain/index.ts";
import { startChain } from "../../src/devnet/anvil.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { formatCount } from "../../src/format.ts";
import { toHex } from "../../src/netlist/bits.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { encodePages } from "../../src/trace/pages.ts";
import { allocateTrace, type Trace } from "../../src/trace/trace.ts";
import { randomTablet, randomVector, seeded } from "../../test/support/circuits.ts";
import { gradedSession, irregularSession, longestSession, tamper } from "../../test/support/sessions.ts";
import { HAS_SHARED, sharedTablet } from "../../test/support/shared-data.ts";
import type { Measurement } from "./measure.ts";

/** Other evaluators' gas, recorded on anvil 1.7.1 from their published source and compiler settings. */
const PEERS = {
  "agents-283": { tapeOut: 396_174, sealedVm: 34_090, nandMachine: 234_305, storing: 581_261, storingTarget: 966_126 },
  "agents-284": {
    tapeOut: 754_038,
    sealedVm: 59_699,
    nandMachine: 447_464,
    storing: 1_009_797,
    storingTarget: 1_850_000,
  },
  "random-3128": {
    tapeOut: 7_182_216,
    sealedVm: 511_783,
    nandMachine: 4_349_681,
    storing: 8_925_007,
    storingTarget: 19_000_000,
  },
};
const CLAIMS = { window: 7200, bond: parseEther("0.1") };
const SOME_HASH = `0x${"ab".repeat(32)}` as const;

/** Contracts on a fresh node, and the figures taken so far. */
interface Bench {
  contracts: chain.Contracts;
  account: (index: number) => chain.Signer;
  add: (name: string, gas: number, rest?: Partial<Measurement>) => void;
}

/** What a call costs with cold access, less the 21,000 and the calldata, as the peers were measured. */
async function gasOf({ account }: Bench, call: chain.ContractCall): Promise<number> {
  const calldata = hexToBytes(encodeFunctionData(call)).reduce((sum, byte) => sum + (byte ? 16 : 4), 0);
  return (await chain.send(account(0), call)).gas - 21_000 - calldata;
}

function executionGas(bench: Bench, functionName: string, ...args: unknown[]): Promise<number> {
  return gasOf(bench, { address: bench.contracts.registry, abi: registryAbi, functionName, args });
}

/** Deploys a contract of test/contracts/mocks. */
async function deployMock(
  owner: chain.Signer,
  name: string,
  args: unknown[] = [],
): Promise<{ address: Address; abi: Abi }> {
  const { abi, bytecode } = (await artifacts.readArtifact(name)) as { abi: Abi; bytecode: Hex };
  const { receipt } = await chain.sendCreation(owner, encodeDeployData({ abi, bytecode, args }));
  return { address: receipt.contractAddress as Address, abi };
}

async function evaluation(
  bench: Bench,
  tablet: Tablet,
  name: string,
  peers?: (typeof PEERS)["agents-284"],
): Promise<void> {
  const { id, transactions } = await chain.storeTablet(bench.contracts, bench.account(0), tablet);
  const random = seeded(1);
  const row = [tablet.nState, tablet.nIn].map((bits) => toHex(randomVector(random, bits)));
  // Calldata's floor price would hide the execution behind random words, and the code's cost does not depend on them.
  const words = [tablet.nState, tablet.nIn].map((bits) => Array<bigint>(bits).fill(0n));
  const original = peers === PEERS["agents-284"];
  const fifthOfSealedVm = Math.floor((peers?.sealedVm ?? 11_000 + 160 * tablet.gates.length) / 5);
  bench.add(`step, ${name}`, await executionGas(bench, "step", id, ...row), {
    atMost: original ? 8_443 : tablet.gates.length > 318 ? fifthOfSealedVm : 10_000,
    beside: peers && `SealedVM ${formatCount(peers.sealedVm)}, TapeOut ${formatCount(peers.tapeOut)}`,
  });
  if (Math.max(tablet.nIn, tablet.nOut, tablet.nState) <= 256) {
    const { address, abi } = await deployMock(bench.account(0), "TabletUser", [bench.contracts.registry, id]);
    const args = row.map((vector) => pad(vector, { dir: "right" }));
    bench.add(`step from a contract, ${name}`, await gasOf(bench, { address, abi, functionName: "step", args }), {
      atMost: original ? 7_500 : undefined,
    });
  }
  if (tablet.nState === 0) bench.add(`eval, ${name}`, await executionGas(bench, "eval", id, row[1]));
  bench.add(`stepLanes (256 ticks), ${name}`, await executionGas(bench, "stepLanes", id, ...words), {
    beside: peers && `NandMachine ${formatCount(peers.nandMachine)}`,
  });
  bench.add(
    `store and compile, ${name}`,
    transactions.reduce((sum, sent) => sum + sent.gas, 0),
    {
      atMost: peers?.storingTarget,
      beside: [
        peers && `TapeOut ${formatCount(peers.storing)}, not compiled`,
        transactions.length > 1 && `${transactions.length} transactions`,
      ]
        .filter(Boolean)
        .join("; "),
    },
  );
}

/** Runs jobs that each have a new client and worker, so that every credit is a first one: the dearest case. */
async function jobs(bench: Bench, tablet: Tablet): Promise<void> {
  const { contracts, account, add } = bench;
  const [judge, witness] = [account(1), account(2)];
  let accounts = 3;
  async function prepare(
    trace: Trace,
    grade: number,
    terms: Partial<chain.JobOffer> = {},
  ): Promise<{ job: chain.Job; worker: chain.Signer; submission: chain.Submission; opened: chain.Sent }> {
    const [client, worker] = [account(accounts++), account(accounts++)];
    const offer = { tablet, worker: worker.address, judge: judge.address, amount: parseEther("1"), ...terms };
    const opened = await chain.openJob(contracts, client, offer);
    const job = await chain.getJob(contracts, opened.id);
    const grading = { grade, force: true, deliverable: SOME_HASH, evidence: SOME_HASH };
    let verdict = await chain.gradeJob(contracts, judge, job, trace, grading);
    if (terms.witness) verdict = await chain.cosignVerdict(contracts, witness, job, trace, verdict, grading);
    return { job, worker, opened, submission: { trace, verdict, force: true } };
  }
  async function prove(name: string, atMost: number | undefined, ...what: Parameters<typeof prepare>): Promise<void> {
    const { job, worker, submission } = await prepare(...what);
    add(
      `prove and pay ${name}`,
      (await chain.proveJob(contracts, worker, job, { ...submission, payee: worker.address })).gas,
      { atMost },
    );
  }
  async function claim(name: string, trace: Trace): Promise<{ job: chain.Job; worker: chain.Signer }> {
    const { job, worker, submission } = await prepare(trace, 2, CLAIMS);
    add(`claim ${name}`, (await chain.claimJob(contracts, worker, job, submission)).gas);
    return { job: await chain.getJob(contracts, job.id), worker };
  }

  add("open the escrow's first job, and the tablet's", (await prepare(gradedSession(tablet, 2), 2)).opened.gas);
  await prove("5 ticks, in full", 110_000, gradedSession(tablet, 2), 2);
  await prove("5 ticks, in full, witnessed", 110_000, gradedSession(tablet, 2), 2, { witness: witness.address });
  await prove("5 ticks, in part", 110_000, gradedSession(tablet, 1), 1);
  await prove("5 ticks, in part, witnessed", 110_000, gradedSession(tablet, 1), 1, { witness: witness.address });
  await prove("the longest session, 2,041 ticks", 200_000, longestSession(tablet), 0);
  const irregular = irregularSession(tablet, seeded(5));
  await prove(`${formatCount(irregular.ticks)} ticks in irregular turns`, undefined, irregular, 0);
  await prove("2,041 ticks with every idle input random", 326_400, longestSession(tablet, seeded(2)), 0);

  // No honest session is this long, but a cheat may claim one.
  const longest = allocateTrace(tablet, 16_384);
  const random = seeded(3);
  longest.inputs = longest.inputs.map(() => random(1 << 16));
  longest.newState = longest.newState.map(() => random(1 << 23));
  longest.outputs = longest.outputs.map((_, tick) => (tick === 16_383 ? 1 << 10 : random(1 << 10)));
  const bad = {
    "5 ticks": tamper(gradedSession(tablet, 2), 3),
    "2,041 ticks": tamper(longestSession(tablet), 1000),
    "2,041 ticks with every idle input random": tamper(longestSession(tablet, seeded(2)), 1000),
    "16,384 ticks of noise": longest,
  };
  for (const [name, trace] of Object.entries(bad)) {
    const { job } = await claim(name, trace);
    const { gas } = await chain.challengeJob(contracts, account(accounts++), job);
    add(`fraud proof against ${name}`, gas, {
      atMost: name === "2,041 ticks" ? 115_000 : 150_000,
      beside: "Overclock 2,551,174 in 14 transactions, on a larger job",
    });
  }

  const honest = await claim("5 ticks, after an earlier claim", gradedSession(tablet, 2));
  await chain.skipTime(contracts.client, CLAIMS.window);
  add("settle", (await chain.settleJob(contracts, honest.worker, honest.job)).gas);
  add("withdraw", (await chain.withdraw(contracts, honest.worker)).gas);
  const declined = await prepare(gradedSession(tablet, 2), 2);
  add("open", declined.opened.gas);
  add("refund", (await chain.refundJob(contracts, declined.worker, declined.job.id)).gas);
  const rejected = await prepare(gradedSession(tablet, 2), 2);
  const rejection = await chain.signRejection(contracts, judge, rejected.job);
  add("reject", (await chain.rejectJob(contracts, judge, rejected.job, rejection)).gas);
  add(
    "anchor",
    (await chain.writeAnchor(contracts, judge, "bench", { tablet: tablet.hash, head: SOME_HASH, length: 5 })).gas,
  );

  const id = (await chain.locateTablet(contracts, tablet.hash))?.id;
  for (const view of ["circuitInfo", "netlist"]) add(view, await executionGas(bench, view, id));
  add(
    "checkTrace, 5 ticks",
    await executionGas(bench, "checkTrace", id, 5, toHex(encodePages(gradedSession(tablet, 2), "claim"))),
  );
}

/**
 * Every transaction from nothing to the worker holding the money, the second time round, as the peers were measured.
 * The escrow holds none of the token beforehand, unless another job is `alsoOpen`.
 */
async function wholeJob(
  { contracts, account }: Bench,
  offer: Pick<chain.JobOffer, "tablet" | "token" | "fee">,
  alsoOpen = false,
): Promise<{ opening: number; proving: number; transactions: number; first?: number }> {
  const [client, judge, worker] = [0, 1, 2].map(account);
  const terms = { ...offer, worker: worker.address, judge: judge.address, amount: parseEther("100"), brief: SOME_HASH };
  const trace = gradedSession(offer.tablet, 2);
  async function round(): ReturnType<typeof wholeJob> {
    const first = await contracts.client.getBlockNumber();
    const opened = await chain.openJob(contracts, client, terms);
    const job = await chain.getJob(contracts, opened.id);
    const verdict = await chain.gradeJob(contracts, judge, job, trace, {
      grade: 2,
      deliverable: SOME_HASH,
      evidence: SOME_HASH,
    });
    const proved = await chain.proveJob(contracts, worker, job, { trace, verdict, payee: worker.address });
    return { opening: opened.gas, proving: proved.gas, transactions: Number(proved.receipt.blockNumber - first) };
  }
  if (alsoOpen) await chain.openJob(contracts, client, terms);
  const first = await round();
  return { ...(await round()), first: first.opening + first.proving };
}

async function wholeJobs(bench: Bench, tablet: Tablet): Promise<void> {
  const mint = async (name: string): Promise<Address> => {
    const owner = bench.account(0);
    const { address, abi } = await deployMock(owner, name);
    await chain.send(owner, { address, abi, functionName: "mint", args: [owner.address, parseEther("10000")] });
    return address;
  };
  const measure = async (
    name: string,
    atMost: number | undefined,
    ...what: [Parameters<typeof wholeJob>[1], boolean?]
  ): Promise<void> => {
    const { opening, proving, transactions, first = 0 } = await wholeJob(bench, ...what);
    if (transactions !== 2) throw new Error(`a whole job ${name} took ${transactions} transactions`);
    const beside = `open ${formatCount(opening)}, prove ${formatCount(proving)}; ${formatCount(first)} the first time`;
    bench.add(`a whole job ${name}`, opening + proving, { atMost, beside });
  };
  const token = await mint("PermitToken");
  await measure("in the native coin", 205_000, { tablet });
  await measure("in an EIP-2612 token", 255_000, { tablet, token });
  // The target is for the peers' token, which has both kinds of permit. EIP-3009 writes a new slot for each nonce.
  await measure("in a token with EIP-3009 alone", undefined, { tablet, token: await mint("AuthorizationToken") });
  await measure("in an EIP-2612 token, beside another job", 255_000, { tablet, token }, true);
  await measure("in an EIP-2612 token, beside another job, with a fee", 255_000, {
    tablet,
    token,
    fee: parseEther("1"),
  });
}

/** Gas is deterministic but for the zero bytes of salts and signatures, so the tests assert these targets too. */
export async function bench(): Promise<Measurement[]> {
  const node = await startChain({ args: ["--accounts", "50"] });
  try {
    const client = await chain.connect(node.url);
    const account = (index: number): chain.Signer => chain.devSigner(client, index);
    const { contracts, gas } = await chain.deployContracts(account(0));
    const results: Measurement[] = [];
    const context: Bench = {
      contracts,
      account,
      add: (name, value, rest) => results.push({ name, value, unit: "gas", ...rest }),
    };
    context.add("deploy the three contracts", gas);

    // #284 comes first, so that it pays for the registry's first entry.
    for (const name of HAS_SHARED ? (["agents-284", "agents-283", "random-3128"] as const) : []) {
      await evaluation(context, sharedTablet(name), name.replace("agents-", "#"), PEERS[name]);
    }
    for (const name of ["agents-v3", "agents-v2"] as const) await evaluation(context, bundledTablet(name), name);
    for (const gates of [20, 400, 4_000, 8_192]) {
      const [nState, pins] = [Math.floor(gates / 32), Math.ceil(Math.sqrt(gates))];
      const tablet = randomTablet(seeded(gates), { nIn: pins, nOut: pins, nState, nand: gates - nState, reach: 40 });
      await evaluation(context, tablet, `${formatCount(gates)} random gates`);
    }
    const tablet = HAS_SHARED ? sharedTablet("agents-284") : bundledTablet("agents-v3");
    await jobs(context, tablet);
    await wholeJobs(context, tablet);
    return results;
  } finally {
    await node.stop();
  }
}
