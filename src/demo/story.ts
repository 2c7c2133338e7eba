import { type Hex, parseEther } from "viem";
import {
  challengeJob,
  checkStorable,
  claimJob,
  type Client,
  type Contracts,
  creditOf,
  deployContracts,
  devSigner,
  formatAmount,
  getJob,
  gradeJob,
  type Job,
  NATIVE,
  openJob,
  payouts,
  proveJob,
  type Sent,
  settleJob,
  type Signer,
  skipTime,
  storeTablet,
  withdraw,
} from "../chain/index.ts";
import { formatCount, plural } from "../format.ts";
import { describeBits } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { tickAt, type Trace } from "../trace/trace.ts";
import { describeFault } from "../trace/verify.ts";
import { type DemoSessions, demoSessions } from "./sessions.ts";

const PARTIES = ["client", "worker", "judge", "challenger"] as const;
type Party = (typeof PARTIES)[number];

/** What the demo did. */
export interface DemoResult {
  registry: Hex;
  escrow: Hex;
  transactions: { step: string; hash: Hex; gas: number }[];
  /** What each party gained or lost in the escrow, in wei, gas aside. */
  balances: Record<Exclude<Party, "judge">, bigint>;
  badTick: number;
}

interface Stage extends Record<Party, Signer> {
  contracts: Contracts;
  tablet: Tablet;
  sessions: DemoSessions;
  result: DemoResult;
  say: (line: string) => void;
  chapter: (title: string) => void;
}

const PRICE = { amount: parseEther("1"), partialAmount: parseEther("0.4") };
const CLAIMS = { window: 2 * 3600, bond: parseEther("0.2") };
const DEPLOYED = ["CREATE2 proxy", "registry", "escrow", "anchors"];
const ORDINALS = ["first", "second", "third", "fourth"];

const coin = ({ contracts }: Stage, amount: bigint): string =>
  formatAmount(amount, { address: NATIVE, ...contracts.client.chain.nativeCurrency });

function logged<T extends Sent>({ result }: Pick<Stage, "result">, step: string, sent: T): T {
  result.transactions.push({ step, hash: sent.hash, gas: sent.gas });
  return sent;
}

function showTicks({ tablet, say }: Stage, trace: Trace): void {
  for (let index = 0; index < trace.ticks; index++) {
    const { inputs, outputs } = tickAt(trace, index);
    const observed = describeBits(tablet.pins.inputs, inputs).padEnd(24);
    say(`     tick ${index}  sees ${observed} does ${describeBits(tablet.pins.outputs, outputs)}`);
  }
}

async function outcome(stage: Stage, { id }: Job): Promise<string> {
  return Object.entries(payouts(await getJob(stage.contracts, id)) ?? {})
    .filter(([, amount]) => amount > 0n)
    .map(([who, amount]) => `the ${who} gets ${coin(stage, amount as bigint)}`)
    .join(" and ");
}

async function openFor(stage: Stage, label: string, terms: Partial<typeof CLAIMS> = {}): Promise<Job> {
  const { contracts, tablet, client, worker, judge } = stage;
  const offer = { tablet, worker: worker.address, judge: judge.address, ...PRICE, ...terms };
  const { id } = logged(stage, `open (${label})`, await openJob(contracts, client, offer));
  stage.result.balances.client -= PRICE.amount;
  return getJob(contracts, id);
}

async function prove(stage: Stage, label: string, trace: Trace, grade: number): Promise<void> {
  const { contracts, judge, worker } = stage;
  const job = await openFor(stage, label);
  const verdict = await gradeJob(contracts, judge, job, trace, { grade });
  logged(stage, `prove (${label})`, await proveJob(contracts, worker, job, { trace, verdict, payee: worker.address }));
  stage.result.balances.worker += payouts(await getJob(contracts, job.id))?.worker ?? 0n;
  stage.say(`   Graded ${grade} and proved on chain, ${label}: ${await outcome(stage, job)}.`);
}

async function claim(stage: Stage, label: string, trace: Trace): Promise<Job> {
  const { contracts, judge, worker } = stage;
  const job = await openFor(stage, label, CLAIMS);
  const verdict = await gradeJob(contracts, judge, job, trace, { grade: 2, force: true });
  logged(stage, `claim (${label})`, await claimJob(contracts, worker, job, { trace, verdict, force: true }));
  stage.result.balances.worker -= CLAIMS.bond;
  return getJob(contracts, job.id);
}

