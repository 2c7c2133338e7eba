import { parseBits } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { recordTrace, tickAt, type Trace } from "../../src/trace/trace.ts";

/** A session from observations given by pin name. */
export const session = (tablet: Tablet, ...rows: string[]): Trace =>
  recordTrace(
    tablet,
    rows.map((row) => parseBits(tablet.pins.inputs, row)),
  );

/** Five ticks on agents-v3 or #284 that end with this grade. */
export const gradedSession = (tablet: Tablet, grade: number): Trace =>
  session(tablet, "", "model_tool,tool_known", "", "tool_ok", `model_done,judge=${grade}`);

/** Turns on the `run_builtin` output of a tick, which makes it wrong and leaves the session's ending alone. */
export function tamper(trace: Trace, tick: number): Trace {
  tickAt(trace, tick).outputs[0] ^= 8;
  return trace;
}

/** The eight ticks that a turn can take: three searches, a call, three retries and a result. */
const LONGEST_TURN = ["model_tool", "model_tool", "model_tool", "model_tool,tool_known", "", "", "", "tool_ok"];
/** Observations that change nothing in a longest session, but make its calldata dearer. */
const NOISE = ["tool_batch", "tool_type[0]", "tool_type[1]", "vault_ok", "judge[0]", "judge[1]"];
const NOISE_IN_TOOL = [
  ...NOISE,
  "model_done",
  "ctx_high",
  "budget_low",
  "sub_req",
  "sub_done",
  "sub_fail",
  "secret_req",
];

/** The longest session of #284, 2,041 ticks. With `random`, the observations that do not matter are set at random. */
export function longestSession(tablet: Tablet, random?: (bound: number) => number): Trace {
  const rows = Array.from({ length: 255 * 8 + 1 }, (_, tick) => {
    const noise = (tick % 8 < 4 ? NOISE : NOISE_IN_TOOL).filter(() => random?.(2));
    return parseBits(tablet.pins.inputs, [LONGEST_TURN[tick % 8], ...noise].join(","));
  });
  return recordTrace(tablet, rows);
}

/** All 255 turns of #284, each with a random number of searches and retries and a random tool: no page repeats another. */
export function irregularSession(tablet: Tablet, random: (bound: number) => number): Trace {
  const turns = Array.from({ length: 255 }, () => [
    ...Array<string>(random(4)).fill("model_tool"),
    `model_tool,tool_known,tool_type=${random(2)}`,
    ...Array<string>(random(4)).fill(""),
    "tool_ok",
  ]);
  return session(tablet, ...turns.flat(), "model_tool");
}
