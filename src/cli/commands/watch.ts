import { setTimeout as delay } from "node:timers/promises";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { Client } from "../../chain/connect.ts";
import type { Contracts } from "../../chain/contracts.ts";
import { NodeError } from "../../chain/errors.ts";
import { NATIVE, parseAmount, readToken, type Token } from "../../chain/tokens.ts";
import { parseAddress } from "../../chain/values.ts";
import { TabletError, within } from "../../errors.ts";
import { createLog } from "../../watcher/events.ts";
import { exitStatus, type Price, watch, type WatchEvent, watchOnce, type WatchOptions } from "../../watcher/index.ts";
import { allContractsFor, partyAddress, signerFor, type SignerOptions, withSigner } from "../chain-options.ts";
import { type ContractOptions, duration, withContracts, withRpc } from "../options.ts";
import { report } from "../output.ts";

type Passed = Pick<WatchOptions, "only" | "settle" | "interval" | "stuckAfter" | "timeout">;

interface Options extends ContractOptions, SignerOptions, Passed {
  once?: boolean;
  reportOnly?: boolean;
  client?: string[];
  price?: string[];
  reserve?: string;
  budget?: string;
}

const RECONNECT_MS = 2_000;

const collect = (text: string, earlier: string[] = []): string[] => [...earlier, text];

/** A parser for durations above zero and up to `most`. */
function upTo(most: string): (text: string) => number {
  return (text) => {
    if (duration(text) > 0 && duration(text) <= duration(most)) return duration(text);
    throw new InvalidArgumentError(`Expected a duration above 0 and of at most ${most}.`);
  };
}

async function parsePrice(client: Client, coin: Token, text: string): Promise<Price> {
  const parts = text.split("=");
  if (parts.length !== 2) throw new TabletError("--price: write the token's address, = and its worth, as 0x…=0.002");
  const [address, wei] = within("--price", () => [parseAddress(parts[0]), parseAmount(parts[1], coin)] as const);
  return { token: await readToken(client, address), wei };
}

async function prepare(options: Options): Promise<[Contracts[], WatchOptions]> {
  const contracts = await allContractsFor(options);
  const [{ client }] = contracts;
  const coin = await readToken(client, NATIVE);
  const [reserve, budget] = (["reserve", "budget"] as const).map((name) => {
    const text = options[name];
    return text === undefined ? undefined : within(`--${name}`, () => parseAmount(text, coin));
  });
  const clients = options.client
    ?.flatMap((list) => list.split(","))
    .map((it) => partyAddress(client, "--client", it.trim()));
  const prices = await Promise.all((options.price ?? []).map((text) => parsePrice(client, coin, text)));
  const signer = options.reportOnly ? undefined : await signerFor(client, options);
  return [contracts, { ...options, signer, clients, prices, reserve, budget }];
}

function describeEvent({ time, event, level, job, message }: WatchEvent): string {
  const name = level === "alarm" ? "ALARM" : event;
  return `${time.slice(0, 19)}Z ${name.padEnd(10)} ${job ? `job ${job}: ` : ""}${message}`;
}

async function run(options: Options): Promise<void> {
  const onEvent = (event: WatchEvent): void => report(options, event, describeEvent(event));
  if (options.once) {
    const [contracts, settings] = await prepare(options);
    process.exitCode = exitStatus(await watchOnce(contracts, { ...settings, onEvent }));
    return;
  }
  // Nothing is left to save, and the next run picks up any transaction on its way.
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(0));
  const log = createLog(onEvent);
  for (;;) {
    // After a reboot the node may well come up later than the watcher.
    const prepared = await prepare(options).catch((error: unknown) => {
      if (!(error instanceof NodeError)) throw error;
      log.remind("alarm", `waiting for the node: ${error.message}`, { reason: "node" });
    });
    if (prepared) return watch(prepared[0], { ...prepared[1], onEvent });
    await delay(RECONNECT_MS);
  }
}

export function register(command: Command): void {
  command
    .option("--once", "deal with the claims that are open now, and end")
    .option("--client <address>", "serve this client first, whatever the bounty (repeatable)", collect)
    .option("--only", "look at no jobs but those of the named clients and the signer")
    .addOption(new Option("--report-only", "send nothing; needs no key").conflicts("settle"))
    .option("--settle", "also settle honest claims whose window is over")
    .option("--reserve <amount>", "native coin kept for the named clients (default: 10 million gas)")
    .option("--budget <amount>", "native coin a day for others' claims in tokens with no price (default: none)")
    .option("--price <token=amount>", "a token's worth in the native coin (repeatable)", collect)
    .option("--interval <duration>", "between passes (default: 15s, or 1s on a development chain)", upTo("30m"))
    .option("--stuck-after <duration>", "when to replace a transaction (default: 60s, or 5s)", upTo("30m"))
    .option("--timeout <duration>", "when --once gives up without progress (default: 4 times that)", upTo("7d"));
  withSigner(withContracts(withRpc(command))).action(run);
  for (const option of command.options) if (option.long === "--json") option.description = "log one JSON object a line";
}
