import { FAMILIES } from "../../src/netlist/known.ts";
import { parseBits } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { recordTrace, type Trace } from "../../src/trace/trace.ts";
import { verifyTrace } from "../../src/trace/verify.ts";
import { maxTicks } from "./limits.ts";

/** One tick's observations by name, and what is going on. */
type Observed = readonly [observations: string, caption: string];

/** A session to play. It holds observations only: every action comes from the netlist. */
export interface Sample {
  id: string;
  title: string;
  ticks: readonly Observed[];
  ends: "finish" | "abort";
}

/** A cap can be any size. A sample that is cut short here does not end as told, and so is left out. */
const MAX_REPEATED = 20_000;

function repeat(times: number, ...ticks: Observed[]): Observed[] {
  return Array.from({ length: Math.min(times, MAX_REPEATED / ticks.length) }, () => ticks).flat();
}

const START: Observed = ["", "The session starts, with nothing to report yet."];
const THINK: Observed = ["", "The model goes on without finishing."];
const SEARCH: Observed = ["model_tool", "The model asks for a tool whose definition is not loaded."];
const CALL: Observed = ["model_tool,tool_known", "The model asks for a function tool."];
const FAIL: Observed = ["", "The call fails."];
const WORKED: Observed = ["tool_ok", "The call works, and its result goes to the model."];
const SPAWN: Observed = ["sub_req", "The model hands part of the task to a subagent."];
const SUB_FAIL: Observed = ["sub_fail", "A subagent fails."];
const CROWDED: Observed = ["ctx_high", "The context is nearly full."];
const SPENT: Observed = ["budget_low", "The budget runs out."];
const LAST_TURN: Observed = ["", "Every turn is used."];
const LAST_RETRY: Observed = ["", "The last retry fails too."];
const NO_SECRET: Observed = ["secret_req", "The model needs a secret, and the vault refuses."];

/** `idle` is whether there are turns to spare for ticks with nothing to report. */
function fullSession(subagents: number, graded: string, idle: boolean): Sample {
  const all: Observed[] = [
    START,
    ["model_tool,tool_type=1", "The model asks for an MCP tool whose definition is not loaded."],
    [
      "model_tool,tool_type=1,tool_known,tool_batch",
      "The search found the tool. The model wants several calls at once.",
    ],
    ["tool_type=1,tool_batch", "The calls fail, and there is a retry to spare."],
    WORKED,
    ["secret_req,vault_ok", "The model needs a secret, and the vault allows it."],
    ...repeat(subagents, SPAWN),
    ["sub_req", `The model wants another subagent, but ${subagents} are running.`],
    ["sub_done", "A subagent finishes, which ends the wait."],
    CROWDED,
    ["", "Compaction made room."],
    [`model_done,${graded}`, "The model gives its answer, and the judge accepts it in full."],
  ];
  const ticks = all.filter(([observations]) => idle || observations !== "");
  return { id: "full", title: "A full session", ticks, ends: "finish" };
}

function graded(id: string, title: string, grade: string, caption: string): Sample {
  const done: Observed = [`model_done,${grade}`, `The model gives its answer. ${caption}`];
  return { id, title, ticks: [START, CALL, WORKED, done], ends: "finish" };
}

const aborted = (id: string, title: string, ...ticks: Observed[]): Sample => ({ id, title, ticks, ends: "abort" });

function v3Samples({ legend: { caps, codes } }: Tablet): Sample[] {
  const { retries, subs, sub_fails: fails, turns, compacts, searches } = caps;
  const coded = (code: number, ...ticks: Observed[]): Sample =>
    aborted(`abort-${code}`, `Abort ${code}: ${codes[code] ?? "no reason given"}`, ...ticks);
  const slowestTurn = [...repeat(searches, SEARCH), CALL, ...repeat(retries, FAIL), WORKED];
  return [
    fullSession(subs, "judge=2", true),
    graded("grade-2", "Grade 2: full pay", "judge=2", "The judge accepts it in full."),
    graded("grade-1", "Grade 1: partial pay", "judge=1", "The judge accepts part of it."),
    graded("grade-0", "Grade 0: no pay", "judge=0", "The judge rejects it."),
    coded(1, START, CALL, WORKED, SPENT),
    coded(2, START, ...repeat(turns - 1, THINK), LAST_TURN),
    coded(3, START, CALL, ...repeat(retries, FAIL), LAST_RETRY),
    coded(4, START, ...repeat(fails + 1, SPAWN), ...repeat(fails, SUB_FAIL), ["sub_fail", "One more subagent fails."]),
    coded(5, START, NO_SECRET),
    coded(6, START, ...repeat(compacts, CROWDED), ["ctx_high", "The context is still full after the last compaction."]),
    coded(7, START, ...repeat(searches, SEARCH), ["model_tool", "The last search has not found the tool either."]),
    { ...aborted("longest", "The longest possible session"), ticks: [...repeat(turns, ...slowestTurn), LAST_TURN] },
  ];
}

function v2Samples({ legend: { caps } }: Tablet): Sample[] {
  return [
    fullSession(caps.subs, "judge_ok", false),
    graded("grade-2", "Accepted: full pay", "judge_ok", "The judge accepts it."),
    graded("grade-0", "Rejected: no pay", "judge_ok=0", "The judge rejects it."),
    aborted("abort-budget", "Abort: budget spent", START, CALL, WORKED, SPENT),
    aborted("abort-turns", "Abort: turn cap", START, ...repeat(caps.turns - 1, THINK), LAST_TURN),
    aborted("abort-retry", "Abort: tool retry", START, CALL, ...repeat(caps.retries, FAIL), LAST_RETRY),
    aborted("abort-vault", "Abort: vault denied", START, NO_SECRET),
  ];
}

/** Runs a sample on a tablet. */
export function recordSample(tablet: Tablet, { ticks }: Sample): Trace {
  return recordTrace(
    tablet,
    ticks.map(([observations]) => parseBits(tablet.pins.inputs, observations)),
  );
}

function endsAsTold(tablet: Tablet, sample: Sample): boolean {
  if (sample.ticks.length > maxTicks(tablet)) return false;
  const { ending, ticks } = verifyTrace(tablet, recordSample(tablet, sample));
  const code = Number(/\d+$/.exec(sample.id)?.[0] ?? ending?.code);
  return (
    ending?.tick === ticks - 1 && ending.kind === sample.ends && (sample.ends === "finish" || ending.code === code)
  );
}

const known = new WeakMap<Tablet, readonly Sample[]>();

/** The samples of a tablet that has an agent loop's inputs, fitted to its caps. Those that end otherwise are left out. */
export function samplesOf(tablet: Tablet): readonly Sample[] {
  const family = FAMILIES.find(({ pins }) => pins.inputs.every((name) => tablet.pins.inputs.includes(name)));
  if (!family) return [];
  const make = family.bundled === "agents-v3" ? v3Samples : v2Samples;
  const samples = known.get(tablet) ?? make(tablet).filter((sample) => endsAsTold(tablet, sample));
  known.set(tablet, samples);
  return samples;
}
