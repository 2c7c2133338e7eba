import { EventEmitter, once } from "node:events";

/** How a subagent ended. */
export interface Report {
  ok: boolean;
  text: string;
}

/** Runs a subagent. It calls `active` whenever it gets on, and gives no report if it was halted. It never throws. */
export type SubagentRunner = (halted: AbortSignal, active: () => void) => Promise<Report | undefined>;

/** One agent's subagents. */
export interface Subagents {
  start: (name: string, run: SubagentRunner) => void;
  /** The oldest report that has not been taken. */
  take: () => (Report & { name: string }) | undefined;
  /** Waits until there is a report, or until no subagent has got on for `idleMs`. */
  wait: (idleMs?: number) => Promise<void>;
  /** Gives up on the subagent that has been idle for longest, and names it. */
  dropIdlest: () => string | undefined;
  /** Halts every subagent, and waits until the calls that they have under way are over. */
  settle: () => Promise<void>;
}

/** `halted` is the parent's signal: it halts the subagents too, and ends any wait. */
export function createSubagents(halted: AbortSignal): Subagents {
  const unreported = new Map<string, { halt: AbortController; activeAt: number }>();
  const reports = new Map<string, Report>();
  const running = new Set<Promise<void>>();
  const events = new EventEmitter();
  const drop = (name: string): void => {
    unreported.get(name)?.halt.abort();
    unreported.delete(name);
    reports.delete(name);
  };
  return {
    start(name, run) {
      const entry = { halt: new AbortController(), activeAt: performance.now() };
      unreported.set(name, entry);
      const active = (): void => void (entry.activeAt = performance.now());
      const done = run(AbortSignal.any([halted, entry.halt.signal]), active).then((report) => {
        if (report && unreported.has(name)) reports.set(name, report);
        running.delete(done);
        events.emit("change");
      });
      running.add(done);
    },
    take() {
      const [first] = reports;
      if (first) drop(first[0]);
      return first && { name: first[0], ...first[1] };
    },
    async wait(idleMs) {
      const since = performance.now();
      while (!reports.size) {
        const activeAt = Math.max(since, ...[...unreported.values()].map((entry) => entry.activeAt));
        const left = idleMs && activeAt + idleMs - performance.now();
        if (left !== undefined && left <= 0) return;
        const timer = left && setTimeout(() => events.emit("change"), left);
        await once(events, "change", { signal: halted }).finally(() => clearTimeout(timer));
      }
    },
    dropIdlest() {
      const name = [...unreported].sort(([, a], [, b]) => a.activeAt - b.activeAt).at(0)?.[0];
      if (name) drop(name);
      return name;
    },
    async settle() {
      for (const name of unreported.keys()) drop(name);
      await Promise.all(running);
    },
  };
}
