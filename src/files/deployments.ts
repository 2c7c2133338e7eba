import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Address, Hex } from "viem";
import { type Client, DEV_CHAIN_ID } from "../chain/connect.ts";
import {
  attachContracts,
  type Contracts,
  deployContracts,
  type Launch,
  NotDeployedError,
  standardAddresses,
  standardContracts,
} from "../chain/contracts.ts";
import { hasDescription } from "../chain/description.ts";
import { checkStorable, fetchPublishedTablet, type Stored, storeTablet } from "../chain/registry.ts";
import { type Addresses, RELEASES } from "../chain/releases.ts";
import type { Signer } from "../chain/send.ts";
import { parseAddress } from "../chain/values.ts";
import { TabletError, within } from "../errors.ts";
import { toHex } from "../netlist/bits.ts";
import { parseTabletJson } from "../netlist/file.ts";
import { checkFormat, type Format, isObject, type JsonObject, textOf } from "../netlist/json.ts";
import { createTablet, type Tablet } from "../netlist/tablet.ts";
import { readJsonWith, writeFileWhole } from "./io.ts";

/** Version 1 is the same without `earlier`. */
export const DEPLOYMENT_FORMAT: Format = { format: "agent-tablet/deployment", version: 2 };

/** Where the contracts are: at an address that the user names, or else at the standard one and in the record under `cwd`. */
export interface Whereabouts {
  escrow?: string;
  registry?: string;
  cwd?: string;
}

/** One deployment in a record. */
interface Entry extends Addresses {
  /** By tablet hash: its names, and the transaction that stored it. */
  tablets: Record<string, JsonObject | undefined>;
}

/** The record of a chain: `deployments/<chainId>.json`. */
export function deploymentPath(client: Client, { cwd = "." }: Whereabouts = {}): string {
  return join(cwd, "deployments", `${client.chain.id}.json`);
}

function parseEntry(json: unknown): Entry {
  if (!isObject(json)) throw new TabletError(`"earlier" must be a list of deployments`);
  const address = (key: string): Address => within(`"${key}"`, () => parseAddress(textOf(json[key])));
  const tablets = isObject(json.tablets) ? (json.tablets as Entry["tablets"]) : {};
  return { registry: address("registry"), escrow: address("escrow"), anchors: address("anchors"), tablets };
}

/** The deployments of a record, newest first. */
async function readRecord(path: string): Promise<Entry[]> {
  if (!existsSync(path)) return [];
  return readJsonWith(path, (json) => {
    checkFormat(json, textOf(json.version) === "1" ? { ...DEPLOYMENT_FORMAT, version: 1 } : DEPLOYMENT_FORMAT);
    return [json, json.earlier ?? []].flat().map(parseEntry);
  });
}

function writeRecord(path: string, client: Client, [newest, ...earlier]: Entry[]): Promise<void> {
  const json = { ...DEPLOYMENT_FORMAT, chainId: client.chain.id, ...newest, earlier };
  return writeFileWhole(path, `${JSON.stringify(json, null, 2)}\n`);
}

async function namedContracts(client: Client, where: Whereabouts): Promise<Contracts | undefined> {
  const named = (["escrow", "registry"] as const).flatMap((key) => {
    const text = where[key];
    return text ? { key, address: within(`the ${key}`, () => parseAddress(text)) } : [];
  });
  if (named.length === 0) return undefined;
  const contracts = await attachContracts(client, named[0].address);
  const wrong = named.find(({ key, address }) => address !== contracts[key]);
  if (wrong) throw new TabletError(`${wrong.address} is not the ${wrong.key}; that is ${contracts[wrong.key]}`);
  return contracts;
}

/**
 * The deployments of the record and the standard one, newest first. On a real chain a record may be all that leads to
 * money, so an entry that the chain does not bear out is an error. A development chain forgets, and there it is `stale`.
 */
async function survey(client: Client, path: string): Promise<{ found: Contracts[]; stale?: string }> {
  const found: Contracts[] = [];
  let stale: string | undefined;
  for (const { escrow } of await readRecord(path)) {
    try {
      found.push(await attachContracts(client, escrow));
    } catch (error) {
      if (!(error instanceof NotDeployedError)) throw error;
      stale = `${path} is stale: ${error.message}`;
      if (client.chain.id === DEV_CHAIN_ID) continue;
      throw new NotDeployedError(`${stale}. Check the RPC; to start afresh, move the record away`);
    }
  }
  const recorded = found.some(({ escrow }) => escrow === standardAddresses().escrow);
  const standard = recorded ? undefined : await standardContracts(client);
  return { found: [...found, ...(standard ? [standard] : [])].sort((a, b) => b.release - a.release), stale };
}

