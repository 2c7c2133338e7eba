import type { Address } from "viem";
import { type Client, DEV_CHAIN_ID } from "../chain/connect.ts";
import type { Contracts } from "../chain/contracts.ts";
import type { Signer } from "../chain/send.ts";
import type { Token } from "../chain/tokens.ts";
import { TabletError } from "../errors.ts";
import type { WatchEvent } from "./events.ts";

/** One deployment, or several on one chain, such as those of two releases. */
export type Watched = Contracts | readonly Contracts[];

/** The connection to what is watched. */
export function clientOf(watched: Watched): Client {
  const [first, ...rest] = [watched].flat();
  if (first && rest.every(({ client }) => client.chain.id === first.client.chain.id)) return first.client;
  throw new TabletError("a watcher needs one or more deployments, all on one chain");
}

/** What one whole token is worth, in wei. */
export interface Price {
  token: Token;
  wei: bigint;
}

/** How to watch. Amounts are in wei, and times in seconds. */
export interface WatchOptions {
  /** Who sends the transactions. Without one, the watcher only reports. */
  signer?: Signer;
  /** Served first, whatever the bounty. The signer always counts as one. */
  clients?: readonly Address[];
  /** Looks at no jobs but those of `clients` and the signer. */
  only?: boolean;
  /** Also settles honest claims whose window is over. */
  settle?: boolean;
  /** The balance that only the clients' jobs may use. */
  reserve?: bigint;
  /** The most to spend in a day on others' jobs with no bounty of known worth. Without it, none is challenged. */
  budget?: bigint;
  /** The folder in which what was spent of the budget is kept. By default `TABLET_HOME`, or `~/.agent-tablet`. */
  home?: string;
  prices?: readonly Price[];
  /** Between passes. */
  interval?: number;
  /** How long a transaction may wait before it is replaced. */
  stuckAfter?: number;
  /** How long `watchOnce` goes on without progress. */
  timeout?: number;
  onEvent?: (event: WatchEvent) => void;
  /** Stops the watcher once the requests under way have ended. */
  signal?: AbortSignal;
}

/** The options' times in milliseconds, with the defaults for this chain. */
export function timesOf(client: Client, options: WatchOptions): Record<"interval" | "stuckAfter" | "timeout", number> {
  const dev = client.chain.id === DEV_CHAIN_ID;
  const { interval = dev ? 1 : 15, stuckAfter = dev ? 5 : 60, timeout = 4 * stuckAfter } = options;
  return { interval: interval * 1000, stuckAfter: stuckAfter * 1000, timeout: timeout * 1000 };
}
