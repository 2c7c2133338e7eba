import { digestOf, type Provenance } from "../journal/hash-chain.ts";
import { printable } from "../journal/records.ts";
import { fieldsOf } from "../netlist/pins.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { labelOf } from "./calls.ts";
import type { Observation } from "./loop.ts";
import type { Intent } from "./intents.ts";
import { TOOL_PINS } from "../govern/observe.ts";

/** Names the harness and the version of this mapping in every session's header. */
export const CLIENT = "harness:1";

const SOURCES: Provenance = {
  ...Object.fromEntries(
    "model_done model_tool tool_batch tool_ok sub_req sub_done sub_fail secret_req judge judge_ok"
      .split(" ")
      .map((name) => [name, "observed"]),
  ),
  tool_known: "derived",
  ctx_high: "derived",
  budget_low: "derived",
  tool_type: "configured",
  vault_ok: "configured",
  env: "configured",
};

/** Where each of a tablet's inputs comes from. One that the harness does not know stays 0. */
export function provenanceFor(tablet: Tablet): Provenance {
  const names = [...fieldsOf(tablet.pins.inputs).keys()];
  return Object.fromEntries(names.map((name) => [name, Object.hasOwn(SOURCES, name) ? SOURCES[name] : "unavailable"]));
}

/** What the tablet is told of an intent. Every bit comes from the reply's shape or the task, and none from any text. */
export function observeIntent(intent: Intent | undefined, secrets: readonly string[]): Observation {
  switch (intent?.kind) {
    case undefined:
      return { inputs: {} };
    case "answer":
      return { inputs: { model_done: true }, evidence: { digest: digestOf(intent.text) } };
    case "search": {
      const evidence = { tool: printable(intent.requests[0].function.name), digest: digestOf(intent.requests) };
      return { inputs: { model_tool: true }, evidence };
    }
    case "secret":
      return {
        inputs: { secret_req: true, vault_ok: secrets.includes(intent.name) },
        bits: intent.request ? undefined : { secret_req: "derived" },
        evidence: { tool: "request_secret", note: secrets.includes(intent.name) ? intent.name : "not in the vault" },
      };
    case "spawn":
      return { inputs: { sub_req: true }, evidence: { tool: "spawn_subagent", digest: digestOf(intent.prompt) } };
    case "tools": {
      const { type, calls } = intent;
      const inputs = {
        model_tool: true,
        tool_known: true,
        tool_type: TOOL_PINS[type].type,
        tool_batch: calls.length > 1,
      };
      return { inputs, evidence: labelOf(calls.find((call) => call.outcome?.status !== "returned") ?? calls[0]) };
    }
  }
}
