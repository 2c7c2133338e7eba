import { setTimeout as delay } from "node:timers/promises";
import { ContractRefusedError } from "../chain/errors.ts";
import { messageOf, TabletError } from "../errors.ts";
import { createLog, describeSummary, type Log, REMINDER_MS, type Summary } from "./events.ts";
import { clientOf, timesOf, type Watched, type WatchOptions } from "./options.ts";
import { createWatcher, type Watcher } from "./watcher.ts";

/** The first wait after a failure or a transaction. It doubles while nothing improves. */
const FIRST_WAIT_MS = 100;
/** Passes in a row that may fail, or leave only failures, before `watchOnce` gives up. */
const TRIES = 5;

const sleep = (ms: number, signal?: AbortSignal): Promise<void> => delay(ms, undefined, { signal }).catch(() => {});
const backOff = (tries: number, most: number): number => Math.min(FIRST_WAIT_MS * 2 ** tries, most);

/** A pass, or else the error that ended it, which is also raised as an alarm. */
async function tryPass(watcher: Watcher, log: Log): Promise<Summary | TabletError> {
  try {
    const summary = await watcher.pass();
    log.recover("the node answers again", { reason: "node" });
    return summary;
  } catch (error) {
    const gone = error instanceof ContractRefusedError && error.reason === "NoAnswer";
    const message = `the pass failed: ${gone ? "the node's chain no longer has the escrow" : messageOf(error)}`;
    log.remind("alarm", message, { reason: "node" });
    return new TabletError(message);
  }
}

/**
 * Challenges every bad claim until `signal` stops it. No failure of the node or of a job ends it.
 * @example await watch(contracts, { signer, clients: [client], onEvent: console.log, signal });
 */
export async function watch(watched: Watched, options: WatchOptions = {}): Promise<void> {
  const { signal } = options;
  const { interval } = timesOf(clientOf(watched), options);
  const [watcher, log] = [createWatcher(watched, options), createLog(options.onEvent)];
  let said = { counts: "", time: 0 };
  let failures = 0;
  while (!signal?.aborted) {
    const result = await tryPass(watcher, log);
    if (result instanceof TabletError) {
      await sleep(backOff(failures++, 4 * interval), signal);
      continue;
    }
    failures = 0;
    const counts = JSON.stringify({ ...result, block: 0 });
    if (counts !== said.counts || performance.now() - said.time >= REMINDER_MS) {
      said = { counts, time: performance.now() };
      log.say("summary", describeSummary(result), result);
    }
    await sleep(interval, signal);
  }
}

/**
 * Deals with the open claims, waits for its transactions and their confirmations, and ends. It does not wait for
 * finality, and gives up after `timeout` without progress. Throws if its last pass failed.
 * @example exitStatus(await watchOnce(contracts, { signer })) === 0
 */
export async function watchOnce(watched: Watched, options: WatchOptions = {}): Promise<Summary> {
  const { signal } = options;
  const { interval, timeout } = timesOf(clientOf(watched), options);
  const [watcher, log] = [createWatcher(watched, options), createLog(options.onEvent)];
  // Progress is a new low in what is left, so claims that keep arriving cannot keep this running.
  let best = { left: Infinity, time: performance.now() };
  for (let tries = 1; ; tries++) {
    const result = await tryPass(watcher, log);
    const { pending, failed } = result instanceof TabletError ? { pending: 0, failed: Infinity } : result;
    const left = pending + failed;
    if (left < best.left) [best, tries] = [{ left, time: performance.now() }, 1];
    const waitedOut = performance.now() - best.time > timeout;
    const hopeless = result instanceof TabletError ? best.left === Infinity : pending === 0;
    if (left === 0 || waitedOut || (hopeless && tries >= TRIES) || signal?.aborted) {
      if (result instanceof TabletError) throw result;
      log.say("summary", describeSummary(result), result);
      return result;
    }
    await sleep(backOff(tries - 1, interval), signal);
  }
}

/**
 * 0 if no bad claim stands; 1 if one is left alone or was paid; otherwise 2 if something is unchecked or unfinished.
 * If clients were named, only their jobs count: anyone can make a bad claim that is not worth a challenge.
 */
export function exitStatus(summary: Summary): 0 | 1 | 2 {
  const { skipped, lost, failed, pending } = summary.named ?? summary;
  return skipped || lost ? 1 : failed || pending || summary.stale ? 2 : 0;
}
