import {
  type Address,
  createTestClient,
  custom,
  encodeFunctionData,
  type Hex,
  numberToHex,
  parseEther,
  type TestClient,
  zeroAddress,
  zeroHash,
} from "viem";
import { chainTime, type Client } from "../../src/chain/connect.ts";
import type { Contracts } from "../../src/chain/contracts.ts";
import { devAccount } from "../../src/chain/dev.ts";
import { escrowCall } from "../../src/chain/jobs.ts";
import type { ContractCall } from "../../src/chain/send.ts";
import { jobId, type JobPins, namedJobPins, type Terms } from "../../src/chain/terms.ts";
import { NATIVE } from "../../src/chain/tokens.ts";
import { verdictTypedData } from "../../src/chain/verdict.ts";
import { toHex } from "../../src/netlist/bits.ts";
import { parseBits } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { encodePages, traceHash } from "../../src/trace/pages.ts";
import { recordTrace, tickAt } from "../../src/trace/trace.ts";

/** A claim to be made on agents-v3, by account 1 and judged by account 2. */
export interface Plan {
  /** Tool calls in the session, which has twice as many ticks and two more. */
  calls?: number;
  /** The tick to falsify, if any. */
  wrong?: number;
  terms?: Partial<Terms>;
}

/** What {@link postClaims} needs of a chain. */
export interface Scene {
  contracts: Contracts;
  tablet: Tablet;
}

/** Transactions in a block: few enough for its gas limit. */
const PER_BLOCK = 20;
const [CLIENT, WORKER, JUDGE] = [0, 1, 2].map(devAccount);

/** The controls of a development node. */
export const controls = (client: Client, mode: "anvil" | "hardhat" = "anvil"): TestClient =>
  createTestClient({ mode, transport: custom(client, { retryCount: 0 }) });

/** Has the node itself sign and mine calls, which is far quicker than simulating and awaiting each. */
export async function sendAll(client: Client, calls: readonly (readonly [Address, ContractCall])[]): Promise<void> {
  const node = controls(client, "hardhat");
  await node.setAutomine(false);
  for (let first = 0; first < calls.length; first += PER_BLOCK) {
    for (const [from, call] of calls.slice(first, first + PER_BLOCK)) {
      const [gas, value] = [1_000_000n, call.value ?? 0n].map((amount) => numberToHex(amount));
      const params = [{ from, to: call.address, data: encodeFunctionData(call), gas, value }];
      await client.request({ method: "eth_sendTransaction", params } as never);
    }
    await node.mine({ blocks: 1 });
  }
  await node.setAutomine(true);
}

/** Opens and claims a job for each plan, and gives their ids. A token must be approved already. */
export async function postClaims({ contracts, tablet }: Scene, plans: readonly Plan[]): Promise<Hex[]> {
  const { client, escrow } = contracts;
  const [start, call, ok, done] = ["", "model_tool,tool_known", "tool_ok", "model_done,judge=2"].map((row) =>
    parseBits(tablet.pins.inputs, row),
  );
  const usual = {
    ...(namedJobPins(tablet) as JobPins),
    ...{ client: CLIENT.address, worker: WORKER.address, judge: JUDGE.address, witness: zeroAddress, token: NATIVE },
    ...{ tablet: tablet.hash, brief: zeroHash, amount: parseEther("0.1"), partialAmount: 0n, bond: parseEther("0.1") },
    ...{ deadline: (await chainTime(client)) + 86_400, window: 7200 },
  };
  const ids: Hex[] = [];
  const [opens, claims]: [Address, ContractCall][][] = [[], []];
  for (const { calls = 1, wrong, terms: chosen } of plans) {
    const terms = { ...usual, salt: toHex(crypto.getRandomValues(new Uint8Array(32))), ...chosen };
    const trace = recordTrace(tablet, [start, ...Array.from({ length: calls }, () => [call, ok]).flat(), done]);
    // `run_builtin`, which has no part in how the session ends.
    if (wrong !== undefined) tickAt(trace, wrong).outputs[0] ^= 8;
    const job = jobId(terms);
    const verdict = { ticks: trace.ticks, grade: 2, deliverable: zeroHash, evidence: zeroHash };
    const typed = verdictTypedData({ ...verdict, chainId: client.chain.id, escrow, job, traceHash: traceHash(trace) });
    const signed = { ...verdict, judgeSignature: await JUDGE.signTypedData(typed), witnessSignature: "0x" };
    const [amount, bond] = terms.token === NATIVE ? [terms.amount, terms.bond] : [];
    ids.push(job);
    opens.push([terms.client, escrowCall(contracts, "open", [terms], amount)]);
    claims.push([
      terms.worker,
      escrowCall(contracts, "claim", [job, signed, toHex(encodePages(trace, "claim"))], bond),
    ]);
  }
  await sendAll(client, opens);
  await sendAll(client, claims);
  return ids;
}

/** `count` claims of 2 to 400 ticks, of which every `badEvery`th is wrong somewhere. */
export function mixedPlans(count: number, badEvery: number): Plan[] {
  return Array.from({ length: count }, (_, i) => {
    const calls = i % 7 === 0 ? (i * 37) % 200 : i % 25;
    return { calls, wrong: i % badEvery === 0 ? (i * 101) % (2 * calls + 2) : undefined };
  });
}