async function store(stage: Stage): Promise<void> {
  const { contracts, client, tablet, say } = stage;
  stage.chapter("Store the tablet");
  const { id, transactions, readBack } = await storeTablet(contracts, client, tablet);
  for (const sent of transactions) logged(stage, "store and compile the tablet", sent);
  say(`   The registry checked it, compiled it to EVM code, and keeps it as ${contracts.registry}:${id}.`);
  say(`   Read back from the chain: the same ${plural(readBack.netlist.length, "byte")}, SHA-256 ${readBack.sha256}.`);
}

async function payByGrade(stage: Stage): Promise<void> {
  const { full, partial, unpaid } = stage.sessions;
  stage.chapter("Pay by grade");
  const inPart = partial ? `, or ${coin(stage, PRICE.partialAmount)} for partial work` : "";
  stage.say(
    `   A client escrows ${coin(stage, PRICE.amount)} for each job${inPart}. An agent calls a tool, retries once and answers:`,
  );
  showTicks(stage, full);
  await prove(stage, "paid in full", full, 2);
  if (partial) await prove(stage, "paid in part", partial, 1);
  await prove(stage, "not paid", unpaid, 0);
  stage.say("   Each proof sent the worker its pay, so a job took two transactions.");
  stage.say(
    "   No witness signed, so these sessions are self-reported: the judge's signature is what releases the money.",
  );
}

async function catchFraud(stage: Stage): Promise<void> {
  const { contracts, challenger, tablet, sessions, say } = stage;
  const retry = ORDINALS[sessions.retriesAllowed] ?? "further";
  stage.chapter("Catch a bad claim");
  say(
    `   A claim is not checked up front; it carries a bond of ${coin(stage, CLAIMS.bond)}. This one hides a ${retry} retry:`,
  );
  showTicks(stage, sessions.cheat);
  const job = await claim(stage, "cheating", sessions.cheat);
  const { fault } = logged(stage, "challenge (fraud proof)", await challengeJob(contracts, challenger, job, tablet));
  stage.result.badTick = fault.tick;
  const [headline, ...details] = describeFault(tablet, fault);
  say(`   A challenger replays it from the chain, and finds that ${headline}:`);
  for (const line of details) say(`   ${line}`);
  say(`   The escrow re-evaluates that tick and agrees: ${await outcome(stage, job)}.`);
}

async function settleHonest(stage: Stage): Promise<void> {
  const { contracts, worker, sessions } = stage;
  stage.chapter("Settle an honest claim");
  const job = await claim(stage, "honest", sessions.full);
  await skipTime(contracts.client, CLAIMS.window);
  logged(stage, "settle (honest)", await settleJob(contracts, worker, job));
  stage.say(`   Two hours pass with no challenge, and ${await outcome(stage, job)}, its bond included.`);
}

async function collect(stage: Stage): Promise<void> {
  const { contracts, result, say } = stage;
  stage.chapter("Final balances");
  for (const who of ["client", "worker", "challenger"] as const) {
    if ((await creditOf(contracts, NATIVE, stage[who].address)) === 0n) continue;
    const { amount } = logged(stage, `withdraw (${who})`, await withdraw(contracts, stage[who]));
    const net = (result.balances[who] += amount);
    say(
      `   ${who.padEnd(10)}  withdraws ${coin(stage, amount).padEnd(8)}  net ${net > 0n ? "+" : ""}${coin(stage, net)}, gas aside`,
    );
  }
  say(
    `   ${"escrow".padEnd(10)}  holds ${coin(stage, await contracts.client.getBalance({ address: contracts.escrow }))}`,
  );
  stage.chapter("Gas of each step");
  for (const { step, gas } of result.transactions) say(`   ${formatCount(gas).padStart(10)}  ${step}`);
}

/** Plays the whole story on a development chain, with contracts of its own, and tells it through `say`. */
export async function runDemo(node: Client, tablet: Tablet, say: (line: string) => void): Promise<DemoResult> {
  checkStorable(tablet);
  const sessions = demoSessions(tablet);
  const [client, worker, judge, challenger] = PARTIES.map((_, index) => devSigner(node, index));
  const { contracts, transactions } = await deployContracts(client, { separate: true });
  const { registry, escrow } = contracts;
  const balances = { client: 0n, worker: 0n, challenger: 0n };
  const result: DemoResult = { registry, escrow, transactions: [], balances, badTick: -1 };
  for (const [index, name] of DEPLOYED.entries()) logged({ result }, `deploy the ${name}`, transactions[index]);

  let chapters = 0;
  const chapter = (title: string): void => say(`\n${++chapters}. ${title}`);
  const stage = { client, worker, judge, challenger, contracts, tablet, sessions, result, say, chapter };
  for (const act of [store, payByGrade, catchFraud, settleHonest, collect]) await act(stage);
  return result;
}
