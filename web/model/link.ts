import { quote, TabletError, within } from "../../src/errors.ts";
import { parseVector, toHex, vectorView } from "../../src/netlist/bits.ts";
import { formatTabletFile, parseTabletJson } from "../../src/netlist/file.ts";
import { checkFormat, type Format, parseObject } from "../../src/netlist/json.ts";
import { BUNDLED_NAMES } from "../../src/netlist/known.ts";
import { createTablet, type Tablet } from "../../src/netlist/tablet.ts";
import { allocateTrace, type Trace } from "../../src/trace/trace.ts";
import { BUNDLED } from "./bundled.ts";
import type { JobQuery } from "./job.ts";
import { checkGates, checkTicks, MAX_LINK_LENGTH } from "./limits.ts";
import { samplesOf } from "./samples.ts";
import { replaySimulation, seek, type Simulation, startSimulation } from "./simulation.ts";

const LINK_FORMAT: Format = { format: "link", version: 1 };

/** Each tick's inputs in hex, with a count for a run: `0000*3.0140`. */
function formatRuns({ inputs, nIn, ticks }: Trace): string {
  const runs: [string, number][] = [];
  for (let tick = 0; tick < ticks; tick++) {
    const hex = toHex(vectorView(inputs, tick, nIn)).slice(2);
    if (runs.at(-1)?.[0] === hex) runs[runs.length - 1][1]++;
    else runs.push([hex, 1]);
  }
  return runs.map(([hex, count]) => (count > 1 || hex === "" ? `${hex}*${count}` : hex)).join(".");
}

function parseRuns(tablet: Tablet, text: string): Trace {
  const runs = (text === "" ? [] : text.split(".")).map((run) => {
    const match = /^(\w*)(?:\*(\d+))?$/.exec(run);
    if (!match) throw new TabletError(`${quote(run)} is not a tick`);
    return { inputs: parseVector(match[1], tablet.nIn), count: Number(match[2] ?? 1) };
  });
  const ticks = runs.reduce((sum, { count }) => sum + count, 0);
  checkTicks(tablet, ticks);
  const trace = allocateTrace(tablet, ticks);
  let tick = 0;
  for (const { inputs, count } of runs) {
    for (let i = 0; i < count; i++) vectorView(trace.inputs, tick++, tablet.nIn).set(inputs);
  }
  return trace;
}

function parseTablet(text: string): Tablet {
  if (text.startsWith("{")) return checkGates(createTablet(parseTabletJson(parseObject(text))));
  const name = BUNDLED_NAMES.find((candidate) => candidate === text);
  if (!name) throw new TabletError(`there is no bundled tablet named ${quote(text)}`);
  return BUNDLED[name];
}

/**
 * The fragment of an address that restores a simulation. It carries a tablet that is not bundled whole, so that
 * opening it needs no network, and never an RPC, whose URL may hold a key.
 */
export function formatLink({ tablet, trace, at, inputs, sample }: Simulation): string {
  const fragment = new URLSearchParams({
    v: String(LINK_FORMAT.version),
    tablet:
      BUNDLED_NAMES.find((name) => BUNDLED[name].hash === tablet.hash) ??
      JSON.stringify(parseObject(formatTabletFile(tablet))),
    ...(sample ? { sample: sample.id } : { ticks: formatRuns(trace) }),
    at: String(at),
    // Last, and of a known length, so that a link that was cut short is noticed.
    inputs: toHex(inputs),
  }).toString();
  if (fragment.length > MAX_LINK_LENGTH) throw new TabletError("this is too much for a link; download the trace");
  return `#${fragment}`;
}

/** The simulation in a fragment, or undefined if it names no tablet. */
export function parseLink(fragment: string): Simulation | undefined {
  const params = new URLSearchParams(fragment.replace(/^#/, ""));
  if (!params.has("tablet")) return undefined;
  const required = (key: string): string => {
    const value = params.get(key);
    if (value === null) throw new TabletError(`"${key}" is missing; was it cut short?`);
    return value;
  };
  return within("the link", () => {
    checkFormat({ ...LINK_FORMAT, version: Number(required("v")) }, LINK_FORMAT);
    const tablet = parseTablet(required("tablet"));
    const inputs = parseVector(required("inputs"), tablet.nIn);
    const sample = samplesOf(tablet).find(({ id }) => id === params.get("sample"));
    if (params.has("sample") && !sample) throw new TabletError(`there is no sample ${quote(required("sample"))}`);
    const start = sample
      ? startSimulation(tablet, sample)
      : replaySimulation(tablet, parseRuns(tablet, required("ticks")), 0);
    const at = required("at");
    if (!/^\d+$/.test(at) || Number(at) > start.trace.ticks) throw new TabletError(`it has no tick ${quote(at)}`);
    return { ...seek(start, Number(at)), inputs };
  });
}

/** The fragment that names a job. Opening it only fills in the form: the RPC is always the user's own choice. */
export function formatJobLink(query: JobQuery): string {
  return `#${new URLSearchParams({ ...query }).toString()}`;
}

/** The job that a fragment names, if any. */
export function parseJobLink(fragment: string): JobQuery | undefined {
  const params = new URLSearchParams(fragment.replace(/^#/, ""));
  return params.has("job") ? { escrow: params.get("escrow") ?? "", job: params.get("job") ?? "" } : undefined;
}
