import { type Address, getAddress, hexToBytes, parseAbi } from "viem";
import { locate, messageOf, RefusedError, TabletError } from "../errors.ts";
import { toHex } from "../netlist/bits.ts";
import { type CircuitLocation, formatLocation, type RefTarget } from "../netlist/circuit.ts";
import { familyOf } from "../netlist/known.ts";
import { decodeRecords, MAX_GATES, type Netlist } from "../netlist/records.ts";
import type { StepResult } from "../netlist/step.ts";
import { createTablet, type Tablet, type TabletSource } from "../netlist/tablet.ts";
import type { Client } from "./connect.ts";
import { withDescription } from "./description.ts";
import { explained } from "./errors.ts";
import { registryAbi } from "./generated/abi.ts";

/** The read functions of TAP-02, and nothing that is particular to our registry. */
export const processorAbi = parseAbi([
  "function circuitInfo(uint256 id) view returns (uint32 nIn, uint32 nOut, uint32 nState, uint32 gateCount)",
  "function netlist(uint256 id) view returns (bytes)",
  "function step(uint256 id, bytes state, bytes inputs) view returns (bytes newState, bytes outputs)",
]);

/** The most circuits that are fetched for the REF records of one tablet. */
export const MAX_REF_TARGETS = 1_000;

const addressOf = ({ cpu }: CircuitLocation): Address => getAddress(cpu.toLowerCase());

/** Runs a read on a processor, and tells a missing contract or circuit from a failing node. */
async function fromProcessor<T>(client: Client, location: CircuitLocation, read: () => Promise<T>): Promise<T> {
  try {
    return await explained(read);
  } catch (error) {
    if (!(error instanceof RefusedError)) throw error;
    const address = addressOf(location);
    if (!(await explained(() => client.getCode({ address })))) {
      throw new TabletError(
        `there is no contract at ${address} on chain ${client.chain.id}; is the RPC the right one?`,
      );
    }
    throw new TabletError(
      error.message.includes("no circuit")
        ? `the processor at ${address} has no circuit ${location.id}`
        : `${address} does not answer as a TAP-02 processor for circuit ${location.id}: ${error.message}`,
    );
  }
}

function readNetlist(client: Client, at: CircuitLocation, blockNumber: bigint): Promise<Netlist & { nState: number }> {
  const call = { address: addressOf(at), abi: processorAbi, args: [at.id], blockNumber } as const;
  return fromProcessor(client, at, async () => {
    const [[nIn, nOut, nState], netlist] = await Promise.all([
      client.readContract({ ...call, functionName: "circuitInfo" }),
      client.readContract({ ...call, functionName: "netlist" }),
    ]);
    return { nIn, nOut, nState, netlist: hexToBytes(netlist) };
  });
}

/** Makes a tablet, fetching each REF target that `source` does not bring. All reads are from one block. */
export async function resolveRefs(client: Client, source: TabletSource, block?: bigint): Promise<Tablet> {
  const blockNumber = block ?? (await explained(() => client.getBlockNumber()));
  const refs = new Map<string, RefTarget>(source.refs?.map((ref) => [formatLocation(ref), ref]));
  const pending: Netlist[] = [source, ...refs.values()];
  let records = 0;
  for (const netlist of pending) {
    for (const record of decodeRecords(netlist)) {
      if (++records > 2 * MAX_GATES) throw new TabletError(`the netlist expands to more than ${MAX_GATES} gates`);
      if (record.op !== "ref" || refs.has(formatLocation(record))) continue;
      if (refs.size >= MAX_REF_TARGETS)
        throw new TabletError(`REF records reach more than ${MAX_REF_TARGETS} circuits`);
      const { nIn, nOut, netlist: bytes } = await readNetlist(client, record, blockNumber);
      const target = { cpu: record.cpu, id: record.id, nIn, nOut, netlist: bytes };
      refs.set(formatLocation(record), target);
      pending.push(target);
    }
  }
  return createTablet({ ...source, refs: [...refs.values()] });
}

/** A tablet's netlist, without a description. Reads are pinned to one block, since a processor can be upgraded. */
export async function readBareTablet(client: Client, location: CircuitLocation): Promise<Tablet> {
  if (location.id >> 256n) throw new TabletError(`there is no circuit ${location.id}`);
  const block = await explained(() => client.getBlockNumber());
  const source = await readNetlist(client, location, block);
  return resolveRefs(client, source, block).catch((error: unknown) => {
    throw locate(error, formatLocation(location));
  });
}

/** A tablet from a chain. */
export interface Described {
  tablet: Tablet;
  /** Why the description of its id was left out. */
  refusal?: string;
}

/** Gives a tablet the description of an id, if the processor keeps one and it fits. A bad one never hides the netlist. */
export async function readDescription(client: Client, location: CircuitLocation, tablet: Tablet): Promise<Described> {
  if (familyOf(tablet.hash)) return { tablet };
  const call = { address: addressOf(location), abi: registryAbi, args: [location.id] } as const;
  const description = await explained(() => client.readContract({ ...call, functionName: "descriptionOf" })).catch(
    (error: unknown) => {
      if (error instanceof RefusedError) return "0x" as const;
      throw error;
    },
  );
  try {
    return { tablet: withDescription(tablet, hexToBytes(description)) };
  } catch (error) {
    return { tablet, refusal: messageOf(error) };
  }
}

/**
 * Reads a tablet from any TAP-02 processor. From our registry it comes with the pin names, legend and rules of its id.
 * @example await readTablet(await connect(rpc), { cpu: ORIGINALS_PROCESSOR, id: 284n })
 */
export async function readTablet(client: Client, location: CircuitLocation): Promise<Tablet> {
  return (await readDescription(client, location, await readBareTablet(client, location))).tablet;
}

/** One tick, evaluated by the processor itself. */
export async function stepOnChain(
  client: Client,
  location: CircuitLocation,
  state: Uint8Array,
  inputs: Uint8Array,
): Promise<StepResult> {
  const args = [location.id, toHex(state), toHex(inputs)] as const;
  const [newState, outputs] = await fromProcessor(client, location, () =>
    client.readContract({ address: addressOf(location), abi: processorAbi, functionName: "step", args }),
  );
  return { newState: hexToBytes(newState), outputs: hexToBytes(outputs) };
}
