import { once } from "node:events";
import type { Worker } from "node:worker_threads";
import { messageOf, TabletError } from "../../errors.ts";
import { startWorker } from "../threads.ts";
import { DEFAULT_TIMEOUT, describeSeconds, type Timeout } from "../time.ts";
import { withoutCaseHints } from "./hints.ts";
import { sandboxName, type Source, withSourceNames } from "./sources.ts";
import type { YosysReply, YosysRequest } from "./worker.ts";

/** A net's number, or a constant. */
export type Bit = number | "0" | "1" | "x" | "z";
type Attributes = Partial<Record<string, string>>;

export interface Cell {
  type: string;
  hide_name: number;
  parameters: Attributes;
  attributes: Attributes;
  port_directions: Attributes;
  connections: Record<string, Bit[]>;
}

/** Bits are listed from the least significant. */
export interface Wire {
  signed?: number;
  /** The lowest index, if it is not 0. */
  offset?: number;
  /** Set if the range is written from low to high. */
  upto?: number;
  bits: Bit[];
  hide_name: number;
  attributes: Attributes;
}

/** A module as yosys's `write_json` gives it. */
export interface Module {
  attributes: Attributes;
  parameter_default_values?: Attributes;
  ports: Record<string, { direction: "input" | "output" | "inout"; bits: Bit[] }>;
  cells: Record<string, Cell>;
  netnames: Record<string, Wire>;
}

export interface YosysOptions extends Timeout {
  /** Files of our own that the commands name. */
  helpers?: Record<string, string>;
  /**
   * Define FORMAL, keep what stands under a constantly false condition, so that no assertion drops out unseen, and
   * show parameters as wires.
   */
  formal?: boolean;
}

export interface YosysResult {
  modules: Record<string, Module>;
  warnings: string[];
}

const RESULT = "result.json";
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Keeps a message from moving the cursor, whatever the source held. */
const printable = (line: string): string => line.replace(/[\p{Cc}\p{Bidi_Control}]/gu, " ").slice(0, 400);

/** A thread that has yosys loaded and nothing to do. It does not keep the process alive. */
let idle: Worker | undefined;

/** yosys runs in a thread because nothing else can stop it, and a `for` loop in Verilog may never end. */
async function ask(request: YosysRequest, timeout: number, file: string): Promise<YosysReply> {
  const worker = idle ?? startWorker(import.meta.url);
  const signal = AbortSignal.timeout(Math.min(Math.ceil(1000 * timeout), MAX_TIMER_MS));
  idle = undefined;
  worker.ref();
  worker.postMessage(request);
  try {
    const [reply] = (await once(worker, "message", { signal })) as [YosysReply];
    worker.unref();
    if (idle) void worker.terminate();
    idle ??= worker;
    return reply;
  } catch (error) {
    await worker.terminate();
    throw new TabletError(
      signal.aborted
        ? `${file}: yosys did not finish in ${describeSeconds(timeout)}; look for an endless loop or wide arithmetic, or raise --timeout`
        : `${file}: yosys gave up, perhaps on too large a design (${messageOf(error)})`,
    );
  }
}

/**
 * Reads the sources and runs `commands` on them, in a sandbox that holds nothing else.
 * yosys is loaded on first use. The commands are a script: users' text must be checked before it goes into one.
 */
export async function runYosys(
  sources: readonly Source[],
  commands: readonly string[],
  { timeout = DEFAULT_TIMEOUT, helpers, formal }: YosysOptions,
): Promise<YosysResult> {
  const files = {
    ...helpers,
    ...Object.fromEntries(sources.map(({ text }, i) => [sandboxName(i), `${withoutCaseHints(text)}\n`])),
  };
  const read = sources.flatMap(({ included }, i) => (included ? [] : sandboxName(i))).join(" ");
  const flags = `-sv -mem2reg -noblackbox${formal ? " -formal -noopt -pwires" : ""}`;
  const script = [`read_verilog ${flags} ${read}`, ...commands, `write_json ${RESULT}`].join("; ");
  const { log, result } = await ask({ script, files, result: RESULT }, timeout, sources[0].name);
  const messages = (kind: string): string[] =>
    withSourceNames(sources, log)
      .split("\n")
      .filter((line) => line.includes(kind))
      .map((line) => printable(line.replace(kind, "")));
  if (result === undefined) throw new TabletError(messages("ERROR: ")[0] ?? `${sources[0].name}: yosys failed`);
  const { modules } = JSON.parse(result) as Pick<YosysResult, "modules">;
  return { modules, warnings: [...new Set(messages("Warning: "))] };
}
