import ms from "ms";

/** The seconds that a proof or an exploration may take unless told otherwise. */
export const DEFAULT_TIMEOUT = 120;

/** A limit on time. When it passes, the work fails with an error: it never counts as a yes. */
export interface Timeout {
  /** Seconds. Default: {@link DEFAULT_TIMEOUT}. */
  timeout?: number;
}

/** The moment, on the clock of `performance.now()`, that is `seconds` from now. */
export function deadlineIn(seconds = DEFAULT_TIMEOUT): number {
  return performance.now() + 1000 * seconds;
}

/** A rounded duration in words: `2 minutes`. */
export function describeSeconds(seconds: number): string {
  return ms(Math.round(1000 * seconds), { long: true });
}
