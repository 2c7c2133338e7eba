import { once } from "node:events";
import { availableParallelism } from "node:os";
import { TabletError } from "../../errors.ts";
import { formatCount } from "../../format.ts";
import { getBit } from "../../netlist/bits.ts";
import type { Logic } from "../../netlist/logic.ts";
import { startWorker } from "../threads.ts";
import { describeSeconds } from "../time.ts";
import { compileWat } from "../wasm.ts";
import { generateComparer } from "./code.ts";
import { type Plan, planRows } from "./plan.ts";
import type { Assignment } from "./worker.ts";

/** The most inputs and state bits, together, whose rows are enumerated. */
export const MAX_EXHAUSTIVE_BITS = 62;
/** The most two-input gates, in both circuits together: a WebAssembly function has 50,000 locals. */
export const MAX_EXHAUSTIVE_GATES = 45_000;
const DEFAULT_TIMEOUT_SECONDS = 24 * 3600;
/** Generous for one core, so that only hopeless sizes are refused before they start. */
const OPERATIONS_PER_SECOND = 8e9;
const REPORT_EVERY_MS = 500;

/** How far an enumeration has come. */
export interface RowProgress {
  fraction: number;
  secondsLeft: number;
}

export interface EnumerateOptions {
  /** Default: one for each core. */
  threads?: number;
  /** Seconds. Sizes that could not finish in this time are refused at once. Default: a day. */
  timeout?: number;
  /** Stops the enumeration, which then fails. */
  signal?: AbortSignal;
  onProgress?: (progress: RowProgress) => void;
}

/** How every row would be visited. */
export interface Enumeration {
  plan: Plan;
  seconds: number;
}

/** The plan for two circuits, with the least time that it could take; or why they cannot be enumerated. */
export function planEnumeration(left: Logic, right: Logic, threads = availableParallelism()): Enumeration | string {
  const bits = left.nIn + left.nState;
  if (bits > MAX_EXHAUSTIVE_BITS) return `2^${bits} rows are too many to enumerate`;
  if (left.ands.length + right.ands.length > MAX_EXHAUSTIVE_GATES) {
    return `the two tablets have more than ${formatCount(MAX_EXHAUSTIVE_GATES)} gates between them`;
  }
  const plan = planRows(left, right);
  return { plan, seconds: plan.operations / OPERATIONS_PER_SECOND / Math.min(threads, availableParallelism()) };
}

function checkedPlan(a: Logic, b: Logic, threads: number, timeout: number): Plan {
  const planned = planEnumeration(a, b, threads);
  if (typeof planned !== "string" && planned.seconds <= timeout) return planned.plan;
  const reason =
    typeof planned === "string"
      ? planned
      : `2^${a.nIn + a.nState} rows would take ${describeSeconds(planned.seconds)} at best, and the limit is ${describeSeconds(timeout)}`;
  throw new TabletError(`${reason}; leave the choice of method open, and a SAT solver will try`);
}

/** Reads the first differing lane out of the comparer's memory. */
function differingRow(memory: Uint8Array, variables: number): Uint8Array {
  let lane = 0;
  while (!getBit(memory, lane)) lane++;
  return Uint8Array.from({ length: variables }, (_, index) => getBit(memory, 128 * (1 + index) + lane));
}

/** Runs two circuits of one shape on every row. Gives a row on which they differ, as one bit for each variable. */
export async function enumerateRows(
  a: Logic,
  b: Logic,
  options: EnumerateOptions = {},
): Promise<Uint8Array | undefined> {
  const { threads = availableParallelism(), timeout = DEFAULT_TIMEOUT_SECONDS, signal, onProgress } = options;
  const plan = checkedPlan(a, b, threads, timeout);
  const chunks = 2 ** plan.fixed.length;
  const counter = (): BigInt64Array => new BigInt64Array(new SharedArrayBuffer(8));
  const module = await compileWat(generateComparer(plan));
  const workerData: Assignment = { module, chunks: BigInt(chunks), taken: counter(), finished: counter() };
  const fraction = (): number => Number(Atomics.load(workerData.finished, 0)) / chunks;
  const workers = Array.from({ length: Math.min(threads, chunks) }, () => startWorker(import.meta.url, workerData));

  const start = performance.now();
  let timer: NodeJS.Timeout | undefined;
  try {
    const memory = await new Promise<Uint8Array | undefined>((resolve, reject) => {
      timer = setInterval(() => {
        const [seconds, done] = [(performance.now() - start) / 1000, fraction()];
        if (seconds > timeout || signal?.aborted) {
          const share = `${Math.floor(100 * done)}% of the rows`;
          reject(new TabletError(`undecided after ${share}: ${signal?.aborted ? "stopped" : "raise the timeout"}`));
        } else if (done > 0) onProgress?.({ fraction: done, secondsLeft: (seconds * (1 - done)) / done });
      }, REPORT_EVERY_MS);
      const answers = workers.map(async (worker) => {
        const [found] = (await once(worker, "message")) as [Uint8Array | undefined];
        if (found) resolve(found);
      });
      Promise.all(answers).then(() => resolve(undefined), reject);
    });
    if (!memory && fraction() !== 1) throw new Error("the threads ended before every row was compared");
    return memory && differingRow(memory, plan.variables);
  } finally {
    clearInterval(timer);
    await Promise.all(workers.map((worker) => worker.terminate()));
  }
}
