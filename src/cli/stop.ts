import { once } from "node:events";

/** Settles when the user or the system asks the process to end. */
export function stopRequested(): Promise<unknown> {
  return Promise.race(["SIGINT", "SIGTERM", "SIGHUP"].map((signal) => once(process, signal)));
}