/**
 * Every deployment that may hold the user's jobs, newest first, with its code checked: the one that is named, or else
 * the standard one and those of the record. There is at least one.
 * @example const { contracts, job } = await findJob(await findAllContracts(client), id);
 */
export async function findAllContracts(client: Client, where: Whereabouts = {}): Promise<Contracts[]> {
  const named = await namedContracts(client, where);
  if (named) return [named];
  const path = deploymentPath(client, where);
  const { found, stale } = await survey(client, path);
  if (found.length > 0) return found;
  throw new NotDeployedError(
    stale
      ? `${stale}. If the local chain was restarted, run "tablet deploy" again`
      : `chain ${client.chain.id} has no contracts at the standard address, and there is no ${path}; run "tablet deploy", or name the escrow`,
  );
}

/**
 * The contracts for new jobs and tablets: the first of {@link findAllContracts}.
 * @example const contracts = await findContracts(await connect());
 */
export async function findContracts(client: Client, where: Whereabouts = {}): Promise<Contracts> {
  return (await findAllContracts(client, where))[0];
}

/** What {@link deployTablet} did. */
export interface Deployment extends Stored {
  contracts: Contracts;
  /** The deployment of the contracts, if they were not there yet. */
  launch?: Launch;
  /** Whether a stale record of a development chain was replaced. */
  replacedStale: boolean;
  /** The transaction that stored the tablet, now or as recorded earlier. */
  hash: Hex | null;
}

/** Deploys the newest release unless the chain has it, and records it ahead of the earlier ones. */
async function newestContracts(
  signer: Signer,
  path: string,
): Promise<Pick<Deployment, "contracts" | "launch" | "replacedStale">> {
  const { found, stale } = await survey(signer.client, path);
  const launch = found[0]?.release === RELEASES[0] ? undefined : await deployContracts(signer);
  const all = launch ? [launch.contracts, ...found] : found;
  const record = await readRecord(path);
  const entries = all.map(({ registry, escrow, anchors }) => {
    const kept = found.some((live) => live.escrow === escrow) && record.find((entry) => entry.escrow === escrow);
    return kept || { registry, escrow, anchors, tablets: {} };
  });
  await writeRecord(path, signer.client, entries);
  return { contracts: all[0], launch, replacedStale: stale !== undefined };
}

/** Stores a tablet in the named contracts, or else in the newest release, which it deploys if need be. It keeps the record. */
export async function deployTablet(signer: Signer, tablet: Tablet, where: Whereabouts = {}): Promise<Deployment> {
  checkStorable(tablet);
  const path = deploymentPath(signer.client, where);
  const named = await namedContracts(signer.client, where);
  const chosen = named ? { contracts: named, replacedStale: false } : await newestContracts(signer, path);

  const stored = await storeTablet(chosen.contracts, signer, tablet);
  const record = await readRecord(path);
  const entry = record.find(({ escrow }) => escrow === chosen.contracts.escrow);
  const hash =
    stored.transactions.at(-1)?.hash ?? (entry?.tablets[tablet.hash]?.transaction as Hex | undefined) ?? null;
  if (entry) {
    entry.tablets[tablet.hash] = {
      id: Number(stored.id),
      transaction: hash,
      name: tablet.name,
      ...tablet.pins,
      legend: tablet.legend,
    };
    await writeRecord(path, signer.client, record);
  }
  return { ...stored, ...chosen, hash };
}

/** Reads a tablet from the registry, with what `publisher` published, or else with the names in the record. */
export async function fetchNamedTablet(
  contracts: Contracts,
  hash: Hex,
  where: Whereabouts = {},
  publisher?: Address,
): Promise<Tablet> {
  const tablet = await fetchPublishedTablet(contracts, hash, publisher);
  if (hasDescription(tablet)) return tablet;
  const path = deploymentPath(contracts.client, where);
  const names = (await readRecord(path)).find(({ tablets }) => tablets[hash])?.tablets[hash];
  const { nIn, nOut, netlist } = tablet;
  return names
    ? within(path, () => createTablet(parseTabletJson({ ...names, nIn, nOut, netlist: toHex(netlist) })))
    : tablet;
}
