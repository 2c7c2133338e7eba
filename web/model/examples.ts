import { encodeFields } from "../../src/netlist/pins.ts";
import { formatTraceFile } from "../../src/trace/file.ts";
import { setTick } from "../../src/trace/trace.ts";
import { BUNDLED } from "./bundled.ts";
import { recordSample, samplesOf } from "./samples.ts";

/** A trace file to try the inspector on: the full session, as it ran or with a subagent started past the cap. */
export function exampleFile(kind: "honest" | "tampered"): File {
  const tablet = BUNDLED["agents-v3"];
  const [sample] = samplesOf(tablet);
  const trace = recordSample(tablet, sample);
  if (kind === "tampered") {
    const waiting = sample.ticks.findLastIndex(([observations]) => observations === "sub_req");
    setTick(trace, waiting, { outputs: encodeFields(tablet.pins.outputs, { spawn_sub: true, call_model: true }) });
  }
  return new File([formatTraceFile(tablet, trace)], `${kind}-example.jsonl`);
}
