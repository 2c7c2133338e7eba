import type { Tablet } from "../../src/netlist/tablet.ts";
import { formatTraceFile } from "../../src/trace/file.ts";
import type { Trace } from "../../src/trace/trace.ts";

/** Saves a trace in the form that `tablet verify` reads. */
export function downloadTrace(name: string, tablet: Tablet, trace: Trace): void {
  const href = URL.createObjectURL(new Blob([formatTraceFile(tablet, trace)], { type: "application/jsonl" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
