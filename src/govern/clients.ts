import { TabletError } from "../errors.ts";
import type { Provenance, InputSource } from "../journal/hash-chain.ts";
import type { Tablet } from "../netlist/tablet.ts";
import { rulesOf } from "../rules/compile.ts";
import { knownInputs } from "../rules/grade.ts";
import { checkNeeds, needsOf } from "../rules/needs.ts";
import { checkPins } from "./observe.ts";

/** What can drive a session. */
export const CLIENTS = ["claude", "codex", "pi", "openai-agents", "harness"] as const;
export type ClientName = (typeof CLIENTS)[number];

/** Part of each session's identity. Raise it when the same events would give other ticks. */
const MAPPING_VERSION = 1;

/** What a client lets us see. */
interface Profile {
  /** It says when a batch of calls is over. Otherwise a call that follows a result begins a new batch. */
  marksTurns?: boolean;
  /** A subagent is over when the call that spawned it returns. */
  awaitsSubagents?: boolean;
  /** It says whether a call failed. */
  reportsFailure?: boolean;
  reportsTokens?: boolean;
  /** Where its inputs differ from {@link INPUT_SOURCES}. */
  bits: Provenance;
  /** What an agent can do without passing the gate. */
  ungated?: string;
}

const label = (source: InputSource, names: string): Provenance =>
  Object.fromEntries(names.split(" ").map((name) => [name, source]));

const INPUT_SOURCES: Provenance = {
  ...label("observed", "model_done model_tool tool_type tool_ok sub_req sub_done"),
  ...label("derived", "ctx_high budget_low sub_fail"),
  ...label("configured", "tool_batch env"),
  ...label("unavailable", "tool_known secret_req vault_ok"),
};

export const PROFILES: Readonly<Record<ClientName, Profile>> = {
  claude: {
    marksTurns: true,
    reportsFailure: true,
    bits: { model_done: "derived" },
    ungated: "@file mentions and commands that the user types",
  },
  codex: {
    bits: label("derived", "model_done tool_ok"),
    ungated: "web search and other hosted tools, and keystrokes sent to an open shell",
  },
  pi: {
    marksTurns: true,
    awaitsSubagents: true,
    reportsFailure: true,
    reportsTokens: true,
    bits: { tool_batch: "observed" },
    ungated: "commands that the user types, and child processes started without the extension",
  },
  "openai-agents": {
    marksTurns: true,
    awaitsSubagents: true,
    reportsTokens: true,
    bits: { ctx_high: "unavailable" },
    ungated: "handoffs, agents run by tools unless listed as subagents, and hosted tools if allowed",
  },
  harness: {
    reportsFailure: true,
    bits: {
      ...label("observed", "tool_batch sub_fail secret_req"),
      ...label("configured", "tool_type vault_ok"),
      tool_known: "derived",
    },
  },
};

/** The part of a session's identity that says what drives it, and where each input comes from. */
export function identityOf(client: ClientName, tablet: Tablet, graded: boolean): { client: string; bits: Provenance } {
  const judge = label(graded ? "observed" : "unavailable", "judge judge_ok");
  const bits = tablet.rules ? {} : knownInputs(tablet, { ...INPUT_SOURCES, ...PROFILES[client].bits, ...judge });
  return { client: `${client}:${MAPPING_VERSION}`, bits };
}

/** What a client must be able to feed. `reportsFailure` says more than its profile does. */
export interface Demands {
  tablet: Tablet;
  budget?: { tokens?: number };
  reportsFailure?: boolean;
}

/** Refuses a tablet that no connected agent could be held to. */
export function checkGoverns(tablet: Tablet): void {
  checkPins(tablet, "govern an agent", {
    inputs: ["model_done", "model_tool", "tool_ok"],
    outputs: ["call_model", "finish"],
  });
}

/**
 * Refuses a tablet or a budget that a client cannot feed, so that nothing is silently off.
 * @returns what its user should know at the start
 */
export function checkClient(client: ClientName, { tablet, budget, reportsFailure }: Demands): string | undefined {
  const profile = PROFILES[client];
  checkGoverns(tablet);
  if (budget?.tokens !== undefined && !profile.reportsTokens) {
    throw new TabletError(
      `${client} does not report tokens, so budget.tokens cannot be applied; take it out of the policy`,
    );
  }
  const rules = rulesOf(tablet);
  if (!rules) return undefined;
  const blind = !(reportsFailure ?? profile.reportsFailure);
  checkNeeds(rules, client, ["prompts", "subagents", "hosts", "repeat", ...(blind ? [] : (["results"] as const))]);
  const strict = blind && needsOf(rules).some(({ need }) => need === "repeat");
  const repeats = strict
    ? ` ${client} does not say whether a call failed, so any call made again counts as a repeat.`
    : "";
  return profile.ungated && `The rules cannot see ${profile.ungated}.${repeats}`;
}
