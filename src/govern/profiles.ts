import type { Provenance } from "../journal/hash-chain.ts";
import type { ClientName } from "./events.ts";

/** Part of each session's identity. Raise it when the same events would give other ticks. */
export const MAPPING_VERSION = 1;

/** What a client lets an adapter see. */
export interface Profile {
  /** It says when a batch of calls is over. Otherwise a call that follows a result begins a new batch. */
  marksTurns: boolean;
  /** A subagent is over when the call that spawned it returns. */
  awaitsSubagents: boolean;
  bits: Provenance;
  /** What an agent can do without passing the gate. */
  ungated: string;
}

const BITS: Provenance = {
  model_done: "observed",
  model_tool: "observed",
  tool_type: "observed",
  tool_known: "unavailable",
  tool_batch: "configured",
  tool_ok: "observed",
  ctx_high: "derived",
  budget_low: "derived",
  sub_req: "observed",
  sub_done: "observed",
  sub_fail: "derived",
  secret_req: "unavailable",
  vault_ok: "unavailable",
  judge: "observed",
  judge_ok: "observed",
  env: "configured",
};

export const PROFILES: Readonly<Record<ClientName, Profile>> = {
  claude: {
    marksTurns: true,
    awaitsSubagents: false,
    bits: { ...BITS, model_done: "derived" },
    ungated: "@file mentions and commands that the user types",
  },
  codex: {
    marksTurns: false,
    awaitsSubagents: false,
    bits: { ...BITS, model_done: "derived", tool_ok: "derived" },
    ungated: "web search and other hosted tools, and keystrokes sent to an open shell",
  },
  pi: {
    marksTurns: true,
    awaitsSubagents: true,
    bits: { ...BITS, tool_batch: "observed" },
    ungated: "commands that the user types, and child processes started without the extension",
  },
  "openai-agents": {
    marksTurns: true,
    awaitsSubagents: true,
    bits: { ...BITS, ctx_high: "unavailable" },
    ungated: "handoffs, agents run by tools unless listed as subagents, and hosted tools if allowed",
  },
};
