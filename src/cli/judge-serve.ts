import type { Command } from "commander";
import { parseAddress } from "../chain/values.ts";
import { within } from "../errors.ts";
import { contractsFor, signerFor, type SignerOptions, withSigner } from "./chain-options.ts";
import { type DataOptions, withData } from "./data-options.ts";
import { type ContractOptions, wholeNumber, withContracts, withRpc } from "./options.ts";
import { note, report } from "./output.ts";
import { repeated, sandboxOptionsOf, size, type StrangerOptions, withSandbox } from "./sandbox-options.ts";
import { stopRequested } from "./stop.ts";

interface Options extends ContractOptions, SignerOptions, DataOptions, StrangerOptions {
  port: number;
  host?: string;
  url?: string;
  wallet?: string;
  client?: string[];
  concurrency?: number;
  storage?: number;
}

async function serve(options: Options): Promise<void> {
  const [{ serveJudge }, contracts] = await Promise.all([import("../judge/service/server.ts"), contractsFor(options)]);
  const { port, host, url, concurrency, storage, wallet } = options;
  const stopped = stopRequested();
  const service = await serveJudge({
    ...{ contracts, port, host, url, concurrency, storage, directory: options.data, log: note },
    judge: await signerFor(contracts.client, options),
    wallet: wallet === undefined ? undefined : within("--wallet", () => parseAddress(wallet)),
    clients: options.client?.map((text) => within("--client", () => parseAddress(text))),
    sandbox: sandboxOptionsOf(options),
  });
  const { id: chainId } = contracts.client.chain;
  report(options, { url: service.url, judge: service.judge, chainId }, [
    `Listening on ${service.url}`,
    `It judges as ${service.judge} on chain ${chainId}.`,
  ]);
  if (host && !url)
    note("note: other machines can use the service only over HTTPS; put a proxy before it, and give --url");
  await stopped;
  await service.close();
}

export function registerServe(parent: Command): void {
  const command = parent
    .command("serve")
    .description("hold tasks, grade submissions in a sandbox, and release work once it is paid for")
    .option("--port <n>", "the port; 0 for any", wholeNumber(0, 65_535), 8600)
    .option("--host <address>", "where to listen (default: loopback)")
    .option("--url <url>", "the HTTPS address at which the parties reach it, through a proxy")
    .option("--wallet <address>", "judge as this smart wallet, which the key signs for")
    .option("--client <address>", "take jobs only from this client; repeat it for others", repeated)
    .option("--concurrency <n>", "jobs to grade at once (default: the cores, and at least 4)", wholeNumber(1))
    .option("--storage <size>", "of tasks and work, of which one client may fill a quarter (default: 20GB)", size);
  withSandbox(withSigner(withContracts(withData(withRpc(command))))).action(serve);
}
