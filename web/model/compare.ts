import { keccak_256 } from "@noble/hashes/sha3.js";
import { formatCount, plural } from "../../src/format.ts";
import { toHex } from "../../src/netlist/bits.ts";
import { sameBehaviour } from "../../src/netlist/known.ts";
import { COLUMNS, tickAt, type Trace } from "../../src/trace/trace.ts";
import { peekTrace } from "./files.ts";
import { chunksOf, inspectFile } from "./inspection.ts";
import type { JobSession } from "./job.ts";

/** Whether a file is something that a job took, and the same in words. */
export interface Match {
  same: boolean;
  text: string;
}

function firstOtherTick(a: Trace, b: Trace): number | undefined {
  for (let at = 0; at < Math.min(a.ticks, b.ticks); at++) {
    if (COLUMNS.some((column) => toHex(tickAt(a, at)[column]) !== toHex(tickAt(b, at)[column]))) return at;
  }
  return undefined;
}

async function compareTrace(file: File, named: string | undefined, session: JobSession): Promise<Match> {
  const { tablet, trace } = session.inspection;
  const differs = (why: string): Match => ({ same: false, text: `${file.name} is not this job's session: ${why}.` });
  if (named && !sameBehaviour(named, tablet.hash)) return differs("it ran on another tablet");
  const read = await inspectFile(file, [tablet], () => {});
  const other = firstOtherTick(read.trace, trace);
  if (other !== undefined) return differs(`tick ${formatCount(other)} differs`);
  // A session that waits for its grade lacks the last tick, and a job takes none after it.
  const paused = read.header?.status === "paused" && read.trace.ticks === trace.ticks - 1;
  if (read.trace.ticks < trace.ticks && !paused) return differs(`it has only ${plural(read.trace.ticks, "tick")}`);
  return {
    same: true,
    text: `${file.name} is this job's session${paused ? ", up to the tick that brings its grade" : ""}.`,
  };
}

/** Compares a trace with a job's session, and any other file with its deliverable. */
export async function compareFile(file: File, session: JobSession): Promise<Match> {
  const hash = keccak_256.create();
  for await (const chunk of chunksOf(file)) hash.update(chunk);
  if (toHex(hash.digest()) === session.deliverable)
    return { same: true, text: `${file.name} is this job's deliverable.` };
  const trace = await peekTrace(file);
  if (trace) return compareTrace(file, trace.tablet, session);
  return { same: false, text: `${file.name} is neither a trace nor this job's deliverable.` };
}
