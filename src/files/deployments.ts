import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Address, Hex } from "viem";
import { type Client, DEV_CHAIN_ID } from "../chain/connect.ts";
import {
  type Addresses,
  attachContracts,
  type Contracts,
  deployContracts,
  NotDeployedError,
} from "../chain/contracts.ts";
import { checkStorable, fetchTablet, type Stored, storeTablet } from "../chain/registry.ts";
import type { Sent, Signer } from "../chain/send.ts";
import { parseAddress } from "../chain/values.ts";
import { TabletError, within } from "../errors.ts";
import { toHex } from "../netlist/bits.ts";
import { parseTabletJson } from "../netlist/file.ts";
import { checkFormat, type Format, isObject, type JsonObject, textOf } from "../netlist/json.ts";
import { createTablet, type Tablet } from "../netlist/tablet.ts";
import { readJsonWith, writeFileWhole } from "./io.ts";

export const DEPLOYMENT_FORMAT: Format = { format: "agent-tablet/deployment", version: 1 };

/** Where the contracts are: at an address that the user names, or else in the record under `cwd`. */
export interface Whereabouts {
  escrow?: string;
  registry?: string;
  cwd?: string;
}

interface DeploymentRecord extends Addresses {
  /** By tablet hash: what the chain does not keep, which is the names, and the storing transaction. */
  tablets: Record<string, JsonObject | undefined>;
}

/** The record of a chain: `deployments/<chainId>.json`. */
export function deploymentPath(client: Client, { cwd = "." }: Whereabouts = {}): string {
  return join(cwd, "deployments", `${client.chain.id}.json`);
}

async function readRecord(path: string): Promise<DeploymentRecord | undefined> {
  if (!existsSync(path)) return undefined;
  return readJsonWith(path, (json) => {
    checkFormat(json, DEPLOYMENT_FORMAT);
    const address = (key: string): Address => within(`"${key}"`, () => parseAddress(textOf(json[key])));
    const tablets = isObject(json.tablets) ? (json.tablets as DeploymentRecord["tablets"]) : {};
    return { registry: address("registry"), escrow: address("escrow"), anchors: address("anchors"), tablets };
  });
}

function writeRecord(
  path: string,
  { client, ...addresses }: Contracts,
  tablets: DeploymentRecord["tablets"],
): Promise<void> {
  const json = { ...DEPLOYMENT_FORMAT, chainId: client.chain.id, ...addresses, tablets };
  return writeFileWhole(path, `${JSON.stringify(json, null, 2)}\n`);
}

/**
 * Finds our contracts and checks their code. A record that the chain no longer bears out is an error.
 * @example const contracts = await findContracts(await connect());
 */
export async function findContracts(client: Client, where: Whereabouts = {}): Promise<Contracts> {
  const named = (["escrow", "registry"] as const).flatMap((key) => {
    const text = where[key];
    return text ? { key, address: within(`the ${key}`, () => parseAddress(text)) } : [];
  });
  if (named.length > 0) {
    const contracts = await attachContracts(client, named[0].address);
    const wrong = named.find(({ key, address }) => address !== contracts[key]);
    if (wrong) throw new TabletError(`${wrong.address} is not the ${wrong.key}; that is ${contracts[wrong.key]}`);
    return contracts;
  }
  const path = deploymentPath(client, where);
  const record = await readRecord(path);
  if (!record)
    throw new NotDeployedError(`there is no ${path}; run "tablet deploy", or name the contracts with --escrow`);
  return attachContracts(client, record.escrow).catch((error: unknown) => {
    if (!(error instanceof NotDeployedError)) throw error;
    const advice =
      client.chain.id === DEV_CHAIN_ID
        ? `If the local chain was restarted, run "tablet deploy" again`
        : "Check the RPC; to start afresh, move the record away";
    throw new NotDeployedError(`${path} is stale: ${error.message}. ${advice}`);
  });
}

/** What {@link deployTablet} did. */
export interface Deployment extends Stored {
  contracts: Contracts;
  /** The transaction that deployed the contracts, if they were not there yet. */
  launch?: Sent;
  /** Whether a stale record of a development chain was replaced. */
  replacedStale: boolean;
  /** The transaction that stored the tablet, now or as recorded earlier. */
  hash: Hex | null;
}

/** Stores a tablet, deploying the contracts first if there are none, and keeps the record. */
export async function deployTablet(signer: Signer, tablet: Tablet, where: Whereabouts = {}): Promise<Deployment> {
  checkStorable(tablet);
  const { client } = signer;
  const path = deploymentPath(client, where);
  const hadRecord = existsSync(path);
  let launch: Sent | undefined;
  const contracts = await findContracts(client, where).catch(async (error: unknown) => {
    // On a real chain a record may be all that leads to money, so only a development chain's is ever replaced.
    const replaceable = !hadRecord || client.chain.id === DEV_CHAIN_ID;
    if (!(error instanceof NotDeployedError) || !replaceable || where.escrow || where.registry) throw error;
    const deployed = await deployContracts(signer);
    launch = deployed;
    await writeRecord(path, deployed.contracts, {});
    return deployed.contracts;
  });

  const stored = await storeTablet(contracts, signer, tablet);
  const record = await readRecord(path);
  const ours = record?.escrow === contracts.escrow;
  const recorded = ours ? (record.tablets[tablet.hash]?.transaction as Hex | undefined) : undefined;
  const hash = stored.transactions.at(-1)?.hash ?? recorded ?? null;
  const entry = { id: Number(stored.id), transaction: hash, name: tablet.name, ...tablet.pins };
  if (ours) await writeRecord(path, contracts, { ...record.tablets, [tablet.hash]: entry });
  return { ...stored, contracts, launch, replacedStale: hadRecord && launch !== undefined, hash };
}

/** Reads a tablet from the registry, and gives it the names that it was deployed with if the record has them. */
export async function fetchNamedTablet(contracts: Contracts, hash: Hex, where: Whereabouts = {}): Promise<Tablet> {
  const tablet = await fetchTablet(contracts, hash);
  const path = deploymentPath(contracts.client, where);
  const names = (await readRecord(path))?.tablets[hash];
  const { nIn, nOut, netlist } = tablet;
  return names
    ? within(path, () => createTablet(parseTabletJson({ ...names, nIn, nOut, netlist: toHex(netlist) })))
    : tablet;
}
