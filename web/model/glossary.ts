import { familyOf, GRADES } from "../../src/netlist/known.ts";
import { type Field, fieldsOf, type Pins } from "../../src/netlist/pins.ts";
import type { Tablet } from "../../src/netlist/tablet.ts";

/** What a field means, and a word for each of its values if it is not a plain number. */
export interface Meaning {
  text: string;
  values?: readonly string[];
}

const PAY = [...GRADES, "reserved"];
const ENVIRONMENTS = ["hosted", "own", "partner", "unused"];

const MEANINGS: Record<keyof Pins, Record<string, Meaning>> = {
  inputs: {
    model_done: { text: "The model gave its final answer" },
    model_tool: { text: "The model asked for a tool" },
    tool_type: { text: "The kind of tool", values: ["function", "MCP", "builtin", "builtin"] },
    tool_known: { text: "The tool's definition is loaded" },
    tool_batch: { text: "Several calls were asked for at once" },
    tool_ok: { text: "The last tool call worked" },
    ctx_high: { text: "The context is near its limit" },
    budget_low: { text: "The budget is spent" },
    sub_req: { text: "The model wants a subagent" },
    sub_done: { text: "A subagent finished" },
    sub_fail: { text: "A subagent failed" },
    secret_req: { text: "The model needs a secret" },
    vault_ok: { text: "The vault allows it" },
    judge: { text: "The judge's grade", values: PAY },
    judge_ok: { text: "The judge accepts the work" },
    env: { text: "Where the session runs", values: ENVIRONMENTS },
  },
  outputs: {
    call_model: { text: "Call the model" },
    run_fn: { text: "Run a function tool" },
    run_mcp: { text: "Run an MCP tool" },
    run_builtin: { text: "Run a builtin tool" },
    tool_search: { text: "Search for the tool's definition" },
    tool_parallel: { text: "Make the calls in parallel" },
    compact: { text: "Compact the context" },
    spawn_sub: { text: "Start a subagent" },
    wait_sub: { text: "Wait for a subagent" },
    vault_grant: { text: "Hand over the secret" },
    finish: { text: "Finish the session" },
    pay: { text: "Pay the worker", values: PAY },
    abort: { text: "Abort the session" },
    code: { text: "Give the reason" },
    env_sel: { text: "Use this environment", values: ENVIRONMENTS },
  },
  state: {
    retries: { text: "Retries of this tool call" },
    subs: { text: "Subagents running" },
    sub_fails: { text: "Subagents that failed" },
    turns: { text: "Turns used" },
    compacts: { text: "Compactions in a row" },
    waits: { text: "Ticks spent waiting" },
    searches: { text: "Tool searches in a row" },
    env: { text: "Where the session runs", values: ENVIRONMENTS },
  },
};

/** Whether a tablet speaks the agent loop's language: a bundled tablet, an original, or a variation on one. */
function isAgentLoop(tablet: Tablet): boolean {
  return familyOf(tablet.hash) !== undefined || ["call_model", "finish"].every((n) => tablet.pins.outputs.includes(n));
}

/** What a field of an agent loop means. Other tablets' names are their author's, and get no gloss. */
export function meaningOf(tablet: Tablet, kind: keyof Pins, field: Field): Meaning | undefined {
  if (!Object.hasOwn(MEANINGS[kind], field.name) || !isAgentLoop(tablet)) return undefined;
  const { text, values } = MEANINGS[kind][field.name];
  return values?.length === 2 ** field.pins.length ? { text, values } : { text };
}

/** The state field that holds MODEL, TOOL, SUB or DONE, if the tablet has one. */
export function phaseField(tablet: Tablet): Field | undefined {
  const field = fieldsOf(tablet.pins.state).get("phase");
  return field?.pins.length === 2 && isAgentLoop(tablet) ? field : undefined;
}
