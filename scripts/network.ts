// What the `hardhat run` scripts share. They take their arguments from the environment, since Hardhat passes none.
import { network } from "hardhat";
import { type Address, custom, getAddress } from "viem";
import { connectTransport, type Contracts, createSigner, type Job, type Signer } from "../src/chain/index.ts";
import { jobFor } from "../src/cli/chain-options.ts";
import { reportError } from "../src/cli/output.ts";
import { TabletError } from "../src/errors.ts";
import { findAllContracts } from "../src/files/deployments.ts";

/** Runs a script as the first account of the network that `--network` names, and reports errors as `tablet` does. */
export async function runScript(script: (signer: Signer) => Promise<void>): Promise<void> {
  const connection = await network.create();
  try {
    const transport = custom(connection.provider, { retryCount: 0 });
    const client = await connectTransport(transport);
    const [account] = (await connection.provider.request({ method: "eth_accounts" })) as Address[];
    await script(createSigner(client, getAddress(account), { transport }));
  } catch (error) {
    reportError(error, false);
  } finally {
    await connection.close();
  }
}

/** An environment variable that the script cannot do without. */
export function required(name: string, meaning: string): string {
  const value = process.env[name];
  if (!value) throw new TabletError(`set ${name} to ${meaning}`);
  return value;
}

/** The job that `JOB` names, in the escrow of `TABLET_ESCROW` or of the deployment record. */
export async function namedJob({ client }: Signer): Promise<{ contracts: Contracts; job: Job }> {
  const id = required("JOB", "the job's id");
  return jobFor(await findAllContracts(client, { escrow: process.env.TABLET_ESCROW }), id);
}
