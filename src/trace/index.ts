/** Sessions: recording, replay, files and pages. No I/O, so it also runs in a browser. */
export {
  formatTick,
  formatTraceFile,
  formatTraceHeader,
  type OpenTrace,
  openTrace,
  parseTraceFile,
  type TabletChooser,
  type TraceFile,
  type TraceHeader,
} from "./file.ts";
export { parseInputs, recordObservations } from "./observations.ts";
export {
  decodePages,
  decodeProof,
  encodePages,
  type Encoding,
  packPages,
  PAGE_TICKS,
  type PageProof,
  pageProof,
  traceHash,
} from "./pages.ts";
export {
  allocateTrace,
  concatTraces,
  recordTrace,
  runTrace,
  setTick,
  sliceTrace,
  type Tick,
  tickAt,
  type Trace,
  traceFromTicks,
} from "./trace.ts";
export {
  createVerifier,
  describeVerification,
  type Fault,
  type Verification,
  type Verifier,
  verifyTrace,
} from "./verify.ts";
