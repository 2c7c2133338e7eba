import { once } from "node:events";

/** Settles when the user or the system asks the process to end. */
export function stopRequested(): Promise<unknown> {
  return Promise.race(["SIGINT", "SIGTERM", "SIGHUP"].map((signal) => once(process, signal)));
}

/** The same as a signal. Tools and judges have process groups of their own, which a terminal misses. */
export function cancellation(): AbortSignal {
  const controller = new AbortController();
  void stopRequested().then(() => controller.abort());
  return controller.signal;
}
