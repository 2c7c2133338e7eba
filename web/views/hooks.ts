import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../src/errors.ts";
import { PinCountsError } from "../../src/netlist/file.ts";

/** An error as the page words it. */
export function problemOf(error: unknown): string {
  return error instanceof PinCountsError
    ? `${error.message}; fill in Inputs and Outputs under "Open another…"`
    : messageOf(error);
}

/** Work that takes a while and may fail. */
export interface Task {
  busy: boolean;
  problem: string | undefined;
  /** `current` turns false once later work has started or the view has gone, and the result should then be dropped. */
  run: (work: (current: () => boolean) => void | Promise<void>) => void;
}

/** The state of the latest piece of work. */
export function useTask(): Task {
  const [state, setState] = useState<{ busy: boolean; problem?: string }>({ busy: false });
  const latest = useRef(0);
  useLayoutEffect(() => () => void latest.current++, []);
  async function run(work: Parameters<Task["run"]>[0]): Promise<void> {
    const mine = ++latest.current;
    const current = (): boolean => latest.current === mine;
    let problem: string | undefined;
    // The last problem stays until there is news, so that one which recurs does not flicker.
    setState((last) => ({ ...last, busy: true }));
    try {
      await work(current);
    } catch (error) {
      problem = problemOf(error);
    }
    if (current()) setState({ busy: false, problem });
  }
  return { busy: state.busy, problem: state.problem, run: (work) => void run(work) };
}

/** Listens on the window for as long as the view is shown. */
export function useWindowEvent<K extends keyof WindowEventMap>(
  name: K,
  handle: (event: WindowEventMap[K]) => void,
): void {
  useLayoutEffect(() => {
    addEventListener(name, handle);
    return () => removeEventListener(name, handle);
  });
}

/** Calls `work` every `delay` milliseconds, while there is one. */
export function useInterval(work: () => void, delay: number | undefined): void {
  const latest = useRef(work);
  latest.current = work;
  useEffect(() => {
    if (delay === undefined) return;
    const timer = setInterval(() => latest.current(), delay);
    return () => clearInterval(timer);
  }, [delay]);
}

/** The left and right arrows move by a tick, except where the focused control has its own use for them. */
export function useArrowKeys(move: (by: -1 | 1) => void): void {
  useWindowEvent("keydown", (event) => {
    const by = event.key === "ArrowLeft" ? -1 : event.key === "ArrowRight" ? 1 : 0;
    const claimed = (event.target as Element).closest("input:not([type=checkbox], [type=file]), select, dialog, .pan");
    if (!by || claimed || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    move(by);
  });
}
