import type { Command } from "commander";
import { chainTime, connect, DEV_CHAIN_ID, LOCAL_RPC } from "../../chain/connect.ts";
import { devAccount, skipTime } from "../../chain/dev.ts";
import { startChain } from "../../devnet/anvil.ts";
import { TabletError } from "../../errors.ts";
import { formatDuration, formatTime } from "../../format.ts";
import { type ContractOptions, duration, wholeNumber, withJson, withRpc } from "../options.ts";
import { type OutputOptions, report } from "../output.ts";
import { stopRequested } from "../stop.ts";

const SHOWN_ACCOUNTS = 5;

async function run(options: OutputOptions & { port: number }): Promise<void> {
  const stop = stopRequested();
  const chain = await startChain(options);
  const accounts = Array.from({ length: SHOWN_ACCOUNTS }, (_, index) => devAccount(index).address);
  report(options, { url: chain.url, chainId: DEV_CHAIN_ID, accounts }, [
    `Local chain ${DEV_CHAIN_ID} is running at ${chain.url}. Stop it with Ctrl-C; it keeps nothing.`,
    ...accounts.map((address, index) => `  --account ${index}  ${address}`),
    `Next, in another terminal: tablet deploy agents-v3${chain.url === LOCAL_RPC ? "" : ` --rpc ${chain.url}`}`,
  ]);
  const asked = await Promise.race([stop.then(() => true), chain.ended.then(() => false)]);
  await chain.stop();
  if (!asked) throw new TabletError("the local chain ended by itself");
}

export function register(command: Command): void {
  withJson(command)
    .option("--port <n>", "the port, or 0 for a free one", wholeNumber(0, 65_535), Number(new URL(LOCAL_RPC).port))
    .allowExcessArguments(false)
    .action(run);

  withRpc(command.command("skip"))
    .description("move a development chain's clock on, such as past a claim's window")
    .argument("<duration>", "such as 2h or 7d", duration)
    .action(async (seconds: number, _: unknown, skip: Command) => {
      const options = skip.optsWithGlobals<ContractOptions & { port: number }>();
      const portGiven = command.getOptionValueSource("port") === "cli";
      const client = await connect(portGiven ? `http://127.0.0.1:${options.port}` : options.rpc);
      await skipTime(client, seconds);
      const time = await chainTime(client);
      report(options, { time }, `Skipped ${formatDuration(seconds)}. On chain it is now ${formatTime(time)}.`);
    });
}
