import type { Signal } from "@preact/signals";
import { messageOf } from "../../src/errors.ts";

/** The last answer of a node, and what has gone wrong since. */
export interface Reading<T> {
  value?: T;
  problem?: string;
  /** The next answer is overdue. */
  slow?: boolean;
}

const SLOW_MS = 3_000;
const RETRY_MS = 4_000;

/**
 * Tries until `reading` has a value, and with `everyMs` keeps it up to date.
 * @returns what stops it; an answer that comes later is dropped
 */
export function keepReading<T>(
  reading: Signal<Reading<T>>,
  read: (last: T | undefined) => Promise<T>,
  everyMs?: number,
): () => void {
  let stopped = false;
  let timer: ReturnType<typeof setTimeout>;
  async function poll(): Promise<void> {
    const last = reading.peek();
    timer = setTimeout(() => (reading.value = { ...last, slow: true }), SLOW_MS);
    const next: Reading<T> = await read(last.value).then(
      (value) => ({ value }),
      (error: unknown) => ({ value: last.value, problem: messageOf(error) }),
    );
    if (stopped) return;
    clearTimeout(timer);
    reading.value = next;
    const wait = next.problem ? RETRY_MS : everyMs;
    if (wait !== undefined) timer = setTimeout(() => void poll(), wait);
  }
  void poll();
  return () => {
    stopped = true;
    clearTimeout(timer);
  };
}
