import { parentPort, workerData } from "node:worker_threads";
import { instantiate, type WasmModule } from "../wasm.ts";
import type { RowComparer } from "./code.ts";

/** What each thread is given. It answers once: with the comparer's memory at a difference, or with nothing. */
export interface Assignment {
  module: WasmModule;
  chunks: bigint;
  /** Shared counters of the chunks handed out, and of those found equal. */
  taken: BigInt64Array;
  finished: BigInt64Array;
}

function compareChunks({ module, chunks, taken, finished }: Assignment): Uint8Array | undefined {
  const { compare, memory } = instantiate<RowComparer>(module);
  for (let chunk; (chunk = Atomics.add(taken, 0, 1n)) < chunks; Atomics.add(finished, 0, 1n)) {
    if (compare(chunk)) return new Uint8Array(memory.buffer);
  }
  return undefined;
}

parentPort?.postMessage(compareChunks(workerData as Assignment));
