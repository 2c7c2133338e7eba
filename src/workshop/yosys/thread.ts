import { once } from "node:events";
import type { Worker } from "node:worker_threads";
import { messageOf, TabletError } from "../../errors.ts";
import { startWorker } from "../threads.ts";
import type { YosysReply, YosysRequest } from "./worker.ts";

const MAX_TIMER_MS = 2 ** 31 - 1;

/** A thread that has yosys loaded and nothing to do. It does not keep the process alive. */
let idle: Worker | undefined;

/**
 * Runs a script in a sandbox that holds only the request's files, or gives undefined if `seconds` pass or `stop` fires.
 * yosys runs in a thread because nothing else can stop it, and a `for` loop in Verilog may never end.
 * It is loaded on first use. Users' text must be checked before it goes into a script.
 */
export async function askYosys(
  request: YosysRequest,
  seconds: number,
  stop?: AbortSignal,
): Promise<YosysReply | undefined> {
  const worker = idle ?? startWorker(import.meta.url);
  const timer = AbortSignal.timeout(Math.min(Math.max(0, Math.ceil(1000 * seconds)), MAX_TIMER_MS));
  idle = undefined;
  worker.ref();
  worker.postMessage(request);
  try {
    const signal = stop ? AbortSignal.any([timer, stop]) : timer;
    const [reply] = (await once(worker, "message", { signal })) as [YosysReply];
    worker.unref();
    if (idle) void worker.terminate();
    idle ??= worker;
    return reply;
  } catch (error) {
    await worker.terminate();
    if (timer.aborted || stop?.aborted) return undefined;
    throw new TabletError(`yosys gave up, perhaps on too large a design (${messageOf(error)})`);
  }
}
