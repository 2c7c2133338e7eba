import { stopRequested } from "../stop.ts";

/** A signal for Ctrl-C and the like. Tools and judges have process groups of their own, which a terminal misses. */
export function cancellation(): AbortSignal {
  const controller = new AbortController();
  void stopRequested().then(() => controller.abort());
  return controller.signal;
}
