import { type Command, InvalidArgumentError, Option } from "commander";
import ms, { type StringValue } from "ms";
import type { Whereabouts } from "../files/deployments.ts";
import type { LoadOptions } from "../files/tablets.ts";
import { BUNDLED_NAMES } from "../netlist/known.ts";
import type { OutputOptions } from "./output.ts";

/** What {@link withTabletOptions} gives an action. It can be passed straight to `loadTablet`. */
export type TabletOptions = LoadOptions & OutputOptions;

/** What {@link withContracts} and {@link withRpc} give an action. */
export interface ContractOptions extends Whereabouts, OutputOptions {
  rpc?: string;
}

/** Help for a `TABLET` argument. */
export const TABLET_HELP = `${BUNDLED_NAMES.join(", ")}, a tablet file, a rule file, or ADDRESS:ID`;

/** A parser for whole numbers from `least` to `most`. */
export function wholeNumber(least = 0, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text.trim()) && Number(text) >= least && Number(text) <= most) return Number(text);
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
    throw new InvalidArgumentError(`Expected a whole number ${range}.`);
  };
}

/** Parses a duration such as `90s`, `24h` or `7d` into seconds. A bare number other than 0 is ambiguous. */
export function duration(text: string): number {
  if (text.trim() === "0") return 0;
  const millis = /^[\d.]+ *[a-z]+$/i.test(text.trim()) ? ms(text.trim() as StringValue) : NaN;
  if (!Number.isFinite(millis))
    throw new InvalidArgumentError("Expected a duration with a unit, such as 90s, 24h or 7d.");
  return millis / 1000;
}

/** Adds `--json`. */
export function withJson(command: Command): Command {
  return command.option("--json", "print one JSON object");
}

/** Adds `--rpc` and `--json`. */
export function withRpc(command: Command): Command {
  return withJson(command).addOption(
    new Option("--rpc <url>", "the node (default: the local chain on 127.0.0.1:8545)").env("TABLET_RPC"),
  );
}

/** Adds the flags that name the contracts when there is no deployment record. */
export function withContracts(command: Command): Command {
  return command
    .addOption(new Option("--escrow <address>", "the escrow, in place of the deployment record").env("TABLET_ESCROW"))
    .option("--registry <address>", "the registry, in place of the deployment record");
}

/** Adds the pin counts and names that a bare netlist needs. */
export function withPinCounts(command: Command): Command {
  return command
    .option("--n-in <count>", "inputs, for a file that holds only bytes", wholeNumber())
    .option("--n-out <count>", "outputs, for a file that holds only bytes", wholeNumber())
    .option("--pin-file <file>", "pin names from TapeOut's other tools (default: NAME.pins.json beside the file)");
}

/** Adds everything that a command needs to load a tablet and print a result. */
export function withTabletOptions(command: Command): Command {
  return withRpc(withPinCounts(command));
}
