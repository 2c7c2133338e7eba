import { extname } from "node:path";
import { Worker } from "node:worker_threads";

/** Starts the `worker` module that stands beside the module at `url`, compiled or not. */
export function startWorker(url: string, workerData?: unknown): Worker {
  // The parent's flags, such as a preload or `--eval`, mean nothing to these threads.
  return new Worker(new URL(`./worker${extname(url)}`, url), { workerData, execArgv: [] });
}
