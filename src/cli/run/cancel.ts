/** A signal for Ctrl-C and the like. Tools and judges have process groups of their own, which a terminal misses. */
export function cancellation(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, () => controller.abort());
  return controller.signal;
}
