/** Tokens, model calls and milliseconds, over an agent and all its subagents. */
export type Spending = Record<"tokens" | "calls" | "time", number>;

export const NOTHING_SPENT: Readonly<Spending> = { tokens: 0, calls: 0, time: 0 };

/** The one budget of a run. */
export interface Budget {
  spent: () => Spending;
  charge: (cost: Partial<Omit<Spending, "time">>) => void;
  /** The first limit that leaves nothing for more work. */
  exhausted: () => keyof Spending | undefined;
  /** The first limit that has been passed. */
  exceeded: () => keyof Spending | undefined;
}

/** Starts the clock. Time counts only while a run is under way. */
export function startBudget(limits: Spending, before: Spending): Budget {
  const started = performance.now();
  let { tokens, calls } = before;
  const spent = (): Spending => ({ tokens, calls, time: before.time + Math.round(performance.now() - started) });
  const firstWith = (margin: number): keyof Spending | undefined =>
    (["tokens", "calls", "time"] as const).find((kind) => spent()[kind] >= limits[kind] + margin);
  return {
    spent,
    charge(cost) {
      tokens += cost.tokens ?? 0;
      calls += cost.calls ?? 0;
    },
    exhausted: () => firstWith(0),
    exceeded: () => firstWith(1),
  };
}
