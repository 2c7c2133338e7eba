import type { JsonObject } from "../netlist/json.ts";

/** Marks our words among those of a client. */
export function labelled(message: string): string {
  return `agent-tablet: ${message}`;
}

/** What an agent is told when nobody could be asked. */
export function undecided(reason: string): string {
  return `no decision could be recorded, so the call is refused: ${reason}`;
}

/** The refusal of a tool that Claude Code and Codex both read. A grant is `{}`, which leaves permissions to the user. */
export function denial(message: string, permissionDecision: "deny" | "ask" = "deny"): JsonObject {
  return {
    hookSpecificOutput: {
      hookEventName: "PreToolUse",
      permissionDecision,
      permissionDecisionReason: labelled(message),
    },
  };
}
