import { quote, TabletError, within } from "../../src/errors.ts";
import { parseVector, toHex, vectorView } from "../../src/netlist/bits.ts";
import { formatTabletFile, parseTabletJson } from "../../src/netlist/file.ts";
import { checkFormat, type Format, isObject, parseObject } from "../../src/netlist/json.ts";
import { BUNDLED_NAMES } from "../../src/netlist/known.ts";
import { createTablet, type Tablet } from "../../src/netlist/tablet.ts";
import { compileRules, rulesOf } from "../../src/rules/compile.ts";
import { readRules } from "../../src/rules/read.ts";
import { PATTERN_KEYS } from "../../src/rules/rules.ts";
import { allocateTrace, type Trace } from "../../src/trace/trace.ts";
import { BUNDLED } from "./bundled.ts";
import { checkTablet, checkTicks, MAX_CALL_LENGTH } from "./limits.ts";
import { samplesOf } from "./samples.ts";
import { replaySimulation, seek, type Simulation, startSimulation, type TypedCall } from "./simulation.ts";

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

/** A bundled tablet by its name, one made of rules by those, and any other by its whole file. */
function formatTablet(tablet: Tablet): Record<string, string> {
  if (tablet.rules) return { tablet: tablet.name, rules: JSON.stringify(tablet.rules) };
  const bundled = BUNDLED_NAMES.find((name) => BUNDLED[name].hash === tablet.hash);
  return { tablet: bundled ?? JSON.stringify(parseObject(formatTabletFile(tablet))) };
}

function parseTablet(text: string, rules: string | null): Tablet {
  if (rules !== null) return checkTablet(compileRules(readRules(parseObject(rules)), text));
  if (text.startsWith("{")) return checkTablet(createTablet(parseTabletJson(parseObject(text))));
  const name = BUNDLED_NAMES.find((candidate) => candidate === text);
  if (!name) throw new TabletError(`there is no bundled tablet named ${quote(text)}`);
  return BUNDLED[name];
}

function parseCalls(text: string, { tablet, trace }: Simulation): Simulation["calls"] {
  const entries = Object.entries(parseObject(text)).map(([tick, call]): [number, TypedCall] => {
    const { kind, text: typed, outcome } = (isObject(call) ? call : {}) as Partial<TypedCall>;
    const placed = /^\d+$/.test(tick) && Number(tick) < trace.ticks && rulesOf(tablet);
    const whole = typeof typed === "string" && typed.length <= MAX_CALL_LENGTH && kind && PATTERN_KEYS.includes(kind);
    if (!placed || !whole || ![undefined, "ok", "failed"].includes(outcome)) {
      throw new TabletError(`the call at tick ${quote(tick)} cannot be read`);
    }
    return [Number(tick), { kind, text: typed, ...(outcome && { outcome }) }];
  });
  return new Map(entries);
}

/** The fragment of an address that restores a simulation. It carries the tablet, so opening it needs no network. */
export function formatLink({ tablet, trace, at, inputs, sample, calls }: Simulation): string {
  return `#${new URLSearchParams({
    v: String(LINK_FORMAT.version),
    ...formatTablet(tablet),
    ...(sample ? { sample: sample.id } : { ticks: formatRuns(trace) }),
    ...(calls.size > 0 && { calls: JSON.stringify(Object.fromEntries(calls)) }),
    at: String(at),
    // Last, and of a known length, so that a link that was cut short is noticed.
    inputs: toHex(inputs),
  })}`;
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
    const tablet = parseTablet(required("tablet"), params.get("rules"));
    const inputs = parseVector(required("inputs"), tablet.nIn);
    const sample = samplesOf(tablet).find(({ id }) => id === params.get("sample"));
    if (params.has("sample") && !sample) throw new TabletError(`there is no sample ${quote(required("sample"))}`);
    const start = sample
      ? startSimulation(tablet, sample)
      : replaySimulation(tablet, parseRuns(tablet, required("ticks")), 0);
    const at = required("at");
    if (!/^\d+$/.test(at) || Number(at) > start.trace.ticks) throw new TabletError(`it has no tick ${quote(at)}`);
    return { ...seek(start, Number(at)), inputs, calls: parseCalls(params.get("calls") ?? "{}", start) };
  });
}
