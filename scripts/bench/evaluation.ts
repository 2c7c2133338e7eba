import { formatCount } from "../../src/format.ts";
import { bundledTablet } from "../../src/files/tablets.ts";
import { wordLength } from "../../src/netlist/bits.ts";
import { formatTabletFile, parseTabletFile } from "../../src/netlist/file.ts";
import { step, zeroState } from "../../src/netlist/step.ts";
import { createTablet, type Tablet } from "../../src/netlist/tablet.ts";
import { decodePages, encodePages, traceHash } from "../../src/trace/pages.ts";
import { allocateTrace, runTrace, sliceTrace, type Trace } from "../../src/trace/trace.ts";
import { verifyTrace } from "../../src/trace/verify.ts";
import { randomTablet, seeded } from "../../test/support/circuits.ts";
import { HAS_SHARED, sharedTablet } from "../../test/support/shared-data.ts";
import { inScratch, type Measurement, percentile, timeCall } from "./measure.ts";
import { timeVerilator } from "./verilator.ts";

/** The baseline: a loop over the gates, on typed arrays that are made once. */
function plainLoop({ nIn, nOut, nState, gates }: Tablet): (trace: Trace) => void {
  const isNand = Uint8Array.from(gates, (gate) => Number(gate.op === "nand"));
  const a = Uint32Array.from(gates, (gate) => (gate.op === "nand" ? gate.a : gate.d));
  const b = Uint32Array.from(gates, (gate) => (gate.op === "nand" ? gate.b : 0));
  const stored = a.filter((_, g) => !isNand[g]);
  const signals = new Uint8Array(2 + nIn + gates.length).fill(1, 1, 2);
  const [x, y, s] = [nIn, nOut, nState].map(wordLength);
  return ({ inputs, newState, outputs, ticks }) => {
    const state = new Uint8Array(nState);
    for (let t = 0; t < ticks; t++) {
      for (let i = 0; i < nIn; i++) signals[2 + i] = (inputs[t * x + (i >>> 5)] >> i) & 1;
      for (let g = 0, latch = 0; g < isNand.length; g++) {
        signals[2 + nIn + g] = isNand[g] ? 1 ^ (signals[a[g]] & signals[b[g]]) : state[latch++];
      }
      for (let i = 0; i < nState; i++) newState[t * s + (i >>> 5)] |= (state[i] = signals[stored[i]]) << i;
      for (let i = 0; i < nOut; i++) outputs[t * y + (i >>> 5)] |= signals[signals.length - nOut + i] << i;
    }
  };
}

function randomInputs(tablet: Tablet, ticks: number): Trace {
  const [trace, random] = [allocateTrace(tablet, ticks), seeded(ticks)];
  const words = wordLength(tablet.nIn);
  trace.inputs = trace.inputs.map((_, i) => random(2 ** Math.min(32, tablet.nIn - 32 * (i % words))));
  return trace;
}

const rate = (name: string, ticks: number, ms: number): Measurement => ({
  name,
  value: ticks / ms / 1000,
  unit: "million ticks/s",
});

function ratio(name: string, ours: Measurement, theirs: Measurement, atLeast: number): Measurement {
  return { name, value: ours.value / theirs.value, unit: "times", atLeast };
}

async function againstPeers(tablet: Tablet): Promise<Measurement[]> {
  const trace = randomInputs(tablet, 2_000_000);
  const part = sliceTrace(trace, 0, 200_000);
  const loop = plainLoop(tablet);
  const plain = rate(`plain per-gate loop, ${tablet.name}`, part.ticks, await timeCall(() => loop(part)));
  const stepping = rate("runTrace (one session)", trace.ticks, await timeCall(() => runTrace(tablet, trace), 9));
  const auditing = rate("verifyTrace (packed rows)", trace.ticks, await timeCall(() => verifyTrace(tablet, trace), 9));
  const [inputs, calls] = [new Uint8Array(2), 1_000_000];
  const stepOnly = (): void => {
    for (let call = 0, state = zeroState(tablet); call < calls; call++) state = step(tablet, state, inputs).newState;
  };
  const single = rate("step (one call a tick, on byte vectors)", calls, await timeCall(stepOnly));
  const columns = [trace.state, trace.inputs, trace.newState, trace.outputs];
  const times = await inScratch((folder) => timeVerilator(tablet, columns, folder));
  const verilator = times && rate("Verilator -O3", trace.ticks, percentile(times, 0.5));
  return [
    ...[plain, single, stepping, auditing],
    ratio("stepping over the plain loop", stepping, plain, 15),
    ratio("auditing over the plain loop", auditing, plain, 60),
    ...(verilator ? [verilator, ratio("auditing over Verilator", auditing, verilator, 2)] : []),
  ];
}

async function bySize(gates: number): Promise<Measurement[]> {
  const [nState, pins] = [Math.ceil(gates / 16), Math.ceil(Math.sqrt(gates))];
  const tablet = randomTablet(seeded(Date.now() % 2 ** 31), {
    nIn: pins,
    nOut: pins,
    nState,
    nand: gates - nState,
    reach: 40,
  });
  const file = Buffer.from(formatTabletFile(tablet));
  const open = (): unknown => step(createTablet(parseTabletFile(file)), file, file);
  const trace = randomInputs(tablet, Math.max(1_024, Math.min(1_000_000, 200_000_000 / gates)));
  const name = `${formatCount(gates)} fresh random gates`;
  const [loop, part] = [plainLoop(tablet), sliceTrace(trace, 0, Math.ceil(20_000_000 / gates))];
  const plain = rate("plain", part.ticks, await timeCall(() => loop(part), 3));
  const stepping = rate(`runTrace, ${name}`, trace.ticks, await timeCall(() => runTrace(tablet, trace), 3));
  const auditing = rate(`verifyTrace, ${name}`, trace.ticks, await timeCall(() => verifyTrace(tablet, trace)));
  return [
    { name: `parse, compile and step once, ${name}`, value: await timeCall(open), unit: "ms" },
    stepping,
    auditing,
    ratio(`auditing over the plain loop, ${name}`, auditing, plain, 25),
  ];
}

async function pages(tablet: Tablet, ticks: number): Promise<Measurement> {
  const trace = runTrace(tablet, randomInputs(tablet, ticks));
  const value = await timeCall(() => traceHash(decodePages(tablet, ticks, encodePages(trace, "claim"))), 9);
  return { name: `encode, decode and hash pages, ${formatCount(ticks)} ticks`, value, unit: "ms" };
}

export async function bench(): Promise<Measurement[]> {
  const tablet = HAS_SHARED ? sharedTablet("agents-284") : bundledTablet("agents-v3");
  const results = await againstPeers(tablet);
  for (const gates of [20, 400, 4_000, 40_000, 1_000_000]) results.push(...(await bySize(gates)));
  for (const ticks of [5, 2_041, 16_384]) results.push(await pages(tablet, ticks));
  return results;
}
