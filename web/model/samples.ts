import { ABORT_REASONS, type BundledName, familyOf } from "../../src/netlist/known.ts";
import { parseBits } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";
import { recordTrace, type Trace } from "../../src/trace/trace.ts";

/** One tick's observations by name, and what is going on. */
type Beat = readonly [observations: string, caption: string];

/** A session to play. It holds observations only: every action comes from the netlist. */
export interface Sample {
  id: string;
  title: string;
  beats: readonly Beat[];
}

const repeat = (times: number, ...beats: Beat[]): Beat[] => Array.from({ length: times }, () => beats).flat();

const START: Beat = ["", "The session starts, with nothing to report yet."];
const THINK: Beat = ["", "The model goes on without finishing."];
const SEARCH: Beat = ["model_tool", "The model asks for a tool whose definition is not loaded."];
const CALL: Beat = ["model_tool,tool_known", "The model asks for a function tool."];
const FAIL: Beat = ["", "The call fails."];
const WORKED: Beat = ["tool_ok", "The call works, and its result goes to the model."];
const SPAWN: Beat = ["sub_req", "The model hands part of the task to a subagent."];
const SUB_FAIL: Beat = ["sub_fail", "A subagent fails."];
const CROWDED: Beat = ["ctx_high", "The context is nearly full."];
const SPENT: Beat = ["budget_low", "The budget runs out."];

/** `idle` is whether there are turns to spare for ticks with nothing to report. */
function fullSession(subagents: number, graded: string, idle: boolean): Sample {
  const beats: Beat[] = [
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
  return { id: "full", title: "A full session", beats: beats.filter(([observations]) => idle || observations !== "") };
}

function graded(id: string, title: string, grade: string, caption: string): Sample {
  return { id, title, beats: [START, CALL, WORKED, [`model_done,${grade}`, `The model gives its answer. ${caption}`]] };
}

function aborted(code: number, ...beats: Beat[]): Sample {
  return { id: `abort-${code}`, title: `Abort ${code}: ${ABORT_REASONS[code]}`, beats };
}

const SAMPLES: Record<BundledName, readonly Sample[]> = {
  "agents-v3": [
    fullSession(7, "judge=2", true),
    graded("grade-2", "Grade 2: full pay", "judge=2", "The judge accepts it in full."),
    graded("grade-1", "Grade 1: partial pay", "judge=1", "The judge accepts part of it."),
    graded("grade-0", "Grade 0: no pay", "judge=0", "The judge rejects it."),
    aborted(1, START, CALL, WORKED, SPENT),
    aborted(2, START, ...repeat(254, THINK), ["", "Every turn is used."]),
    aborted(3, START, CALL, ...repeat(3, FAIL), ["", "The last retry fails too."]),
    aborted(4, START, ...repeat(3, SPAWN), ...repeat(2, SUB_FAIL), ["sub_fail", "A third subagent fails."]),
    aborted(5, START, ["secret_req", "The model needs a secret, and the vault refuses."]),
    aborted(6, START, ...repeat(3, CROWDED), ["ctx_high", "The context is still full after three compactions."]),
    aborted(7, START, ...repeat(3, SEARCH), ["model_tool", "Three searches have not found the tool."]),
    {
      id: "longest",
      title: "The longest possible session",
      beats: [...repeat(255, ...repeat(3, SEARCH), CALL, ...repeat(3, FAIL), WORKED), ["", "Every turn is used."]],
    },
  ],
  "agents-v2": [
    fullSession(3, "judge_ok", false),
    graded("grade-2", "Accepted: full pay", "judge_ok", "The judge accepts it."),
    graded("grade-0", "Rejected: no pay", "judge_ok=0", "The judge rejects it."),
    { id: "abort-budget", title: "Abort: budget spent", beats: [START, CALL, WORKED, SPENT] },
    { id: "abort-turns", title: "Abort: turn cap", beats: [START, ...repeat(6, THINK), ["", "Every turn is used."]] },
    { id: "abort-retry", title: "Abort: tool retry", beats: [START, CALL, FAIL, ["", "The one retry fails too."]] },
    { id: "abort-vault", title: "Abort: vault denied", beats: [START, ["secret_req", "The vault refuses a secret."]] },
  ],
};

/** The samples of a bundled tablet or its original. Other tablets have none. */
export function samplesOf(tablet: Tablet): readonly Sample[] {
  const family = familyOf(tablet.hash);
  return family ? SAMPLES[family.bundled] : [];
}

/** Runs a sample on a tablet. */
export function recordSample(tablet: Tablet, { beats }: Sample): Trace {
  return recordTrace(
    tablet,
    beats.map(([observations]) => parseBits(tablet.pins.inputs, observations)),
  );
}
