import type { Command } from "commander";
import { writeFileWhole } from "../../files/io.ts";
import { loadTablet } from "../../files/tablets.ts";
import { formatCount, plural } from "../../format.ts";
import { describeEnding, endingOf, endingPins } from "../../netlist/ending.ts";
import { DEFAULT_TABLET } from "../../netlist/known.ts";
import { describeBits } from "../../netlist/pins.ts";
import type { Tablet } from "../../netlist/tablet.ts";
import { formatTraceFile } from "../../trace/file.ts";
import { tickAt, type Trace } from "../../trace/trace.ts";
import { type ExploreOptions, exploreTablet, shortestSession } from "../../workshop/explore/explore.ts";
import { TABLET_HELP, type TabletOptions, withTabletOptions } from "../options.ts";
import { report, table } from "../output.ts";
import { progressNotes, withTimeout, type WorkshopOptions } from "../workshop.ts";

interface Options extends TabletOptions, WorkshopOptions {
  reach?: string;
  out?: string;
}

interface Finding {
  json: object;
  lines: string[];
  trace?: Trace;
}

/** The most ticks that are listed; the rest are in `--out`. */
const SHOWN_TICKS = 12;

/** A count as a JSON number while that is exact, and as a string of digits beyond. */
const jsonCount = (count: bigint): number | bigint => (count <= Number.MAX_SAFE_INTEGER ? Number(count) : count);

function lastTicks({ pins }: Tablet, trace: Trace): string[] {
  const from = Math.max(0, trace.ticks - SHOWN_TICKS);
  const rows = Array.from({ length: trace.ticks - from }, (_, i) => {
    const { inputs, outputs } = tickAt(trace, from + i);
    return [String(from + i), describeBits(pins.inputs, inputs), describeBits(pins.outputs, outputs)];
  });
  return table([["tick", "inputs", "outputs"], ...(from ? [["..."]] : []), ...rows], "  ");
}

function survey(tablet: Tablet, options: ExploreOptions): Finding {
  const { reachable, running, longest, loopStart = 0, trace } = exploreTablet(tablet, options);
  const json = { reachable: jsonCount(reachable), running: jsonCount(running), longest, endless: longest === null };
  const states = `${tablet.name}: ${plural(reachable, "reachable state")}, ${formatCount(running)} of them before a session ends.`;
  const ending = endingOf(tablet, tickAt(trace, trace.ticks - 1).outputs);
  if (ending) {
    return {
      json,
      trace,
      lines: [
        states,
        `Every session ends. The longest has ${plural(trace.ticks, "tick")}; the one found ${describeEnding(tablet, ending)}.`,
      ],
    };
  }
  const loop = { start: loopStart, ticks: trace.ticks - loopStart };
  const endless = endingPins(tablet).length
    ? "A session can go on for ever"
    : "No output is named finish or abort, so no session ends";
  return {
    json: { ...json, loop },
    trace,
    lines: [
      states,
      `${endless}: from tick ${loopStart}, this one repeats every ${plural(loop.ticks, "tick")}.`,
      ...lastTicks(tablet, trace),
    ],
  };
}

function reach(tablet: Tablet, outputs: string, options: ExploreOptions): Finding {
  const trace = shortestSession(tablet, outputs, options);
  const lines = trace
    ? [`The shortest session that reaches ${outputs} has ${plural(trace.ticks, "tick")}.`, ...lastTicks(tablet, trace)]
    : [`No session of ${tablet.name} reaches ${outputs}.`];
  return { json: { reached: trace !== undefined, ticks: trace?.ticks ?? null }, lines, trace };
}

export function register(command: Command): void {
  withTabletOptions(withTimeout(command))
    .argument("[tablet]", TABLET_HELP, DEFAULT_TABLET)
    .option("--reach <outputs>", "find instead the shortest session that gives these outputs, such as abort,code=3")
    .option("--out <trace>", "save the session that was found")
    .action(async (spec: string, options: Options) => {
      const tablet = await loadTablet(spec, options);
      const tell = progressNotes();
      const limits: ExploreOptions = {
        timeout: options.timeout,
        onProgress: (ticks) => tell(() => `${plural(ticks, "tick")} deep`),
      };
      const { json, lines, trace } =
        options.reach === undefined ? survey(tablet, limits) : reach(tablet, options.reach, limits);
      const out = trace && options.out;
      if (trace && out !== undefined) {
        await writeFileWhole(out, formatTraceFile(tablet, trace));
        lines.push(`Wrote ${plural(trace.ticks, "tick")} to ${out}.`);
      }
      report(options, { ...json, out }, lines);
      process.exitCode = trace ? 0 : 1;
    });
}
