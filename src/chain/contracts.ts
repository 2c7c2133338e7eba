import { type Address, concat, createTestClient, custom, type Hex, isAddressEqual, zeroHash } from "viem";
import { RefusedError, TabletError } from "../errors.ts";
import { type Client, DEV_CHAIN_ID } from "./connect.ts";
import { explained } from "./errors.ts";
import { registryAbi } from "./generated/abi.ts";
import { type Addresses, addressesOf, creationCodes, type Release, RELEASES } from "./releases.ts";
import { type Sent, sendCreation, type Signer } from "./send.ts";

/** One deployment whose code has been checked, and the connection to it. */
export interface Contracts extends Addresses {
  client: Client;
  release: Release;
}

/** An address has no code, or none of ours. */
export class NotDeployedError extends TabletError {
  override name = "NotDeployedError";
}

/** The standard CREATE2 proxy, which most chains have. It takes a salt and creation code, and has no owner. */
const PROXY: Address = "0x4e59b44847b379578588920cA78FbF26c0B4956C";
const PROXY_CODE: Hex =
  "0x7fffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffe03601600081602082378035828234f58015156039578182fd5b8082525050506014600cf3";
/** Creation code that returns the 69 bytes which follow it. */
const PROXY_CONSTRUCTOR: Hex = "0x604580600a5f395ff300";

async function hasCode(client: Client, address: Address): Promise<boolean> {
  return (await explained(() => client.getCode({ address }))) !== undefined;
}

async function ifComplete(contracts: Contracts): Promise<Contracts | undefined> {
  const { client, registry, escrow, anchors } = contracts;
  const found = await Promise.all([registry, escrow, anchors].map((address) => hasCode(client, address)));
  return found.includes(false) ? undefined : contracts;
}

/** Where the newest release is on every chain that has the standard CREATE2 proxy. */
export function standardAddresses(): Addresses {
  return addressesOf(RELEASES[0], PROXY);
}

/** The contracts at the standard addresses, if someone has deployed them on this chain. */
export function standardContracts(client: Client): Promise<Contracts | undefined> {
  return ifComplete({ client, release: RELEASES[0], ...standardAddresses() });
}

/** Whether the chain has the standard proxy. A development chain that lacks it is given it. */
async function hasProxy(client: Client): Promise<boolean> {
  if (await hasCode(client, PROXY)) return true;
  if (client.chain.id !== DEV_CHAIN_ID) return false;
  const node = createTestClient({ mode: "hardhat", transport: custom(client, { retryCount: 0 }) });
  await explained(() => node.setCode({ address: PROXY, bytecode: PROXY_CODE }));
  return true;
}

/** What {@link deployContracts} did. It sends nothing for a contract that is there already. */
export interface Launch {
  contracts: Contracts;
  transactions: Sent[];
  gas: number;
}

/**
 * Deploys whichever of the registry, the escrow and the anchors the chain lacks, at the standard addresses. With
 * `separate`, or on a chain without the standard proxy, a copy of the proxy gives them addresses of their own.
 * @example const { contracts } = await deployContracts(signer);
 */
export async function deployContracts(signer: Signer, { separate = false } = {}): Promise<Launch> {
  const { client } = signer;
  const transactions: Sent[] = [];
  let launcher = PROXY;
  if (separate || !(await hasProxy(client))) {
    transactions.push(await sendCreation(signer, concat([PROXY_CONSTRUCTOR, PROXY_CODE])));
    launcher = transactions[0].receipt.contractAddress as Address;
  }
  const contracts = { client, release: RELEASES[0], ...addressesOf(RELEASES[0], launcher) };
  for (const [name, code] of Object.entries(creationCodes(contracts.registry))) {
    const address = contracts[name as keyof Addresses];
    if (await hasCode(client, address)) continue;
    try {
      transactions.push(await sendCreation(signer, concat([zeroHash, code]), launcher));
    } catch (error) {
      // Anyone may deploy the same code first, and the result is the same.
      if (!(error instanceof RefusedError) || !(await hasCode(client, address))) throw error;
    }
  }
  return { contracts, transactions, gas: transactions.reduce((sum, { gas }) => sum + gas, 0) };
}

/**
 * Finds all three contracts from the address of the escrow or the registry, and checks that they are ours, of any
 * release. A CREATE2 address is a hash of the creation code, so a match proves the code and the initial storage alike.
 */
export async function attachContracts(client: Client, address: Address): Promise<Contracts> {
  const where = `${address} on chain ${client.chain.id}`;
  if (!(await hasCode(client, address))) throw new NotDeployedError(`there is no contract at ${where}`);
  const notOurs = new NotDeployedError(
    `the contract at ${where} is not this release's escrow or registry, nor an earlier one's`,
  );
  const launcher = await explained(() =>
    client.readContract({ address, abi: registryAbi, functionName: "launcher" }),
  ).catch((error: unknown) => {
    throw error instanceof RefusedError ? notOurs : error;
  });
  for (const release of RELEASES) {
    const addresses = addressesOf(release, launcher);
    if (!isAddressEqual(address, addresses.escrow) && !isAddressEqual(address, addresses.registry)) continue;
    const contracts = await ifComplete({ client, release, ...addresses });
    if (contracts) return contracts;
  }
  throw notOurs;
}
