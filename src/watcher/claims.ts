import pMap from "p-map";
import { type Address, type Hex, hexToBigInt, numberToHex, pad, size, slice, toFunctionSelector } from "viem";
import type { Contracts } from "../chain/contracts.ts";
import { explained } from "../chain/errors.ts";
import { getJob, type Job, listClaims, UnknownJobError } from "../chain/jobs.ts";
import type { Terms } from "../chain/terms.ts";

/** The claims of these clients, and those with a bond of more than `bond` in one of these tokens. */
export interface ClaimFilter {
  clients: readonly Address[];
  bonds: readonly { token: Address; bond: bigint }[];
}

/** Requests under way at once: enough to hide a distant node's latency, and few enough for a public one's limits. */
export const CONCURRENCY = 8;
/** Claims in one call: about 3 million gas, which public nodes allow. */
const PAGE = 200n;
/** Bytes in the ABI encoding of a job, and where its fields are. They are the same in every release. */
const JOB = { size: 26 * 32, client: 32, token: 5 * 32, bond: 11 * 32 };

export function matchesFilter({ clients, bonds }: ClaimFilter, terms: Terms): boolean {
  return clients.includes(terms.client) || bonds.some(({ token, bond }) => token === terms.token && terms.bond > bond);
}

// prettier-ignore
const OPCODES = {
  ADD: "01", SUB: "03", LT: "10", GT: "11", EQ: "14", AND: "16", OR: "17", SHL: "1b", RETURNDATASIZE: "3d",
  RETURNDATACOPY: "3e", POP: "50", MLOAD: "51", MSTORE: "52", JUMPI: "57", GAS: "5a", JUMPDEST: "5b", DUP1: "80",
  DUP2: "81", DUP3: "82", DUP4: "83", SWAP1: "90", SWAP2: "91", RETURN: "f3", STATICCALL: "fa",
};

/** An opcode, or a value to push. */
type Instruction = keyof typeof OPCODES | Hex | number | bigint;

function assemble(code: readonly (readonly Instruction[])[]): string {
  const encode = (it: Instruction): string =>
    typeof it === "string" && it in OPCODES
      ? OPCODES[it as keyof typeof OPCODES]
      : `7f${numberToHex(BigInt(it), { size: 32 }).slice(2)}`;
  return code.flat().map(encode).join("");
}

/**
 * Creation code that lists a page of claims and returns their total, and then the ids of those that match. It is only
 * ever simulated. The escrow has no filter, and a claim is 832 bytes, so a flood of them is best left on the node.
 */
function filterCode(escrow: Address, { clients, bonds }: ClaimFilter, start: bigint): Hex {
  const selector = pad(toFunctionSelector("listClaims(uint256,uint256)"), { dir: "right" });
  const setUp = assemble([
    [selector, 0, "MSTORE", start, 4, "MSTORE", PAGE, 36, "MSTORE"],
    [0, 0, 68, 0, escrow, "GAS", "STATICCALL", "POP"],
    // Copying past the end fails, so a failed call cannot pass for an empty page.
    [96, 0, 0, "RETURNDATACOPY"],
    // Memory now holds an offset, the total, a count and the jobs. Ids are written over it, from the count on.
    ["RETURNDATASIZE", 0, 0, "RETURNDATACOPY"],
    [64, 96], // out, job
  ]);
  const loop = assemble([
    ["JUMPDEST", "DUP1", "MLOAD", "DUP3", "MSTORE"], // the id goes to out, and stays only if out moves on
    [0], // out, job, match
    ...clients.map((client) => ["DUP2", JOB.client, "ADD", "MLOAD", client, "EQ", "OR"] as const),
    ...bonds.flatMap(({ token, bond }) => [
      ["DUP2", JOB.token, "ADD", "MLOAD", token, "EQ"] as const,
      [bond, "DUP4", JOB.bond, "ADD", "MLOAD", "GT", "AND", "OR"] as const,
    ]),
    [5, "SHL", "DUP3", "ADD", "SWAP2", "POP"], // out + 32 * match, job
    [JOB.size, "ADD", "RETURNDATASIZE", "DUP2", "LT", setUp.length / 2, "JUMPI"],
    ["POP", 32, "SWAP1", "SUB", 32, "RETURN"],
  ]);
  return `0x${setUp}${loop}`;
}

async function filterPage(
  { client, escrow }: Contracts,
  filter: ClaimFilter,
  page: bigint,
  blockNumber?: bigint,
): Promise<{ total: bigint; ids: Hex[] }> {
  const code = filterCode(escrow, filter, page * PAGE);
  const { data = "0x" } = await explained(() => client.call({ data: code, blockNumber }));
  const ids = Array.from({ length: size(data) / 32 - 1 }, (_, i) => slice(data, 32 * i + 32, 32 * i + 64));
  return { total: hexToBigInt(slice(data, 0, 32)), ids };
}

/** {@link listClaims} for those that match. Like it, this reads from the last page down, and so misses none. */
export async function listMatchingClaims(contracts: Contracts, filter: ClaimFilter, block: bigint): Promise<Job[]> {
  const first = await filterPage(contracts, filter, 0n, block);
  const pages = (first.total + PAGE - 1n) / PAGE;
  const ids = new Set(first.ids);
  for (let page = pages - 1n; pages > 1n && page >= 0n; page--) {
    for (const id of (await filterPage(contracts, filter, page)).ids) ids.add(id);
  }
  // Past this, whole pages take fewer round trips than single jobs.
  if (ids.size > CONCURRENCY * Number(pages)) {
    return (await listClaims(contracts, block)).filter(({ terms }) => matchesFilter(filter, terms));
  }
  const read = (id: Hex): Promise<Job | undefined> =>
    getJob(contracts, id, pages > 1n ? undefined : block).catch((error: unknown) => {
      if (!(error instanceof UnknownJobError)) throw error;
      return undefined;
    });
  const jobs = await pMap(ids, read, { concurrency: CONCURRENCY });
  return jobs.filter((job): job is Job => job?.status === "claimed");
}
