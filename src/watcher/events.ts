import type { Hex } from "viem";
import type { JobStatus } from "../chain/jobs.ts";

/** Every event with its level. An `alarm` needs a person. */
const LEVELS = {
  started: "info",
  honest: "info",
  bad: "warn",
  skipped: "warn",
  sent: "info",
  replaced: "warn",
  cancelled: "warn",
  challenged: "info",
  settled: "info",
  reverted: "warn",
  closed: "info",
  reopened: "warn",
  final: "info",
  alarm: "alarm",
  recovered: "info",
  summary: "info",
} as const;

export type WatcherEventName = keyof typeof LEVELS;

/** Why a transaction is not sent. */
export type SkipReason = "report-only" | "bounty" | "token" | "budget" | "reserve" | "funds";
/** What an alarm is about. */
export type AlarmReason = "node" | "stale" | "finality" | "trace" | "send" | "stuck" | "funds" | "paid";

/** What keeps a watcher from saying that no bad claim stands. */
export interface Outstanding {
  /** Bad claims that are left alone. */
  skipped: number;
  /** Claims whose replay or transaction failed in this pass. */
  failed: number;
  /** Claims that wait for their turn, for a transaction to be mined, or for its confirmations. */
  pending: number;
  /** Bad claims that someone settled, since the start. */
  lost: number;
}

/** Where things stand after a pass. */
export interface Summary extends Outstanding {
  block: number;
  /** The open claims that the watcher covers. */
  claims: number;
  honest: number;
  bad: number;
  /** Claims that were not replayed. They count as neither honest nor bad. */
  unchecked: number;
  /** Bad claims that are closed, but not yet in a finalized block. */
  unfinalized: number;
  /** Whether the node's newest block is too old to show the claims of now. */
  stale: boolean;
  /** Since the start: our challenges and settlements that were mined. */
  challenged: number;
  settled: number;
  /** If clients were named: what is outstanding among their jobs and the signer's. */
  named?: Outstanding;
}

/** What an event may say besides its message. */
export interface Details {
  job?: Hex;
  tick?: number;
  hash?: Hex;
  nonce?: number;
  gas?: number;
  status?: JobStatus;
  reason?: SkipReason | AlarmReason;
}

/** One line of the log. A `summary` has every field of {@link Summary}. */
export interface WatchEvent extends Details, Partial<Summary> {
  time: string;
  level: (typeof LEVELS)[WatcherEventName];
  event: WatcherEventName;
  message: string;
}

/** Where the parts of the watcher report. */
export interface Log {
  say(event: WatcherEventName, message: string, details?: Details | Summary): void;
  /** For a condition that each pass finds again: said at once, and then every {@link REMINDER_MS}. */
  remind(event: "alarm" | "skipped", message: string, details: Details): void;
  /** Says that an alarm is over, if it was raised. */
  recover(message: string, details: Details): void;
}

export const REMINDER_MS = 600_000;

export function createLog(onEvent: (event: WatchEvent) => void = () => {}): Log {
  /** When each standing condition was last said, oldest first. */
  const said = new Map<string, number>();
  const keyOf = (event: WatcherEventName, { job, reason }: Details): string => [event, reason, job].join();
  const say: Log["say"] = (event, message, details) =>
    onEvent({ time: new Date().toISOString(), level: LEVELS[event], event, message, ...details });
  return {
    say,
    remind(event, message, details) {
      for (const [key, time] of said) {
        if (performance.now() - time < REMINDER_MS) break;
        said.delete(key);
      }
      if (said.has(keyOf(event, details))) return;
      said.set(keyOf(event, details), performance.now());
      say(event, message, details);
    },
    recover(message, details) {
      if (said.delete(keyOf("alarm", details))) say("recovered", message, details);
    },
  };
}

/** A summary in plain words. Counts of zero are left out. */
export function describeSummary(summary: Summary): string {
  const counts = (...keys: Exclude<keyof Summary, "named">[]): string =>
    keys.flatMap((key) => (summary[key] ? `${summary[key]} ${key}` : [])).join(", ");
  const open = counts("honest", "bad", "unchecked");
  const sinceStart = counts("challenged", "settled", "lost");
  return [
    `block ${summary.block}: ${open ? `open claims: ${open}` : "no open claims"}`,
    counts("skipped", "failed", "pending", "unfinalized"),
    sinceStart && `so far ${sinceStart}`,
  ]
    .filter(Boolean)
    .join("; ");
}
